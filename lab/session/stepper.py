"""The one door to the device.

resolve target -> policy -> commit intent -> send once -> settle -> redact -> commit outcome
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from lab.drivers import commands
from lab.drivers.driver import Driver
from lab.errors import AppCrashed, DeviceError, Halted, LabError, ListMoved, OffMap, Skipped, StepFailed
from lab.policy.actions import assess
from lab.policy.guard import Gate, Guard, Proposal
from lab.screens.geometry import Point
from lab.screens.privacy.secrets import Secrets
from lab.screens.screen import meaning
from lab.screens.springboard import SPRINGBOARD
from lab.screens.volatile import steady
from lab.session.conditions import excused, since_the_last_action
from lab.session.evidence import Evidence
from lab.session.journal import Journal, StepRecord
from lab.session.moving_rows import RowWatch
from lab.session.observing.memory import ScreenMemory
from lab.session.observing.observer import ScreenObserver
from lab.session.observing.settling import Settler
from lab.session.observing.view import Observation, View
from lab.session.planning.plan import Done, Plan, StepContext, require_no_alert
from lab.session.planning.planner import plan
from lab.session.resolving import Resolver
from lab.session.variables import Variables
from lab.session.waiting import Waiter
from lab.tasks.actions import Action, Install, Open, OpenUrl, Press, Set, Tap, Terminate, Type
from lab.tasks.checks import Check
from lab.tasks.keeping import Request
from lab.tasks.maestro_steps import Holds, Script
from lab.tasks.network import Mock
from lab.tasks.steps import Step
from lab.tasks.task import Task
from recorder.records import Capture, Json, Phase, WaitEntry

if TYPE_CHECKING:
    from lab.network.traffic import Traffic

LATE = 0.25  # Seconds from finding a target to touching it, after which the screen is looked at again.


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    step: int
    observation: Observation | None  # None only for steps taken before the app is launched.
    changed: bool
    note: str
    risk: str
    skipped: bool = False
    found: Json = field(default_factory=dict)  # As it was recorded, such as {"holds": True} for a condition.


class Stepper:
    def __init__(
        self,
        *,
        task: Task,
        driver: Driver,
        journal: Journal,
        secrets: Secrets,
        files: Mapping[str, str],
        guards: Sequence[Guard],
        gate: Gate | None,
        warm: Callable[[bytes], None],  # Lets the store start on a screenshot while the tree is being read.
        memory: ScreenMemory | None,
        evidence: Evidence,
        variables: Variables,
        device_url: str,
        thorough: bool,
        on_a_twin: bool,
        traffic: "Traffic | None",
    ) -> None:
        self.task, self.journal, self.thorough, self.waiter = task, journal, thorough, Waiter()
        self.variables = variables
        self.ended: LabError | None = None
        self.first_fault: StepFailed | None = None
        settler = Settler(driver, self.waiter, journal.redactor, warm, None if thorough else memory)
        self.observer = ScreenObserver(driver, settler, self.waiter, guards)
        self._context = StepContext(
            device=driver,
            observer=self.observer,
            task=task,
            launch=self._launch_command,
            reveal_secret=secrets.reveal,
            variables=variables,
            device_url=device_url,
            local_path=lambda path: files.get(path, path),
            scrub=journal.vault.scrubbed,
            seal_until_shown=journal.vault.unshown.sealed,
            attended=gate is not None,
            on_a_twin=on_a_twin,
            traffic=traffic,
        )
        self.resolver = Resolver(driver, self._context, evidence, thorough=thorough)
        self._driver, self._guards, self._gate = driver, guards, gate
        self._launched, self._rows = False, RowWatch()

    def close(self) -> None:
        self._context.scripts.close()

    def require_open(self) -> None:
        if self.ended:
            raise self.ended.with_traceback(None)

    def note_failure(self, error: LabError) -> None:
        self.journal.cleaned(error)
        if isinstance(error, Halted | DeviceError):
            self.ended = self.ended or error
        elif isinstance(error, AppCrashed | OffMap | ListMoved):
            self.first_fault = self.first_fault or error

    def resolve(self, step: Step, detours: bool, read_tree: bool = False) -> Plan:
        step = self.opened(step)
        reopens = isinstance(step.action, Open | OpenUrl) and self.observer.crash
        if not self._launched or reopens or isinstance(step.action, Request | Script | Holds | Mock):
            return plan(step.action, None, self._context)
        detours = detours and step.phase is not Phase.INTERRUPTION
        step = replace(step, action=since_the_last_action(step.action, self._context))
        return self.resolver.resolve(step, detours=detours, read_tree=read_tree)

    def take(
        self,
        step: Step,
        resolve: Callable[..., Plan],
        *,
        expected: View | None = None,
        since: float | None = None,
        waited: Sequence[WaitEntry] = (),
    ) -> Result:
        """Records the step however it ends. `since` and `waited` tell of a wait for it that began earlier."""
        observer, action = self.observer, step.action
        record = StepRecord(self.journal, step, lambda: [*waited, *self.waiter.take_log()], since)
        proposal = None
        try:
            planned, found_at = resolve(), time.monotonic()
            proposal = self._propose(step, planned)
            for guard in self._guards:
                guard.before(proposal)
            if self._gate and self._gate.ask(proposal):
                planned, found_at = resolve(read_tree=True), time.monotonic()
                proposal = self._propose(step, planned)
                for guard in self._guards:
                    guard.before(proposal)
                self._gate.spend(proposal)
            self.require_open()  # Another thread may have halted it while it waited for the target.
        except LabError as error:
            record.intend(observer.capture, proposal)
            return self._end_early(step, record, error, observer.capture)

        before = observer.view
        record.intend(observer.capture, proposal)
        try:
            if before and planned.element and planned.point and time.monotonic() - found_at > LATE:
                self._require_unmoved(before, planned.point)
            done = (
                self._send(proposal.step, planned, record)
                if planned.sends
                else Done(result=planned.result, kept=planned.kept)
            )
            self.variables.keep(done.kept)
            record.all_sent()
            if planned.sends:
                self._observe(action, planned, expected)
                for guard in self._guards:
                    guard.after(proposal, observer.view.screen if observer.view else None)
        except LabError as error:
            after = None if isinstance(error, DeviceError) else self._look_after_failure()
            return self._end_early(step, record, error, after)
        view = observer.view
        known_by = view.known_by if view else None
        note = record.succeed(observer.capture, done.note or planned.note, done.result, known_by=known_by)
        return Result(
            step=record.number,
            observation=view.observation if view else None,
            changed=not (before and view and before.screen.layout == view.screen.layout),
            note=note,
            risk=proposal.assessment.risk,
            found=self.journal.redactor.json(done.result),
        )

    def _end_early(self, step: Step, record: StepRecord, error: LabError, after: Capture | None) -> Result:
        """Records the failure, and raises it unless it only means that an optional step does not apply."""
        error = excused(step, error, sent=record.sent)
        record.fail(error, after, self.observer.view.known_by if after and self.observer.view else None)
        if not isinstance(error, Skipped):
            if self.task.maestro and step.action.why:
                error.args = (f"{step.action.why}: {error}",)  # The file and line of the command.
            raise error
        seen = self.observer.view.observation if self.observer.view else None
        return Result(
            step=record.number, observation=seen, changed=record.sent, note=str(error), risk="", skipped=True
        )

    def _propose(self, step: Step, planned: Plan) -> Proposal:
        view, element = self.observer.view, planned.element
        screen = view.screen if view else None
        if element:
            self.journal.vault.note_field(step.action, element.role)
        step = self.opened(step)
        return Proposal(
            step=step,
            screen=screen,
            element=element,
            point=planned.point,
            assessment=assess(step.action, screen, element),
            sends=planned.sends,
            capture=self.observer.capture,
            aim=view.aim(element, planned.point) if view and element else None,
            png=view.png_for_a_person if view and self._gate else None,
        )

    def opened(self, step: Step) -> Step:
        """Returns the step as the device and the guards get it. The store gets it with its tokens."""
        return replace(step, action=self.journal.vault.opened(step.action))

    def _require_unmoved(self, before: View, point: Point) -> None:
        """A busy store or a slow guard can hold a step up for longer than a screen stays put."""
        now = self.observer.current()
        if _under(point, now) != _under(point, before):
            require_no_alert(now)
            raise StepFailed("The screen changed just before the touch, so nothing was sent.", code="moved")

    def _send(self, step: Step, planned: Plan, record: StepRecord) -> Done:
        action, observer, acted_on = step.action, self.observer, self.observer.view
        send = partial(record.command, send=planned.via or self._driver.send)
        if isinstance(action, Script | Mock) and planned.procedure:  # It leaves the screen alone.
            outcome = planned.procedure(send) or Done()
            if isinstance(action, Script) and not action.into:
                observer.history.scripted_at = time.monotonic()
            return outcome
        if isinstance(action, Open | OpenUrl):
            self._launched, observer.crash = True, None
        if isinstance(action, Type) and (
            action.secret or (planned.element and planned.element.role == "secure")
        ):
            observer.settler.secret_typed = True
        observer.settler.disturb(record.summary)
        try:
            for command in planned.commands:
                send(command)
            done = planned.procedure(send) if planned.procedure else None
        finally:
            if acted_on and record.sent:
                self.resolver.touches.sent(action, planned, acted_on.screen, self.task.patience(action))
                self.resolver.interruptions.sent(step, acted_on)
                self._rows.sent(acted_on.screen, planned.element if isinstance(action, Tap | Set) else None)
            if step.phase is Phase.INTERRUPTION:  # What the last action brought up still counts.
                observer.history.resume()
            elif not isinstance(action, Check):
                sent_at = record.last_sent_at or time.monotonic()
                observer.history.begin(action, acted_on, observer.view, planned.element, sent_at)
        if isinstance(action, Open):
            observer.sent_home = action.app == SPRINGBOARD
            observer.expected_app = observer.expected_app if observer.sent_home else action.app
        elif isinstance(action, Press) and action.button == "home":
            observer.sent_home = True
        elif isinstance(action, Install) or (
            isinstance(action, Terminate) and action.app == observer.expected_app
        ):
            observer.expected_app = None
        return done or Done()

    def _observe(self, action: Action, planned: Plan, expected: View | None) -> None:
        if not self._launched:
            return  # Whatever is on screen before the launch is not this session's to see.
        if not planned.settles:
            self.observer.settle(expected)
        if self.observer.view:
            self._rows.require_steady(self.observer.view.screen)
        if planned.verify:
            self.observer.until(planned.verify, self.task.patience(action))

    def _look_after_failure(self) -> Capture | None:
        if self._launched and self.observer.view and not self.observer.crash:
            try:
                self.observer.current()
            except LabError as error:
                self.note_failure(error)
        return self.observer.capture

    def _launch_command(self, app: str) -> commands.Launch:
        if app != self.task.app:
            return commands.Launch(app)
        environment = dict(self.task.launch.environment)
        for guard in self._guards:
            environment |= guard.launch_environment()
        return commands.Launch(app, self.task.launch.arguments, environment)


def _under(point: Point, view: View) -> list[str]:
    element = view.screen.element_at(point)
    return [view.screen.app, *([meaning(element), *map(steady, element.row)] if element else [])]
