"""Finding batches and sessions, and reading them back as records."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from recorder import blobs, rows
from recorder.database import Database, Row
from recorder.errors import BadStore, Damaged
from recorder.records import (
    DISCLOSED,
    Attachment,
    Batch,
    CommandResult,
    Event,
    RecordedCommand,
    RecordedStep,
    Session,
    StoredScreen,
)

NEWEST_FIRST = "ORDER BY started_at DESC, rowid DESC"
SCREEN_COLUMNS = "id, app, title, fingerprint, digest, frame, withheld"
_SEALED = re.compile(r"\[sealed:\w+\]")
_LONGEST_DISCLOSED = 10_000


def matching_ids(database: Database, table: Literal["sessions", "batches"], wanted: str) -> list[str]:
    """Up to six ids that `wanted` may mean: an id, the start of one, or "last"."""
    wanted = rows.text(wanted).strip()
    if wanted == "last":
        return database.column(f"SELECT id FROM {table} {NEWEST_FIRST} LIMIT 1")
    ids = database.column(
        f"SELECT id FROM {table} WHERE id >= ? AND id < ? ORDER BY id LIMIT 6",
        [wanted, wanted + "\U0010ffff" if wanted else ""],
    )
    return [wanted] if wanted in ids else ids


def only_id(database: Database, noun: str, wanted: str, ids: list[str]) -> str:
    if len(ids) > 1:
        some = ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else "")
        raise BadStore(f"{wanted!r} could mean more than one {noun}: {some}. Give more of the id.")
    if not ids and wanted == "last":
        raise BadStore(f"{database.path} has no {noun} yet. `simlab run` or `simlab demo` records one.")
    if not ids:
        raise BadStore(f"{database.path} has no {noun} {wanted!r}. `simlab sessions` lists what it has.")
    return ids[0]


def session_id(database: Database, wanted: str) -> str:
    ids = matching_ids(database, "sessions", wanted)
    if not ids and wanted != "last" and (batches := matching_ids(database, "batches", wanted)):
        raise BadStore(
            f"{wanted!r} is a batch, not a session. `simlab sessions --batch {batches[0]}` lists those."
        )
    return only_id(database, "session", wanted, ids)


def batch_id(database: Database, wanted: str) -> str:
    return only_id(database, "batch", wanted, matching_ids(database, "batches", wanted))


def session_or_batch(database: Database, wanted: str) -> tuple[str, bool]:
    """The whole id, and whether it is a batch's. "last" is the latest session."""
    sessions = matching_ids(database, "sessions", wanted)
    batches = [] if wanted == "last" else matching_ids(database, "batches", wanted)
    ids = [wanted] if wanted in sessions + batches else sessions + batches
    found = only_id(database, "session or batch", wanted, ids)
    return found, found not in sessions


def session(database: Database, wanted: str) -> Session:
    with database.snapshot():
        return _session_from(database, _row(database, "sessions", session_id(database, wanted)))


def _session_from(database: Database, row: Row) -> Session:
    return rows.session_from(_disclosed(database, row["id"], [row], "task")[0])


def _disclosed(database: Database, session_id: str, found: list[Row], column: str) -> list[Row]:
    """The rows, with the values that the session has disclosed in place of their tokens in a JSON column."""
    sealed = [row for row in found if isinstance(row.get(column), str) and "[sealed:" in row[column]]
    values = {
        token: json.dumps(value)[1:-1]
        for row in (_event_rows(database, session_id, DISCLOSED) if sealed else ())
        for token, value in rows.event_from(row).data.items()
        if isinstance(value, str) and len(value) <= _LONGEST_DISCLOSED
    }
    for row in sealed:
        row[column] = _SEALED.sub(lambda token: values.get(token[0], token[0]), row[column])
    return found


def _row(database: Database, table: Literal["sessions", "batches"], whole_id: str) -> Row:
    row = database.row(f"SELECT * FROM {table} WHERE id = ?", [whole_id])
    if row is None:
        raise Damaged(f"The index of {table} in {database.path} is damaged. Restore it from a copy.")
    return row


def sessions(database: Database, filters: dict[str, str | None], limit: int | None) -> list[Session]:
    where, values = conditions(filters)
    found = database.rows(
        f"SELECT * FROM sessions WHERE {where} {NEWEST_FIRST} LIMIT ?",
        [*values, -1 if limit is None else limit],
    )
    return [_session_from(database, row) for row in found]


