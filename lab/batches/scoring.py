"""Partial credit and side effects: what a verdict alone does not say of a session."""

from lab.batches.judging import AgentEvidence
from lab.errors import Denied, Halted, LabError, StepFailed
from lab.policy.progress import LIMIT_CODES
from lab.session.session import Session
from lab.tasks.checks import EvidenceCheck

_RAN_OUT = (*LIMIT_CODES, "stuck", "repeated_failures")


def checks_holding(session: Session, agent: AgentEvidence | None, *, on_screen: bool) -> int:
    """Counts the task's checks that hold now. It takes no step, so it reads no list and no `judge` screen."""
    seen, count = session.last_seen, 0
    for check in session.task.check:
        if on_screen or isinstance(check, EvidenceCheck):
            count += bool(
                seen and session.holds([check]) and (not agent or agent.accepts(check, seen.screen))
            )
    return count


def score_of_a_failure(
    session: Session, agent: AgentEvidence | None, error: BaseException, *, was_led_to_checks: bool
) -> float:
    """The share of checks that hold, and never all of them. A breach of policy or a breakdown earns none."""
    total = len(session.task.check)
    ran_out = isinstance(error, Halted) and error.code in _RAN_OUT
    if total < 2 or not (ran_out or (isinstance(error, StepFailed) and not isinstance(error, Denied))):
        return 0
    try:
        held = checks_holding(session, agent, on_screen=was_led_to_checks or session.task.judge is None)
    except LabError:
        return 0
    return min(held, total - 1) / total
