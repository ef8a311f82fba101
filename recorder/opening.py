"""Create, recognise and upgrade a store's file."""

import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from recorder import rows, schema, search
from recorder.database import LOG_BYTES, Database, log_of, translate
from recorder.errors import BadStore
from recorder.foreign import refuse_foreign_code, refuse_foreign_journal, refuse_taken_names

LOCK_TIMEOUT = 60.0  # Seconds.

# Closing any descriptor of a file drops this process's locks on it, so no thread connects meanwhile.
_creating = threading.Lock()


def open_database(path: Path, *, create: bool = False, readonly: bool = False) -> Database:
    if create:
        create_private_file(path)
    elif not path.exists():
        raise BadStore(
            f"There is no store at {path}. `simlab run` or `simlab demo` makes one; --db names another."
        )
    if log_of(path).exists():
        # Closing a writable connection would fold the log into a file that may not be ours.
        with closing(connect(path, "ro")) as probe:
            format_of(probe, allow_empty=create)
    database = connect(path, "rw")
    try:
        version = format_of(database, allow_empty=create)
        outdated = version < len(schema.MIGRATIONS)
        refuse_foreign_code(database, version, writing=not readonly)
        if outdated and version:
            refuse_taken_names(database, version)
        if outdated and readonly:
            database.close()
            database = _reader_of_older(path)
        elif outdated:
            migrate(database, len(schema.MIGRATIONS))
        if readonly:
            database.run("PRAGMA query_only = ON")
        else:
            _use_write_ahead_log(database)
    except BaseException:
        database.close()
        raise
    return database


def create_private_file(path: Path) -> None:
    """SQLite gives its -wal and -shm files the mode of this one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _creating, suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A private temporary name on the same disk, from which a finished store can be moved to `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix=".simlab-", dir=path.parent)
    except OSError as error:
        raise BadStore(f"Cannot write in {path.parent}: {error.strerror}. Name another folder.") from error
    with folder:
        yield Path(folder.name, path.name)


def connect_untouched(path: Path) -> Database:
    """For a file that is only to be read, whatever it turns out to be."""
    # A read-only connection would leave new -wal and -shm files behind.
    database = connect(path, "ro" if log_of(path).exists() else "rw")
    database.run("PRAGMA query_only = ON")
    return database


def connect(path: Path, mode: str, *, cached_statements: int = 128) -> Database:
    _require_capable_sqlite()
    if not path.is_file():
        raise BadStore(f"{path} is not a file, so it cannot be a store. Name a file such as simlab.db.")
    if path.stat().st_size == 1:  # SQLite would take it for an empty database.
        raise BadStore(f"{path} is not a simlab store. It was left untouched. Name another file.")
    real = path.resolve()
    refuse_foreign_journal(Path(f"{real}-journal"))
    uri = f"{real.as_uri()}?mode={mode}"
    if not (os.access(real, os.W_OK) and os.access(real.parent, os.W_OK)) and not log_of(path).exists():
        # SQLite could make no -wal and -shm files here, or would leave read-only ones that block writers.
        uri += "&immutable=1"
    try:
        connection = sqlite3.connect(
            uri,
            uri=True,
            timeout=LOCK_TIMEOUT,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=cached_statements,
        )
    except sqlite3.Error as error:
        raise translate(error, path) from error
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 4 * rows.MAX_VALUE_BYTES)
    database = Database(path, connection)
    database.run("PRAGMA trusted_schema = OFF")
    return database


@cache
def _require_capable_sqlite() -> None:
    with closing(sqlite3.connect(":memory:")) as blank:
        try:
            blank.executescript(
                "CREATE TABLE t (c ANY) STRICT; CREATE VIRTUAL TABLE v USING fts5 (c); SELECT json('0');"
            )
        except sqlite3.OperationalError as error:
            raise BadStore(
                f"This Python has SQLite {sqlite3.sqlite_version} ({error}), and simlab needs 3.37 or later "
                "with FTS5 and JSON. Use a Python from python.org, Homebrew or uv."
            ) from error


def format_of(database: Database, *, allow_empty: bool = False) -> int:
    """The store's format, 0 for an empty file. Refuses a foreign or newer one."""
    with database.snapshot():
        owner = database.value("PRAGMA application_id")
        version: int = database.value("PRAGMA user_version")
        empty = not (owner or version or database.value("PRAGMA schema_version"))
    if empty and allow_empty:
        return 0
    if empty:
        raise BadStore(f"{database.path} is empty. `simlab run` or `simlab demo` records into it.")
    if owner != schema.APPLICATION_ID or version < 1:
        raise BadStore(
            f"{database.path} is a database of another program, not a simlab store. "
            "It was left untouched. Name another file."
        )
    if version > len(schema.MIGRATIONS):
        raise BadStore(
            f"{database.path} has format {version}, and this simlab reads up to {len(schema.MIGRATIONS)}. "
            "It was left untouched. Upgrade simlab."
        )
    return version


def migrate(database: Database, target: int) -> None:
    """Every script and the new version number commit together or not at all."""
    import sqlite_utils  # It takes a tenth of a second, which only this rare job should pay.

    if format_of(database, allow_empty=True) == 0:
        database.path.chmod(0o600)
        database.run("PRAGMA auto_vacuum = INCREMENTAL")  # Only an empty file takes this.
    with database.transaction():
        version = format_of(database, allow_empty=True)  # Another process may have got here first.
        utils = sqlite_utils.Database(database.connection, recursive_triggers=False, execute_plugins=False)
        for script in schema.MIGRATIONS[version:target]:
            utils.executescript(script)
        if version == 1 < target:
            search.index_causes_and_logs(database)
        database.run(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        database.run(f"PRAGMA user_version = {target}")


def _reader_of_older(path: Path) -> Database:
    """Leaves the file as it is: empty tables in memory stand in for those that it lacks.

    Once another process has upgraded it, SQLite prefers the file's own, in statements that it prepares anew.
    """
    database = connect(path, "rw", cached_statements=0)
    database.run("ATTACH ':memory:' AS later")
    database.script((schema.TABLES_2 + schema.TABLES_3).replace("CREATE TABLE ", "CREATE TABLE later."))
    return database


def _use_write_ahead_log(database: Database) -> None:
    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            [(mode,)] = database.connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.Error as error:
            # SQLite does not wait for its lock when it changes the journal mode.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise translate(error, database.path) from error
            time.sleep(0.005)
    if mode == "wal":  # Some network file systems decline, and without a log only full flushes are safe.
        database.run("PRAGMA synchronous = NORMAL")
    database.run("PRAGMA checkpoint_fullfsync = ON")  # On macOS, a plain flush stops at the disk's cache.
    database.run("PRAGMA secure_delete = FAST")  # A row that moves leaves no copy for prune to miss.
    database.run("PRAGMA wal_autocheckpoint = 0")  # `Database.checkpoint` says why.
    database.run(f"PRAGMA journal_size_limit = {LOG_BYTES}")
