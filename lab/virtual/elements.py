"""The accessibility tree that an app shows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

TEXT_INPUTS = frozenset({"TextField", "SecureTextField", "SearchField", "TextView"})


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    """A rectangle in whole points."""

    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def centre(self) -> Point:
        return Point(self.x + self.width / 2, self.y + self.height / 2)

    def holds(self, point: Point) -> bool:
        return self.x <= point.x < self.right and self.y <= point.y < self.bottom

    def contains(self, other: Box) -> bool:
        across = self.x <= other.x and other.right <= self.right
        return across and self.y <= other.y and other.bottom <= self.bottom

    def inset(self, across: int, down: int = 0) -> Box:
        return Box(self.x + across, self.y + down, self.width - 2 * across, self.height - 2 * down)

    def moved(self, across: int, down: int = 0) -> Box:
        return Box(self.x + across, self.y + down, self.width, self.height)

    def leading(self, width: int, height: int) -> Box:
        """A box of this size at the left edge, centred vertically."""
        return Box(self.x, self.y + (self.height - height) // 2, width, height)

    def trailing(self, width: int, height: int) -> Box:
        return self.leading(width, height).moved(self.width - width)

    def middle(self, width: int, height: int) -> Box:
        return self.leading(width, height).moved((self.width - width) // 2)

    def trimmed(self, left: int = 0, right: int = 0) -> Box:
        return Box(self.x + left, self.y, max(0, self.width - left - right), self.height)


@dataclass(slots=True, eq=False)
class Element:
    kind: str  # Without the XCUIElementType prefix.
    box: Box
    label: str | None = None
    identifier: str | None = None
    value: str | None = None
    placeholder: str | None = None
    enabled: bool = True
    visible: bool = True
    accessible: bool = False
    traits: str = ""
    # Never shown. Tells an element from its siblings when its name does not; after a "/", from all others.
    key: str | None = None
    children: list[Element] = field(default_factory=list)

    @property
    def name(self) -> str | None:
        return self.identifier or self.label

    def walk(self) -> Iterator[Element]:
        """This element and all below it, in document order."""
        pending = [self]
        while pending:
            element = pending.pop()
            yield element
            pending.extend(reversed(element.children))

    def find(self, *kinds: str) -> list[Element]:
        return [element for element in self.walk() if element.kind in kinds]


def group(kind: str, box: Box, *children: Element) -> Element:
    return Element(kind, box, children=list(children))


def wrapped(box: Box, *children: Element, depth: int = 1) -> Element:
    """Bury elements in the nameless views that real trees are full of."""
    element = group("Other", box, *children)
    for _ in range(depth - 1):
        element = group("Other", box, element)
    return element
