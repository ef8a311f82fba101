"""Remove old sessions, and give their space back to the disk."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from recorder import schema, search
from recorder.database import Database, Row
from recorder.errors import BadStore, StoreFull
from recorder.recording import remove_session
from recorder.records import FIGURES
from recorder.store import Store

T = TypeVar("T")

# Small transactions keep a running batch moving, and need little room on a nearly full disk.
ROWS_AT_ONCE = 100
PAGES_AT_ONCE = 500
BATCH_SILENCE = 600  # Seconds after which a batch that has not renewed its hold counts as stopped.

# A leased job's session is how a resumed batch learns that the job was done.
_WHY_KEPT = """CASE
    WHEN EXISTS (SELECT 1 FROM pins WHERE session_id = sessions.id) THEN 'pinned'
    WHEN verdict IS NULL AND NOT imported THEN 'running'
    WHEN batch_id IN (SELECT batch_id FROM batch_parts WHERE ended_at IS NULL AND renewed_at > :alive)
        THEN 'running'
    WHEN EXISTS (
        SELECT 1 FROM jobs
        WHERE batch_id = sessions.batch_id AND state = 'leased' AND session_id = sessions.id
    ) THEN 'running'
END"""
_UNSEEN = """NOT EXISTS (SELECT 1 FROM steps WHERE before_id = screens.id)
    AND NOT EXISTS (SELECT 1 FROM steps WHERE after_id = screens.id)"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Pruning:
    removed: list[str]  # Or, in a dry run, to be removed.
    pinned: list[str]
    running: list[str]
    freed_bytes: int


def prune(
    store: Store, *, older_than: float | None = None, verdicts: Collection[str] = (), dry_run: bool = False
) -> Pruning:
    """Remove the sessions that ended more than `older_than` seconds ago and have one of `verdicts`."""
    if older_than is None and not verdicts:
        raise BadStore("Say what to prune with --older-than, --verdict or both. Nothing was removed.")
    database = store.database
    now = time.time()
    filters = {
        "cutoff": None if older_than is None else now - older_than,
        "verdicts": json.dumps(list(verdicts)) if verdicts else None,
        "alive": now - BATCH_SILENCE,
    }
    matching = f"""SELECT id, batch_id, {_WHY_KEPT} AS kept FROM sessions
        WHERE (:cutoff IS NULL OR ifnull(ended_at, started_at) < :cutoff)
        AND (:verdicts IS NULL OR verdict IN (SELECT value FROM json_each(:verdicts)))"""
    found = database.rows(f"{matching} ORDER BY started_at", filters)
    freed = 0
    if not dry_run:
        size = _size(database)
        with needing_room(store.path):
            _remove_sessions(database, found, f"{matching} AND id = :id", filters)
            _remove_unused(database)
            _shrink(database)
        freed = max(0, size - _size(database))
    return Pruning(
        removed=[session["id"] for session in found if not session["kept"]],
        pinned=[session["id"] for session in found if session["kept"] == "pinned"],
        running=[session["id"] for session in found if session["kept"] == "running"],
        freed_bytes=freed,
    )


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """The usual advice on a full disk is to prune, which is no help to someone who is trying to."""
    try:
        yield
    except StoreFull as error:
        raise StoreFull(
            f"The disk is too full even to prune {path}, which is intact. "
            "Free about 20 MB by other means, and run this again."
        ) from error


@contextmanager
def _small_transaction(database: Database) -> Iterator[None]:
    database.checkpoint()  # The log is then written over, instead of growing.
    with database.transaction():
        yield


def _remove_sessions(database: Database, sessions: list[Row], recheck: str, filters: Row) -> None:
    """Updates each session's "kept": it may have been pinned since it was listed."""
    for chunk in _chunks(sessions):
        with _small_transaction(database):
            for session in chunk:
                session.update(database.row(recheck, filters | {"id": session["id"]}) or {"kept": "changed"})
                if not session["kept"]:
                    _keep_figures(database, session["id"])
                    remove_session(database, session["id"])
                    _remove_if_spent(database, session["batch_id"])


def _keep_figures(database: Database, session_id: str) -> None:
    database.run(
        f"""INSERT OR REPLACE INTO pruned_sessions SELECT {schema.SESSION_FIGURES} FROM sessions
        WHERE id = ? AND batch_id IN (SELECT id FROM batches)""",
        [session_id],
    )
    database.run(
        """INSERT OR REPLACE INTO pruned_figures SELECT session_id, batch_id, data
        FROM events JOIN ledger USING (session_id) WHERE session_id = ? AND +kind = ? AND batch_id NOTNULL""",
        [session_id, FIGURES],
    )


def _remove_if_spent(database: Database, batch_id: str | None) -> None:
    """A batch goes with its last session, unless it can still be resumed."""
    removed = database.value(
        """DELETE FROM batches WHERE id = :id AND sessions = 0
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE batch_id = :id AND (state != 'done' OR ended_at IS NULL))
        RETURNING id""",
        {"id": batch_id},
    )
    if removed:
        for table in ("jobs", "batch_parts", "pruned_sessions", "pruned_figures"):
            database.run(f"DELETE FROM {table} WHERE batch_id = ?", [batch_id])


def _remove_unused(database: Database) -> None:
    for chunk in _chunks(database.column(f"SELECT id FROM screens WHERE {_UNSEEN}")):
        with _small_transaction(database):
            for screen_id in chunk:
                for screen in database.rows(
                    f"DELETE FROM screens WHERE id = ? AND {_UNSEEN} RETURNING *", [screen_id]
                ):
                    search.unindex_screen(database, screen)
    with _small_transaction(database):
        database.script(
            """DELETE FROM trees WHERE hash NOT IN (SELECT tree FROM screens);
            DELETE FROM frames WHERE hash NOT IN (SELECT frame FROM screens WHERE frame IS NOT NULL);
            DELETE FROM blobs WHERE hash NOT IN (
                SELECT blob FROM attachments WHERE blob IS NOT NULL UNION SELECT blob FROM sealed
            );
            DELETE FROM known_screens WHERE session_id NOT IN (SELECT id FROM sessions);
            DELETE FROM pngs WHERE frame NOT IN (SELECT hash FROM frames);
            DELETE FROM strips WHERE id NOT IN (SELECT value FROM frames, json_each(frames.strips));"""
        )
        search.drop_unused_summaries(database)
    with _small_transaction(database):
        search.compact(database)


def _shrink(database: Database) -> None:
    for _ in range(0, database.value("PRAGMA freelist_count"), PAGES_AT_ONCE):
        database.checkpoint()
        database.vacuum(PAGES_AT_ONCE)
    # Waiting for a long reader would hold up writers. The next checkpoint then shrinks the file.
    patience = database.value("PRAGMA busy_timeout")
    database.run("PRAGMA busy_timeout = 2000")
    try:
        database.run("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        database.run(f"PRAGMA busy_timeout = {patience}")


def _size(database: Database) -> int:
    return int(database.value("PRAGMA page_count") * database.value("PRAGMA page_size"))


def _chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[first : first + ROWS_AT_ONCE] for first in range(0, len(items), ROWS_AT_ONCE))
