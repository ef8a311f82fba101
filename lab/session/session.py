"""What an agent holds: it looks, acts and checks, and the session takes the detours that an action needs."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NoReturn, TypeVar

from lab.drivers.commands import ClientRequest
from lab.errors import DeviceError, Halted, LabError, OffMap, StepFailed
from lab.policy.progress import ProgressGuard
from lab.screens.matching import NoMatch
from lab.screens.privacy.redaction import Redactor
from lab.session.blocks import run_block
from lab.session.observing.view import Observation, View
from lab.session.planning.plan import Interrupted, Plan
from lab.session.refs import RefBook
from lab.session.resolving import Detour
from lab.session.stepper import Result, Stepper
from lab.session.traces import AppTraces
from lab.session.watching import AbsenceFailed
from lab.tasks.actions import Action
from lab.tasks.checks import Absent, Check, EvidenceCheck
from lab.tasks.control import Block
from lab.tasks.steps import Step
from recorder.records import Origin, Phase

T = TypeVar("T")

MOST_FAILURES = 5
MOST_DETOURS = 6  # Interruptions answered and scrolls made on the way to one action.


class Session:
    """Made by `Run.start`. Every failure is recorded, and its message redacted, before it is raised."""

    def __init__(
        self, stepper: Stepper, progress: ProgressGuard | None, device_url: str, traces: AppTraces
    ) -> None:
        self.traces = traces
        self.device_url, self._chosen = device_url, itertools.count()
        self.task, self.journal, self.refs = stepper.task, stepper.journal, RefBook()
        self.variables = stepper.variables
        self.checks_held = 0
        self.failures = 0  # The agent's actions that have failed in a row.
        self._stepper, self.observer, self._resolver = stepper, stepper.observer, stepper.resolver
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
    def has_crashed(self) -> bool:
        """Whether the app has died, and has not been opened again."""
        return self.observer.crash is not None

    @property
    def id(self) -> str:
        return self.journal.session_id

    @property
    def redactor(self) -> Redactor:
        return self.journal.redactor

    @property
    def last_seen(self) -> Observation | None:
        """The latest screen, without asking the device. None if it was withheld."""
        return self.observer.view.observation if self.observer.view else None

    def look(self, *, read_tree: bool = False) -> Observation:
        with self._turn():
            return self.observer.current(read_tree=read_tree or self._stepper.thorough).observation

    def step_for(self, action: Action, phase: Phase = Phase.AGENT) -> Step:
        """Returns a new step for an action that was chosen at run time. It has none of the task's rights."""
        return Step(id=f"agent/{next(self._chosen)}", origin=Origin.AGENT, phase=phase, action=action)

    def act(self, action: Action) -> Result:
        """Takes a step that the agent chose."""
        return self.take(self.step_for(action))

    def step_as_written(self, action: Action) -> Step:
        """As `step_for`, in a person's own spelling, where `${name}` stands for a run-time value."""
        return replace(self.step_for(self.variables.with_made(action)), has_placeholders=True)

    def take(self, step: Step, *, expected: View | None = None) -> Result:
        """Sends the step at most once, scrolling to its target and answering declared interruptions first.

        With `expected`, a frame of the same pixels is taken for that screen. Thorough sessions ignore it.
        """
        if isinstance(step.action, Block) and any(step.action.bodies().values()):
            with self._turn():
                return run_block(step, self.take)
        expected = None if self._stepper.thorough else expected
        try:
            with self._turn():
                result = self._around_detours(partial(self._fill_and_step, step, expected=expected))
                if self._answer_interruptions():
                    result = replace(result, observation=self.last_seen)
        except LabError as error:
            if step.phase is Phase.AGENT and step.origin is not Origin.TASK:  # A task bounds its own retries.
                self.count_failure(error)
            raise
        self.failures = 0
        written = step.origin is Origin.TASK and step.phase in (Phase.AGENT, Phase.JUDGE)
        self.checks_held += written and isinstance(step.action, Check) and not step.action.optional
        return result

    def answer_interruptions(self) -> bool:
        """Answers the declared ones that the latest screen shows, and returns whether there were any."""
        with self._turn():
            return self._answer_interruptions()

    def count_failure(self, error: LabError) -> None:
        """`take` does this itself. It is for an agent's call that fails before it becomes a step."""
        self.failures += not isinstance(error, OffMap)
        if self.failures >= MOST_FAILURES:
            self.halt(f"{MOST_FAILURES} actions in a row failed. The last: {error}", "repeated_failures")

    def would_be_stuck(self, action: Action) -> bool:
        """Whether the session halts if this action, on the latest screen, reaches nothing new."""
        view = self.observer.view
        return bool(self._progress and view and self._progress.would_halt(view.screen, action))

    def relay(self, step: Step, request: ClientRequest, note: str = "") -> Result:
        """As `take`, but the request replaces the step's commands, and there is no detour."""

        def resolve(read_tree: bool = False) -> Plan:
            planned = self._stepper.resolve(step, False, read_tree)
            return replace(
                planned, commands=[request], procedure=None, settles=False, note=note or planned.note
            )

        with self._turn():
            return self._stepper.take(step, resolve)

    def check(self, checks: Sequence[Check]) -> None:
        """Makes checks that the agent chose, as `verify` does."""
        self.verify([self.step_for(check, Phase.CHECK) for check in checks])

    def verify(self, checks: Sequence[Step]) -> None:
        """Records each check, and raises for the first that fails.

        What should show comes first, on one screen, since it may not outlast the watch for what should not.
        """
        with self._turn():
            checks = [self._stepper.opened(self._filled(check)) for check in checks]
            absences = [check for check in checks if isinstance(check.action, Absent)]
            evidence = [check for check in checks if isinstance(check.action, EvidenceCheck)]
            try:
                if shown := [check for check in checks if check not in (*absences, *evidence)]:
                    self._around_detours(partial(self._check_shown, shown, time.monotonic()))
                if absences:
                    self._around_detours(partial(self._check_absent, absences, time.monotonic()))
                for check in evidence:
                    self._step(check)
            except StepFailed as error:
                self._stepper.first_fault = self.first_fault or error
                raise
            self.checks_held += sum(not check.action.optional for check in checks)

    def holds(self, checks: Sequence[Action]) -> bool:
        """Whether all hold on the latest screen. The screen is not read again, and nothing is recorded."""
        filled = [self.variables.as_far_as_known(check) for check in checks]
        try:
            plans = [self._resolver.on_latest(check) for check in filled] if self.observer.view else []
        except DeviceError:
            raise
        except LabError:
            return False
        return bool(plans) and not any(plan.sends for plan in plans)

    def give_time(self, seconds: float) -> None:
        """Lets the app finish, for at most so long after the last action. Raises if it crashes."""
        with self._turn():
            self._resolver.give_time(seconds)
            self.observer.current()

    def halt(self, reason: str, code: str = "halted") -> None:
        """Nothing lifts a halt."""
        self.end(Halted(reason, code=code))

    def close(self) -> None:
        self.halt("The session has ended.", "ended")
        self._stepper.close()

    def end(self, cause: LabError) -> None:
        self._stepper.ended = self.ended or self.journal.cleaned(cause)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            self._stepper.require_open()
            self._stepper.waiter.take_log()  # What a mere look waited for belongs to no step.
            self.observer.history.resume()
            try:
                yield
            except LabError as error:
                self._stepper.note_failure(error)
                raise

    def _check_shown(self, checks: Sequence[Step], began: float, detours: bool) -> None:
        awaited = checks[self._resolver.wait_for_all([check.action for check in checks], detours=detours)]
        self._record(checks, awaited, began)

    def _check_absent(self, checks: Sequence[Step], began: float, detours: bool) -> None:
        try:
            self._resolver.watch([c.action for c in checks if isinstance(c.action, Absent)], detours=detours)
        except AbsenceFailed as failed:
            waited = self._stepper.waiter.take_log()
            self._stepper.take(
                checks[failed.index], partial(_raise, failed.error), since=began, waited=waited
            )
        # One that has to scroll comes last, so that the others see one screen.
        checks = sorted(checks, key=lambda check: self._resolver.must_scroll(check.action))
        self._record(checks, checks[0], began)

    def _record(self, checks: Sequence[Step], awaited: Step, began: float) -> None:
        waited = self._stepper.waiter.take_log()
        for check in checks:
            resolve = partial(self._resolver.on_latest, check.action)
            if check == awaited:
                self._stepper.take(check, resolve, since=began, waited=waited)
            else:
                self._stepper.take(check, resolve)

    def _answer_interruptions(self) -> bool:
        for count in range(MOST_DETOURS):
            if not (answer := self._resolver.interruption_due()):
                return count > 0
            self._step(answer)
        return True

    def _around_detours(self, attempt: Callable[[bool], T]) -> T:
        for _ in range(MOST_DETOURS):
            try:
                return attempt(True)
            except Detour as detour:
                self._take_detour(detour)
            except Interrupted:
                if not self._resolver.interruption_due():
                    raise
        return attempt(False)

    def _take_detour(self, detour: Detour) -> None:
        try:
            self._step(detour.step)
        except Interrupted:
            if detour.step.phase is Phase.INTERRUPTION or not self._resolver.interruption_due():
                raise
        except StepFailed as error:
            if not (detour.optional and error.code == NoMatch.code):
                raise

    def _fill_and_step(self, step: Step, detours: bool, *, expected: View | None) -> Result:
        try:
            filled = self.variables.filled(step)
        except StepFailed as error:
            return self._stepper.take(step, partial(_raise, error))
        return self._step(filled, detours, expected=expected)

    def _filled(self, check: Step) -> Step:
        """Records the check as failed, and raises, if one of its values is missing."""
        try:
            return self.variables.filled(check)
        except StepFailed as error:
            self._stepper.first_fault = self.first_fault or error
            self._stepper.take(check, partial(_raise, error))
            raise

    def _step(self, step: Step, detours: bool = False, *, expected: View | None = None) -> Result:
        return self._stepper.take(step, partial(self._stepper.resolve, step, detours), expected=expected)


def _raise(error: LabError) -> NoReturn:
    raise error
