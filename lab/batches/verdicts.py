"""Whose doing a session's end was: the app's (failed), policy's (halted) or the lab's (error)."""

from lab.agents.agent import Claim
from lab.drivers.driver import OutdatedDriver
from lab.errors import AppCrashed, Denied, DeviceError, Halted, LabError, OffMap, StepFailed
from lab.screens.screen import Screen
from lab.session.journal import Journal
from recorder.records import Judgement, Phase, Verdict

VACUOUS = "vacuous"


def blamed(error: BaseException | None, phase: Phase | None, screen: Screen | None) -> BaseException | None:
    """Returns the error, as the lab's own if the app never had a chance. Ask before the tear-down."""
    if not isinstance(error, StepFailed) or isinstance(error, Denied | AppCrashed | OffMap):
        return error
    if error.code == "app_missing" and phase is Phase.LAUNCH:
        own = LabError(str(error), code=error.code)
    elif screen and screen.problem == "failed":
        own = DeviceError(f"The device gave no snapshot of the screen, so: {error}", code="no_snapshot")
    else:
        return error
    own.step = error.step
    return own


def judgement_of(
    error: BaseException | None,
    journal: Journal,
    claim: Claim | None,
    *,
    checked: bool = False,
    vacuous: bool = False,
    wary: bool = False,
) -> Judgement:
    """Returns it redacted. A `vacuous` session needed no agent, and cannot pass if the lab is `wary`."""
    verdict, code, reason = _verdict_of(error, checked=checked, vacuous=vacuous and wary)
    scrubbed = journal.vault.scrubbed  # An agent's words may repeat an input that it never typed.
    step = journal.last_step if error else None
    if isinstance(error, LabError) and error.step is not None:
        step = error.step
    return Judgement(
        verdict=verdict,
        reason=journal.redactor.text(reason) if isinstance(error, StepFailed) else scrubbed(reason),
        code=code,
        step=step,
        claim=claim.outcome if claim else "",
        claim_note=scrubbed(claim.note) if claim else "",
        vacuous=vacuous,
        tokens=journal.tokens,
        cost=journal.cost,
    )


def _verdict_of(error: BaseException | None, *, checked: bool, vacuous: bool) -> tuple[Verdict, str, str]:
    """Returns it with its code and reason. `vacuous` says that an agent's checks held before it acted."""
    match error:
        case None if checked and vacuous:
            reason = (
                "The checks hold with no help from the agent. Check something that only it can bring about."
            )
            return Verdict.UNCHECKED, VACUOUS, reason
        case None if checked:
            return Verdict.PASSED, "", ""
        case None:
            return Verdict.UNCHECKED, "", "The task has no check."
        case Halted() | Denied():
            return Verdict.HALTED, error.code, str(error)
        case StepFailed() if not isinstance(error, OffMap | OutdatedDriver):
            return Verdict.FAILED, error.code, str(error)
        case LabError():
            return Verdict.ERROR, error.code, str(error)
        case AssertionError():
            return Verdict.FAILED, "assertion", str(error) or "An assertion failed."
        case Exception():
            return Verdict.ERROR, "exception", f"{type(error).__name__}: {error}"
    return Verdict.ERROR, "interrupted", "The run was interrupted."
