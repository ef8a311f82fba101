"""Values from requests and records, as the text that a scope declares them in."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from lab.policy.scope.violations import cited

Row = Mapping[str, str]

_SWITCHES = {"on": ("on", "true", "1"), "off": ("off", "false", "0")}


def same(declared: str, found: str | None) -> bool:
    """Whether the values are equal, allowing for the several ways in which a switch is stored."""
    return found == declared or found in _SWITCHES.get(declared, ())


def read_json(body: bytes) -> Any:
    """Parses JSON, keeping numbers as text. Raises ValueError where two parsers could disagree."""
    try:
        return json.loads(body.decode("utf-8-sig"), object_pairs_hook=unique, parse_int=str, parse_float=str)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"it gives {cited(name)} twice")
        found[name] = value
    return found


def flatten(document: Mapping[str, Any]) -> dict[str, str]:
    """Joins nested names with dots. Raises ValueError if two come out the same."""
    try:
        return unique(_leaves(document, ""))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _leaves(document: Mapping[str, Any], prefix: str) -> Iterable[tuple[str, str]]:
    if len(prefix) > 1000:
        raise ValueError("it is nested too deeply")
    for name, value in document.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", _as_text(value)


def _as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, (bool, list, dict)):
        return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
    return value.hex() if isinstance(value, bytes) else str(value)
