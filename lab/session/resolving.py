"""Waits, for a bounded time, until the screen fits an action."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TypeVar

from lab.drivers.driver import Driver
from lab.errors import AppCrashed, Denied, StepFailed
from lab.policy.actions import assess
from lab.screens.geometry import Point, Rect
from lab.screens.matching import Ambiguous, NoMatch, OutOfReach
from lab.session.conditions import judge, lasting, unless_idle
from lab.session.evidence import Evidence
from lab.session.listed import narrowed, require_as_listed
from lab.session.observing.lists import long_lists
from lab.session.observing.view import View
from lab.session.planning.plan import Plan, StepContext
from lab.session.planning.planner import plan
from lab.session.repeats import Interruptions, UnansweredTouches
from lab.session.waiting import Unanswered, Unsettled
from lab.session.watching import AbsenceFailed, give_time, is_answer, watch_absences
from lab.tasks.actions import Action, Drag, Scroll, Set, Swipe, Tap, Type, Wait
from lab.tasks.checks import Absent, Check, EvidenceCheck, Reported, State, Value
from lab.tasks.control import Block
from lab.tasks.steps import Step
from recorder.records import KnownBy, Origin, Phase

T = TypeVar("T")

_DATA_POLL = 0.2  # Seconds between two reads of the app's data.
_BOB = 12  # Points that a target may sway back and forth.
_MOST_FRAMES = 8  # Earlier ones may be of its way onto the screen.


class Detour(Exception):
    """Another step has to come first. It is recorded like any other."""

    def __init__(self, step: Step, *, optional: bool = False) -> None:
        self.step, self.optional = step, optional


class Resolver:
    def __init__(self, driver: Driver, context: StepContext, evidence: Evidence, *, thorough: bool) -> None:
        self._observer, self._context, self._thorough = context.observer, context, thorough
        self._searched_for = ""  # The id of the latest step whose target was searched for.
        self.evidence = evidence
        self.interruptions, self.touches = Interruptions(context.task), UnansweredTouches(driver)

    def resolve(self, step: Step, *, detours: bool, read_tree: bool) -> Plan:
        action, frames = step.action, dict[View, Rect]()

        def fits(view: View) -> Plan:
            planned = self._plan_or_detour(step, view) if detours else self._plan(action, view)
            if planned.sends and planned.element and not view.at_rest:
                frames[view] = planned.element.rect
                if not _holds_its_place(list(frames.values()), planned.point):
                    raise Unsettled("The target kept moving, so nothing was sent.")
            if planned.sends and view.known_by is KnownBy.MEMORY and _is_risky(action, planned, view):
                raise Unsettled("The step is risky, so its screen was read in full first.")
            self.touches.require_answer(action, planned, view.screen)
            return planned

        if isinstance(action, Block):
            return judge(
                action, self._context, self.touches, self._stop_for_interruption if detours else None
            )
        attempt = lasting([action], fits, self._context)
        if action.optional:
            attempt = unless_idle(action, attempt, self._context)
        if isinstance(action, EvidenceCheck):
            return self._await_evidence(step)
        if isinstance(action, Absent) and not action.target.maestro:
            try:
                self.watch([action], detours=detours)
            except AbsenceFailed as failed:
                raise failed.error from None
            return self._plan(action, self._observer.view or self._observer.current())
        if isinstance(action, Value) and not is_answer(action, step, self._context):
            self.give_time(self._context.device.timing.quiet)
        if isinstance(action, Check | Wait):
            planned = self._judge([action], attempt, read_tree=read_tree)
            if isinstance(action, Wait) and action.gone:
                self._observer.history.note_waited_out(action.target.label)
            return planned
        patience = self._context.task.patience(action)
        if step.origin is Origin.AGENT and action.timeout is None and self._is_final():
            patience = 0
        with suppress(Unanswered):
            return self._observer.until(attempt, patience, read_tree=read_tree or self._thorough)
        return self._observer.until(attempt, self.touches.seconds_left())  # The last step was more patient.

    def wait_for_all(self, checks: Sequence[Action], *, detours: bool) -> int:
        """Waits until all hold on one screen, or time is up. Returns the index of the last to be awaited.

        Recording them is what reports a failure.
        """
        awaited = 0

        def attempt(view: View) -> None:
            nonlocal awaited
            if detours:
                self._stop_for_interruption()
            for index, check in enumerate(checks):
                try:
                    plan(check, view, self._context)
                except StepFailed:
                    awaited = index
                    raise

        self.give_time(self._context.device.timing.quiet)
        try:
            self._judge(checks, attempt)
        except AppCrashed:
            raise
        except StepFailed:
            pass
        return awaited

    def watch(self, checks: Sequence[Absent], *, detours: bool) -> None:
        """Returns once all their targets have stayed away. Raises AbsenceFailed if one has not."""
        rules = self._context.task.interruptions
        watch_absences(
            checks,
            self._context,
            lambda view: any(view.find_all(rule.when) for rule in rules),
            self._stop_for_interruption if detours else lambda: None,
        )

    def give_time(self, seconds: float) -> None:
        give_time(self._context, seconds)

    def on_latest(self, check: Action, *, read_tree: bool = False) -> Plan:
        view = self._observer.current(read_tree=True) if read_tree else self._observer.view
        if view and isinstance(check, EvidenceCheck):
            self.evidence.require(check, view.observation)
            return Plan()
        if view:
            self.interruptions.require_gone(view)
        return plan(check, view, self._context)

    def must_scroll(self, check: Action) -> bool:
        try:
            return isinstance(check, Absent) and self.on_latest(check).sends
        except StepFailed:
            return False

    def interruption_due(self) -> Step | None:
        return self.interruptions.due(self._observer.view)

    def _plan(self, action: Action, view: View) -> Plan:
        try:
            planned = plan(action, view, self._context)
        except Ambiguous:
            if (in_its_row := narrowed(action, view)) is None:
                raise
            planned = plan(in_its_row, view, self._context)
        if planned.element and action.listed:
            require_as_listed(action.listed, view, planned.element)
        return planned

    def _plan_or_detour(self, step: Step, view: View) -> Plan:
        action = step.action
        self._stop_for_interruption()
        try:
            return self._plan(action, view)
        except OutOfReach as error:
            if error.scroller and not isinstance(action, Scroll):
                raise Detour(step.helped_by(Scroll(until=error.target))) from None
            raise
        except NoMatch as error:
            if step.id != self._searched_for and _knows_its_list(step) and long_lists(view.screen):
                self._searched_for = step.id
                raise Detour(step.helped_by(Scroll(until=error.target, timeout=0)), optional=True) from None
            raise

    def _judge(self, checks: Sequence[Action], attempt: Callable[[View], T], *, read_tree: bool = False) -> T:
        observer, patience = self._observer, max(map(self._context.task.patience, checks))
        # A check never rests on pixels alone.
        by_frame = bool(observer.view and observer.view.known_by is KnownBy.FRAME)
        return observer.until(attempt, patience, read_tree=read_tree or by_frame or self._thorough)

    def _await_evidence(self, step: Step) -> Plan:
        check, patience = step.action, self._context.task.patience(step.action)
        if step.origin is Origin.AGENT and step.phase is Phase.AGENT:
            raise Denied(f"Only a task may use `{check.verb}`, so nothing was read.")
        if not isinstance(check, Reported):
            self.give_time(patience)  # A save may yet be rolled back.
        self._observer.current()
        if isinstance(check, State) and not check.location and self._is_final():
            patience = 0
        return self._observer.waiter.until(lambda: self.on_latest(check), patience, interval=_DATA_POLL)

    def _is_final(self) -> bool:
        """Whether the latest screen was read after the device had proved that nothing is pending."""
        return bool(self._observer.view and self._observer.view.after_idle)

    def _stop_for_interruption(self) -> None:
        if answer := self.interruption_due():
            raise Detour(answer)
        if self._observer.view:
            self.interruptions.require_gone(self._observer.view)


def _is_risky(action: Action, planned: Plan, view: View) -> bool:
    return bool(action.risk and action.risk.risky) or assess(action, view.screen, planned.element).risk.risky


def _holds_its_place(frames: list[Rect], point: Point | None) -> bool:
    """Returns whether the last two frames are equal, or the target only bobs around the point."""
    if len(frames) > 1 and frames[-1] == frames[-2]:
        return True
    frames = frames[-_MOST_FRAMES:]
    steps = [[b - a for a, b in zip(*pair, strict=True)] for pair in pairwise(frames)]
    turned = any(min(changes) < 0 < max(changes) for changes in zip(*steps, strict=True))
    sway = max(max(sides) - min(sides) for sides in zip(*frames, strict=True))
    inside = point and all(
        x + 2 <= point.x <= x + w - 2 and y + 2 <= point.y <= y + h - 2 for x, y, w, h in frames
    )
    return turned and sway <= _BOB and bool(inside)


def _knows_its_list(step: Step) -> bool:
    """Only a touch among the task's `steps` that names its screen is sure to be at the right list."""
    written = step.origin is Origin.TASK and step.phase is Phase.AGENT and step.action.screen is not None
    return written and isinstance(step.action, Tap | Type | Set | Swipe | Drag)
