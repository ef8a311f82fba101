"""One SQLite connection that threads can share: transactions, queries and translated errors."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from recorder.errors import BadStore, Damaged, StoreError, StoreFull

Row = dict[str, Any]
Parameters = Sequence[object] | Mapping[str, object]

NEARLY_FULL = 1 << 20  # Bytes. SQLite reports some failures to grow a file as plain I/O errors.
LOG_BYTES = 4 << 20  # A longer write-ahead log is folded into the file.
CHECKPOINT_PAUSE = 0.1  # Seconds between tries, while a long reader keeps the log from being emptied.

_NO_SHARED_MEMORY = ("SQLITE_IOERR_SHM", "SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK", "SQLITE_PROTOCOL")


class Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self.connection = connection
        self._log = log_of(path)
        self._lock = threading.RLock()
        self._writer: int | None = None
        self._checkpointed_at = 0.0
        self._on_commit: list[Callable[[], None]] = []

    def close(self) -> None:
        with self._lock:
            self.connection.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Hold the write lock. A nested transaction that fails undoes only its own writes."""
        with self._exclusive():
            nested = self.held_here()
            if not nested and self._log_size() > LOG_BYTES:
                self._shorten_log()
            earlier = len(self._on_commit)
            try:
                self.connection.execute("SAVEPOINT inner" if nested else "BEGIN IMMEDIATE")
                self._writer = threading.get_ident()
                yield self.connection
                self.connection.execute("RELEASE inner" if nested else "COMMIT")
            except BaseException:
                del self._on_commit[earlier:]
                if self.connection.in_transaction:  # A full disk may have rolled everything back.
                    self.script("ROLLBACK TO inner;\nRELEASE inner" if nested else "ROLLBACK")
                raise
            finally:
                if not nested:
                    self._writer = None
            while self._on_commit and not nested:
                self._on_commit.pop(0)()

    def checkpoint(self) -> None:
        """Fold the log into the file. Call outside a transaction.

        Before SQLite 3.51.3, a checkpoint that races another connection's commit can lose that commit
        (the "WAL-reset bug"). So automatic checkpoints are off, and this one holds the write lock. That
        takes a second connection, since the one with the lock may not checkpoint.
        """
        uri = self._log.as_uri().removesuffix("-wal") + "?mode=rw"
        with self._exclusive():
            self.connection.execute("BEGIN IMMEDIATE")
            try:
                with closing(sqlite3.connect(uri, uri=True)) as second:
                    second.executescript("PRAGMA checkpoint_fullfsync = ON; PRAGMA wal_checkpoint(PASSIVE);")
            finally:
                self.connection.rollback()

    def _shorten_log(self) -> None:
        if time.monotonic() - self._checkpointed_at > CHECKPOINT_PAUSE:
            with suppress(StoreFull):  # The log may still have room for a session's last words.
                self.checkpoint()
            self._checkpointed_at = time.monotonic()

    def _log_size(self) -> int:
        try:
            return self._log.stat().st_size
        except OSError:
            return 0

    def on_commit(self, callback: Callable[[], None]) -> None:
        self._on_commit.append(callback)

    def held_here(self) -> bool:
        """Whether the calling thread is inside a transaction."""
        return self._writer == threading.get_ident()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Read one consistent state while other processes write."""
        with self._exclusive():
            if self.connection.in_transaction:
                yield
                return
            self.connection.execute("BEGIN")
            try:
                yield
            finally:
                self.connection.rollback()

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        with self._exclusive():
            cursor = self._execute(sql, parameters)
            names = [column[0] for column in cursor.description or ()]
            return [dict(zip(names, values, strict=True)) for values in cursor]

    def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with self._exclusive():
            return [values[0] for values in self._execute(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        return next(iter(self.column(sql, parameters)), None)

    def run(self, sql: str, parameters: Parameters = ()) -> None:
        self.column(sql, parameters)

    def script(self, sql: str) -> None:
        """Run statements inside the current transaction, which `executescript` would commit."""
        statement = ""
        for line in sql.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.run(statement)
                statement = ""
        self.run(statement)

    def require_room(self) -> None:
        """Refuse new work while there is still room to finish the old, empty the log and prune."""
        if _nearly_full(self._log, self._log_size()):
            raise _full(self.path)

    def vacuum(self, pages: int) -> None:
        """Cut up to this many free pages off the file. Call outside a transaction."""
        with self._exclusive():  # `execute` would stop after the first page.
            self.connection.executescript(f"PRAGMA incremental_vacuum({pages})")

    def insert(self, table: str, row: Row) -> int:
        """The table and the row's keys are names from the schema, never input."""
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        with self._exclusive():
            return self.connection.execute(sql, list(row.values())).lastrowid or 0

    def update(self, table: str, row_id: str | int, changes: Row) -> None:
        assignments = ", ".join(f"{name} = ?" for name in changes)
        self.run(f"UPDATE {table} SET {assignments} WHERE id = ?", [*changes.values(), row_id])

    def _execute(self, sql: str, parameters: Parameters) -> sqlite3.Cursor:
        try:
            return self.connection.execute(sql, parameters)
        except UnicodeDecodeError as error:  # SQLite's message quotes a piece of a damaged schema.
            raise _damaged(self.path, "its schema is not text") from error

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                raise translate(error, self.path) from error


def log_of(path: Path) -> Path:
    """Where SQLite keeps the write-ahead log."""
    return Path(f"{path.resolve()}-wal")


def translate(error: sqlite3.Error, path: Path) -> StoreError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    cannot_write = code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
    if code == sqlite3.SQLITE_FULL or (cannot_write and _nearly_full(path)):
        return _full(path)
    if code == sqlite3.SQLITE_NOTADB:
        return BadStore(f"{path} is not a simlab store. It was left untouched. Name another file.")
    if code == sqlite3.SQLITE_CORRUPT:
        return _damaged(path, str(error))
    if str(error).startswith(("Could not decode to UTF-8", "malformed JSON", "no such table")):
        return _damaged(path, str(error).partition(" with text")[0])
    if getattr(error, "sqlite_errorname", "").startswith(_NO_SHARED_MEMORY):
        return BadStore(
            f"Cannot lock {path}: {error}. A store needs a local disk, not a network folder; --db moves it."
        )
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
        return BadStore(f"Cannot use {path}: {error}. Check the permissions of the file and its folder.")
    if code == sqlite3.SQLITE_BUSY:
        return StoreError(f"Another program keeps {path} locked. Close it and try again.")
    return StoreError(f"The store {path} failed: {error}. What was recorded so far is intact.")


def _damaged(path: Path, cause: str) -> Damaged:
    return Damaged(f"{path} is damaged or cut short ({cause}). Restore it from a copy.")


def _full(path: Path) -> StoreFull:
    return StoreFull(
        f"The disk that holds {path} is full. What was recorded so far is intact. "
        "Free some space, or remove old sessions with `simlab prune`."
    )


def _nearly_full(path: Path, pending: int = 0) -> bool:
    try:
        return shutil.disk_usage(path.parent).free < pending + NEARLY_FULL
    except OSError:
        return False  # A write that fails will speak for itself.
