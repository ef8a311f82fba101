"""The user's own record of vetting, promotions and approvals. It only grows, and no store can change it."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from lab.errors import LabError
from lab.home import lab_home
from replayer.graduation.records import (
    Attempt,
    Decision,
    Receipt,
    Result,
    Revocation,
    SignedPromotion,
    Unrest,
)

Entry = Attempt | Result | SignedPromotion | Revocation | Decision | Unrest | Receipt
E = TypeVar("E", Attempt, Result, SignedPromotion, Revocation, Decision, Unrest, Receipt)

# With less than EXTRA a commit can come undone in a power cut, and macOS needs fullfsync besides.
_SCHEMA = """
PRAGMA synchronous = EXTRA;
PRAGMA fullfsync = ON;
CREATE TABLE IF NOT EXISTS entries (
    seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, flow TEXT NOT NULL, body TEXT NOT NULL,
    UNIQUE (kind, key)
);
CREATE INDEX IF NOT EXISTS by_flow ON entries (kind, flow);
"""
_turn = threading.Lock()  # Or a thread could read a new ledger before it has its table.


class LedgerError(LabError):
    code = "ledger"

    def __init__(self, cause: object) -> None:
        super().__init__(
            f"The ledger {ledger_path()} cannot be used: {cause}. Nothing reaches a phone without it. "
            "Make it readable and writable, or move it away and vet and promote your flows again."
        )


def ledger_path() -> Path:
    return lab_home() / "ledger.db"


def enter(entry: Entry, *, once: str | None = None) -> bool:
    """On disk when this returns. False if it is there already, or another entry had the same `once`."""
    return enter_all([entry], once=once) == 1


def enter_all(found: Sequence[Entry], *, once: str | None = None) -> int:
    """Enters all or none, and returns how many were new."""
    with _turn:
        ledger_path().touch(mode=0o600)
    with _opened() as db:
        db.executescript(f"{_SCHEMA} BEGIN IMMEDIATE;")
        added = db.executemany(
            "INSERT OR IGNORE INTO entries (kind, key, flow, body) VALUES (?, ?, ?, ?)",
            [(each.purpose, once or each.digest, each.flow, each.model_dump_json()) for each in found],
        ).rowcount
        db.execute("COMMIT")
        return added


def entries(kind: type[E], flow: str | None = None, last: int | None = None) -> list[E]:
    """Oldest first. Reading makes no ledger."""
    query = f"SELECT body FROM entries WHERE kind = :kind {'AND flow = :flow' if flow else ''}"
    values = {"kind": kind.purpose, "flow": flow, "last": last or -1}
    found = _rows(f"{query} ORDER BY seq DESC LIMIT :last", values)
    try:
        return [kind.model_validate_json(body) for (body,) in reversed(found)]
    except ValidationError:
        raise LedgerError(f"a {kind.purpose} in it is damaged, or from a newer simlab") from None


def flows_starting(prefix: str) -> list[str]:
    """Returns the hash of every flow in the ledger that starts so."""
    query = "SELECT DISTINCT flow FROM entries WHERE substr(flow, 1, length(:prefix)) = :prefix"
    return [flow for (flow,) in _rows(query, {"prefix": prefix})]


def flows_named(name: str) -> list[str]:
    """Returns the hash of every flow of this name that has been vetted or promoted."""
    query = """SELECT DISTINCT flow FROM entries WHERE kind IN (:attempt, :signed)
        AND :name IN (json_extract(body, '$.name'), json_extract(body, '$.promotion.name'))"""
    kinds = {"attempt": Attempt.purpose, "signed": SignedPromotion.purpose}
    return [flow for (flow,) in _rows(query, kinds | {"name": name})]


def _rows(query: str, values: Mapping[str, object]) -> list[Any]:
    if not ledger_path().exists() or not ledger_path().stat().st_size:
        return []
    with _opened() as db:
        return db.execute(query, values).fetchall()


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    """Never read-only: only a writer can roll back what a killed one left half done."""
    address = f"{ledger_path().absolute().as_uri()}?mode=rw"
    try:
        with _turn, closing(sqlite3.connect(address, uri=True, timeout=30, isolation_level=None)) as db:
            yield db
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite quotes a damaged schema as it is.
        raise LedgerError(error) from None
