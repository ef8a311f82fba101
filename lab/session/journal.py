"""A session's only way into the store. Whatever passes through is redacted first."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from lab.errors import Denied, DeviceError, Halted, LabError, NotSent
from lab.policy.guard import Proposal
from lab.screens.privacy.redaction import Redactor
from lab.tasks.actions import Action
from lab.tasks.spelling import read_action
from recorder.recording import Recording
from recorder.records import Capture, Intent, Json, Outcome, Phase, Status

E = TypeVar("E", bound=LabError)
OnStep = Callable[[int, str], None]


class Journal:
    def __init__(
        self, recording: Recording, redactor: Redactor, on_step: OnStep | None, *, test_data: bool
    ) -> None:
        self.recording, self.redactor, self.on_step = recording, redactor, on_step
        self.last_step: int | None = None
        self.last_phase: Phase | None = None
        self.tokens, self.cost = 0, 0.0
        self._test_data = test_data

    @property
    def session_id(self) -> str:
        return self.recording.id

    def authored(self, value: Any) -> Any:
        """What a caller gives a simulator is its own test data. On a phone it is redacted like a screen."""
        return self.redactor.json(value, secrets_only=self._test_data)

    def event(self, kind: str, data: Json, *, authored: bool = False) -> None:
        self.recording.event(kind, self.authored(data) if authored else self.redactor.json(data))

    def attach(self, name: str, text: str) -> None:
        self.recording.attach(name, self.redactor.text(text))

    def spend(self, tokens: int, cost: float) -> None:
        self.tokens, self.cost = self.tokens + tokens, self.cost + cost
        self.recording.spend(tokens, cost)

    def cleaned(self, error: E) -> E:
        error.args = (self.redactor.text(str(error)),)
        error.__cause__ = error.__context__ = None  # They would show raw text in a traceback.
        return error

    def entry(self, action: Action, phase: Phase, since: float | None = None) -> "Entry":
        return Entry(self, action, phase, since)


class Entry:
    """One step: its intent, then its outcome."""

    def __init__(self, journal: Journal, action: Action, phase: Phase, since: float | None) -> None:
        self._journal, self._action, self._phase = journal, action, phase
        self._timings: dict[str, float] = {}
        self._lap_started = since or time.monotonic()
        self.number = -1

    def lap(self, name: str) -> None:
        now = time.monotonic()
        self._timings[name], self._lap_started = round(now - self._lap_started, 4), now

    def intend(self, before: Capture | None, proposal: Proposal | None) -> None:
        journal = self._journal
        written = self._action.to_json()
        stored = journal.authored(written)
        summary = str(self._action) if stored == written else _summary(stored, self._action)
        self.lap("resolve")
        self.number = journal.last_step = journal.recording.intent(
            Intent(
                phase=self._phase,
                action=stored,
                summary=summary,
                before=before,
                aim=proposal.aim if proposal else None,
                risk=proposal.assessment.risk if proposal else "",
                risk_reason=proposal.assessment.reason if proposal else "",
            )
        )
        journal.last_phase = self._phase
        if journal.on_step:
            journal.on_step(self.number, summary)

    def succeed(self, after: Capture | None, note: str, *, by_frame: bool) -> str:
        note = self._journal.redactor.text(note)
        self.lap("settle")
        outcome = Outcome(
            status=Status.OK, message=note, after=after, by_frame=by_frame, timings=self._timings
        )
        self._journal.recording.outcome(self.number, outcome)
        return note

    def refuse(self, error: LabError, screen: Capture | None, proposal: Proposal | None) -> None:
        """Records a step that ended before anything was sent."""
        self.intend(screen, proposal)
        self.withdraw(error, screen)

    def withdraw(self, error: LabError, screen: Capture | None) -> None:
        """The intent is on record, and nothing of it was sent."""
        self._end(Status.NOT_SENT if isinstance(error, DeviceError) else _status(error), error, screen)

    def fail(self, error: LabError, after: Capture | None, *, partly_sent: bool) -> None:
        status = _status(error)
        # After the send, what failed is only the look at its result.
        if isinstance(error, DeviceError) and "send" not in self._timings:
            status = Status.NOT_SENT if isinstance(error, NotSent) and not partly_sent else Status.UNKNOWN
        self.lap("settle" if "send" in self._timings else "send")
        self._end(status, error, after)

    def _end(self, status: Status, error: LabError, after: Capture | None) -> None:
        error.step = self.number if error.step is None else error.step
        outcome = Outcome(
            status=status,
            code=error.code,
            message=str(self._journal.cleaned(error)),
            after=after,
            timings=self._timings,
        )
        self._journal.recording.outcome(self.number, outcome)


def _status(error: LabError) -> Status:
    if isinstance(error, DeviceError):
        return Status.ERROR
    if isinstance(error, Denied):
        return Status.DENIED
    return Status.HALTED if isinstance(error, Halted) else Status.FAILED


def _summary(stored: Json, action: Action) -> str:
    """From the redacted action, since a summary cuts long text short."""
    try:
        return str(read_action(stored))
    except ValueError:
        return action.verb
