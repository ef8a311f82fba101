"""Points and rectangles, in screen points with the origin at the top left."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple


class Point(NamedTuple):
    x: float
    y: float


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def center(self) -> Point:
        return Point(self.x + self.width / 2, self.y + self.height / 2)

    @property
    def area(self) -> float:
        _, _, width, height = self
        return width * height if width > 0 and height > 0 else 0

    def contains(self, point: tuple[float, float]) -> bool:
        """The left and top edges are inside; the right and bottom edges are not."""
        x, y, width, height = self
        return x <= point[0] < x + width and y <= point[1] < y + height

    def intersect(self, other: "Rect") -> "Rect | None":
        """Returns the part both cover, or None if that has no area."""
        x, y, width, height = self
        left, top, other_width, other_height = other
        right, bottom = left + other_width, top + other_height
        if left <= x and top <= y and x + width <= right and y + height <= bottom:
            return self if width > 0 and height > 0 else None
        if y >= bottom or y + height <= top:
            return None  # As most rows of a long list are.
        left, top = max(x, left), max(y, top)
        right, bottom = min(x + width, right), min(y + height, bottom)
        return Rect(left, top, right - left, bottom - top) if left < right and top < bottom else None

    def encloses(self, other: "Rect") -> bool:
        """Allows a point for rounding on each side."""
        x, y, width, height = self
        left, top, across, down = other
        return (
            x - 1 <= left and y - 1 <= top and left + across <= x + width + 1 and top + down <= y + height + 1
        )

    def union(self, other: "Rect") -> "Rect":
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Rect(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def grown(self, by: float) -> "Rect":
        return Rect(self.x - by, self.y - by, self.width + 2 * by, self.height + 2 * by)

    def without(self, other: "Rect") -> list["Rect"]:
        """Returns the largest rectangles of this one that stay clear of `other`. They may overlap."""
        cut = self.intersect(other)
        if cut is None:
            return [self]
        sides = (
            Rect(self.x, self.y, self.width, cut.y - self.y),
            Rect(self.x, cut.bottom, self.width, self.bottom - cut.bottom),
            Rect(self.x, self.y, cut.x - self.x, self.height),
            Rect(cut.right, self.y, self.right - cut.right, self.height),
        )
        return [side for side in sides if side.area]


def bounds(rects: Iterable[Rect]) -> Rect:
    """Returns the smallest rectangle around one or more."""
    return reduce(Rect.union, rects)
