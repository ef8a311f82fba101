"""What a filter on sessions asks for. It takes a value as the pages show it, or as people shorten it."""

import json
from collections.abc import Mapping

from dashboards.wording import agent_name
from lab.batches.results import FLAKY
from recorder import reading, rows
from recorder.records import UNFINISHED
from recorder.store import Store

# A query parameter, and the SQL that it has to match.
FILTERS = {
    "batch": "batch_id",
    "task": "name",
    "verdict": f"coalesce(verdict, '{UNFINISHED}')",
    "agent": "agent",
    "place": "place",
    "app": "sessions.app",
    "claim": "claim",
    "code": "sessions.code",
    "screen": "iif(title != '', title, '(untitled)')",
    "job": "CAST(job_id AS TEXT)",
}

# The sessions of a job that needed a retry, or of a case that both passed and failed in one batch.
_CASE = "batch_id, name, agent, place, variant"
_IS_FLAKY = f"""(
    (batch_id, job_id) IN (
        SELECT batch_id, id FROM jobs WHERE failures AND verdict IN ('passed', 'unchecked')
    )
    OR ({_CASE}) IN (
        SELECT {_CASE} FROM sessions WHERE batch_id IS NOT NULL GROUP BY {_CASE}
        HAVING sum(verdict = 'passed') AND sum(verdict = 'failed')
    )
)"""


def conditions(store: Store, filters: Mapping[str, str]) -> tuple[str, list[str]]:
    """Returns SQL on the table `sessions`, and its parameters."""
    tests, values = ["1"], []
    for name, value in filters.items():
        if (name, value) == ("verdict", FLAKY):
            tests.append(_IS_FLAKY)
            continue
        meant = _meanings(store, name, rows.text(value))
        # Only an equality lets SQLite walk an index in order.
        tests.append(FILTERS[name] + (" = ?" if len(meant) == 1 else " IN (SELECT value FROM json_each(?))"))
        values.append(meant[0] if len(meant) == 1 else json.dumps(meant))
    return " AND ".join(tests), values


def _meanings(store: Store, name: str, value: str) -> list[str]:
    database = store.database
    if name == "batch":
        return reading.matching_ids(database, "batches", value) or [value]
    if name == "agent":
        agents = database.column("SELECT DISTINCT agent FROM sessions")
        return [agent for agent in agents if value in (agent, agent_name(agent))]
    if name == "task" and not database.value("SELECT 1 FROM sessions WHERE name = ? LIMIT 1", [value]):
        tasks = database.column("SELECT DISTINCT name FROM sessions")
        return [task for task in tasks if value.strip().casefold() in task.casefold()]
    return [value]
