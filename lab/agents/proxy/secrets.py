"""Names for what a client types into secure fields. The values live in this process alone."""

import re
from collections.abc import Iterator
from itertools import chain, count

from lab.errors import BadInput
from lab.screens.privacy.secrets import LONGEST_SECRET, Secrets, variable_for
from lab.screens.screen import Element


class SecretNames:
    """One value keeps one name for as long as the proxy runs."""

    def __init__(self, declared: Secrets) -> None:
        self._names = {declared.reveal(name): name for name in declared.names}

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((name, value) for value, name in self._names.items())

    def name_of(self, value: str) -> str | None:
        return self._names.get(value)

    def add(self, value: str, field: Element) -> str:
        """Names it after its field."""
        if len(value) > LONGEST_SECRET:
            raise BadInput(f"A secure field takes at most {LONGEST_SECRET:,} characters. Nothing was typed.")
        words = re.findall(r"[a-z][a-z0-9]*", (field.label or field.placeholder or field.id).lower())
        stem = "-".join(words)[:40]
        if not stem or value.lower() in stem:
            stem = "hidden"
        taken = {variable_for(name) for name in self._names.values()}
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        self._names[value] = name = next(name for name in names if variable_for(name) not in taken)
        return name
