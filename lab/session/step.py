"""The one door to the device.

resolve target -> policy -> commit intent -> send once -> settle -> redact -> commit outcome
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from lab.devices.provider import Controls
from lab.drivers.wda.client import DECLINED, Wda, WdaError
from lab.errors import DeviceError, Halted, LabError, OffMap, OutcomeUnknown, StepFailed
from lab.policy.actions import assess
from lab.policy.guard import Gate, Guard, Proposal
from lab.screens.geometry import Point
from lab.screens.privacy.secrets import Secrets
from lab.screens.screen import meaning
from lab.screens.springboard import SPRINGBOARD
from lab.screens.volatile import steady
from lab.session.journal import Journal
from lab.session.observing.observer import AppCrashed, ScreenObserver
from lab.session.observing.settling import Settler
from lab.session.observing.view import Observation, View
from lab.session.planning.plan import Plan, StepContext, require_no_alert
from lab.session.planning.planner import plan
from lab.session.resolving import Resolver
from lab.session.searches import Searches
from lab.tasks.actions import Action, Check, Install, Open, OpenUrl, Press, Terminate, Type, Wait
from lab.tasks.task import Task
from recorder.records import Capture, Phase

OLD_WDA = "old_wda"
LATE = 0.25  # Seconds from finding a target to touching it, after which the screen is looked at again.


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    step: int
    observation: Observation | None  # None only for steps taken before the app is launched.
    changed: bool
    note: str
    risk: str


class Stepper:
    def __init__(
        self,
        *,
        task: Task,
        wda: Wda,
        controls: Controls | None,
        settler: Settler,
        journal: Journal,
        secrets: Secrets,
        files: Mapping[str, str],
        guards: Sequence[Guard],
        gate: Gate | None,
        searches: Searches,
        thorough: bool,
    ) -> None:
        self.task, self.wda, self.journal, self.thorough = task, wda, journal, thorough
        self.ended: LabError | None = None
        self.first_fault: StepFailed | None = None
        self.eyes = ScreenObserver(wda, settler, guards)
        self.context = StepContext(
            wda=wda,
            controls=controls,
            task=task,
            launch=self._launch,
            settle=self.eyes.settle,
            next_change=self.eyes.next_change,
            pause_until=settler.pause_until,
            rows=self.eyes.rows,
            reveal_secret=secrets.reveal,
            local_path=lambda path: files.get(path, path),
            attended=gate is not None,
        )
        self.resolver = Resolver(self.eyes, self.context, searches, thorough=thorough)
        self._guards, self._gate, self._searches = guards, gate, searches
        self._launched = False

    def require_open(self) -> None:
        if self.ended:
            raise self.ended.with_traceback(None)

    def note_failure(self, error: LabError) -> None:
        self.journal.cleaned(error)
        if isinstance(error, Halted | DeviceError):
            self.ended = self.ended or error
        elif isinstance(error, AppCrashed | OffMap):
            self.first_fault = self.first_fault or error

    def resolve(self, action: Action, phase: Phase, detours: bool, read_tree: bool = False) -> Plan:
        reopens = isinstance(action, Open | OpenUrl) and self.eyes.crash
        if not self._launched or reopens:
            return plan(action, None, self.context)
        detours = detours and phase is not Phase.INTERRUPTION
        return self.resolver.resolve(action, phase, detours=detours, read_tree=read_tree)

    def take(
        self,
        action: Action,
        phase: Phase,
        expected: View | None,
        resolve: Callable[..., Plan],
        since: float | None = None,
    ) -> Result:
        """`since` is when the wait for this step began, if that was before now."""
        entry = self.journal.entry(action, phase, since)
        proposal = None
        try:
            move, found_at = resolve(), time.monotonic()
            proposal = self._propose(action, phase, move)
            for guard in self._guards:
                guard.before(proposal)
            if self._gate and self._gate.ask(proposal):
                move, found_at = resolve(read_tree=True), time.monotonic()
                proposal = self._propose(action, phase, move)
                for guard in self._guards:
                    guard.before(proposal)
                self._gate.spend(proposal)
            self.require_open()  # Another thread may have halted it while it waited for the target.
        except LabError as error:
            entry.refuse(error, self.eyes.capture, proposal)
            raise

        before, delivered = self.eyes.view, self.wda.delivered
        entry.intend(self.eyes.capture, proposal)
        try:
            if before and move.element and move.point and time.monotonic() - found_at > LATE:
                self._require_unmoved(before, move.point)
        except LabError as error:
            entry.withdraw(error, self.eyes.capture)
            raise
        try:
            note = self._send(action, move)
            entry.lap("send")
            if move.send:
                self._observe(action, move, expected)
                for guard in self._guards:
                    guard.after(proposal, self.eyes.view.screen if self.eyes.view else None)
        except LabError as error:
            after = None if isinstance(error, DeviceError) else self._look_after_failure()
            entry.fail(error, after, partly_sent=self.wda.delivered > delivered)
            raise
        view = self.eyes.view
        note = entry.succeed(self.eyes.capture, note, by_frame=bool(move.send and view and view.by_frame))
        if phase is not Phase.INTERRUPTION and not isinstance(action, Check | Wait):
            self._searches.note(action)
        changed = not (before and view and before.screen.layout == view.screen.layout)
        risk = proposal.assessment.risk
        return Result(
            step=entry.number,
            observation=view.observation if view else None,
            changed=changed,
            note=note,
            risk=risk,
        )

    def _propose(self, action: Action, phase: Phase, move: Plan) -> Proposal:
        view = self.eyes.view
        screen = view.screen if view else None
        return Proposal(
            action=action,
            phase=phase,
            screen=screen,
            element=move.element,
            point=move.point,
            assessment=assess(action, screen, move.element),
            sends=move.send is not None,
            capture=self.eyes.capture,
            aim=view.aim(move.element, move.point) if view and move.element else None,
            png=view.png if view else None,
        )

    def _require_unmoved(self, before: View, point: Point) -> None:
        """A busy store or a slow guard can hold a step up for longer than a screen stays put."""
        now = self.eyes.current()
        if _under(point, now) != _under(point, before):
            require_no_alert(now)
            raise StepFailed("The screen changed just before the touch, so nothing was sent.", code="moved")

    def _send(self, action: Action, move: Plan) -> str:
        if move.send is None:
            return move.note
        if isinstance(action, Open | OpenUrl):
            self._launched, self.eyes.crash = True, None
        if isinstance(action, Type) and action.secret:
            self.eyes.settler.secret_typed = True
        acted_on = self.eyes.view
        self.eyes.settler.disturb()
        try:
            note = move.send()
        except WdaError as error:
            if error.kind == "unknown command":
                raise StepFailed(f"This WDA lacks the command. Update it. {error}", code=OLD_WDA) from None
            if error.kind in DECLINED:
                raise StepFailed(f"The device turned the action down. {error}", code="declined") from None
            raise OutcomeUnknown(f"{error} The action may have landed, so it is not sent again.") from None
        finally:
            if not isinstance(action, Check):
                self.resolver.aftermath.begin(acted_on)
        if isinstance(action, Open):
            self.eyes.sent_home = action.app == SPRINGBOARD
            self.eyes.expected_app = self.eyes.expected_app if self.eyes.sent_home else action.app
        elif isinstance(action, Press) and action.button == "home":
            self.eyes.sent_home = True
        elif isinstance(action, Install) or (
            isinstance(action, Terminate) and action.app == self.eyes.expected_app
        ):
            self.eyes.expected_app = None
        return note or move.note

    def _observe(self, action: Action, move: Plan, expected: View | None) -> None:
        if not self._launched:
            return  # Whatever is on screen before the launch is not this session's to see.
        if not move.settles:
            self.eyes.settle(expected)
        if move.verify:
            self.eyes.until(move.verify, self.task.patience(action))

    def _look_after_failure(self) -> Capture | None:
        if self._launched and self.eyes.view and not self.eyes.crash:
            try:
                self.eyes.current()
            except LabError as error:
                self.note_failure(error)
        return self.eyes.capture

    def _launch(self, app: str) -> None:
        if app != self.task.app:
            return self.wda.launch(app, (), {})
        environment = dict(self.task.launch.environment)
        for guard in self._guards:
            environment |= guard.launch_environment()
        return self.wda.launch(app, self.task.launch.arguments, environment)


def _under(point: Point, view: View) -> list[str]:
    element = view.screen.element_at(point)
    return [view.screen.app, *([meaning(element), *map(steady, element.row)] if element else [])]
