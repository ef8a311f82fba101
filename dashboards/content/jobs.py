"""Whole batches summed in SQL, since reading ten thousand sessions one by one would take seconds."""

import json
from collections.abc import Sequence

from dashboards.content.tally import QUEUED, RUNNING, UNFINISHED, Effort
from lab.batches.holder import refuse_if_held
from lab.batches.pool import Cut
from lab.batches.results import FLAKY, GOOD, NOT_RUN
from lab.errors import Refused
from recorder.database import Row
from recorder.queue import Queue
from recorder.store import Store

NOT_IOS = ("virtual", "rehearsal", "twin")


def _listed(words: Sequence[str]) -> str:
    return "({})".format(", ".join(f"'{word}'" for word in words))


IS_VIRTUAL = f"json_extract(device, '$.kind') IN {_listed(NOT_IOS)}"
# Of a job joined to its session. The job's JSON is slow to read, so it serves only until there is one.
TASK_AND_AGENT = """coalesce(name, json_extract(work, '$.task.name')) AS task,
    coalesce(agent, json_extract(work, '$.agent')) AS agent"""

# An imported batch has no queue, so its jobs are worked out from their attempts.
_JOBS = f"""
WITH wanted AS (SELECT value FROM json_each(:batches)), live AS (SELECT value FROM json_each(:live))
SELECT jobs.batch_id, {TASK_AND_AGENT}, jobs.place, variant, sessions.id AS session,
    CASE WHEN failures AND jobs.verdict IN {_listed(GOOD)} THEN '{FLAKY}'
        WHEN jobs.verdict IS NOT NULL THEN jobs.verdict
        WHEN jobs.batch_id IN live THEN iif(state = 'leased', '{RUNNING}', '{QUEUED}')
        WHEN state = 'leased' THEN '{UNFINISHED}'
        WHEN sessions.verdict IS NOT NULL AND code NOT IN {_listed(list(Cut))} THEN sessions.verdict
        ELSE '{NOT_RUN}' END AS verdict
FROM jobs LEFT JOIN sessions ON sessions.id = session_id WHERE jobs.batch_id IN wanted
UNION ALL
SELECT batch_id, name, agent, place, variant, id,
    iif(setbacks AND verdict IN {_listed(GOOD)}, '{FLAKY}', coalesce(verdict, '{UNFINISHED}'))
FROM (
    SELECT batch_id, name, agent, place, variant, id, verdict, max(attempt),
        sum(verdict IN ('failed', 'error') AND code NOT IN {_listed(list(Cut))}) AS setbacks
    FROM sessions WHERE batch_id IN (
        SELECT value FROM wanted WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE batch_id = value)
    ) GROUP BY batch_id, coalesce(job_id, id)
)"""

_EFFORT = f"""count(*) AS sessions, sum(steps) AS steps, total(ended_at - started_at) AS seconds,
    sum(tokens) AS tokens, total(cost) AS cost,
    sum(claim = 'done' AND verdict IN ('passed', 'failed')) AS claims,
    sum(claim = 'done' AND verdict = 'failed') AS false_claims, sum(vacuous) AS vacuous,
    count(*) FILTER (WHERE {IS_VIRTUAL}) AS "virtual"
"""


def is_live(store: Store, batch_id: str) -> bool:
    """Whether a living process is running the batch."""
    try:
        refuse_if_held(batch_id, Queue(store, batch_id).latest_part())
    except Refused:
        return True
    return False


def count_jobs(store: Store, batches: Sequence[str], live: Sequence[str], by: Sequence[str]) -> list[Row]:
    """`count` and an `example` session for each `verdict`, grouped by these columns of `_JOBS`."""
    columns = ", ".join([*by, "verdict"])
    return store.database.rows(
        f"SELECT {columns}, count(*) AS count, min(session) AS example FROM ({_JOBS}) GROUP BY {columns}",
        {"batches": json.dumps(batches), "live": json.dumps(live)},
    )


def sum_effort(store: Store, batches: Sequence[str], by: Sequence[str]) -> dict[tuple[str, ...], Effort]:
    """Keyed by the values of these columns of `sessions`."""
    columns = ", ".join(by)
    found = store.database.rows(
        f"""SELECT {columns}, {_EFFORT} FROM sessions
        WHERE batch_id IN (SELECT value FROM json_each(?)) AND verdict IS NOT NULL GROUP BY {columns}""",
        [json.dumps(batches)],
    )
    return {tuple(row.pop(column) for column in by): Effort(**row) for row in found}
