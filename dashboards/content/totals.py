"""A batch summed in SQL, and cached until it changes: ten thousand sessions take 50 ms to add up."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from dashboards.content.tally import QUEUED, RUNNING, Tally, Usage
from lab.agents.kinds import OUTSIDE_KINDS
from lab.batches.holder import refuse_if_held
from lab.batches.pool import StopCause
from lab.batches.results import FLAKY, GOOD, NOT_RUN
from lab.devices.provider import NOT_IOS
from lab.errors import Refused
from recorder import schema
from recorder.database import Row
from recorder.queue import Queue
from recorder.records import FIGURES, UNFINISHED, Batch
from recorder.rows import record_from
from recorder.store import Store

CACHED_ROWS = 100_000
SESSIONS_A_SECOND = 2000  # A running batch is summed again after a second for each so many sessions.


def _listed(words: Sequence[str]) -> str:
    return "({})".format(", ".join(f"'{word}'" for word in words))


IS_VIRTUAL = f"json_extract(device, '$.kind') IN {_listed(NOT_IOS)}"
# Of a job joined to its session. The job's JSON is slow to read, so it serves only until there is one.
TASK_AND_AGENT = """coalesce(name, json_extract(work, '$.task.name')) AS task,
    coalesce(agent, json_extract(work, '$.agent')) AS agent"""

# The screen on which a session went wrong. After a crash, the next one is only the home screen.
DECIDING_SCREEN = """
    LEFT JOIN steps ON steps.session_id = sessions.id AND steps.number = sessions.step
    LEFT JOIN screens ON screens.id = coalesce(before_id, after_id)"""

# A batch's sessions, the pruned ones included. Only one that is still there can be `opened`.
_ATTEMPTS = f"""(SELECT {schema.SESSION_FIGURES}, id AS opened FROM sessions WHERE batch_id = :id
    UNION ALL SELECT *, NULL FROM pruned_sessions WHERE batch_id = :id) AS sessions"""

# An imported batch has no queue, so its jobs are worked out from their attempts.
_JOBS = f"""
SELECT {TASK_AND_AGENT}, jobs.place, variant, opened AS session,
    CASE WHEN failures AND jobs.verdict IN {_listed(GOOD)} THEN '{FLAKY}'
        WHEN jobs.verdict IS NOT NULL THEN jobs.verdict
        WHEN :live THEN iif(state = 'leased', '{RUNNING}', '{QUEUED}')
        WHEN state = 'leased' THEN '{UNFINISHED}'
        WHEN sessions.verdict IS NOT NULL AND code NOT IN {_listed(list(StopCause))} THEN sessions.verdict
        ELSE '{NOT_RUN}' END AS verdict
FROM jobs LEFT JOIN {_ATTEMPTS} ON sessions.id = session_id WHERE jobs.batch_id = :id
UNION ALL
SELECT name, agent, place, variant, opened,
    iif(setbacks AND verdict IN {_listed(GOOD)}, '{FLAKY}', coalesce(verdict, '{UNFINISHED}'))
FROM (
    SELECT name, agent, place, variant, opened, verdict, max(attempt),
        sum(verdict IN ('failed', 'error') AND code NOT IN {_listed(list(StopCause))}) AS setbacks
    FROM {_ATTEMPTS} WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE batch_id = :id)
    GROUP BY coalesce(job_id, id)
)"""

_COUNTS = f"""SELECT task, agent, place, variant, verdict, count(*) AS count, min(session) AS example
FROM ({_JOBS}) GROUP BY 1, 2, 3, 4, 5"""

_FIGURES = f"""(SELECT session_id AS id, data FROM events JOIN ledger USING (session_id)
    WHERE kind = '{FIGURES}' AND batch_id = :id AND json_valid(data)
    UNION SELECT id, data FROM pruned_figures WHERE batch_id = :id AND json_valid(data))"""


def _undeclared(name: str) -> str:
    return f"""count(*) FILTER (WHERE substr(agent, 1, instr(agent, ':') - 1) IN {_listed(OUTSIDE_KINDS)}
        AND NOT instr(coalesce(json_extract(data, '$.declared'), ''), '{name}')) AS unknown_{name}"""


_USAGES = f"""SELECT agent, place, count(*) AS sessions, sum(steps) AS steps,
    total(seconds) AS seconds, sum(tokens) AS tokens, total(cost) AS cost,
    sum(claim = 'done' AND verdict IN ('passed', 'failed')) AS claims,
    sum(claim = 'done' AND verdict = 'failed') AS false_claims, sum(vacuous) AS vacuous,
    count(*) FILTER (WHERE kind IN {_listed(NOT_IOS)}) AS "virtual", sum(opened IS NULL) AS pruned,
    sum(verdict != 'unchecked' AND code NOT IN {_listed(list(StopCause))}) AS marked,
    total(iif(verdict = 'passed', 1, json_extract(data, '$.score'))) AS credit,
    count(*) FILTER (WHERE json_extract(data, '$.side_effects')) AS side_effects,
    {_undeclared("tokens")}, {_undeclared("cost")}
