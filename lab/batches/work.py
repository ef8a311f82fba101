"""An assignment as the queue keeps it, whole, so that a resumed batch needs no task file."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from lab.errors import BadInput
from lab.privacy.secrets import load_secrets
from lab.session.assignment import Assignment
from lab.tasks.task import Task
from recorder.queue import Job, NewJob

# A task or an input may spell out a declared secret. The queue keeps the secret's name in its place.
MARK = "\ue000secret:{}\ue000"


def jobs_for(planned: Iterable[tuple[str, Assignment]]) -> Iterator[NewJob]:
    @cache
    def hiding(names: tuple[str, ...]) -> dict[str, str]:
        return {value: MARK.format(name) for name, value in _secrets_at_hand(names).items()}

    for label, assignment in planned:
        task = assignment.task
        work = {
            "task": _swapped(task.to_json(), hiding(task.secrets)),
            "agent": assignment.agent,
            "seed": assignment.seed,
            "locale": assignment.locale,
            "variant": dict(assignment.variant),
        }
        yield NewJob(label=label, place=assignment.on, work=work)


def assignment_for(job: Job) -> Assignment:
    attempt = planned_assignment(job)
    return replace(
        attempt, session_id=job.session_id, batch_id=job.batch_id, job_id=job.id, attempt=job.attempts
    )


def planned_assignment(job: Job | NewJob) -> Assignment:
    task = job.work["task"]
    written = json.dumps(task, ensure_ascii=False)
    secrets = _secrets_at_hand(name for name in task.get("secrets", ()) if MARK.format(name) in written)
    showing = {MARK.format(name): value for name, value in secrets.items()}
    return Assignment(
        task=Task.model_validate(_swapped(task, showing)),
        agent=job.work["agent"],
        on=job.place,
        seed=job.work["seed"],
        locale=job.work["locale"],
        variant=job.work["variant"],
    )


def _secrets_at_hand(names: Iterable[str]) -> dict[str, str]:
    """A fleet's orchestrator need not have them. Where a session runs, a missing one stops it."""
    found = {}
    for name in names:
        with suppress(BadInput):
            found[name] = load_secrets([name]).reveal(name)
    return found


def _swapped(task: dict[str, Any], swaps: Mapping[str, str]) -> dict[str, Any]:
    if not swaps:
        return task
    pattern = re.compile("|".join(map(re.escape, sorted(swaps, key=len, reverse=True))))

    def swap(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: swap(item) for key, item in value.items()}
        if isinstance(value, list):
            return [swap(item) for item in value]
        return pattern.sub(lambda found: swaps[found[0]], value) if isinstance(value, str) else value

    return {key: value if key in ("name", "app", "secrets") else swap(value) for key, value in task.items()}