def conditions(filters: dict[str, str | None]) -> tuple[str, list[str]]:
    """SQL and parameters that ask for each column to equal its value; None asks nothing."""
    given = {column: rows.text(value) for column, value in filters.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given) or "1", list(given.values())


def batch(database: Database, wanted: str) -> Batch:
    with database.snapshot():
        return rows.batch_from(_row(database, "batches", batch_id(database, wanted)))


def batches(database: Database, name: str | None, limit: int | None, skip: int) -> list[Batch]:
    where, values = conditions({"name": name})
    found = database.rows(
        f"SELECT * FROM batches WHERE {where} {NEWEST_FIRST} LIMIT ? OFFSET ?",
        [*values, -1 if limit is None else limit, skip],
    )
    return [rows.batch_from(row) for row in found]


def screen(database: Database, screen_id: int) -> StoredScreen:
    row = database.row(f"SELECT {SCREEN_COLUMNS} FROM screens WHERE id = ?", [screen_id])
    if row is None:
        raise BadStore(f"{database.path} has no screen {screen_id}.")
    return rows.record_from(row, StoredScreen)


def screens_of(database: Database, session_id: str, columns: str) -> list[Row]:
    return database.rows(
        f"""SELECT {columns} FROM screens WHERE id IN (
            SELECT before_id FROM steps WHERE session_id = :id
            UNION SELECT after_id FROM steps WHERE session_id = :id
        )""",
        {"id": session_id},
    )


def steps(database: Database, session_id: str) -> list[RecordedStep]:
    with database.snapshot():
        found = database.rows("SELECT * FROM steps WHERE session_id = ? ORDER BY number", [session_id])
        for column in ("action", "result"):
            found = _disclosed(database, session_id, found, column)
        shown = screens_of(database, session_id, SCREEN_COLUMNS)
        for row in found:
            if row["status"] is None:  # With no outcome, any command may have landed.
                row["sent"] = bool(commands(database, session_id, row["number"]))
    screens = {row["id"]: rows.record_from(row, StoredScreen) for row in shown}
    return [rows.step_from(row, screens) for row in found]


def events(database: Database, session_id: str, kind: str | None) -> list[Event]:
    found = [row for row in _event_rows(database, session_id, kind) if row["kind"] != DISCLOSED]
    return [rows.event_from(row) for row in _disclosed(database, session_id, found, "data")]


def _event_rows(database: Database, session_id: str, kind: str | None) -> list[Row]:
    # The plus keeps SQLite from walking the events of every session by kind.
    where, values = conditions({"session_id": session_id, "+kind": kind})
    return database.rows(f"SELECT * FROM events WHERE {where} ORDER BY seq", values)


def links(database: Database, table: str, session_id: str) -> list[Row]:
    """A session's rows in one of `schema.LINKS`, in the order of its chain."""
    return database.rows(f"SELECT * FROM {table} WHERE session_id = ? ORDER BY seq", [session_id])


def commands(database: Database, session_id: str, number: int | None) -> list[RecordedCommand]:
    with database.snapshot():
        sent = [row for row in links(database, "commands", session_id) if number in (None, row["step"])]
        results = {step: _results(database, session_id, step) for step in {row["step"] for row in sent}}
    found = []
    for row in sent:
        command = rows.record_from(rows.with_json(row, "arguments"), RecordedCommand)
        result = next(results[row["step"]], None)
        found.append(replace(command, status=result.status, seconds=result.seconds) if result else command)
    return found


def _results(database: Database, session_id: str, number: int) -> Iterator[CommandResult]:
    step = database.row(
        "SELECT commands FROM steps WHERE session_id = ? AND number = ?", [session_id, number]
    )
    return iter(
        rows.record_from(rows.with_json(step or {}, "commands").get("commands") or [], list[CommandResult])
    )


def attachments(database: Database, session_id: str) -> list[Attachment]:
    found = links(database, "attachments", session_id)
    filled = [{column: value for column, value in row.items() if value is not None} for row in found]
    return [rows.record_from(row, Attachment) for row in filled]


def sealed(database: Database, session_id: str) -> dict[str, bytes]:
    with database.snapshot():
        return {
            row["name"]: blobs.read(database, row["blob"]) for row in links(database, "sealed", session_id)
        }
