"""Read a store that someone else made, trusting nothing in it.

Only the rows of known tables leave the file, into a scratch store with our own schema. Its triggers,
views and indexes are never used, and nothing can change between being checked and being imported.
"""

import json
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import zstandard

from recorder import opening, rows, schema
from recorder.database import Database
from recorder.errors import BadStore, Damaged, StoreError, StoreFull
from recorder.records import Phase, Status, Verdict
from recorder.store import Store

MAX_FILE_BYTES = 16 << 30
MAX_SESSION_ENTRIES = 200_000  # Steps, events and attachments.
MAX_SESSION_BYTES = 256 << 20  # Of text; trees and screenshots are read one at a time.
MAX_TREE_GROWTH = 1000  # Unpacked trees against the size of the file.
MAX_DEPTH = 64  # Of JSON.
LATEST_TIME = 2**33


@contextmanager
def quarantined(path: Path) -> Iterator[Store]:
    """A scratch copy whose values are well formed and within the limits. Its hashes are not yet checked."""
    if not path.exists():
        raise BadStore(f"There is no file {path}. `simlab export` makes one.")
    with tempfile.TemporaryDirectory(prefix="simlab-import-") as folder:
        scratch_path = Path(folder, "import.db")
        opening.create_private_file(scratch_path)
        with Store(opening.connect(scratch_path, "rw")) as scratch:
            scratch.database.run("PRAGMA synchronous = OFF")
            try:
                size = _copy_rows(path, scratch.database)
                opening.migrate(scratch.database, len(schema.MIGRATIONS))
                _check_sizes(scratch.database, size)
                _check_values(scratch.database)
            except (BadStore, StoreFull):
                raise
            except Damaged as error:
                raise BadStore(
                    f"{path} cannot be imported: it is damaged or cut short. Export it again."
                ) from error
            except (StoreError, ValueError) as error:
                raise BadStore(
                    f"{path} cannot be imported: {error.__cause__ or error}. Export it again."
                ) from error
            yield scratch


def _copy_rows(path: Path, scratch: Database) -> int:
    """Returns the size of the source in bytes."""
    with closing(opening.connect_untouched(path)) as source:
        source.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2 * rows.MAX_VALUE_BYTES)
        source.run("PRAGMA cell_size_check = ON")
        with source.snapshot():
            opening.migrate(scratch, opening.format_of(source))
            size: int = source.value("PRAGMA page_count") * source.value("PRAGMA page_size")
            if size > MAX_FILE_BYTES:
                raise BadStore(f"{path} is past the limit of {MAX_FILE_BYTES >> 30} GB. Export it in parts.")
            for table in schema.EVIDENCE_TABLES:
                _copy_table(source, scratch, table)
    return size


def _copy_table(source: Database, scratch: Database, table: str) -> None:
    definition = "SELECT type, sql FROM sqlite_master WHERE name = ? COLLATE NOCASE"
    if source.rows(definition, [table]) != scratch.rows(definition, [table]):
        raise ValueError(f"its table {table} is not as simlab makes it")
    if source.value(f"PRAGMA quick_check({table})") != "ok":
        raise ValueError(f"its table {table} is damaged")
    with scratch.transaction() as connection:
        found = source.connection.execute(f"SELECT * FROM {table} NOT INDEXED")
        connection.executemany(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(found.description))})", found
        )


def _check_sizes(scratch: Database, file_size: int) -> None:
    step_size = _bytes_in("action summary aim risk risk_reason code message timings")
    too_large = scratch.value(
        f"""SELECT session_id FROM (
            SELECT session_id, 1 AS entries, {step_size} AS size FROM steps
            UNION ALL SELECT session_id, 1, {_bytes_in("kind data")} FROM events
            UNION ALL SELECT session_id, 1, {_bytes_in("name text")} FROM attachments
            UNION ALL SELECT session_id, 0, {_bytes_in("app title fingerprint withheld digest")}
                FROM steps JOIN screens ON screens.id IN (before_id, after_id)
        ) GROUP BY session_id HAVING sum(entries) > ? OR sum(size) > ?""",
        [MAX_SESSION_ENTRIES, MAX_SESSION_BYTES],
    )
    if too_large is not None:
        limits = f"{MAX_SESSION_ENTRIES:,} entries and {MAX_SESSION_BYTES >> 20} MB of text"
        raise ValueError(f"session {too_large[:64]} is past the limits of {limits}")
    unpacked = 0
    for header in scratch.column("SELECT substr(data, 1, 18) FROM trees"):
        with suppress(zstandard.ZstdError):  # Verifying names it.
            unpacked += max(0, zstandard.frame_content_size(header or b""))
    if unpacked > MAX_TREE_GROWTH * file_size:
        raise ValueError(f"its trees unpack to more than {MAX_TREE_GROWTH} times its size")


