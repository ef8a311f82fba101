"""The one door to the device.

resolve target -> policy -> commit intent -> send once -> settle -> redact -> commit outcome
"""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from lab.devices.provider import Controls
from lab.errors import DeviceError, Halted, LabError, OutcomeUnknown, StepFailed
from lab.policy.actions import assess
from lab.policy.guard import Gate, Guard, Proposal
from lab.privacy.redaction import Redactor
from lab.privacy.secrets import Secrets
from lab.screens.matching import NoMatch
from lab.session.eyes import AppCrashed, Eyes
from lab.session.journal import Journal
from lab.session.moves.move import Interrupted, Move, Stage
from lab.session.moves.planner import plan
from lab.session.refs import RefBook
from lab.session.resolving import Detour, Resolver
from lab.session.settling import QUIET, Settler
from lab.session.view import Observation, View
from lab.tasks.actions import Absent, Action, Check, Install, Open, OpenUrl, Terminate, Type, Value
from lab.tasks.task import Task
from lab.wda.client import DECLINED, SPRINGBOARD, Wda, WdaError
from recorder.records import Capture, Phase

T = TypeVar("T")

MOST_FAILURES = 5
MOST_DETOURS = 6  # Interruptions answered and scrolls made on the way to one action.


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    step: int
    observation: Observation | None  # None only for steps taken before the app is launched.
    changed: bool
    note: str
    risk: str


