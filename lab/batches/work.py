"""An assignment as the queue keeps it, whole, so that a resumed batch needs no task file."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from lab.privacy.secrets import load_secrets
from lab.session.assignment import Assignment
from lab.tasks.task import Task
from recorder.queue import Job, NewJob

# A task or an input may spell out a declared secret. The queue keeps the secret's name in its place.
MARK = "\ue000secret:{}\ue000"


def jobs_for(planned: Iterable[tuple[str, Assignment]]) -> Iterator[NewJob]:
    @cache
    def hiding(names: tuple[str, ...]) -> dict[str, str]:
        secrets = load_secrets(names)
        return {secrets.reveal(name): MARK.format(name) for name in names}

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
    task = job.work["task"]
    written = json.dumps(task, ensure_ascii=False)
    secrets = load_secrets(name for name in task.get("secrets", ()) if MARK.format(name) in written)
    showing = {MARK.format(name): secrets.reveal(name) for name in secrets.names}
    return Assignment(
        task=Task.model_validate(_swapped(task, showing)),
        agent=job.work["agent"],
        on=job.place,
        seed=job.work["seed"],
        locale=job.work["locale"],
        variant=job.work["variant"],
        session_id=job.session_id,
        batch_id=job.batch_id,
        job_id=job.id,
        attempt=job.attempts,
    )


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
