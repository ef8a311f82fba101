"""Read a store that someone else made, trusting nothing in it.

Only the rows of known tables leave the file, into a scratch store with our own schema. Its triggers,
views and indexes are never used, and nothing can change between being checked and being imported.
"""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import zstandard

from recorder import opening, reading, schema
from recorder.database import Database
from recorder.errors import BadStore, Damaged, StoreError, StoreFull
from recorder.store import Store

MAX_FILE_BYTES = 16 << 30
MAX_SESSION_ENTRIES = 200_000  # Steps, commands, events, attachments and sealed values.
MAX_SESSION_BYTES = 256 << 20  # Of text; trees, screenshots and blobs are read one at a time.
MAX_SESSION_VALUES = 5_000_000  # In its JSON. Once read, "{}" takes thirty times its two bytes.
MAX_INDEXED_LENGTH = 1 << 20  # Of a digest, a title or a summary.
MAX_DEPTH = 64  # Of JSON.
MAX_TREE_GROWTH = 1000  # Unpacked trees against the size of the file.

# Ids end up in file names, links and suggested commands.
_ID = re.compile(r"(?!last$)[A-Za-z0-9][\w-]{0,63}", re.ASCII)

_NESTS = dict, list

# What the declared types leave open. SQLite reads these two as JSON itself, and knows no NaN.
_RULES = (
    ("sessions", "device", "json_valid(device)"),
    ("steps", "aim", "json_valid(aim)"),
    ("sessions", "rule_of_two", "rule_of_two IN ('AC', 'ABC')"),
    ("sessions", "rules", "rules BETWEEN 1 AND 1e6"),
    ("sessions", "tokens", "tokens BETWEEN 0 AND 1e12"),
    ("sessions", "cost", "cost BETWEEN 0 AND 1e12"),
)

# Columns that are filled together or not at all.
_GROUPS = (
    ("sessions", ("rule_of_two", "device", "evidence")),
    ("sessions", ("verdict", "reason", "code", "claim", "claim_note", "vacuous", "ended_at")),
    ("steps", ("status", "code", "message", "by_frame", "timings", "ended_at")),
    ("steps", ("sent", "result", "waits", "commands")),
)


@contextmanager
def quarantined(path: Path, beside: Path) -> Iterator[Store]:
    """A scratch copy whose values are well formed and within the limits. Its hashes are not yet checked."""
    if not path.exists():
        raise BadStore(f"There is no file {path}. `simlab export` makes one.")
    with opening.scratch_beside(beside) as scratch_path:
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
        source.run("PRAGMA cell_size_check = ON")
        with source.snapshot():
            opening.migrate(scratch, opening.format_of(source))
            size: int = source.value("PRAGMA page_count") * source.value("PRAGMA page_size")
            if size > MAX_FILE_BYTES:
                raise BadStore(f"{path} is past the limit of {MAX_FILE_BYTES >> 30} GB. Export it in parts.")
            of_its_format = scratch.column("SELECT name FROM sqlite_master")
            for table in schema.EVIDENCE_TABLES:
                if table in of_its_format:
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
    shown = "steps JOIN screens ON screens.id IN (before_id, after_id)"
    parts = [
        _weighed(
            "sessions", "id", 0, "name app agent place reason claim_note", "task variant device evidence"
        ),
        _weighed("batches", "id", 0, "name", "spec"),
        _weighed(
            "steps",
            "session_id",
            1,
            "summary risk risk_reason code message step_id",
            "action aim timings result waits commands",
        ),
        _weighed("events", "session_id", 1, "kind", "data"),
        _weighed("attachments", "session_id", 1, "name text media_type"),
        _weighed("commands", "session_id", 1, "name", "arguments"),
        _weighed("sealed", "session_id", 1, "name"),
        _weighed(shown, "session_id", 0, "app title fingerprint withheld digest"),
    ]
    too_large = scratch.value(
        f"""SELECT owner FROM ({" UNION ALL ".join(parts)})
        GROUP BY owner HAVING sum(entries) > ? OR sum(size) > ? OR sum(marks) > ?""",
        [MAX_SESSION_ENTRIES, MAX_SESSION_BYTES, MAX_SESSION_VALUES],
    )
    if too_large is not None:
        raise ValueError(
            f"session or batch {too_large[:64]} is past the limits of {MAX_SESSION_ENTRIES:,} entries, "
            f"{MAX_SESSION_BYTES >> 20} MB of text and {MAX_SESSION_VALUES:,} JSON values"
        )
    if scratch.value(
        f"""SELECT 1 FROM screens WHERE {_bytes_in("title digest")} > :most
        UNION ALL SELECT 1 FROM steps WHERE {_bytes_in("summary")} > :most LIMIT 1""",
        {"most": MAX_INDEXED_LENGTH},
    ):
        raise ValueError(f"a digest or a summary is past the limit of {MAX_INDEXED_LENGTH >> 20} MB")
    unpacked = 0
    for header in scratch.column("SELECT substr(data, 1, 18) FROM trees"):
        with suppress(zstandard.ZstdError):  # Verifying names it.
            unpacked += max(0, zstandard.frame_content_size(header or b""))
    if unpacked > MAX_TREE_GROWTH * file_size:
        raise ValueError(f"its trees unpack to more than {MAX_TREE_GROWTH} times its size")


