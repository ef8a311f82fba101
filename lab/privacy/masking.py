"""Paints over the parts of a screenshot whose text was redacted."""

import math
from collections.abc import Iterable
from functools import lru_cache

Box = tuple[float, float, float, float]  # x, y, width and height, in points.

MARGIN_POINTS = 3  # Glyphs overhang their element's frame.
_SHAPE_TOLERANCE = 0.01
_MOST_PIXELS = 40_000_000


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
    import cv2
    import numpy as np

    columns, rows = int.from_bytes(png[16:20]), int.from_bytes(png[20:24])
    if not png.startswith(b"\x89PNG") or not 0 < columns * rows <= _MOST_PIXELS:
        return None
    if not (screen_width > 0 and screen_height > 0) or any(math.isnan(n) for box in boxes for n in box):
        return None
    scale = columns / screen_width
    if not math.isclose(scale, rows / screen_height, rel_tol=_SHAPE_TOLERANCE):
        return None
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        return None
    for x, y, width, height in boxes:
        area = pixels[_covering(y, height, rows / screen_height, rows), _covering(x, width, scale, columns)]
        area[:] = 0
        if pixels.shape[2:] == (4,):
            area[..., 3] = np.iinfo(pixels.dtype.name).max
    return cv2.imencode(".png", pixels)[1].tobytes()


def _covering(start: float, length: float, scale: float, limit: int) -> slice:
    low, high = sorted((start, start + length))
    first = min(max((low - MARGIN_POINTS) * scale, 0), limit)
    last = min(max((high + MARGIN_POINTS) * scale, 0), limit)
    return slice(math.floor(first), math.ceil(last))
