"""The frame codec: each distinct row of pixels is stored once.

A frame's rows that no recent frame had become one lossless WebP, its strip. Its layout says which
row of which strip goes where, so bars, keyboards and anything that only scrolled cost nothing again.
"""

import hashlib
import threading
from collections import Counter
from dataclasses import dataclass

import numpy as np
import zstandard
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from recorder import frames
from recorder.errors import BadImage
from recorder.frames import Frame, Pixels

MAX_STRIPS = 32
MIN_SHARE = 8  # Fewer rows are cheaper to store again than their strip is to decode.
PHOTO_BYTES = 1_100_000  # A frame with a larger PNG would take over 100 ms to decode and encode again.
READ_BUDGET = 3  # A frame draws on strips of at most this many times its height, so reads stay quick.
REMEMBERED_ROWS = 100_000
DECODED_BYTES = 32 << 20

_MISFIT = "Its rows do not fit together."


@dataclass(frozen=True, slots=True, kw_only=True)
class Packed:
    """A frame ready to be written."""

    width: int
    height: int
    borrowed: list[int]  # Ids of stored strips. Its own strip comes after them.
    strip: bytes  # Empty if it has no new rows.
    strip_rows: list[bytes]
    layout: bytes  # Empty if `strip` is the original PNG.


@dataclass(frozen=True, slots=True)
class Stored:
    """A frame as it is read from a store, which may be damaged or someone else's."""

    width: int
    height: int
    strips: list[bytes]
    layout: bytes  # Empty if the one strip is a whole PNG.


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


class Unpacker:
    """Remembers the latest strips, since neighbouring frames share most of theirs.

    Raises BadImage, before decoding much, for anything that `pack` could not have made.
    """

    def __init__(self) -> None:
        def key(strip: bytes) -> bytes:
            return hashlib.sha256(strip).digest()

        @cached(LRUCache(DECODED_BYTES, lambda rows: rows.nbytes), key, threading.Lock())
        def decoded(strip: bytes) -> Pixels:
            return frames.decode(strip, "WEBP")[:, :, :3]

        @cached(LRUCache(REMEMBERED_ROWS, len), key, threading.Lock())
        def hashed(strip: bytes) -> list[bytes]:
            return frames.row_hashes(decoded(strip))

        self._decoded, self._hashed = decoded, hashed

    def pixels(self, stored: Stored) -> Pixels:
        if not stored.layout:
            return _whole_pixels(stored)
        places, first = _places(stored), 0
        pixels = np.empty((stored.height, stored.width, 3), np.uint8)
        for rows in map(self._decoded, stored.strips):
            here = (first <= places) & (places < first + len(rows))
            pixels[here] = rows[places[here] - first]
            first += len(rows)
        return pixels

    def frame(self, stored: Stored) -> Frame:
        if not stored.layout:
            return Frame.of(_whole_pixels(stored))
        rows = self._rows(stored)
        return Frame(self.pixels(stored), rows, frames.hash_of_rows(rows, stored.width))

    def hash(self, stored: Stored) -> str:
        """That of `frame`, without putting the pixels together."""
        if not stored.layout:
            return self.frame(stored).hash
        return frames.hash_of_rows(self._rows(stored), stored.width)

    def _rows(self, stored: Stored) -> list[bytes]:
        places = _places(stored).tolist()
        stock = [row for strip in stored.strips for row in self._hashed(strip)]
        return [stock[place] for place in places]


def _whole_pixels(stored: Stored) -> Pixels:
    if len(stored.strips) != 1 or frames.size_of(stored.strips[0]) != (stored.width, stored.height):
        raise BadImage(_MISFIT)
    return frames.decode(stored.strips[0])


def _places(stored: Stored) -> NDArray[np.int64]:
    """For each row of the frame, its place among the rows of its strips."""
    width, height = stored.width, stored.height
    sizes = [frames.size_of(strip, "WEBP") for strip in stored.strips]
    stock = sum(rows for _, rows in sizes)
    same_width = {columns for columns, _ in sizes} == {width}
    if not (same_width and stock <= READ_BUDGET * height and frames.within_limits(width, height)):
        raise BadImage(_MISFIT)
    try:
        if zstandard.frame_content_size(stored.layout) != 4 * height:
            raise BadImage(_MISFIT)
        places = np.frombuffer(zstandard.decompress(stored.layout), "<i4").cumsum(dtype=np.int64)
    except zstandard.ZstdError:
        raise BadImage(_MISFIT) from None
    if places.min() < 0 or places.max() >= stock:
        raise BadImage(_MISFIT)
    return places
