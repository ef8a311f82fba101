"""Secrets by name, from the lab's own environment variables or keyring service."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NoReturn

from lab.errors import BadInput, Denied
from lab.screens.privacy.key import KEY_VARIABLE
from lab.screens.privacy.tokens import SECRET_NAME

SERVICE = "simlab"
PREFIX = "SIMLAB_SECRET_"
EVIDENCE_KEY = "SIMLAB_EVIDENCE_KEY"
LONGEST_SECRET = 16_384


class Secrets:
    """The values a task declared. Only `reveal` gives one out."""

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self._values = dict(values or {})

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._values)

    def add(self, name: str, value: str) -> None:
        self._values[name] = value

    def reveal(self, name: str) -> str:
        if name not in self._values:
            # The name is not repeated: a caller may have put the value where the name belongs.
            raise Denied(
                f"That secret is not declared (declared: {', '.join(self.names) or 'none'}). "
                "Nothing was typed. Add its name to the task's `secrets` list."
            )
        return self._values[name]

    def __repr__(self) -> str:
        return f"Secrets(names={self.names!r})"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "Secrets cannot be pickled. Send their names, and call load_secrets where they are used."
        )


def load_secrets(names: Iterable[str]) -> Secrets:
    """Read every name now, so a missing one stops the task before it starts."""
    owners: dict[str, str] = {}
    for name in names:
        variable = variable_for(name)
        if owners.setdefault(variable, name) != name:
            raise BadInput(
                f"Secrets {owners[variable]!r} and {name!r} would both be read from {variable}. Rename one."
            )
    return Secrets({name: _read(name, variable) for variable, name in owners.items()})


def variable_for(name: str) -> str:
    if not re.fullmatch(SECRET_NAME, name):
        raise BadInput(
            "A name in `secrets` must be 1 to 64 letters, digits, hyphens or underscores, such as "
            "demo-password. List the secret's name there, never its value."
        )
    return PREFIX + name.upper().replace("-", "_")


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    """The environment to give a child process."""
    hidden = PREFIX, KEY_VARIABLE, EVIDENCE_KEY
    return {name: value for name, value in env.items() if not name.upper().startswith(hidden)}


def _read(name: str, variable: str) -> str:
    remedy = f"Set {variable}, or run `keyring set {SERVICE} {name}`."
    value = os.environ.get(variable) or _from_keyring(name, variable)
    if not value or value.isspace():
        raise BadInput(f"The secret {name!r} is missing or empty. {remedy}")
    if len(value) > LONGEST_SECRET:
        raise BadInput(f"The secret {name!r} is longer than {LONGEST_SECRET:,} characters. {remedy}")
    return value


def _from_keyring(name: str, variable: str) -> str | None:
    import keyring

    try:
        return keyring.get_password(SERVICE, name)
    except Exception as error:  # Backends raise their own types, and their messages are not ours to trust.
        raise BadInput(
            f"The secret {name!r} is not in the environment, and the keyring cannot be read "
            f"({type(error).__name__}). Set {variable}."
        ) from None
