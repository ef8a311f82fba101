"""How progress bars, logs and live views follow a step without being part of it."""

from collections.abc import Callable

from lab.drivers.commands import Command
from recorder.records import Status

OnStep = Callable[[int, str], None]  # Given a step's number in the recording, and its summary.


class StepListener:
    """It is called on the session's thread. It cannot change a step, and must not raise."""

    def before_intent(self, step_id: str, number: int, summary: str) -> None:
        """The step is about to be recorded under that number. The summary is redacted."""

    def before_command(self, step_id: str, command: Command) -> None:
        """The command is on record, and is about to be sent. Only its `arguments` may be kept."""

    def after_outcome(self, step_id: str, status: Status) -> None:
        """The step's outcome is on record."""


class ProgressListener(StepListener):
    def __init__(self, on_step: OnStep) -> None:
        self._on_step = on_step

    def before_intent(self, step_id: str, number: int, summary: str) -> None:
        self._on_step(number, summary)
