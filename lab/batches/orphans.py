"""Gives a verdict to sessions whose process was killed. A batch does that for its own, by their leases."""

import fcntl
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from lab.home import lab_home
from recorder.errors import BadStore, StoreError
from recorder.records import Judgement, Verdict
from recorder.store import Store

_KILLED = Judgement(
    verdict=Verdict.ERROR,
    code="interrupted",
    reason="The process that ran this session ended before it could judge it.",
)


class SessionLock:
    """A file that stays locked while the session's process lives. Take it before the session begins."""

    def __init__(self, db: Path, session_id: str) -> None:
        self._path = _folder() / f"{_prefix(db)}{session_id}"
        self._file = self._path.open("w")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def stop(self, *, judged: bool) -> None:
        if judged:
            self._path.unlink(missing_ok=True)
        self._file.close()


def judge_orphans(db: Path) -> None:
    """A store that is missing or cannot be written to is left for the caller to find out about."""
    with suppress(OSError):
        for path in _folder().glob(_prefix(db) + "*"):
            with suppress(OSError, StoreError), path.open() as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with suppress(BadStore), Store.open(db) as store:  # It may never have begun.
                    store.abandon(path.name.removeprefix(_prefix(db)), _KILLED)
                path.unlink()


def _folder() -> Path:
    folder = lab_home() / "running"
    folder.mkdir(exist_ok=True)
    return folder


def _prefix(db: Path) -> str:
    return hashlib.sha256(os.fsencode(db.resolve())).hexdigest()[:16] + "-"
