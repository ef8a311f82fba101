"""Where two screenshots differ, leaving out what changes by itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lab.screens.geometry import Rect
from lab.screens.pictures.scaling import as_png, in_points
from lab.screens.pictures.stillness import CARET_HEIGHT, CARET_WIDTH, SCROLL_BAR, colours, status_bar_rows
from lab.screens.regions import Region, declared_areas
from lab.screens.screen import Screen
from lab.screens.volatile import steady
from recorder.frames import Pixels

NOISE = 8  # Of 255: blurs and shadows are not drawn quite the same twice.
MARGIN = 2  # Points: glyphs overhang their element's frame.
GAP = 8  # Points: changes nearer than this are one area.
_RED, _GREY = (48, 59, 255), (235, 235, 235)


@dataclass(frozen=True, slots=True, kw_only=True)
class PictureDiff:
    share: float  # Of all pixels. 1 if the sizes differ.
    areas: tuple[Rect, ...]  # In points, the largest first.
    expected: Pixels
    actual: Pixels
    changed: Pixels | None  # None if the sizes differ.

    def __str__(self) -> str:
        if self.changed is None:
            return f"the picture is {_size(self.actual)} pixels, not {_size(self.expected)}"
        if not self.areas:
            return "no pixel differs"
        place = "{:.0f},{:.0f} ({:.0f} by {:.0f} points)".format(*self.areas[0])
        others = f" and in {len(self.areas) - 1} more areas" if self.areas[1:] else ""
        return f"{self.share * 100:.2g}% of the pixels differ, at {place}{others}"

    def png(self, captions: tuple[str, str] = ("expected", "actual")) -> bytes:
        """Expected, actual, and the changes in red, side by side."""
        panels = {captions[0]: self.expected, captions[1]: self.actual}
        if self.changed is not None:
            faded = cv2.convertScaleAbs(self.actual, alpha=0.3, beta=178)
            faded[self.changed > 0] = _RED
            panels["difference"] = faded
        height = max(panel.shape[0] for panel in panels.values())
        sheet = cv2.hconcat([_captioned(panel, caption, height) for caption, panel in panels.items()])
        return cv2.imencode(".png", sheet)[1].tobytes()


def compare_pictures(
    expected: bytes,
    actual: bytes,
    screens: Sequence[Screen],
    ignore: Sequence[Region] = (),
    only: Rect | None = None,
) -> PictureDiff:
    """`screens` are the trees of one picture or of both. They say where clocks, fields and regions are.

    With `only`, that frame alone counts, and `expected` may show either the frame or the whole screen.
    """
    one, other, size = colours(expected), colours(actual), screens[0].size
    if one.shape[:2] == (size.height, size.width) != other.shape[:2]:  # As agents and Python get it.
        other = colours(as_png(in_points(actual, max(size.width, size.height))))
    counted = other.shape[0] * other.shape[1]
    if only:
        one, counted = _pasted(one, other, only, other.shape[1] / screens[0].size.width)
    if one.shape != other.shape:
        return PictureDiff(share=1, areas=(screens[0].size,), expected=one, actual=other, changed=None)
    height, width = one.shape[:2]
    scale = width / (screens[0].size.width or width)
    changed = cv2.bitwise_not(cv2.inRange(cv2.absdiff(one, other), np.zeros(3), np.full(3, float(NOISE))))
    changed[: status_bar_rows(width, height)] = 0
    changed[:, width - round(width * SCROLL_BAR) :] = 0
    for screen in screens:
        for area in (*declared_areas(screen, ignore), *_clocks(screen)):
            changed[_span(area.y, area.bottom, scale), _span(area.x, area.right, scale)] = 0
    areas = []
    for area in _areas(changed, scale):
        if any(_is_caret(area, screen) for screen in screens):
            changed[_span(area.y, area.bottom, scale), _span(area.x, area.right, scale)] = 0
        else:
            areas.append(area)
    areas.sort(key=lambda area: -area.area)
    share = cv2.countNonZero(changed) / counted
    return PictureDiff(share=share, areas=tuple(areas), expected=one, actual=other, changed=changed)


def _pasted(expected: Pixels, actual: Pixels, frame: Rect, scale: float) -> tuple[Pixels, int]:
    """Returns the actual picture with the expected frame in it, and the frame's number of pixels."""
    x, y, width, height = (max(0, round(side * scale)) for side in frame)
    whole = actual.copy()
    place = whole[y : y + height, x : x + width]
    part = expected[y : y + height, x : x + width] if expected.shape == actual.shape else expected
    # Another tool may have rounded the frame to whole points.
    if any(abs(a - b) > scale for a, b in zip(part.shape[:2], place.shape[:2], strict=True)):
        return expected, 1
    rows, columns = map(min, part.shape[:2], place.shape[:2])
    place[:rows, :columns] = part[:rows, :columns]
    return whole, max(1, rows * columns)


def _clocks(screen: Screen) -> list[Rect]:
    """Only the texts themselves: the rest of a row that shows a time still counts."""
    return [
        node.rect
        for node in screen.tree.nodes
        if node.type == "StaticText" and node.visible and steady(node.label) != node.label
    ]


def _span(start: float, end: float, scale: float) -> slice:
    first, last = (min(max(edge * scale, 0), 1e6) for edge in (start - MARGIN, end + MARGIN))
    return slice(math.floor(first), math.ceil(last))


def _areas(changed: Pixels, scale: float) -> list[Rect]:
    if not cv2.countNonZero(changed):
        return []
    reach = max(1, round(GAP * scale))
    joined = cv2.dilate(changed, np.ones((reach, reach), np.uint8))
    areas = []
    for outline in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, columns, rows = cv2.boundingRect(outline)
        x, y, width, height = cv2.boundingRect(changed[top : top + rows, left : left + columns])
        areas.append(Rect((left + x) / scale, (top + y) / scale, width / scale, height / scale))
    return areas


def _is_caret(area: Rect, screen: Screen) -> bool:
    thin = area.width <= screen.size.width * CARET_WIDTH and area.height <= screen.size.height * CARET_HEIGHT
    return thin and any(element.is_input and element.rect.intersect(area) for element in screen.elements)


def _captioned(panel: Pixels, caption: str, height: int) -> Pixels:
    edge = max(height // 100, 4)
    below = edge + height - panel.shape[0]
    framed = cv2.copyMakeBorder(panel, edge * 4, below, edge, edge, cv2.BORDER_CONSTANT, value=_GREY)
    font = cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(framed, caption, (edge, edge * 3), font, edge / 12, (0, 0, 0), 2, cv2.LINE_AA)


def _size(pixels: Pixels) -> str:
    return f"{pixels.shape[1]} by {pixels.shape[0]}"
