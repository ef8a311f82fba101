"""The errors every part of the lab raises. Each says what happened, what that leaves, and what to do."""

import shlex
import sys


class LabError(Exception):
    """`code` is stable and is what gets stored; the message is for people."""

    code = "error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.step: int | None = None  # The recorded step that it ended, if any.

    @property
    def brief(self) -> str:
        """The message without any part that is costly to put into words."""
        return str(self)


class BadInput(LabError):
    """What the user gave cannot be used. Nothing was done."""

    code = "bad_input"


class Refused(BadInput):
    """The request is understood, and the lab will not start it."""

    code = "refused"


class StepFailed(LabError):
    """The app did not offer or do what was asked. The session may go on."""

    code = "step_failed"


class Denied(StepFailed):
    """Policy refused one action before it was sent. The session may go on."""

    code = "denied"


class Skipped(StepFailed):
    """An optional step did not apply. It is recorded, and never reaches whoever asked for the step."""

    code = "skipped"


class AppCrashed(StepFailed):
    """The app's process ended by itself. The session cannot pass after that."""

    code = "app_crashed"

    def __init__(self, app: str) -> None:
        super().__init__(f"{app} crashed: it is no longer running, and nothing asked it to quit.")


class ListMoved(StepFailed):
    """A touch may have reached another row than the recorded one. The session cannot pass after it."""

    code = "list_moved"


class OffMap(StepFailed):
    """A twin has no recording of this. The session may go on, and its verdict is an error."""

    code = "off_map"


class Halted(LabError):
    """Policy ended the session. Every later action is refused."""

    code = "halted"


class DeviceError(LabError):
    """The device or its driver failed, not the app."""

    code = "device_error"


class NotSent(DeviceError):
    """The request never reached the device."""

    code = "not_sent"


class OutcomeUnknown(DeviceError):
    """The request may have landed, so it is never sent again."""

    code = "outcome_unknown"


def install_command(extra: str) -> str:
    """For this very Python: another would fetch whatever package has simlab's name."""
    return f"{shlex.quote(sys.executable)} -m pip install 'simlab[{extra}]'"
