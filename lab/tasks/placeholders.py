"""`${name}` in a task's text. `$${name}` is the literal `${name}`."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from lab.errors import BadInput

MOST_FILLED = 10_000_000
DATA_KEYS = ("json", "form", "headers", "where", "is")  # The keys under these are the app's own.
PLACEHOLDER = re.compile(r"\$(\$*)\{([^{}]*)\}")


class Unquoted(str):
    """Text that a file gives with no quotes around it."""

    __slots__ = ()


def root_of(name: str) -> str:
    """Returns `seeded` for `seeded.id`."""
    return name.partition(".")[0]


def names_in(text: str) -> list[str]:
    return [name for escaped, name in PLACEHOLDER.findall(text) if not escaped]


def texts_in(written: object) -> Iterator[str]:
    if isinstance(written, str):
        yield written
    elif isinstance(written, Mapping | list):
        for item in written.values() if isinstance(written, Mapping) else written:
            yield from texts_in(item)


def escape(text: str, only: Callable[[str], bool] = lambda name: True) -> str:
    return PLACEHOLDER.sub(lambda found: "$" * only(found[2]) + found[0], text)


class Allowance:
    """A long value that is used many times would fill memory before any one text is found too long."""

    def __init__(self, location: str) -> None:
        self.location, self._left = location, MOST_FILLED

    def take(self, value: str) -> str:
        self._left -= len(value)
        if self._left < 0:
            raise BadInput(
                f"{self.location}: its inputs and shared steps add more than {MOST_FILLED:,} characters. "
                "Shorten them."
            )
        return value


def fill(
    value: Any,
    inputs: Mapping[str, str],
    location: str = "The task",
    *,
    leave: Callable[[str], bool] = lambda name: False,
) -> Any:
    """Makes one pass over text only, so an input can neither add structure nor name another value.

    In a pattern, an input matches itself. The names to `leave` are for a later pass, and stay escaped where
    they are only text.
    """
    allowance = Allowance(location)

    def replace(spell: Callable[[str], str], found: re.Match[str]) -> str:
        if leave(found[2]):
            return found[0]
        return found[0][1:] if found[1] else allowance.take(escape(spell(inputs[found[2]]), leave))

    def filled(value: Any, key: str = "") -> Any:
        if isinstance(value, Mapping):
            are_columns = key in ("where", "is")
            return {
                filled(name) if are_columns else name: filled(item, key if key in DATA_KEYS else name)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [filled(item, key) for item in value]
        spell = re.escape if key == "matches" else str
        return PLACEHOLDER.sub(partial(replace, spell), value) if isinstance(value, str) else value

    return filled(value)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of something written as JSON, with each text changed. Keys stay as they are."""
    if isinstance(value, Mapping):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
