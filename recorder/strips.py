"""The frame codec: each distinct row of pixels is stored once.

A frame's rows that no recent frame had become one lossless WebP, its strip. Its layout says which
row of which strip goes where, so bars, keyboards and anything that only scrolled cost nothing again.
"""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import zstandard

from recorder import frames
from recorder.errors import BadImage
from recorder.frames import Frame, Pixels

MAX_STRIPS = 32
MIN_SHARE = 8  # Fewer rows are cheaper to store again than their strip is to decode.
PHOTO_BYTES = 1_100_000  # A frame with a larger PNG would take over 100 ms to decode and encode again.
READ_BUDGET = 3  # A frame draws on strips of at most this many times its height, so reads stay quick.
REMEMBERED_ROWS = 100_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Packed:
    """A frame ready to be written."""

    width: int
    height: int
    borrowed: list[int]  # Ids of stored strips. Its own strip comes after them.
    strip: bytes  # Empty if it has no new rows.
    strip_rows: list[bytes]
    layout: bytes  # Empty if `strip` is the original PNG.


class RowIndex:
    """Where this process stored recent rows. On disk, it would take a fifth of what the rows do."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._strips: dict[int, list[bytes]] = {}  # Least recently used first.
        self._homes: dict[bytes, int] = {}

    def add(self, strip_id: int, rows: list[bytes]) -> None:
        with self._lock:
            self._strips[strip_id] = rows
            self._homes.update(dict.fromkeys(rows, strip_id))
            while sum(map(len, self._strips.values())) > REMEMBERED_ROWS:
                oldest = next(iter(self._strips))
                for row in self._strips.pop(oldest):
                    if self._homes.get(row) == oldest:
                        del self._homes[row]

    def clear(self) -> None:
        with self._lock:
            self._strips.clear()
            self._homes.clear()

    def lenders(self, rows: list[bytes]) -> dict[int, list[bytes]]:
        """The strips that hold most of these rows, within the budget for reading them back."""
        with self._lock:
            shares = Counter(self._homes[row] for row in dict.fromkeys(rows) if row in self._homes)
            budget = (READ_BUDGET - 1) * len(rows)
            chosen = {}
            for strip_id, share in shares.most_common(MAX_STRIPS - 1):
                if share >= MIN_SHARE and len(self._strips[strip_id]) <= budget:
                    chosen[strip_id] = self._strips[strip_id] = self._strips.pop(strip_id)
                    budget -= len(chosen[strip_id])
            return chosen


def pack(frame: Frame, png: bytes | None, index: RowIndex) -> Packed:
    """Keeps a whole PNG if strips would lose anything, save nothing or be slow to read.

    `png` is None for a frame that came out of strips.
    """
    if png is None:
        return _as_strip(frame, index)
    if not frame.plain:
        return _whole(frame, png)
    # A large file may only have been compressed badly.
    if len(png) > PHOTO_BYTES and len(again := frames.to_png(frame.pixels)) > PHOTO_BYTES:
        return _whole(frame, min(png, again, key=len))
    packed = _as_strip(frame, index)
    return packed if len(packed.strip) + len(packed.layout) < len(png) else _whole(frame, png)


def _whole(frame: Frame, png: bytes) -> Packed:
    height, width = frame.pixels.shape[:2]
    return Packed(width=width, height=height, borrowed=[], strip=png, strip_rows=[], layout=b"")


def _as_strip(frame: Frame, index: RowIndex) -> Packed:
    lenders = index.lenders(frame.rows)
    borrowed = [row for rows in lenders.values() for row in rows]
    known = set(borrowed)
    new = {row: y for y, row in enumerate(frame.rows) if row not in known}
    places = {row: place for place, row in enumerate([*borrowed, *new])}
    jumps = np.diff([places[row] for row in frame.rows], prepend=0).astype("<i4")
    return Packed(
        width=frame.pixels.shape[1],
        height=frame.pixels.shape[0],
        borrowed=list(lenders),
        strip=frames.to_webp(frame.pixels[list(new.values())]) if new else b"",
        strip_rows=list(new),
        layout=zstandard.compress(jumps.tobytes()),
    )


def unpack(width: int, height: int, strips: Sequence[bytes], layout: bytes) -> Pixels:
    """Raises BadImage, before decoding much, for anything that `pack` could not have made."""
    misfit = BadImage("Its rows do not fit together.")
    if not layout:
        if len(strips) != 1 or frames.size_of(strips[0]) != (width, height):
            raise misfit
        return frames.decode(strips[0])
    sizes = [frames.size_of(strip, "WEBP") for strip in strips]
    stock = sum(rows for _, rows in sizes)
    if {columns for columns, _ in sizes} != {width} or stock > READ_BUDGET * height:
        raise misfit
    if not frames.within_limits(width, height):
        raise misfit
    try:
        if zstandard.frame_content_size(layout) != 4 * height:
            raise misfit
        places = np.frombuffer(zstandard.decompress(layout), "<i4").cumsum()
    except zstandard.ZstdError:
        raise misfit from None
    if places.min() < 0 or places.max() >= stock:
        raise misfit
    pixels = np.empty((height, width, 3), np.uint8)
    first = 0
    for strip in strips:
        rows = frames.decode(strip, "WEBP")
        here = (first <= places) & (places < first + len(rows))
        pixels[here] = rows[places[here] - first, :, :3]
        first += len(rows)
    return pixels
