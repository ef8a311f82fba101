"""Lists of sessions, and whether one without a verdict is still running."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from dashboards.content.filters import FILTERS, conditions
from dashboards.content.tally import RUNNING
from dashboards.content.totals import DECIDING_SCREEN, IS_VIRTUAL, is_live
from recorder.records import UNFINISHED, Amount, Time
from recorder.rows import record_from, with_json
from recorder.store import Store

PAGE = 50
SILENCE_SECONDS = 120  # No process vouches for a session outside a batch, so only its writes can.
MOST_CHOICES = 300
LATEST_CHOSEN = 2000  # Sessions whose agents and apps are suggested; only names have an index.


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionLine:
    id: str
    name: str
    agent: str
    place: str
    virtual: bool | None  # None until its device has answered.
    verdict: str
    code: str | None
    reason: str | None
    attempt: int
    seed: int
    variant: dict[str, str]  # Its row and locale in a matrix.
    source_id: str | None
    steps: int
    started_at: Time
    seconds: Amount | None


def session_lines(
    store: Store, filters: Mapping[str, str], *, limit: int, skip: int = 0
) -> list[SessionLine]:
    """Returns the sessions that fit every filter, newest first."""
    where, values = conditions(store, filters)
    found = store.database.rows(
        f"""SELECT sessions.id, name, agent, place, {IS_VIRTUAL} AS "virtual", verdict, reason,
            sessions.code, attempt, seed, variant, source_id, sessions.steps, sessions.started_at,
            sessions.ended_at - sessions.started_at AS seconds
        FROM sessions {DECIDING_SCREEN if "screen" in filters else ""}
        WHERE {where} ORDER BY sessions.started_at DESC LIMIT ? OFFSET ?""",
        [*values, limit, skip],
    )
    for row in found:
        row["verdict"] = row["verdict"] or unjudged(store, row["id"])
    return [record_from(with_json(row, "variant"), SessionLine) for row in found]


def unjudged(store: Store, session_id: str) -> str:
    """Returns RUNNING or UNFINISHED for a session that has no verdict."""
    (row,) = store.database.rows(
        """SELECT batch_id, imported,
            EXISTS (SELECT 1 FROM jobs WHERE id = job_id AND session_id = :id) AS queued,
            max(started_at, coalesce((
                SELECT coalesce(ended_at, started_at) FROM steps WHERE session_id = :id ORDER BY number DESC
            ), 0)) AS written_at
        FROM sessions WHERE id = :id""",
        {"id": session_id},
    )
    if row["queued"]:
        return RUNNING if is_live(store, row["batch_id"]) else UNFINISHED
    return (
        RUNNING if not row["imported"] and time.time() - row["written_at"] < SILENCE_SECONDS else UNFINISHED
    )


def choices(store: Store) -> dict[str, list[str]]:
    """Values to suggest for the filters."""
    latest = f"(SELECT agent, app FROM sessions ORDER BY rowid DESC LIMIT {LATEST_CHOSEN}) AS sessions"
    return {
        name: store.database.column(
            f"SELECT DISTINCT {FILTERS[name]} FROM {among} ORDER BY 1 LIMIT {MOST_CHOICES}"
        )
        for name, among in (("task", "sessions"), ("agent", latest), ("app", latest))
    }