def _bytes_in(columns: str) -> str:
    return " + ".join(f"ifnull(length(CAST({column} AS BLOB)), 0)" for column in columns.split())


def _is_id(value: str) -> bool:
    """Ids end up in file names, links and suggested commands."""
    return bool(re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", value, re.ASCII)) and value != "last"


def _is_time(value: float) -> bool:
    return 0 <= value < LATEST_TIME


def _is_amount(value: float) -> bool:
    return 0 <= value < 10**12


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 10**12


def _are_numbers(value: object, count: int) -> bool:
    return isinstance(value, list) and len(value) == count and all(map(_is_number, value))


def _is_aim(aim: dict[str, Any]) -> bool:
    return (
        isinstance(aim.get("selector"), dict | str)
        and isinstance(aim.get("role"), str)
        and isinstance(aim.get("label"), str)
        and _are_numbers(aim.get("rect"), 4)
        and (aim.get("point", ()) is None or _are_numbers(aim.get("point"), 2))
    )


def _is_shallow(value: object, depth: int = MAX_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return True
    children = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(child, depth - 1) for child in children)


def _json_object(fits: Callable[[dict[str, Any]], bool] = lambda _: True) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            return False
        return isinstance(value, dict) and _is_shallow(value) and fits(value)

    return check


_RULES: dict[str, dict[str, Callable[[Any], bool]]] = {
    "batches": {"id": _is_id, "spec": _json_object(), "started_at": _is_time, "ended_at": _is_time},
    "sessions": {
        "id": _is_id,
        "batch_id": _is_id,
        "source_id": _is_id,
        "verdict": set(Verdict).__contains__,
        "rule_of_two": {"AC", "ABC"}.__contains__,
        "task": _json_object(),
        "variant": _json_object(lambda cell: all(isinstance(value, str) for value in cell.values())),
        "device": _json_object(),
        "evidence": _json_object(),
        "started_at": _is_time,
        "ended_at": _is_time,
        "tokens": _is_amount,
        "cost": _is_amount,
    },
    "steps": {
        "phase": set(Phase).__contains__,
        "status": set(Status).__contains__,
        "action": _json_object(),
        "aim": _json_object(_is_aim),
        "timings": _json_object(lambda timings: all(map(_is_number, timings.values()))),
        "started_at": _is_time,
        "ended_at": _is_time,
    },
    "events": {"data": _json_object(), "at": _is_time},
}

# Columns that are filled together or not at all.
_GROUPS = (
    ("sessions", ("rule_of_two", "device", "evidence")),
    ("sessions", ("verdict", "reason", "code", "claim", "claim_note", "vacuous", "ended_at")),
    ("steps", ("status", "code", "message", "by_frame", "timings", "ended_at")),
)


def _check_values(scratch: Database) -> None:
    """Anyone can compute the hashes, so they do not show that a value is one that simlab can read."""
    with scratch.snapshot():
        for table, rules in _RULES.items():
            for row_id, *values in scratch.connection.execute(
                f"SELECT rowid, {', '.join(rules)} FROM {table}"
            ):
                for (column, holds), value in zip(rules.items(), values, strict=True):
                    if value is not None and not holds(value):
                        raise ValueError(f"row {row_id} of {table} has an invalid {column}")
    for table, columns in _GROUPS:
        empty = " + ".join(f"({column} IS NULL)" for column in columns)
        if row_id := scratch.value(f"SELECT rowid || '' FROM {table} WHERE ({empty}) % {len(columns)}"):
            raise ValueError(f"row {row_id} of {table} lacks one of {', '.join(columns)}")
