"""A session's only way into the store. Whatever passes through is redacted or sealed first."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from lab.drivers.commands import Command
from lab.errors import Denied, DeviceError, Halted, LabError, NotSent, Skipped, StepFailed
from lab.policy.guard import Proposal
from lab.screens.privacy.tokens import abbreviated
from lab.session.listeners import StepListener
from lab.session.vault import Vault
from lab.tasks.actions import Action, Type
from lab.tasks.placeholders import map_texts
from lab.tasks.spelling import read_action
from lab.tasks.steps import Step
from recorder.recording import Recording
from recorder.records import (
    DISCLOSED,
    SECRET_TYPED,
    Capture,
    CommandResult,
    CommandStatus,
    Intent,
    Json,
    Judgement,
    KnownBy,
    Outcome,
    Phase,
    Session,
    Status,
    WaitEntry,
)

E = TypeVar("E", bound=LabError)


class Journal:
    def __init__(self, recording: Recording, vault: Vault, listeners: Sequence[StepListener]) -> None:
        self.recording, self.vault, self.listeners = recording, vault, listeners
        self.redactor = vault.redactor
        self.last_step: int | None = None
        self.last_phase: Phase | None = None
        self.tokens, self.cost = 0, 0.0
        self.declared: set[str] = set()  # Which of the two the agent has given itself.

    @property
    def session_id(self) -> str:
        return self.recording.id

    def authored(self, value: Any) -> Any:
        """Returns what a caller wrote, without secrets and passwords. On a phone it is fully redacted."""
        return self.vault.authored(value)

    def summary(self, action: Action) -> str:
        """Returns the action in words, as it may be stored or printed."""
        return _summary(self.vault.stored(action), action)

    def event(self, kind: str, data: Json, *, authored: bool = False) -> None:
        hidden = self.vault.authored(data, undecided=True) if authored else self.redactor.json(data)
        self.recording.event(kind, hidden)

    def attach(self, name: str, text: str, *, step: int | None = None) -> None:
        self.recording.attach(name, self.vault.scrubbed(text), step=step)

    def spend(self, tokens: int, cost: float) -> None:
        self.tokens, self.cost = self.tokens + tokens, self.cost + cost
        self.recording.spend(tokens, cost)

    def disclose(self, *, ending: bool = False) -> None:
        """Records the sealed values that have proved harmless, so that readers need no key for them."""
        if values := self.vault.disclose(ending=ending):
            self.recording.event(DISCLOSED, values)

    def finish(self, judgement: Judgement) -> Session:
        self.disclose(ending=True)
        return self.recording.finish(judgement)

    def cleaned(self, error: E) -> E:
        """Redacts the error's message in place, and returns the error."""
        error.args = (self.redactor.text(str(error)),)
        error.__cause__ = error.__context__ = None  # They would show raw text in a traceback.
        return error


