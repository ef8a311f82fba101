"""Vets several flows at once, each on one device."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue

from lab.batches.assignment import Assignment
from lab.batches.results import NOT_RUN, Attempt, BatchResult, JobResult, attempt_of
from lab.devices.choose import provider_for
from lab.devices.provider import Provider
from lab.errors import LabError
from recorder.records import Judgement, Verdict
from recorder.store import Store
from replayer.flows.flow import Flow
from replayer.graduation.listing import Standing, VettingRun, as_vetted, standing_of
from replayer.graduation.vetting import vet


@dataclass(slots=True)
class Job:
    flow: Flow
    pattern: Assignment | None = None  # None if it cannot be vetted.
    problem: LabError | None = None
    runs: list[VettingRun] = field(default_factory=list)

    @property
    def standing(self) -> Standing:
        return standing_of(self.flow.hash, self.flow.task.name)

    @property
    def outcome(self) -> tuple[str, str]:
        """Its verdict, and why if that is bad. An earlier failure fails it, however these runs went."""
        if self.problem or not self.runs:
            return (Verdict.ERROR, str(self.problem)) if self.problem else (NOT_RUN, "It was interrupted.")
        if not (last := self.runs[-1]).passed:
            return (last.verdict, last.result.reason) if last.result else (Verdict.ERROR, "It broke off.")
        status, why = as_vetted(self.standing.runs)
        return (Verdict.PASSED, "") if status == "vetted" else (Verdict.FAILED, why)


def vet_many(
    jobs: Sequence[Job], on: str, db: Path, runs: int, at_once: int | None, tell: Callable[[Job, bool], None]
) -> None:
    """Calls `tell` after each run, and with True when a job has ended.

    On Ctrl-C the runs under way finish first, since one that broke off would count against its flow for good.
    """
    waiting: SimpleQueue[Job] = SimpleQueue()
    stop, telling = threading.Event(), threading.Lock()

    def work(provider: Provider) -> None:
        with Store.open(db) as store, closing(provider.slot()) as slot, suppress(Empty):
            while not stop.is_set() and (job := waiting.get_nowait()):
                try:
                    for run in vet(job.flow, job.pattern, slot, store, runs) if job.pattern else ():
                        job.runs.append(run)
                        with telling:
                            tell(job, False)
                        if stop.is_set():
                            break
                except LabError as error:
                    job.problem = error
                with telling:
                    tell(job, True)

    for job in jobs:
        waiting.put(job)
    with closing(provider_for(on)) as provider:
        provider.prepare(list(dict.fromkeys(job.pattern.needs for job in jobs if job.pattern)))
        Store.open(db, create=True).close()
        capacity = provider.capacity()
        count = min(at_once or capacity.default, capacity.most, len(jobs))
        with ThreadPoolExecutor(count) as pool:
            try:
                for worker in [pool.submit(work, provider) for _ in range(count)]:
                    worker.result()
            finally:
                stop.set()


def as_a_batch(jobs: Sequence[Job], on: str, store: Store, seconds: float) -> BatchResult:
    """For JUnit: a case for each flow."""

    def result(job: Job) -> JobResult:
        (verdict, reason), task = job.outcome, job.flow.task
        session = store.session(job.runs[-1].attempt.session) if job.runs else None
        judgement = session.judgement if session else None
        if not (judgement and judgement.verdict == verdict):
            own = Verdict.FAILED if verdict == Verdict.FAILED else Verdict.ERROR
            judgement = Judgement(verdict=own, code="not_vetted", reason=reason)
        blank = {"session_id": "", "step_summary": "", "waits": "", "transcript": "", "device_kind": ""}
        last = (
            attempt_of(store, session, judgement)
            if session
            else Attempt(judgement=judgement, steps=0, seconds=0, outcome_unknown=False, **blank)
        )
        about = {"label": task.name, "task": task.name, "app": task.app, "agent": "vet", "on": on}
        return JobResult(
            seed=0, variant={}, verdict=verdict, finished=True, attempts=(last,), last=last, **about
        )

    return BatchResult(id="vetting", jobs=tuple(map(result, jobs)), seconds=seconds, cost=0)
