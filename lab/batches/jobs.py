"""From assignments to the queue's jobs, and back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from msgspec.structs import asdict
from pydantic import ValidationError

from lab.batches.assignment import Assignment
from lab.batches.work import Work, unreadable, work_of
from lab.errors import BadInput
from lab.screens.privacy.cipher import Cipher, OtherKey
from lab.screens.privacy.key import redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import load_secrets
from lab.session.vault import Vault
from lab.tasks.placeholders import map_texts
from lab.tasks.sealed_texts import SECRET_MARK, holds_sealed
from lab.tasks.task import Limits, Task
from recorder.queue import Job, NewJob

# A task, an input or --agent may spell out a declared secret. The queue keeps its name in its place.
NEVER_SWAPPED = ("name", "app", "secrets")


def jobs_for(planned: Sequence[tuple[str, Assignment]]) -> Iterator[NewJob]:
    marks_for, key = cache(_marks), redaction_key()
    written: dict[int, dict[str, Any]] = {}  # Repeats share their task, which is slow to write out.
    for label, assignment in planned:
        task, marks = assignment.task, marks_for(assignment.task.secrets)
        if id(task) not in written:
            vault = Vault(Redactor(key, patterns=task.redact))
            written[id(task)] = vault.seal_task(_swapped_task(task.to_json(), marks))
        work = Work(
            task=written[id(task)],
            agent=_swapped(assignment.agent, marks),
            seed=assignment.seed,
            locale=assignment.locale,
            variant=dict(assignment.variant),
        )
        yield NewJob(label=_swapped(label, marks), device_spec=assignment.on, work=asdict(work))


def without_secrets_of(tasks: Iterable[Task], value: Any) -> Any:
    return _swapped(value, _marks({name for task in tasks for name in task.secrets}))


def assignment_for(job: Job) -> Assignment:
    attempt = planned_assignment(job)
    return replace(
        attempt, session_id=job.session_id, batch_id=job.batch_id, job_id=job.id, attempt=job.attempts
    )


def planned_assignment(job: Job | NewJob) -> Assignment:
    work = work_of(job)
    opened = map_texts(work.task, Cipher(redaction_key()).open) if holds_sealed(work.task) else work.task
    if holds_sealed(opened):
        raise OtherKey(f"Job {job.label!r}")
    written = json.dumps([opened, work.agent], ensure_ascii=False)
    try:
        declared = work.task.get("secrets", ())
        values = _values_by_mark(name for name in declared if SECRET_MARK.format(name) in written)
        task = Task.model_validate(_swapped_task(opened, values))
    except (TypeError, ValidationError):  # Not quoted: by now it may hold a secret.
        raise unreadable(f"Job {job.label!r}", "its task is not valid") from None
    return Assignment(
        task=task,
        agent=_swapped(work.agent, values),
        on=job.device_spec,
        seed=work.seed,
        locale=work.locale,
        variant=work.variant,
    )


def limits_of(job: Job) -> Limits:
    return Limits(**work_of(job).task.get("limits") or {})


def samples_of(jobs: Iterable[Job | NewJob]) -> Iterator[Assignment]:
    """Yields the jobs' assignments without repeats, which differ at most in their seed."""
    seen = set()
    for job in jobs:
        work = work_of(job)
        if (case := json.dumps([work.task, work.agent, work.locale, job.device_spec])) not in seen:
            seen.add(case)
            yield planned_assignment(job)


def kind_of(assignment: Assignment) -> tuple[str | None, ...]:
    """Returns a key that is equal for jobs that differ at most in their inputs and seed."""
    task = assignment.task.model_dump_json(exclude={"inputs"})
    return task, assignment.agent, assignment.on, assignment.locale


def _values_by_mark(names: Iterable[str]) -> dict[str, str]:
    """Returns the secrets that this machine has. A fleet's orchestrator need not have them all."""
    values = {}
    for name in names:
        with suppress(BadInput):
            values[SECRET_MARK.format(name)] = load_secrets([name]).reveal(name)
    return values


def _marks(names: Iterable[str]) -> dict[str, str]:
    return {value: mark for mark, value in _values_by_mark(names).items()}


def _swapped_task(task: dict[str, Any], swaps: Mapping[str, str]) -> dict[str, Any]:
    return {key: value if key in NEVER_SWAPPED else _swapped(value, swaps) for key, value in task.items()}


def _swapped(value: Any, swaps: Mapping[str, str]) -> Any:
    if not swaps:
        return value
    pattern = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return map_texts(value, lambda text: re.sub(pattern, lambda found: swaps[found[0]], text))