def _weighed(table: str, owner: str, entries: int, texts: str, json_texts: str = "") -> str:
    """SQL for each row's size. Commas and opening brackets are about as many as JSON values."""
    count = "ifnull(length({0}) - length(replace(replace(replace({0}, ',', ''), '[', ''), '{{', '')), 0)"
    marks = map(count.format, json_texts.split())
    return f"""SELECT {owner} AS owner, {entries} AS entries, {_bytes_in(f"{texts} {json_texts}")} AS size,
        {" + ".join(marks) or 0} AS marks FROM {table}"""


def _bytes_in(columns: str) -> str:
    return " + ".join(f"ifnull(length(CAST({column} AS BLOB)), 0)" for column in columns.split())


def _check_values(scratch: Database) -> None:
    """Anyone can compute the hashes, so they do not show that a value is one that simlab can read."""
    for table, columns in _GROUPS:
        empty = " + ".join(f"({column} IS NULL)" for column in columns)
        if row_id := scratch.value(f"SELECT rowid || '' FROM {table} WHERE ({empty}) % {len(columns)}"):
            raise ValueError(f"row {row_id} of {table} lacks one of {', '.join(columns)}")
    for named in scratch.column(
        """SELECT id FROM batches UNION SELECT id FROM sessions
        UNION SELECT batch_id FROM sessions UNION SELECT source_id FROM sessions"""
    ):
        if named is not None and not _ID.fullmatch(named):
            raise ValueError(f"{named[:64]!r} is not an id")
    for table, column, holds in _RULES:
        if row_id := scratch.value(f"SELECT rowid || '' FROM {table} WHERE {column} NOTNULL AND NOT {holds}"):
            raise ValueError(f"row {row_id} of {table} has an invalid {column}")
    for batch_id in scratch.column("SELECT id FROM batches"):
        with _reading(f"batch {batch_id}"):
            _check_depth([reading.batch(scratch, batch_id).spec])
    for session_id in scratch.column("SELECT id FROM sessions"):
        with _reading(f"session {session_id}"):
            _check_depth(list(_free_json(scratch, session_id)))


def _free_json(scratch: Database, session_id: str) -> Iterator[object]:
    """Reads the whole session, which checks each declared type, and gives the parts of no declared shape."""
    [session] = reading.sessions(scratch, {"id": session_id}, 1)
    yield session.start.task
    if session.environment:
        yield from (session.environment.device, session.environment.evidence)
    for step in reading.steps(scratch, session_id):
        yield from (step.action, step.aim and step.aim.selector, step.result)
    yield from (command.arguments for command in reading.commands(scratch, session_id, None))
    yield from (event.data for event in reading.events(scratch, session_id, None))


def _check_depth(level: list[object]) -> None:
    for _ in range(MAX_DEPTH + 1):
        nests = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, _NESTS)
        ]
        if not nests:
            return
        level = [child for nest in nests for child in nest]
    raise Damaged(f"JSON more than {MAX_DEPTH} deep")


@contextmanager
def _reading(subject: str) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise ValueError(f"{subject} has an invalid value ({error.__cause__ or error!s:.200})") from None
