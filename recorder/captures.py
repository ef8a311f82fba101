"""The store's screens: each distinct digest, tree and screenshot is kept once."""

import hashlib
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import zstandard

from recorder import chain, rows, search
from recorder.database import Database, Row
from recorder.errors import BadStore, Damaged
from recorder.records import Capture

if TYPE_CHECKING:
    from recorder.pictures import Pictures, Ready


class Pruned(Exception):
    """Something that a prepared screen builds on was pruned before it was written. Prepare it again."""


@dataclass(frozen=True, slots=True)
class Prepared:
    """A screen with its hashing and encoding done."""

    row: Row
    tree: bytes | None = None  # Compressed; None if the store has it.
    picture: "Ready | None" = None


class Captures:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._pictures: Pictures | None = None

    @property
    def pictures(self) -> "Pictures":
        with self._lock:
            if self._pictures is None:
                from recorder.pictures import Pictures

                self._pictures = Pictures(self._database)
            return self._pictures

    def close(self) -> None:
        if self._pictures:
            self._pictures.close()

    def prepare(self, capture: Capture) -> Prepared:
        """The slow half of storing a screen. It writes nothing."""
        picture = self.pictures.prepare(capture.png) if capture.png else None
        tree = rows.utf8(capture.tree)
        row: Row = {
            "app": rows.text(capture.app),
            "title": rows.text(capture.title),
            "fingerprint": rows.text(capture.fingerprint),
            "tree": hashlib.sha256(tree).hexdigest(),
            "frame": picture.frame if picture else None,
            "withheld": rows.text(capture.withheld),
            "digest": rows.text(capture.digest),
        }
        row["hash"] = chain.hash_of("screen", row)
        return Prepared(row, None if self._has("trees", row["tree"]) else zstandard.compress(tree), picture)

    def write(self, screen: Prepared) -> int:
        """The screen's id. Call in a transaction."""
        row = screen.row
        if screen.picture and not self.pictures.write(screen.picture):
            raise Pruned
        if not self._has("trees", row["tree"]):
            if screen.tree is None:
                raise Pruned
            self._database.insert("trees", {"hash": row["tree"], "data": screen.tree})
        screen_id: int | None = self._database.value("SELECT id FROM screens WHERE hash = ?", [row["hash"]])
        if screen_id is None:
            if row["frame"] and not self._has("frames", row["frame"]):
                raise Pruned
            screen_id = self._database.insert("screens", row)
            search.index_screen(self._database, screen_id, row)
        return screen_id

    def _has(self, table: str, row_hash: str) -> bool:
        return bool(self._database.value(f"SELECT 1 FROM {table} WHERE hash = ?", [row_hash]))

    def tree(self, screen_id: int) -> str:
        found = self._database.row(
            "SELECT tree, data FROM screens LEFT JOIN trees ON trees.hash = tree WHERE id = ?", [screen_id]
        )
        if found is None:
            raise BadStore(f"{self._database.path} has no screen {screen_id}.")
        tree = unpack_tree(found["data"], found["tree"])
        if tree is None:
            raise Damaged(
                f"The tree of screen {screen_id} is lost or altered. `simlab verify` lists the damage."
            )
        return tree


class _Zstandard(threading.local):
    """A decompressor costs more to make than a tree does to unpack, and threads may not share one."""

    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstandard = _Zstandard()


def unpack_tree(data: object, tree_hash: str) -> str | None:
    """None if it is missing, past the limit, or not the text that has this hash."""
    with suppress(zstandard.ZstdError, UnicodeDecodeError):
        if isinstance(data, bytes) and 0 <= zstandard.frame_content_size(data) <= rows.MAX_VALUE_BYTES:
            tree = _zstandard.decompress(data)
            return tree.decode() if hashlib.sha256(tree).hexdigest() == tree_hash else None
    return None
