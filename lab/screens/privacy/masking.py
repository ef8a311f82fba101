"""Paints over the parts of a screenshot whose text was redacted."""

import math
from collections.abc import Iterable
from functools import lru_cache

from recorder.errors import BadImage

Box = tuple[float, float, float, float]  # x, y, width and height, in points.

MARGIN_POINTS = 3  # Glyphs overhang their element's frame.
_SHAPE_TOLERANCE = 0.01


def mask(
    png: bytes, rects: Iterable[Box], screen_width_points: float, screen_height_points: float
) -> bytes | None:
    """The picture with a black box over each rectangle and every other pixel as it was.

    None if the boxes cannot be placed, as when the device has turned since. Keep no image then.
    """
    boxes = tuple((x, y, width, height) for x, y, width, height in rects)
    return _masked(png, boxes, screen_width_points, screen_height_points) if boxes else png


@lru_cache(maxsize=8)
def _masked(png: bytes, boxes: tuple[Box, ...], screen_width: float, screen_height: float) -> bytes | None:
    import numpy as np

    from lab.screens.pictures.decoding import decoded
    from recorder.frames import to_png

    if not (screen_width > 0 and screen_height > 0 and all(math.isfinite(sum(box)) for box in boxes)):
        return None
    try:
        pixels = decoded(png).copy()
    except BadImage:
        return None
    rows, columns, _ = pixels.shape
    across, down = columns / screen_width, rows / screen_height
    if not math.isclose(across, down, rel_tol=_SHAPE_TOLERANCE):
        return None
    for x, y, width, height in boxes:
        area = pixels[_covering(y, height, down, rows), _covering(x, width, across, columns)]
        area[..., :3], area[..., 3:] = 0, np.iinfo(pixels.dtype.name).max
    return to_png(pixels)


def _covering(start: float, length: float, scale: float, limit: int) -> slice:
    low, high = sorted((start, start + length))
    first = min(max((low - MARGIN_POINTS) * scale, 0), limit)
    last = min(max((high + MARGIN_POINTS) * scale, 0), limit)
    return slice(math.floor(first), math.ceil(last))
