"""Typed access to a JSON object that a client sent."""

from collections.abc import Collection
from typing import Any, TypeVar

from lab.virtual.errors import InvalidArgument

T = TypeVar("T")
LARGEST_NUMBER = 1e6
KIND_NAMES = {str: "text", bool: "true or false", int: "a whole number", list: "a list", dict: "an object"}


class Arguments:
    """Every getter raises InvalidArgument naming the key. With no default, the key is required."""

    def __init__(self, values: object, place: str = "The request") -> None:
        if not isinstance(values, dict):
            raise InvalidArgument(f"{place} must be a JSON object.")
        self.values: dict[str, Any] = values
        self.place = place

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        value = self.values[key] if key in self else default
        if not isinstance(value, kind):
            raise InvalidArgument(f"{self.place} needs '{key}' to be {KIND_NAMES[kind]}.")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        return self.get(key, str, default)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.text(key, default)
        if value not in choices:
            raise InvalidArgument(f"'{key}' cannot be {value!r}. Use one of: {', '.join(choices)}.")
        return value

    def number(
        self,
        key: str,
        default: float | None = None,
        *,
        low: float = -LARGEST_NUMBER,
        high: float = LARGEST_NUMBER,
    ) -> float:
        value = self.values[key] if key in self else default
        if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
            raise InvalidArgument(f"{self.place} needs '{key}' to be a number from {low:g} to {high:g}.")
        return value

    def texts(self, key: str) -> list[str]:
        items = self.get(key, list, [])
        if not all(isinstance(item, str) for item in items):
            raise InvalidArgument(f"{self.place} needs '{key}' to be a list of strings.")
        return items

    def mapping(self, key: str) -> dict[str, str]:
        return {name: str(value) for name, value in self.get(key, dict, {}).items()}

    def nested(self, key: str) -> "Arguments":
        return Arguments(self.get(key, dict, {}), f"'{key}'")

    def allow_only(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                raise InvalidArgument(f"{self.place} has an unknown key {key!r}. Use: {', '.join(keys)}.")
