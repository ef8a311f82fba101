"""Whether two screenshots show the same thing."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from lab.errors import DeviceError
from lab.screens.geometry import Rect
from recorder.errors import BadImage

if TYPE_CHECKING:
    from recorder.frames import Pixels

# Shares of the screen.
TALL_STATUS_BAR, SHORT_STATUS_BAR = 0.055, 0.03  # With a notch or island, and with a Home button.
SCROLL_BAR = 0.02
CARET_WIDTH, CARET_HEIGHT = 0.009, 0.05


def identical(one: bytes, other: bytes) -> bool:
    """Every pixel is the same, the status bar aside."""
    return _difference(one, other, ignore_scroll_bar=False) is None


def alike(one: bytes, other: bytes, fields: Sequence[Rect] | None = None) -> bool:
    """Only the status bar, a scroll bar or a caret in one of `fields` (shares of the screen) differ."""
    changed = _difference(one, other, ignore_scroll_bar=True)
    if changed is None:
        return True
    is_caret = changed.width <= CARET_WIDTH and changed.height <= CARET_HEIGHT
    return is_caret and (fields is None or any(_holds(field, changed) for field in fields))


@lru_cache(maxsize=4)
def steady_hash(png: bytes, fields: tuple[Rect, ...]) -> bytes:
    """Hashes the pixels, without the status bar, a scroll bar and `fields` (shares of the screen)."""
    pixels = _usable(png)
    height, width = pixels.shape[:2]
    pixels = pixels[:, : width - round(width * SCROLL_BAR)].copy()
    for x, y, w, h in fields:
        top, bottom = (max(0, round(share * height)) for share in (y, y + h))
        left, right = (max(0, round(share * width)) for share in (x - CARET_WIDTH, x + w + CARET_WIDTH))
        pixels[top:bottom, left:right] = 0
    return hashlib.sha256(pixels[status_bar_rows(width, height) :].data).digest() + b"%d" % width


def status_bar_rows(width: int, height: int) -> int:
    """How many rows at the top of a screenshot hold the clock and the battery."""
    if height <= width:
        return 0
    return round(height * (TALL_STATUS_BAR if height > 2 * width else SHORT_STATUS_BAR))


def _holds(field: Rect, caret: Rect) -> bool:
    x, y = caret.x + caret.width / 2, caret.y + caret.height / 2
    return field.x - CARET_WIDTH <= x <= field.right + CARET_WIDTH and field.y <= y <= field.bottom


def _difference(one: bytes, other: bytes, *, ignore_scroll_bar: bool) -> Rect | None:
    """The box around all that changed, in shares of the screen."""
    if one == other:
        return None
    import cv2

    first, second = _usable(one), _usable(other)
    if first.shape != second.shape:
        return Rect(0, 0, 1, 1)
    height, width = first.shape[:2]
    top = status_bar_rows(width, height)
    right = width - round(width * SCROLL_BAR) if ignore_scroll_bar else width
    changed = cv2.absdiff(first[top:, :right], second[top:, :right]).reshape(height - top, -1)
    x, y, columns, rows = cv2.boundingRect(changed)
    return Rect(x / 3 / width, (top + y) / height, columns / 3 / width, rows / height) if rows else None


def _usable(png: bytes) -> "Pixels":
    try:
        return colours(png)
    except BadImage as error:
        raise DeviceError(f"WDA sent a screenshot that cannot be used. {error}") from None


def colours(png: bytes) -> "Pixels":
    """Three channels of 8 bits. A phone with a wide-colour display sends 16."""
    from lab.screens.pictures.decoding import decoded

    pixels = decoded(png)[:, :, :3]
    return pixels if pixels.itemsize == 1 else (pixels >> 8).astype("uint8")