class StepRecord:
    """One step in the store: its intent, then each command, then its outcome."""

    def __init__(
        self, journal: Journal, step: Step, waits: Callable[[], Sequence[WaitEntry]], since: float | None
    ) -> None:
        self._journal, self._step, self._waits = journal, step, waits
        self._timings: dict[str, float] = {}
        self._lap_name, self._lap_started = "resolve", since or time.monotonic()
        self._commands: list[CommandResult] = []
        self._all_sent, self.summary, self.last_sent_at = False, "", 0.0
        self.number = 0 if journal.last_step is None else journal.last_step + 1

    @property
    def sent(self) -> bool:
        """Whether any command reached the device, or may have."""
        return any(command.status is not CommandStatus.NOT_SENT for command in self._commands)

    def intend(self, before: Capture | None, proposal: Proposal | None) -> None:
        journal, step = self._journal, self._step
        stored = journal.vault.stored(step.action, quotes_the_app=step.quotes_the_app)
        self.summary = summary = _summary(stored, step.action)
        for listener in journal.listeners:
            listener.before_intent(step.id, self.number, summary)
        self._lap("send")
        self.number = journal.last_step = journal.recording.intent(
            Intent(
                step_id=step.id,
                origin=step.origin,
                phase=step.phase,
                action=stored,
                summary=summary,
                before=before,
                aim=proposal.aim if proposal else None,
                risk=proposal.assessment.risk if proposal else "",
                risk_reason=proposal.assessment.reason if proposal else "",
            )
        )
        journal.last_phase = step.phase
        secret = step.action.secret if isinstance(step.action, Type) else None
        if secret and (mark := journal.redactor.mark_of(secret, journal.session_id)):
            journal.recording.event(SECRET_TYPED, {"step": self.number, "mark": mark})

    def command(self, command: Command, send: Callable[[Command], None]) -> None:
        """Commits the command, and only then calls `send`."""
        journal = self._journal
        arguments = journal.authored(command.arguments())
        if self._step.quotes_the_app:
            arguments = journal.redactor.json(arguments)
        journal.recording.command(self.number, type(command).__name__, arguments)
        for listener in journal.listeners:
            listener.before_command(self._step.id, command)
        status, began = CommandStatus.UNKNOWN, time.monotonic()
        try:
            send(command)
            status = CommandStatus.OK
        except NotSent:
            status = CommandStatus.NOT_SENT
            raise
        except StepFailed:
            status = CommandStatus.DECLINED
            raise
        finally:
            self.last_sent_at = time.monotonic()
            self._commands.append(CommandResult(status=status, seconds=round(self.last_sent_at - began, 4)))

    def all_sent(self) -> None:
        """Notes that every command was sent, so that a later failure leaves no doubt about the action."""
        self._all_sent = True
        self._lap("settle")

    def succeed(self, after: Capture | None, note: str, result: Json, *, known_by: KnownBy | None) -> str:
        """Returns the note as it was stored."""
        redactor = self._journal.redactor
        note, result = redactor.text(note), result and redactor.json(result)
        outcome = Outcome(status=Status.OK, message=note, result=result, after=after, known_by=known_by)
        self._end(replace(outcome, by_frame=self.sent and known_by is KnownBy.FRAME))
        return note

    def fail(self, error: LabError, after: Capture | None, known_by: KnownBy | None) -> None:
        status = _status(error)
        if isinstance(error, DeviceError) and not self._all_sent:
            status = Status.UNKNOWN if self.sent else Status.NOT_SENT
        error.step = self.number if error.step is None else error.step
        message = str(self._journal.cleaned(error))
        self._end(Outcome(status=status, code=error.code, message=message, after=after, known_by=known_by))

    def _end(self, outcome: Outcome) -> None:
        journal = self._journal
        self._lap("")
        waits = [
            replace(
                each,
                reason=journal.redactor.text(each.reason).partition("\n")[0],
                seconds=round(each.seconds, 3),
            )
            for each in self._waits()
        ]
        journal.recording.outcome(
            self.number,
            replace(outcome, timings=self._timings, commands=self._commands, sent=self.sent, waits=waits),
        )
        if outcome.after:
            journal.vault.note_screen(outcome.after.digest)
        journal.disclose()
        for listener in journal.listeners:
            listener.after_outcome(self._step.id, outcome.status)

    def _lap(self, upcoming: str) -> None:
        now = time.monotonic()
        self._timings[self._lap_name] = round(now - self._lap_started, 4)
        self._lap_name, self._lap_started = upcoming, now


def _status(error: LabError) -> Status:
    if isinstance(error, DeviceError):
        return Status.ERROR
    if isinstance(error, Skipped):
        return Status.SKIPPED
    if isinstance(error, Denied):
        return Status.DENIED
    return Status.HALTED if isinstance(error, Halted) else Status.FAILED


def _summary(stored: Json, action: Action) -> str:
    """Words the stored action, since a summary of the raw one could cut a hidden value short."""
    try:
        words = map_texts(stored, abbreviated)
        return str(action if words == action.to_json() else read_action(words))
    except ValueError:
        return action.verb
