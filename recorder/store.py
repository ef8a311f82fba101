"""The store: one SQLite file of batches, sessions, steps and screens."""

import time
from contextlib import AbstractContextManager, suppress
from os import PathLike
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Self

from recorder import blobs, chain, reading, rows, search
from recorder.captures import Captures
from recorder.database import Database
from recorder.errors import SessionClosed
from recorder.opening import open_database
from recorder.recording import Recording, begin_session
from recorder.records import (
    Attachment,
    Batch,
    Event,
    Hit,
    Json,
    Judgement,
    RecordedCommand,
    RecordedStep,
    Session,
    SessionStart,
    new_id,
)

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Store:
    """Threads may share one; each process opens its own. `database.rows(sql)` answers other questions."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.captures = Captures(database)
        self.path: Path = database.path
        self.db: Connection = database.connection

    @classmethod
    def open(cls, path: str | PathLike[str], *, create: bool = False, readonly: bool = False) -> Self:
        return cls(open_database(Path(path), create=create, readonly=readonly))

    def close(self) -> None:
        self.captures.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def transaction(self) -> AbstractContextManager[Connection]:
        """BEGIN IMMEDIATE. It nests, keeps other threads out and translates SQLite's errors."""
        return self.database.transaction()

    # Writing

    def begin_batch(self, name: str, spec: Json) -> str:
        batch_id = new_id()
        row = {"id": batch_id, "name": rows.text(name), "spec": rows.to_json(spec), "started_at": time.time()}
        with self.transaction():
            self.database.insert("batches", {**row, "hash": chain.hash_of("batch", row)})
        return batch_id

    def end_batch(self, batch_id: str) -> None:
        with self.transaction():
            self.database.update("batches", batch_id, {"ended_at": time.time()})

    def begin_session(self, start: SessionStart) -> Recording:
        """Raises SessionClosed if the id has been used."""
        begin_session(self.database, start)
        return Recording(self.database, self.captures, start.id)

    def abandon(self, session_id: str, judgement: Judgement) -> Session:
        """Judge a session whose process died, which shuts that process out. An earlier verdict stands."""
        with suppress(SessionClosed):
            return Recording(self.database, self.captures, session_id).finish(judgement)
        return self.session(session_id)

    def warm(self, png: bytes) -> None:
        """Start encoding a screenshot that may be recorded soon. This writes nothing."""
        self.captures.pictures.warm(png)

    def pin(self, session_id: str, reason: str) -> None:
        """Keep a session from being pruned."""
        with self.transaction():
            pin = [reading.session_id(self.database, session_id), rows.text(reason)]
            self.database.run("INSERT OR IGNORE INTO pins VALUES (?, ?)", pin)

    # Reading

    def session(self, session_id: str) -> Session:
        """By its id, a unique start of it, or "last"."""
        return reading.session(self.database, session_id)

    def sessions(
        self,
        *,
        batch: str | None = None,
        name: str | None = None,
        verdict: str | None = None,
        source: str | None = None,
        limit: int | None = None,
    ) -> list[Session]:
        """Newest first. `batch` and `source` are whole ids."""
        filters = {"batch_id": batch, "name": name, "verdict": verdict, "source_id": source}
        return reading.sessions(self.database, filters, limit)

    def batch(self, batch_id: str) -> Batch:
        """By its id, a unique start of it, or "last"."""
        return reading.batch(self.database, batch_id)

    def batches(self, *, name: str | None = None, limit: int | None = None, skip: int = 0) -> list[Batch]:
        """Newest first."""
        return reading.batches(self.database, name, limit, skip)

    def steps(self, session_id: str) -> list[RecordedStep]:
        return reading.steps(self.database, session_id)

    def events(self, session_id: str, kind: str | None = None) -> list[Event]:
        return reading.events(self.database, session_id, kind)

    def attachments(self, session_id: str) -> dict[str, str]:
        """The attachments that are text, by name."""
        parts: dict[str, list[str]] = {}
        for each in self.files(session_id):
            if each.blob is None:
                parts.setdefault(each.name, []).append(each.text)
        return {name: "\n".join(texts) for name, texts in parts.items()}

    def files(self, session_id: str) -> list[Attachment]:
        """Every attachment, text or not, oldest first."""
        return reading.attachments(self.database, session_id)

    def blob(self, blob_hash: str) -> bytes:
        return blobs.read(self.database, blob_hash)

    def sealed(self, session_id: str) -> dict[str, bytes]:
        """The latest ciphertext under each name."""
        return reading.sealed(self.database, session_id)

    def commands(self, session_id: str, number: int | None = None) -> list[RecordedCommand]:
        """The commands of the session, or of one of its steps, in the order in which they were sent."""
        return reading.commands(self.database, session_id, number)

    def tree(self, screen_id: int) -> str:
        return self.captures.tree(screen_id)

    def png(self, frame_hash: str) -> bytes:
        return self.captures.pictures.png(frame_hash)

    def pixels(self, frame_hash: str) -> "NDArray[np.uint8]":
        """Height x width x RGB."""
        from recorder.frames import to_rgb

        return to_rgb(self.captures.pictures.pixels(frame_hash))

    def search(
        self,
        text: str,
        *,
        batch: str | None = None,
        name: str | None = None,
        verdict: str | None = None,
        agent: str | None = None,
        app: str | None = None,
        limit: int = 50,
    ) -> list[Hit]:
        """Steps whose screen, summary, log or cause of failure has every word, newest first."""
        filters = {"batch_id": batch, "name": name, "verdict": verdict, "agent": agent, "app": app}
        return search.search(self.database, text, *reading.conditions(filters), limit)
