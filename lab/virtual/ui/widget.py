"""What every widget has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from lab.virtual.elements import Box, Element, group, wrapped
from lab.virtual.ui.canvas import Canvas

T = TypeVar("T")
ROW_HEIGHT, MARGIN = 48, 16


@dataclass(frozen=True, slots=True)
class Binding(Generic[T]):
    """A value that a control shows and changes."""

    value: T
    set: Callable[[T], object]


@dataclass
class Widget(ABC):
    """One entry in a page's list."""

    label: str

    def height(self, canvas: Canvas, width: int) -> int:
        return ROW_HEIGHT

    @abstractmethod
    def build(self, canvas: Canvas, box: Box) -> Element:
        """Draw into the box, listen for touches, and return the subtree."""

    @property
    def identity(self) -> str:
        return self.label

    @property
    def indent(self) -> int:
        """Where the rule under it starts."""
        return MARGIN


def cell(box: Box, *children: Element) -> Element:
    return group("Cell", box, wrapped(box, *children))
