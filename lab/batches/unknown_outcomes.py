"""Tells whether an attempt that was lost may have changed a server, so that a second could do it twice."""

from lab.batches.jobs import planned_assignment
from lab.devices.provider import NOT_IOS, is_virtual
from lab.tasks.risk import Risk
from lab.tasks.web import is_web_app
from recorder.queue import Job
from recorder.records import RecordedStep, Session, Status, Verdict
from recorder.store import Store

RECORDING_LOST = "recording_lost"  # The code of an attempt whose steps stayed on a fleet's worker.


def unknown_outcome(store: Store, session: Session) -> str:
    """Returns a sentence that says why the attempt's outcome is unknown, or "" if it is known."""
    judgement, environment = session.judgement, session.environment
    if judgement is None or judgement.verdict is not Verdict.ERROR:
        return ""
    if judgement.code == RECORDING_LOST:
        return "Its outcome is unknown: its steps were lost too, and may have changed the app's server."
    if environment is None or _is_reset(session.start.app, virtual=environment.device["kind"] in NOT_IOS):
        return ""
    if not (risky := [step for step in store.steps(session.start.id) if _may_have_changed_data(step)]):
        return ""
    last = risky[-1]
    return f"Its outcome is unknown: step {last.number} ({last.summary}) may have changed the app's server."


def server_is_reset(job: Job) -> bool:
    """Answers from the job alone, for an attempt of which nothing is recorded."""
    return is_virtual(job.device_spec) and _is_reset(planned_assignment(job).needs.app, virtual=True)


def _is_reset(app: str, *, virtual: bool) -> bool:
    """Only a virtual phone's own apps and twins keep all their data on the device that the lab resets."""
    return virtual and not is_web_app(app)


def _may_have_changed_data(step: RecordedStep) -> bool:
    return step.risk != Risk.harmless and (step.sent or step.status is Status.UNKNOWN)
