"""`${name}` in a task's text. `$${name}` is the literal `${name}`."""

import re
from collections.abc import Mapping
from typing import Any

PLACEHOLDER = re.compile(r"\$(\$*)\{([^{}]*)\}")


def names_in(text: str) -> list[str]:
    return [name for escaped, name in PLACEHOLDER.findall(text) if not escaped]


def escape(text: str) -> str:
    return PLACEHOLDER.sub(lambda found: "$" + found[0], text)


def fill(value: Any, inputs: Mapping[str, str]) -> Any:
    """One pass over text only, so an input can neither add structure nor name another input."""
    if isinstance(value, str):
        return PLACEHOLDER.sub(lambda found: found[0][1:] if found[1] else inputs[found[2]], value)
    if isinstance(value, Mapping):
        return {key: fill(item, inputs) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, inputs) for item in value]
    return value
