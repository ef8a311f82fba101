"""What the lab itself reads from servers and databases, which a replay with no network needs again."""

from collections.abc import Callable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Outside(Protocol):
    def __call__(self, source: str, read: Callable[[], T], kind: type[T], /) -> T:
        """Returns what `read` gets, or in a playback what it got from the same source at this step."""


def directly(source: str, read: Callable[[], T], kind: type[T], /) -> T:
    return read()
