"""Where the things that are out of view lie."""

import re
from collections import Counter
from typing import NamedTuple

from lab.screens.element import Direction, Element
from lab.screens.geometry import Rect
from lab.screens.layers import Layers
from lab.screens.tree import Node, Tree


class ScrollHint(NamedTuple):
    direction: Direction
    scroller: Element | None  # None if no scrolling would bring it into view.


class ScrollLocator:
    def __init__(self, tree: Tree, layers: Layers, elements: list[Element], offscreen: list[Element]) -> None:
        self._tree, self._layers = tree, layers
        cells = {element.cell for element in offscreen} - {-1}
        self._rows_at = Counter([tree.nodes[cell].rect[:2] for cell in cells])
        self._first_shown: dict[int, int] = {}
        for element in elements:
            if element.scroller:
                first = self._first_shown.get(element.scroller.index, element.index)
                self._first_shown[element.scroller.index] = min(first, element.index)

    def locate(self, element: Element) -> ScrollHint:
        scroller, rect = element.scroller, self._row(element).rect
        if scroller is None:
            return ScrollHint("up" if rect.center.y < self._tree.root.rect.center.y else "down", None)
        if not element.shown and (self._rows_at.get(rect[:2], 0) > 1 or not rect.area):
            return self._by_order(element, scroller)
        # Inside a carousel that is itself half out of view, it is the page that has to move.
        while scroller.scroller and scroller.rect.contains(rect.center):
            scroller = scroller.scroller
        if direction := _side(rect, scroller.area) or _side(element.rect, scroller.area):
            return ScrollHint(direction, scroller)
        if element.shown or self._layers.floats_over(scroller.index, element.rect):
            return ScrollHint("up" if rect.center.y < scroller.area.center.y else "down", scroller)
        return self._by_order(element, element.scroller or scroller)

    def _row(self, element: Element) -> Node:
        """Returns the node whose frame places the element: its cell, if that is off screen."""
        row = self._tree.nodes[element.cell if element.cell >= 0 else element.index]
        inside_the_list = element.scroller and row.index > element.scroller.index
        return row if inside_the_list and not row.visible else self._tree.nodes[element.index]

    def _by_order(self, element: Element, scroller: Element) -> ScrollHint:
        return ScrollHint(
            "up" if element.index < self._first_shown.get(scroller.index, 0) else "down", scroller
        )


class BarReading(NamedTuple):
    pages: int
    percent: int


def read_scroll_bar(bar: Node) -> BarReading | None:
    """Returns a scroll bar's pages and position, or None unless there is more than one page."""
    pages, percent = re.search(r"\d{1,6}", bar.label), re.match(r"\d{1,3}", bar.value)
    if not (pages and percent) or int(pages[0]) < 2:
        return None
    return BarReading(int(pages[0]), int(percent[0]))


def scroll_bar_directions(bar: Node) -> list[Direction]:
    """Returns the ways in which a scroll bar shows more. In a lazy list it may be the only sign."""
    if not (reading := read_scroll_bar(bar)):
        return []
    vertical = bar.rect.height > bar.rect.width
    directions: list[Direction] = []
    if reading.percent > 0:
        directions.append("up" if vertical else "left")
    if reading.percent < 100:
        directions.append("down" if vertical else "right")
    return directions


def _side(rect: Rect, area: Rect) -> Direction | None:
    """Returns the side of the area that the rectangle sticks out of furthest."""
    x, y, width, height = rect
    left, top, across, down = area
    right, bottom = left + across, top + down
    above, below = top - y, y + height - bottom
    if not left <= x + width / 2 < right and max(left - x, x + width - right) > max(above, below):
        return "left" if x + width / 2 < left else "right"
    if above > 0 or below > 0:
        return "up" if above > below else "down"
    return None
