"""A batch's jobs, kept in the store so that they outlive the process that runs them.

One orchestrator at a time holds a batch, as its latest *part*. It leases each job under a new
session id, and that id is the only token that can release the job.
"""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from recorder.database import Row
from recorder.errors import StoreError
from recorder.records import Json, Verdict, new_id
from recorder.rows import record_from, with_json
from recorder.store import Store

PAGE = 500


class LeaseLost(StoreError):
    """Another orchestrator has taken the batch over."""


class State(StrEnum):
    QUEUED = "queued"
    LEASED = "leased"
    DONE = "done"


@dataclass(frozen=True, slots=True, kw_only=True)
class NewJob:
    label: str
    device_spec: str  # An `--on` value. Its column is `place`.
    work: Json


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    id: int
    batch_id: str
    label: str
    device_spec: str
    state: State
    verdict: Verdict | None  # Once it is done.
    session_id: str  # The latest attempt; empty before the first.
    attempts: int
    failures: int  # Attempts that count against the retries.
    losses: int  # Attempts whose worker died.
    cost: float
    work: Json


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    """One stretch of a batch, from a start or a resume to a stop."""

    holder: Json
    settings: Json
    renewed_at: float
    ended_at: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals:
    """Over every part of a batch."""

    jobs: int
    done: int
    seconds: float
    cost: float


class Queue:
    def __init__(self, store: Store, batch_id: str) -> None:
        self.store = store
        self.batch_id = batch_id
        self._part: int | None = None

    def add(self, jobs: Iterable[NewJob]) -> None:
        with self.store.transaction():
            self.store.db.executemany(
                "INSERT INTO jobs (batch_id, label, place, work) VALUES (?, ?, ?, ?)",
                ((self.batch_id, job.label, job.device_spec, json.dumps(job.work)) for job in jobs),
            )

    def jobs(self, *states: State) -> Iterator[Job]:
        """In order, a page at a time; with no state given, all of them."""
        query = (
            "SELECT * FROM jobs WHERE +batch_id = ? AND id >= ? AND id <= ?"
            " AND state IN (SELECT value FROM json_each(?)) ORDER BY id"
        )
        database = self.store.database
        ids = database.rows(
            "SELECT min(id) AS low, max(id) AS high FROM jobs WHERE batch_id = ?", [self.batch_id]
        )[0]
        wanted = json.dumps(states or list(State))
        for low in range(ids["low"] or 1, (ids["high"] or 0) + 1, PAGE):
            yield from map(_job, database.rows(query, [self.batch_id, low, low + PAGE - 1, wanted]))

    def job(self, job_id: int) -> Job:
        return _job(self.store.database.rows("SELECT * FROM jobs WHERE id = ?", [job_id])[0])

    def totals(self) -> Totals:
        (row,) = self.store.database.rows(
            """SELECT count(*) AS jobs, count(*) FILTER (WHERE state = 'done') AS done, total(cost) AS cost,
                (SELECT total(seconds) FROM batch_parts WHERE batch_id = :id) AS seconds
            FROM jobs WHERE batch_id = :id""",
            {"id": self.batch_id},
        )
        return record_from(row, Totals)

    def latest_part(self) -> Part | None:
        row = self.store.database.row(
            """SELECT holder, settings, renewed_at, ended_at FROM batch_parts
            WHERE batch_id = ? ORDER BY id DESC LIMIT 1""",
            [self.batch_id],
        )
        return None if row is None else record_from(with_json(row, "holder", "settings"), Part)

    def begin_part(self, holder: Json, settings: Json) -> None:
        """Take the batch. From here on, every write of an earlier holder raises LeaseLost."""
        with self.store.transaction():
            self._part = self.store.db.execute(
                "INSERT INTO batch_parts (batch_id, holder, settings, renewed_at) VALUES (?, ?, ?, ?)",
                (self.batch_id, json.dumps(holder), json.dumps(settings), time.time()),
            ).lastrowid

    def renew(self, seconds: float, *, end: bool = False) -> None:
        """Show that this part lives, and record how long it has run."""
        now = time.time()
        with self.held() as db:
            db.execute(
                "UPDATE batch_parts SET seconds = ?, renewed_at = ?, ended_at = ? WHERE id = ?",
                (seconds, now, now if end else None, self._part),
            )

    @contextmanager
    def held(self) -> Iterator[sqlite3.Connection]:
        """A transaction that only the batch's present holder can enter."""
        with self.store.transaction():
            (latest,) = self.store.db.execute(
                "SELECT max(id) FROM batch_parts WHERE batch_id = ?", (self.batch_id,)
            ).fetchone()
            if latest is None or latest != self._part:
                raise LeaseLost(f"Another process has resumed batch {self.batch_id}, so this one stopped.")
            yield self.store.db

    def first_queued(self, device_specs: Collection[str]) -> int | None:
        query = "SELECT min(id) FROM jobs WHERE batch_id = ? AND state = 'queued' AND place = ?"
        firsts = [
            self.store.database.value(query, (self.batch_id, device_spec)) for device_spec in device_specs
        ]
        return min(filter(None, firsts), default=None)

    def lease(self, device_specs: Collection[str]) -> Job | None:
        """The first queued job for any of these device specs, under a new session id."""
        with self.held() as db:
            job_id = self.first_queued(device_specs)
            if job_id is None:
                return None
            db.execute(
                "UPDATE jobs SET state = 'leased', session_id = ?, attempts = attempts + 1 WHERE id = ?",
                (new_id(), job_id),
            )
            return self.job(job_id)

    def release(self, job: Job, verdict: Verdict | None, *, failed: bool, lost: bool, cost: float) -> None:
        """End a lease and book its attempt, once. With no verdict, the job is queued again."""
        with self.held() as db:
            db.execute(
                """UPDATE jobs
                SET state = ?, verdict = ?, failures = failures + ?, losses = losses + ?, cost = cost + ?
                WHERE id = ? AND session_id = ? AND state = 'leased'""",
                (
                    State.DONE if verdict else State.QUEUED,
                    verdict,
                    failed,
                    lost,
                    cost,
                    job.id,
                    job.session_id,
                ),
            )

    def forgive(self, job_id: int) -> None:
        """Take back a failure that was no fault of the job's, so that it can run again."""
        with self.held() as db:
            db.execute(
                """UPDATE jobs
                SET failures = failures - 1, verdict = NULL, state = iif(state = 'done', 'queued', state)
                WHERE id = ? AND failures > 0""",
                (job_id,),
            )

    def requeue(self, job_id: int) -> None:
        """Queue a finished job again. Its failures stay on record, so a pass will be flaky."""
        with self.held() as db:
            db.execute("UPDATE jobs SET state = 'queued', verdict = NULL WHERE id = ?", (job_id,))


def _job(row: Row) -> Job:
    renamed = {"session_id": row["session_id"] or "", "device_spec": row["place"]}
    return record_from(with_json(row, "work") | renamed, Job)
