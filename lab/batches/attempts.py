"""Closing one attempt: fence its session, then decide whether the job is done."""

from contextlib import suppress
from dataclasses import dataclass

from lab.batches.pool import Ended, StopCause
from lab.batches.unknown_outcomes import RECORDING_LOST, server_is_reset, unknown_outcome
from lab.batches.work import work_of
from lab.errors import OffMap
from recorder.errors import SessionClosed
from recorder.queue import Job, Queue
from recorder.records import Judgement, Session, SessionStart, Status, Verdict
from recorder.store import Store

FREE_LOSSES = 2  # Beyond these, the job itself is the likely killer of its workers.


@dataclass(frozen=True, slots=True, kw_only=True)
class Settled:
    session: Session
    judgement: Judgement
    failed: bool  # It counts against the retries.
    final: bool
    unknown: bool  # It may have changed a server that the lab does not reset.


def settle(queue: Queue, job: Job, ended: Ended, *, retries: int) -> Settled:
    """Ends the job's lease, and queues the job again unless this attempt was its last.

    A verdict that the worker committed before it died stands. An attempt whose outcome is unknown
    always uses a retry, however it was lost.
    """
    with queue.held():
        code = ended.cause if ended.delivered or server_is_reset(job) else RECORDING_LOST
        fallback = Judgement(verdict=Verdict.ERROR, code=code, reason=ended.reason, cost=ended.cost)
        session = fence(queue.store, job, fallback)
        judgement = session.judgement
        assert judgement is not None
        stopped_early = judgement.code in tuple(StopCause)
        # An interruption that the batch did not ask for, such as an agent's sys.exit, is a loss too.
        unasked = ended.cause is StopCause.WORKER_LOST and judgement.code != StopCause.OUT_OF_MONEY
        lost = (stopped_early and unasked) or ended.worker_at_fault
        unknown = bool(unknown_outcome(queue.store, session))
        excused = not unknown and (job.losses < FREE_LOSSES if lost else stopped_early)
        # A halt is not retried: that would give a steered agent another go at the same guard.
        failed = not excused and judgement.verdict in (Verdict.FAILED, Verdict.ERROR)
        failed = failed and judgement.code != OffMap.code  # The twin would know no more the next time.
        final = not excused and not (failed and job.failures < retries)
        queue.release(
            job, judgement.verdict if final else None, failed=failed, lost=lost, cost=judgement.cost
        )
    return Settled(session=session, judgement=judgement, failed=failed, final=final, unknown=unknown)


def interrupted(job: Job, reason: str, *, delivered: bool) -> Ended:
    return Ended(session_id=job.session_id, cause=StopCause.INTERRUPTED, reason=reason, delivered=delivered)


def never_started(store: Store, session: Session) -> bool:
    """Whether the device, rather than the task, kept the session from its first step."""
    judgement = session.judgement
    # A missing app is one task's trouble, and must not keep the others from running.
    if judgement and (
        judgement.verdict is not Verdict.ERROR or judgement.code in ("app_missing", OffMap.code)
    ):
        return False
    return all(step.status is not Status.OK for step in store.steps(session.start.id))


def fence(store: Store, job: Job, judgement: Judgement) -> Session:
    """Judge the session unless it has a verdict, so that it takes no late write."""
    with suppress(SessionClosed):
        store.begin_session(start_of(job))  # Taking the id stops a stalled worker from beginning later.
    return store.abandon(job.session_id, judgement)


def start_of(job: Job) -> SessionStart:
    work = work_of(job)
    return SessionStart(
        id=job.session_id,
        name=work.task["name"],
        app=work.task["app"],
        task=work.task,
        agent=work.agent,
        on=job.device_spec,
        seed=work.seed,
        key_id="",
        batch_id=job.batch_id,
        job_id=job.id,
        attempt=job.attempts,
        variant=work.variant,
    )