class Session:
    """Made by `Run.start`. Every failure is recorded, and its message redacted, before it is raised."""

    def __init__(
        self,
        *,
        task: Task,
        wda: Wda,
        controls: Controls | None,
        settler: Settler,
        journal: Journal,
        secrets: Secrets,
        guards: Sequence[Guard],
        gate: Gate | None,
        thorough: bool,
    ) -> None:
        self.task, self.journal, self.refs = task, journal, RefBook()
        self.ended: LabError | None = None  # A halt or a device's failure; nothing is sent after it.
        self.first_fault: StepFailed | None = None  # A crash or a failed check; the session cannot pass.
        self.checks_held = 0
        self._wda, self._guards, self._gate = wda, guards, gate
        self._thorough = thorough
        self._eyes = Eyes(wda, settler, guards)
        self._stage = Stage(
            wda=wda,
            controls=controls,
            task=task,
            launch=self._launch,
            settle=self._eyes.settle,
            next_change=self._eyes.next_change,
            reveal_secret=secrets.reveal,
            attended=gate is not None,
        )
        self._resolver = Resolver(self._eyes, self._stage, thorough=thorough)
        self._lock = threading.RLock()
        self._launched = False
        self._failures = 0
        self._sent_at = 0.0

    @property
    def id(self) -> str:
        return self.journal.session_id

    @property
    def device_url(self) -> str:
        return self._wda.url

    @property
    def redactor(self) -> Redactor:
        return self.journal.redactor

    @property
    def last_seen(self) -> Observation | None:
        """The latest screen, without asking the device. None if it was withheld."""
        return self._eyes.view.observation if self._eyes.view else None

    def look(self, *, read_tree: bool = False) -> Observation:
        with self._lock:
            self._require_open()
            try:
                return self._eyes.current(read_tree=read_tree or self._thorough).observation
            except LabError as error:
                self._note_failure(error, counts=False)
                raise

    def act(self, action: Action, *, phase: Phase = Phase.AGENT, expected: View | None = None) -> Result:
        """Sends the action at most once, scrolling to its target and answering declared interruptions first.

        With `expected`, a frame of the same pixels is taken for that screen. Thorough sessions ignore it.
        """
        with self._lock:
            self._require_open()
            try:
                result = self._act(action, phase, None if self._thorough else expected)
            except LabError as error:
                self._note_failure(error, counts=phase is Phase.AGENT)
                raise
            self._failures = 0
            return result

    def relay(self, action: Action, send: Callable[[], str | None]) -> Result:
        """As `act`, but `send` delivers the action, so nothing may change the screen before it."""

        def resolve(read_tree: bool = False) -> Move:
            return replace(self._resolve(action, Phase.AGENT, False, read_tree), send=send, settles=False)

        with self._lock:
            self._require_open()
            try:
                return self._step(action, Phase.AGENT, None, resolve)
            except LabError as error:
                self._note_failure(error, counts=False)  # Its sender decides when to give up.
                raise

    def check(self, checks: Sequence[Check]) -> None:
        """Waits until all hold on one screen, and records each. Raises for the first that does not."""
        with self._lock:
            self._require_open()
            try:
                self._let_the_app_answer()
                self._around_detours(lambda detours: self._resolver.wait_for_all(checks, detours=detours))
                for check in checks:
                    self._step(check, Phase.CHECK, None, partial(self._resolver.on_latest, check))
            except LabError as error:
                self._note_failure(error, counts=False)
                if isinstance(error, StepFailed):
                    self.first_fault = self.first_fault or error
                raise
            self.checks_held += len(checks)

    def holds(self, checks: Sequence[Check]) -> bool:
        """Whether all hold on the latest screen. Nothing is read or recorded."""
        try:
            return bool(self._eyes.view and [plan(check, self._eyes.view, self._stage) for check in checks])
        except StepFailed:
            return False

    def halt(self, reason: str, code: str = "halted") -> None:
        """Nothing lifts a halt."""
        self.ended = self.ended or self.journal.cleaned(Halted(reason, code=code))

    def _act(self, action: Action, phase: Phase, expected: View | None) -> Result:
        self._resolver.searched = False
        if isinstance(action, Absent | Value):
            self._let_the_app_answer()
        result = self._around_detours(
            lambda detours: self._resolve_and_step(action, phase, expected, detours)
        )
        for _ in range(MOST_DETOURS):
            if not (answer := self._resolver.interruption_due()):
                break
            self._resolve_and_step(answer, Phase.INTERRUPTION, None, False)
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
            self._resolve_and_step(detour.action, detour.phase, None, False)
        except Interrupted:
            if detour.phase is Phase.INTERRUPTION or not self._resolver.interruption_due():
                raise
        except StepFailed as error:
            if not (detour.optional and error.code == NoMatch.code):
                raise

    def _resolve_and_step(self, action: Action, phase: Phase, expected: View | None, detours: bool) -> Result:
        return self._step(action, phase, expected, partial(self._resolve, action, phase, detours))

    def _resolve(self, action: Action, phase: Phase, detours: bool, read_tree: bool = False) -> Move:
        reopens = isinstance(action, Open | OpenUrl) and self._eyes.crash
        if not self._launched or reopens:
            return plan(action, None, self._stage)
        detours = detours and phase is not Phase.INTERRUPTION
        return self._resolver.resolve(action, phase, detours=detours, read_tree=read_tree)

    def _step(
        self, action: Action, phase: Phase, expected: View | None, resolve: Callable[..., Move]
    ) -> Result:
        entry = self.journal.entry(action, phase)
        proposal = None
        try:
            move = resolve()
            proposal = self._propose(action, phase, move)
            for guard in self._guards:
                guard.before(proposal)
            if self._gate and self._gate.ask(proposal):
                move = resolve(read_tree=True)
                proposal = self._propose(action, phase, move)
                for guard in self._guards:
                    guard.before(proposal)
                self._gate.spend(proposal)
        except LabError as error:
            entry.refuse(error, self._eyes.capture, proposal)
            raise

        before, delivered = self._eyes.view, self._wda.delivered
        entry.intend(self._eyes.capture, proposal)
        try:
            note = self._send(action, move)
            entry.lap("send")
            if move.send:
                self._observe(action, move, expected)
                for guard in self._guards:
                    guard.after(proposal, self._eyes.view.screen if self._eyes.view else None)
        except LabError as error:
            after = None if isinstance(error, DeviceError) else self._look_after_failure()
            entry.fail(error, after, partly_sent=self._wda.delivered > delivered)
            raise
        view = self._eyes.view
        note = entry.succeed(self._eyes.capture, note, by_frame=bool(move.send and view and view.by_frame))
        changed = not (before and view and before.screen.layout == view.screen.layout)
        risk = proposal.assessment.risk
        return Result(step=entry.number, observation=self.last_seen, changed=changed, note=note, risk=risk)

    def _propose(self, action: Action, phase: Phase, move: Move) -> Proposal:
        view = self._eyes.view
        screen = view.screen if view else None
        return Proposal(
            action=action,
            phase=phase,
            screen=screen,
            element=move.element,
            point=move.point,
            assessment=assess(action, screen, move.element),
            sends=move.send is not None,
            capture=self._eyes.capture,
            aim=view.aim(move.element, move.point) if view and move.element else None,
            png=view.png if view else None,
        )

    def _send(self, action: Action, move: Move) -> str:
        if move.send is None:
            return move.note
        if isinstance(action, Open | OpenUrl):
            self._launched, self._eyes.crash = True, None
        if isinstance(action, Type) and action.secret:
            self._eyes.settler.secret_typed = True
        self._eyes.settler.disturb()
        try:
            note = move.send()
        except WdaError as error:
            if error.kind in DECLINED:
                raise StepFailed(f"The device turned the action down. {error}", code="declined") from None
            raise OutcomeUnknown(f"{error} The action may have landed, so it is not sent again.") from None
        finally:
            self._sent_at = time.monotonic()
        if isinstance(action, Open) and action.app != SPRINGBOARD:
            self._eyes.expected_app = action.app
        elif isinstance(action, Install) or (
            isinstance(action, Terminate) and action.app == self._eyes.expected_app
        ):
            self._eyes.expected_app = None
        return note or move.note

    def _observe(self, action: Action, move: Move, expected: View | None) -> None:
        if not self._launched:
            return  # Whatever is on screen before the launch is not this session's to see.
        if not move.settles:
            self._eyes.settle(expected)
        if move.verify:
            self._eyes.until(move.verify, self.task.patience(action))

    def _look_after_failure(self) -> Capture | None:
        if self._launched and self._eyes.view and not self._eyes.crash:
            try:
                self._eyes.current()
            except LabError as error:
                self._note_failure(error, counts=False)
        return self._eyes.capture

    def _let_the_app_answer(self) -> None:
        """What holds an instant after an action proves little: the error may still be on its way."""
        wait = self._sent_at + QUIET - time.monotonic()
        if wait > 0 and not self._eyes.settler.is_idle():
            time.sleep(wait)

    def _launch(self, app: str) -> None:
        if app != self.task.app:
            return self._wda.launch(app, (), {})
        environment = dict(self.task.launch.environment)
        for guard in self._guards:
            environment |= guard.launch_environment()
        return self._wda.launch(app, self.task.launch.arguments, environment)

    def _require_open(self) -> None:
        if self.ended:
            raise self.ended.with_traceback(None)

    def _note_failure(self, error: LabError, *, counts: bool) -> None:
        self.journal.cleaned(error)
        if isinstance(error, Halted | DeviceError):
            self.ended = self.ended or error
        elif isinstance(error, AppCrashed):
            self.first_fault = self.first_fault or error
        self._failures += counts
        if self._failures >= MOST_FAILURES:
            self.halt(f"{MOST_FAILURES} actions in a row failed. The last: {error}", "repeated_failures")