FROM {_ATTEMPTS} LEFT JOIN {_FIGURES} USING (id) WHERE verdict IS NOT NULL GROUP BY 1, 2"""

_CAUSES = f"""SELECT verdict, sessions.code, coalesce(title, '') AS title, count(*) AS count,
    json_group_array(DISTINCT name) AS tasks,
    sessions.id AS session_id, step, summary, reason, frame, max(sessions.started_at) AS latest
FROM sessions {DECIDING_SCREEN}
WHERE batch_id = :id AND verdict IN ('failed', 'halted', 'error')
    AND sessions.code != '{StopCause.INTERRUPTED}'
GROUP BY 1, 2, 3 ORDER BY count DESC, latest DESC"""

# Read from indexes alone. A judged session never changes, so only those without a verdict are watched.
_STATE = """SELECT (SELECT total(started_at) FROM sessions WHERE batch_id = :id),
    (SELECT count(*) FROM jobs WHERE batch_id = :id AND state = 'queued'),
    (SELECT total(id) FROM jobs WHERE batch_id = :id AND state = 'leased'),
    (SELECT max(id) FROM batch_parts WHERE batch_id = :id),
    (SELECT count(verdict) FROM sessions WHERE id IN (SELECT value FROM json_each(:unjudged)))"""


@dataclass(frozen=True, slots=True, kw_only=True)
class Cause:
    """Sessions that went wrong in the same way on the same screen. Texts are those of the latest."""

    verdict: str
    code: str
    title: str
    count: int
    tasks: list[str]
    session_id: str
    step: int | None
    summary: str | None
    reason: str
    frame: str | None


class BatchTotals:
    """The figures of one batch. Construct it inside a snapshot, so that its queries agree."""

    def __init__(self, store: Store, batch: Batch, *, live: bool) -> None:
        self.batch, self.live = batch, live
        database, given = store.database, {"id": batch.id, "live": live}
        self._counts = database.rows(_COUNTS, given)
        self.usages = [(row, record_from(row, Usage)) for row in database.rows(_USAGES, given)]
        self.usage = Usage.of(usage for _, usage in self.usages)
        self.causes = [  # The commonest first. Attempts that a retry made good are among them.
            record_from(row | {"tasks": json.loads(row["tasks"])}, Cause)
            for row in database.rows(_CAUSES, given)
        ]
        self.size = 1 + len(self._counts) + len(self.causes)
        self._tallies: dict[tuple[str, ...], dict[tuple[str, ...], Tally]] = {}

    def tallies(self, *columns: str) -> dict[tuple[str, ...], Tally]:
        """The jobs, grouped by any of task, agent, place and variant."""
        if columns not in self._tallies:
            found: defaultdict[tuple[str, ...], Tally] = defaultdict(Tally)
            for row in self._counts:
                found[tuple(row[column] for column in columns)].add(
                    row["task"], row["verdict"], row["count"], row["example"]
                )
            self._tallies[columns] = dict(found)
        return self._tallies[columns]

    @cached_property
    def tally(self) -> Tally:
        return self.tallies().get((), Tally())


class _Cached(NamedTuple):
    totals: BatchTotals
    at: float
    unjudged: list[str]
    state: Row | None


_cache: LRUCache[tuple[Path, str], _Cached] = LRUCache(
    CACHED_ROWS, lambda cached: min(cached.totals.size, CACHED_ROWS)
)
_lock = threading.Lock()


def totals_of(store: Store, batch_id: str) -> BatchTotals:
    with store.database.snapshot(), _lock:
        batch = store.batch(batch_id)
        live, cached = is_live(store, batch.id), _cache.get((store.path, batch.id))
        if cached and cached.totals.live == live:
            recent = live and time.monotonic() - cached.at < batch.sessions // SESSIONS_A_SECOND
            if recent or (cached.totals.batch, cached.state) == (
                batch,
                _state(store, batch, cached.unjudged),
            ):
                return cached.totals
        totals, unjudged = BatchTotals(store, batch, live=live), []
        if totals.usage.sessions - totals.usage.pruned != batch.sessions:
            query = "SELECT id FROM sessions WHERE batch_id = ? AND verdict IS NULL"
            unjudged = store.database.column(query, [batch.id])
        _cache[store.path, batch.id] = _Cached(
            totals, time.monotonic(), unjudged, _state(store, batch, unjudged)
        )
        return totals


def _state(store: Store, batch: Batch, unjudged: list[str]) -> Row | None:
    return store.database.row(_STATE, {"id": batch.id, "unjudged": json.dumps(unjudged)})


def is_live(store: Store, batch_id: str) -> bool:
    """Whether a living process is running the batch."""
    try:
        refuse_if_held(batch_id, Queue(store, batch_id).latest_part())
    except Refused:
        return True
    return False
