"""What came of a batch, job by job, read from the store."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from lab.batches.pool import StopCause
from lab.batches.unknown_outcomes import unknown_outcome
from lab.batches.work import work_of
from lab.errors import OffMap
from lab.session.waiting import wait_log
from recorder.queue import Job, Queue, State
from recorder.records import Json, Judgement, Session, Verdict
from recorder.store import Store

FLAKY = "flaky"
NOT_RUN = "not_run"
OFF_MAP = OffMap.code
GOOD = (Verdict.PASSED, Verdict.UNCHECKED)


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    session_id: str
    judgement: Judgement
    step_summary: str  # Of the step that decided a bad verdict.
    waits: str  # That step's log of why it waited.
    steps: int
    seconds: float
    transcript: str
    device_kind: str  # Empty if it got no device.
    outcome_unknown: bool  # It was lost, and may have changed a server that the lab does not reset.

    @property
    def cause(self) -> str:
        """The deciding step and the reason, in one sentence."""
        if self.judgement.step is None:
            return self.judgement.reason
        return f"Step {self.judgement.step} ({self.step_summary}): {self.judgement.reason}"

    @property
    def interrupted(self) -> bool:
        """Whether the batch stopped it at no cost to its job."""
        stopped = self.judgement.code in (
            StopCause.INTERRUPTED,
            StopCause.STORE_FAILED,
            StopCause.OUT_OF_MONEY,
        )
        return stopped and not self.outcome_unknown

    def to_json(self) -> Json:
        return {
            "id": self.session_id,
            "verdict": self.judgement.verdict,
            "reason": self.judgement.reason,
            "code": self.judgement.code,
            "outcome_unknown": self.outcome_unknown,
            "step": self.judgement.step,
            "steps": self.steps,
            "seconds": round(self.seconds, 3),
            "transcript": self.transcript,
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class JobResult:
    label: str
    task: str
    app: str
    agent: str
    on: str
    seed: int
    variant: Json
    verdict: str  # A Verdict, FLAKY, OFF_MAP or NOT_RUN.
    finished: bool
    attempts: tuple[Attempt, ...]
    last: Attempt | None  # The one that the verdict rests on, unless there is none or it was pruned.

    @property
    def setbacks(self) -> list[Attempt]:
        """Earlier attempts that went wrong."""
        return [each for each in self.attempts if each is not self.last and not each.interrupted]

    @property
    def outcome_unknown(self) -> bool:
        return self.last is not None and self.last.outcome_unknown

    @property
    def vacuous(self) -> bool:
        return self.last is not None and self.last.judgement.vacuous

    @property
    def reason(self) -> str:
        if self.last is None:
            return "Its session has been pruned." if self.finished else "No session ran to a verdict."
        if self.verdict == FLAKY:
            return " ".join(["It needed a retry.", *(each.cause for each in self.setbacks[-1:])])
        return self.last.judgement.reason

    def to_json(self) -> Json:
        return {
            "id": None,
            **(self.last.to_json() if self.last else {}),
            "task": self.task,
            "verdict": self.verdict,
            "reason": self.reason,
            "label": self.label,
            "agent": self.agent,
            "on": self.on,
            "seed": self.seed,
            "variant": self.variant,
            "vacuous": self.vacuous,
            "attempts": [attempt.to_json() for attempt in self.attempts],
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchResult:
    id: str
    jobs: tuple[JobResult, ...]
    seconds: float  # Running time and cost are summed over a batch's resumes.
    cost: float
    stopped: str = ""  # Why it ended early.

    @property
    def counts(self) -> Counter[str]:
        return Counter(job.verdict for job in self.jobs)

    @property
    def unfinished(self) -> int:
        return sum(not job.finished for job in self.jobs)

    def to_json(self) -> Json:
        return {
            "batch": self.id,
            "sessions": [job.to_json() for job in self.jobs],
            "counts": self.counts,
            "unfinished": self.unfinished,
            "stopped": self.stopped,
            "seconds": round(self.seconds, 3),
            "cost": self.cost,
        }


def read_result(store: Store, batch_id: str, *, stopped: str = "") -> BatchResult:
    attempts: dict[int | None, list[Attempt]] = defaultdict(list)
    for session in sorted(store.sessions(batch=batch_id), key=lambda session: session.start.attempt):
        if session.judgement:
            attempts[session.start.job_id].append(attempt_of(store, session, session.judgement))
    queue = Queue(store, batch_id)
    jobs = tuple(_job_result(job, tuple(attempts[job.id])) for job in queue.jobs())
    totals = queue.totals()
    return BatchResult(id=batch_id, jobs=jobs, seconds=totals.seconds, cost=totals.cost, stopped=stopped)


def attempt_of(store: Store, session: Session, judgement: Judgement) -> Attempt:
    steps = store.steps(session.start.id) if judgement.step is not None else []
    doubt = unknown_outcome(store, session)
    deciding = next((step for step in steps if step.number == judgement.step), None)
    return Attempt(
        session_id=session.start.id,
        judgement=replace(judgement, reason=f"{judgement.reason} {doubt}") if doubt else judgement,
        outcome_unknown=bool(doubt),
        step_summary=deciding.summary if deciding else "not begun",
        waits=wait_log(deciding.waits) if deciding else "",
        steps=session.steps,
        seconds=(session.ended_at or session.started_at) - session.started_at,
        transcript=session.transcript,
        device_kind=str(session.environment.device["kind"]) if session.environment else "",
    )


def verdict_of(job: Job, verdict: Verdict, code: str = "") -> str:
    if code == OFF_MAP:
        return OFF_MAP
    return FLAKY if job.failures and verdict in GOOD else verdict.value


def _job_result(job: Job, attempts: tuple[Attempt, ...]) -> JobResult:
    if job.verdict:
        last = next((attempt for attempt in attempts if attempt.session_id == job.session_id), None)
    else:
        last = next((attempt for attempt in reversed(attempts) if not attempt.interrupted), None)
    verdict = job.verdict or (last.judgement.verdict if last else None)
    work = work_of(job)
    return JobResult(
        label=job.label,
        task=work.task["name"],
        app=work.task["app"],
        agent=work.agent,
        on=job.device_spec,
        seed=work.seed,
        variant=work.variant,
        verdict=verdict_of(job, verdict, last.judgement.code if last else "") if verdict else NOT_RUN,
        finished=job.state is State.DONE,
        attempts=attempts,
        last=last,
    )
