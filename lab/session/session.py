"""What an agent holds: it looks, acts and checks, and the session takes the detours that an action needs."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from lab.errors import Halted, LabError, OffMap, StepFailed
from lab.policy.progress import ProgressGuard
from lab.screens.matching import NoMatch
from lab.screens.privacy.redaction import Redactor
from lab.session.observing.view import Observation, View
from lab.session.planning.plan import Interrupted, Plan
from lab.session.refs import RefBook
from lab.session.resolving import Detour
from lab.session.step import Result, Stepper
from lab.tasks.actions import Action, Check
from recorder.records import Phase

T = TypeVar("T")

MOST_FAILURES = 5
MOST_DETOURS = 6  # Interruptions answered and scrolls made on the way to one action.


class Session:
    """Made by `Run.start`. Every failure is recorded, and its message redacted, before it is raised."""

    def __init__(self, stepper: Stepper, progress: ProgressGuard | None) -> None:
        self.task, self.journal, self.refs = stepper.task, stepper.journal, RefBook()
        self.checks_held = 0
        self.failures = 0  # The agent's actions that have failed in a row.
        self._stepper, self._eyes, self._resolver = stepper, stepper.eyes, stepper.resolver
        self._progress = progress
        self._lock = threading.RLock()

    @property
    def ended(self) -> LabError | None:
        """A halt or a device's failure. Nothing is sent after it."""
        return self._stepper.ended

    @property
    def first_fault(self) -> StepFailed | None:
        """A crash or a failed check. The session cannot pass after it."""
        return self._stepper.first_fault

    @property
    def id(self) -> str:
        return self.journal.session_id

    @property
    def device_url(self) -> str:
        return self._stepper.wda.url

    @property
    def redactor(self) -> Redactor:
        return self.journal.redactor

    @property
    def last_seen(self) -> Observation | None:
        """The latest screen, without asking the device. None if it was withheld."""
        return self._eyes.view.observation if self._eyes.view else None

    def look(self, *, read_tree: bool = False) -> Observation:
        with self._turn():
            return self._eyes.current(read_tree=read_tree or self._stepper.thorough).observation

    def act(self, action: Action, *, phase: Phase = Phase.AGENT, expected: View | None = None) -> Result:
        """Sends the action at most once, scrolling to its target and answering declared interruptions first.

        With `expected`, a frame of the same pixels is taken for that screen. Thorough sessions ignore it.
        """
        try:
            with self._turn():
                result = self._act(action, phase, None if self._stepper.thorough else expected)
        except LabError as error:
            if phase is Phase.AGENT:
                self.count_failure(error)
            raise
        self.failures = 0
        return result

    def count_failure(self, error: LabError) -> None:
        """`act` does this itself. It is for an agent's call that fails before it becomes a step."""
        self.failures += not isinstance(error, OffMap)
        if self.failures >= MOST_FAILURES:
            self.halt(f"{MOST_FAILURES} actions in a row failed. The last: {error}", "repeated_failures")

    def would_be_stuck(self, action: Action) -> bool:
        """Whether the session halts if this action, on the latest screen, reaches nothing new."""
        view = self._eyes.view
        return bool(self._progress and view and self._progress.would_halt(view.screen, action))

    def relay(self, action: Action, send: Callable[[], str | None]) -> Result:
        """As `act`, but `send` delivers the action. No detour comes first, and no failure is counted."""

        def resolve(read_tree: bool = False) -> Plan:
            move = self._stepper.resolve(action, Phase.AGENT, False, read_tree)
            return replace(move, send=send, settles=False)

        with self._turn():
            return self._stepper.take(action, Phase.AGENT, None, resolve)

    def check(self, checks: Sequence[Check]) -> None:
        """Waits until all hold on one screen, and records each. Raises for the first that does not."""
        with self._turn():
            try:
                self._around_detours(partial(self._check, checks, time.monotonic()))
            except StepFailed as error:
                self._stepper.first_fault = self.first_fault or error
                raise
            self.checks_held += len(checks)

    def holds(self, checks: Sequence[Check]) -> bool:
        """Whether all hold on the latest screen. Nothing is read or recorded."""
        try:
            moves = [self._resolver.on_latest(check) for check in checks] if self._eyes.view else []
        except StepFailed:
            return False
        return bool(moves) and not any(move.send for move in moves)

    def halt(self, reason: str, code: str = "halted") -> None:
        """Nothing lifts a halt."""
        self.end(Halted(reason, code=code))

    def end(self, cause: LabError) -> None:
        self._stepper.ended = self.ended or self.journal.cleaned(cause)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            self._stepper.require_open()
            try:
                yield
            except LabError as error:
                self._stepper.note_failure(error)
                raise

    def _check(self, checks: Sequence[Check], began: float, detours: bool) -> None:
        awaited = self._resolver.wait_for_all(checks, detours=detours)
        # One that has to scroll comes last, so that the others see one screen.
        for check in sorted(checks, key=self._resolver.must_scroll):
            resolve = partial(self._resolver.on_latest, check)
            self._stepper.take(check, Phase.CHECK, None, resolve, began if check is awaited else None)

    def _act(self, action: Action, phase: Phase, expected: View | None) -> Result:
        result = self._around_detours(lambda detours: self._step(action, phase, expected, detours))
        for _ in range(MOST_DETOURS):
            if not (answer := self._resolver.interruption_due()):
                break
            self._step(answer, Phase.INTERRUPTION, None, False)
            result = replace(result, observation=self.last_seen)
        return result

    def _around_detours(self, attempt: Callable[[bool], T]) -> T:
        for _ in range(MOST_DETOURS):
            try:
                return attempt(True)
            except Detour as detour:
                self._take(detour)
            except Interrupted:
                if not self._resolver.interruption_due():
                    raise
        return attempt(False)

    def _take(self, detour: Detour) -> None:
        try:
            self._step(detour.action, detour.phase, None, False)
        except Interrupted:
            if detour.phase is Phase.INTERRUPTION or not self._resolver.interruption_due():
                raise
        except StepFailed as error:
            if not (detour.optional and error.code == NoMatch.code):
                raise

    def _step(self, action: Action, phase: Phase, expected: View | None, detours: bool) -> Result:
        return self._stepper.take(
            action, phase, expected, partial(self._stepper.resolve, action, phase, detours)
        )
