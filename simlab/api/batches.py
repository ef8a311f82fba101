"""`simlab run`, from Python."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from lab.agents.python.errors import checked
from lab.agents.python.recorded import Recording, recordings
from lab.batches.results import FLAKY, GOOD, JobResult
from lab.batches.run import run_batch
from lab.batches.settings import Settings
from recorder import DEFAULT_DB
from simlab.comparing import agents_in
from simlab.selecting import select

Several = str | Sequence[str] | Set[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """One task in one cell of the batch's matrix."""

    task: str
    label: str  # The task's name, and what tells this job from its others.
    verdict: str  # That of a recording, or flaky, or not_run.
    reason: str
    recording: Recording | None  # The attempt that the verdict rests on.


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    id: str
    jobs: tuple[Job, ...]
    ok: bool  # As exit code 0: every job ran, and none failed, was halted or met an error.
    stopped: str  # Why it ended early, if it did.
    seconds: float
    cost: float  # US dollars, as far as that is known.
    agents: tuple[Mapping[str, Any], ...]  # Each one's figures, as `--json` gives them.


@checked
def run(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    on: Several = (),
    agent: Several = (),
    locale: Several = (),
    inputs: Mapping[str, str] | None = None,
    rows: Sequence[Mapping[str, str]] = (),
    tags: Several = (),
    skip_tags: Several = (),
    repeat: int = 1,
    seed: int = 0,
    vary_seed: bool = False,
    jobs: int | None = None,
    retries: int | None = None,
    max_seconds: float | None = None,
    max_cost: float | None = None,
    db: str | PathLike[str] = DEFAULT_DB,
) -> Batch:
    """Runs the tasks in these files and folders in worker processes, and returns when all have ended."""
    named = [paths] if isinstance(paths, str | PathLike) else paths
    tasks, matrix, _, defaults = select(
        map(Path, named),
        tags=_several(tags),
        skip_tags=_several(skip_tags),
        on=_several(on),
        agents=_several(agent),
        locales=_several(locale),
        rows=rows,
        inputs=inputs or {},
        repeat=repeat,
        seed=seed,
        vary_seed=vary_seed,
    )
    settings = Settings(workers=jobs, retries=retries, max_seconds=max_seconds, max_cost=max_cost)
    result = run_batch(tasks, Path(db), matrix, settings.over(defaults))
    recorded = {each.id: each for each in recordings(batch=result.id, db=db)}
    return Batch(
        id=result.id,
        jobs=tuple(_job(job, recorded) for job in result.jobs),
        ok=not result.unfinished and all(job.verdict in (*GOOD, FLAKY) for job in result.jobs),
        stopped=result.stopped,
        seconds=result.seconds,
        cost=result.cost,
        agents=tuple(each.to_json() for each in agents_in(Path(db), result.id)),
    )


def _several(given: Several) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _job(job: JobResult, recorded: Mapping[str, Recording]) -> Job:
    last = recorded.get(job.last.session_id) if job.last else None
    return Job(task=job.task, label=job.label, verdict=str(job.verdict), reason=job.reason, recording=last)
