"""Bring sessions from a worker's store into the batch's.

Trees and pixel strips travel as they are stored, and only if they are missing, so the one machine
that every recording passes through decodes no picture.
"""

import asyncio
import json
import sqlite3
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TypeVar

from lab.batches.fleet.messages import Bulk, Fetch, StoredFrame
from recorder import blobs
from recorder.captures import Pruned
from recorder.database import Database
from recorder.errors import StoreError
from recorder.queue import Job
from recorder.store import Store
from recorder.transfer import SessionRows, insert_session
from recorder.verify import verify

T = TypeVar("T")
AT_ONCE = 16  # Trees or strips in one message.
TRIES = 3
SCHEMA_ERRORS = sqlite3.IntegrityError | sqlite3.ProgrammingError


class BadTransfer(Exception):
    """What a worker sent is not the session that it was asked for, whole."""


def bulk_for(wanted: Fetch, database: Database) -> Bulk:
    """Reads what the orchestrator asked for from the worker's store."""
    frames = [database.rows("SELECT * FROM frames WHERE hash = ?", [name])[0] for name in wanted.frames]
    return Bulk(
        trees={
            name: database.value("SELECT data FROM trees WHERE hash = ?", [name]) for name in wanted.trees
        },
        frames=[StoredFrame(**frame | {"strips": json.loads(frame["strips"])}) for frame in frames],
        strips={
            each: database.value("SELECT data FROM strips WHERE id = ?", [each]) for each in wanted.strips
        },
        blobs=[blobs.read(database, name) for name in wanted.blobs],
    )


class Receiver:
    """Takes one worker's sessions, one at a time."""

    def __init__(self, store: Store, fetch: Callable[[Fetch], Awaitable[Bulk]]) -> None:
        self._store, self._database = store, store.database
        self._fetch = fetch
        self._strips: dict[int, int] = {}  # From the worker's ids to this store's.

    async def receive(self, job: Job, rows: SessionRows) -> None:
        """Afterwards the store has the session, unless its id was taken first by giving it up as lost."""
        found = tuple(rows.session.get(column) for column in ("id", "batch_id", "job_id", "attempt"))
        if found != (job.session_id, job.batch_id, job.id, job.attempts):
            raise BadTransfer("it sent the session of another job")
        for _ in range(TRIES):
            try:
                await self._bring_screens(rows)
                await self._bring_blobs(rows)
                return await asyncio.to_thread(self._insert, rows)
            except Pruned:
                self._strips.clear()
            except StoreError as error:  # Only a failure of this machine's store may stop the batch.
                if isinstance(error.__cause__, SCHEMA_ERRORS):
                    raise BadTransfer(f"it sent a damaged recording ({error.__cause__})") from None
                raise
        raise BadTransfer("its screens and attachments did not all arrive")

    async def _bring_screens(self, rows: SessionRows) -> None:
        trees, frames = await asyncio.to_thread(
            lambda: (self._missing(rows, "trees", "tree"), self._missing(rows, "frames", "frame"))
        )
        for some_trees in _groups(trees):
            await self._keep(await self._fetch(Fetch(trees=some_trees)))
        if not frames:
            return
        described = await self._fetch(Fetch(frames=frames))
        strips = sorted({strip for frame in described.frames for strip in frame.strips} - self._strips.keys())
        for some_strips in _groups(strips):
            await self._keep(await self._fetch(Fetch(strips=some_strips)))
        await self._keep(described)

    async def _bring_blobs(self, rows: SessionRows) -> None:
        for name in blobs.named_in(rows.parts):  # One a message, since each may be large.
            if not await asyncio.to_thread(self._has, "blobs", "hash", name):
                await self._keep(await self._fetch(Fetch(blobs=[name])))

    def _missing(self, rows: SessionRows, table: str, column: str) -> list[str]:
        shown = {screen[column] for screen in rows.screens if screen[column]}
        return [name for name in shown if not self._has(table, "hash", name)]

    def _has(self, table: str, column: str, value: object) -> bool:
        return bool(self._database.value(f"SELECT 1 FROM {table} WHERE {column} = ?", [value]))

    async def _keep(self, bulk: Bulk) -> None:
        self._strips |= await asyncio.to_thread(self._write, bulk)

    def _write(self, bulk: Bulk) -> dict[int, int]:
        database = self._database
        with database.transaction():
            for name, data in bulk.trees.items():
                database.run("INSERT OR IGNORE INTO trees VALUES (?, ?)", [name, data])
            for data in bulk.blobs:
                blobs.write(database, data)
            for frame in bulk.frames:
                strips = [self._strips[strip] for strip in frame.strips]
                if not all(self._has("strips", "id", strip) for strip in strips):
                    raise Pruned
                database.run(
                    "INSERT OR IGNORE INTO frames VALUES (?, ?, ?, ?, ?)",
                    [frame.hash, frame.width, frame.height, json.dumps(strips), frame.layout],
                )
            return {theirs: database.insert("strips", {"data": data}) for theirs, data in bulk.strips.items()}

    def _insert(self, rows: SessionRows) -> None:
        session_id = rows.session["id"]
        with self._store.transaction():
            if self._has("ledger", "session_id", session_id):
                return
            insert_session(self._store, rows)
            if problems := verify(self._store, [session_id], skip_frame=lambda _: True).problems:
                raise BadTransfer(f"it sent a damaged recording ({problems[0]})")


def _groups(items: Sequence[T]) -> Iterator[list[T]]:
    return (list(items[first : first + AT_ONCE]) for first in range(0, len(items), AT_ONCE))
