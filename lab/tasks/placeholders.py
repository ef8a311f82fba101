"""`${name}` in a task's text. `$${name}` is the literal `${name}`."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from lab.errors import BadInput

MOST_FILLED = 10_000_000
PLACEHOLDER = re.compile(r"\$(\$*)\{([^{}]*)\}")


def names_in(text: str) -> list[str]:
    return [name for escaped, name in PLACEHOLDER.findall(text) if not escaped]


def escape(text: str) -> str:
    return PLACEHOLDER.sub(lambda found: "$" + found[0], text)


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


def fill(value: Any, inputs: Mapping[str, str], location: str = "The task") -> Any:
    """One pass over text only, so an input can neither add structure nor name another input."""
    allowance = Allowance(location)

    def replace(found: re.Match[str]) -> str:
        return found[0][1:] if found[1] else allowance.take(inputs[found[2]])

    return map_texts(value, partial(PLACEHOLDER.sub, replace))


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of something written as JSON, with each text changed. Keys stay as they are."""
    if isinstance(value, Mapping):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
