"""The store's screenshots. Importing this loads OpenCV, so the store does it on first use."""

import hashlib
import json
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from recorder import frames, rows, strips
from recorder.database import Database
from recorder.errors import BadImage, BadStore, Damaged
from recorder.frames import Frame, Pixels
from recorder.strips import Packed, RowIndex, Stored, Unpacker

MAX_WARMED = 4

_STRIPS_OF = f"""FROM (SELECT value FROM json_each(?) LIMIT {strips.MAX_STRIPS}) AS wanted
    LEFT JOIN strips ON strips.id = wanted.value"""


@dataclass(frozen=True, slots=True)
class Ready:
    """A frame with the slow work done, so that the write lock is held only to insert it."""

    frame: str
    packed: Packed | None  # None if the store has it.
    png_hash: bytes | None = None  # To be remembered.


class Pictures:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._index = RowIndex()
        self._unpacker = Unpacker()
        self._lock = threading.Lock()
        self._warmed: dict[bytes, Future[Ready]] = {}
        self._background = ThreadPoolExecutor(1, "simlab-warm")

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)

    def warm(self, png: bytes) -> None:
        with self._lock, suppress(RuntimeError):  # Raised once closed; this is only a hint.
            if png not in self._warmed:
                self._warmed[png] = self._background.submit(self._prepare, png)
            if len(self._warmed) > MAX_WARMED:
                self._warmed.pop(next(iter(self._warmed))).cancel()

    def prepare(self, png: bytes) -> Ready:
        with self._lock:
            warmed = self._warmed.pop(png, None)
        if warmed is None or warmed.cancel():
            return self._prepare(png)
        # Inside a caller's transaction, the other thread could be waiting for this one.
        if not warmed.done() and self._database.held_here():
            return self._prepare(png)
        return warmed.result()

    def _prepare(self, png: bytes) -> Ready:
        png_hash = hashlib.sha256(png).digest()
        known = self._database.value("SELECT frame FROM pngs WHERE hash = ?", [png_hash])
        if known and self.has(known):
            return Ready(known, None)
        frame = Frame.of(frames.decode(png))
        packed = None if self.has(frame.hash) else strips.pack(frame, png, self._index)
        return Ready(frame.hash, packed, png_hash)

    def copy_from(self, source: "Pictures", frame_hash: str) -> None:
        """Packs the frame afresh: the source's strips also hold rows of screens that were not asked for."""
        while not self.has(frame_hash):
            stored = source._stored(frame_hash)
            whole = None if stored.layout else stored.strips[0]
            packed = strips.pack(source._unpacker.frame(stored), whole, self._index)
            with self._database.transaction():
                self.write(Ready(frame_hash, packed))

    def write(self, ready: Ready) -> bool:
        """Call in a transaction. False if prune has removed something it builds on: prepare it again."""
        if not self.has(ready.frame):
            if ready.packed is None or not self._has_strips(ready.packed.borrowed):
                self._index.clear()
                return False
            self._insert(ready.frame, ready.packed)
        if ready.png_hash:
            self._database.run("INSERT OR REPLACE INTO pngs VALUES (?, ?)", [ready.png_hash, ready.frame])
        return True

    def _insert(self, frame_hash: str, packed: Packed) -> None:
        ids = list(packed.borrowed)
        if packed.strip:
            ids.append(self._database.insert("strips", {"data": packed.strip}))
        size = {"width": packed.width, "height": packed.height}
        self._database.insert(
            "frames", {"hash": frame_hash, **size, "strips": json.dumps(ids), "layout": packed.layout}
        )
        if packed.strip_rows:
            # Not sooner: after a rollback, SQLite gives the same id to other pixels.
            self._database.on_commit(lambda: self._index.add(ids[-1], packed.strip_rows))

    def has(self, frame_hash: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM frames WHERE hash = ?", [frame_hash]))

    def _has_strips(self, ids: list[int]) -> bool:
        return all(self._database.value("SELECT 1 FROM strips WHERE id = ?", [strip_id]) for strip_id in ids)

    def pixels(self, frame_hash: str) -> Pixels:
        try:
            return self._unpacker.pixels(self._stored(frame_hash))
        except BadImage as error:
            raise _damaged(frame_hash, "cannot be decoded") from error

    def png(self, frame_hash: str) -> bytes:
        stored = self._stored(frame_hash)
        if not stored.layout and len(stored.strips) == 1:
            return stored.strips[0]
        return frames.to_png(self.pixels(frame_hash))

    def is_sound(self, frame_hash: str) -> bool:
        """Whether its pixels still have this hash."""
        try:
            return self._unpacker.hash(self._stored(frame_hash)) == frame_hash
        except BadImage as error:
            raise _damaged(frame_hash, "cannot be decoded") from error

    def _stored(self, frame_hash: str) -> Stored:
        with self._database.snapshot():
            frame = self._database.row("SELECT * FROM frames WHERE hash = ?", [frame_hash])
            if frame is None:
                raise BadStore(f"{self._database.path} has no screenshot {frame_hash!r}.")
            sizes = self._database.column(f"SELECT length(data) {_STRIPS_OF}", [frame["strips"]])
            if None in sizes or sum(sizes) > frames.MAX_BYTES:
                raise _damaged(frame_hash, "has lost some of its rows")
            parts = self._database.column(f"SELECT data {_STRIPS_OF}", [frame["strips"]])
        return rows.record_from(frame | {"strips": parts}, Stored)


def _damaged(frame_hash: str, problem: str) -> Damaged:
    return Damaged(f"Screenshot {frame_hash[:12]} {problem}. `simlab verify` lists the damage.")
