"""Whose doing a session's end was: the app's (failed), policy's (halted) or the lab's (error)."""

from lab.drivers.driver import OutdatedDriver
from lab.errors import Denied, Halted, LabError, OffMap, StepFailed
from recorder.records import Phase, Verdict


def verdict_of(
    error: BaseException | None, phase: Phase | None, *, checked: bool
) -> tuple[Verdict, str, str]:
    """With its code and reason. `phase` is that of the last step."""
    match error:
        case None if checked:
            return Verdict.PASSED, "", ""
        case None:
            return Verdict.UNCHECKED, "", "The task has nothing under `check`."
        case Halted() | Denied():
            return Verdict.HALTED, error.code, str(error)
        case StepFailed() if _is_the_apps_doing(error, phase):
            return Verdict.FAILED, error.code, str(error)
        case LabError():
            return Verdict.ERROR, error.code, str(error)
        case AssertionError():
            return Verdict.FAILED, "assertion", str(error) or "An assertion failed."
        case Exception():
            return Verdict.ERROR, "exception", f"{type(error).__name__}: {error}"
    return Verdict.ERROR, "interrupted", "The run was interrupted."


def _is_the_apps_doing(error: StepFailed, phase: Phase | None) -> bool:
    never_started = error.code == "app_missing" and phase is Phase.LAUNCH
    return not (isinstance(error, OffMap | OutdatedDriver) or never_started)
