"""The user's own record of vetting, promotions and approvals. It only grows, and no store can change it."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from lab.errors import LabError
from lab.home import lab_home
from replayer.graduation.records import Attempt, Decision, Result, Revocation, SignedPromotion

Entry = Attempt | Result | SignedPromotion | Revocation | Decision
E = TypeVar("E", Attempt, Result, SignedPromotion, Revocation, Decision)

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
    ledger_path().touch(mode=0o600)
    with _opened() as db:
        db.executescript(_SCHEMA)
        added = db.execute(
            "INSERT OR IGNORE INTO entries (kind, key, flow, body) VALUES (?, ?, ?, ?)",
            [entry.purpose, once or entry.digest, entry.flow, entry.model_dump_json()],
        )
        return added.rowcount == 1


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
        with closing(sqlite3.connect(address, uri=True, timeout=30, isolation_level=None)) as db:
            yield db
    except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite quotes a damaged schema as it is.
        raise LedgerError(error) from None
