"""Waits, for a bounded time, until the screen fits an action."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from lab.errors import StepFailed
from lab.screens.matching import NoMatch, OutOfReach
from lab.session.namesakes import require_as_listed
from lab.session.observing.late_errors import LateErrorWatch
from lab.session.observing.observer import AppCrashed, ScreenObserver
from lab.session.observing.view import View
from lab.session.planning.plan import Plan, StepContext
from lab.session.planning.planner import plan
from lab.session.searches import Searches
from lab.tasks.actions import Absent, Action, Check, Scroll, Value, Wait
from recorder.records import Phase

T = TypeVar("T")


class Detour(Exception):
    """Another step has to come first. It is recorded like any other."""

    def __init__(self, action: Action, phase: Phase, *, optional: bool = False) -> None:
        self.action, self.phase, self.optional = action, phase, optional


class _Objected(Exception):
    """The latest screen fails an absence, and waiting cannot mend that."""


class Resolver:
    def __init__(
        self, eyes: ScreenObserver, context: StepContext, searches: Searches, *, thorough: bool
    ) -> None:
        self._eyes, self._context, self._searches, self._thorough = eyes, context, searches, thorough
        self.aftermath = LateErrorWatch(eyes, self._objection, context.task.patience)

    def resolve(self, action: Action, phase: Phase, *, detours: bool, read_tree: bool) -> Plan:
        last_view, last_rect = None, None

        def attempt(view: View) -> Plan:
            nonlocal last_view, last_rect
            move = self._plan_or_detour(action, phase, view) if detours else self._plan(action, view)
            if move.send and move.element and not view.at_rest:
                held = view is not last_view and move.element.rect == last_rect
                last_view, last_rect = view, move.element.rect
                if not held:
                    raise StepFailed("The target kept moving, so nothing was sent.", code="unsettled")
            return move

        if isinstance(action, Absent | Value):
            self.aftermath.pause()
        if isinstance(action, Check | Wait):
            return self._judge([action], attempt, read_tree=read_tree)
        patience = self._context.task.patience(action)
        return self._eyes.until(attempt, patience, read_tree=read_tree or self._thorough)

    def wait_for_all(self, checks: Sequence[Check], *, detours: bool) -> Check:
        """Returns once all hold on one screen, or time is up, with the check that was waited for last.

        Recording them is what reports a failure.
        """
        awaited = checks[0]

        def attempt(view: View) -> None:
            nonlocal awaited
            if detours:
                self._stop_for_interruption()
            for check in checks:
                try:
                    plan(check, view, self._context)
                except StepFailed:
                    awaited = check
                    raise

        self.aftermath.pause()
        try:
            self._judge(checks, attempt)
        except AppCrashed:
            raise
        except StepFailed:
            pass
        return awaited

    def on_latest(self, check: Check, *, read_tree: bool = False) -> Plan:
        view = self._eyes.current(read_tree=True) if read_tree else self._eyes.view
        return plan(check, view, self._context)

    def must_scroll(self, check: Check) -> bool:
        try:
            return isinstance(check, Absent) and self.on_latest(check).send is not None
        except StepFailed:
            return False

    def interruption_due(self) -> Action | None:
        view = self._eyes.view
        rules = self._context.task.interruptions
        return next((rule.then for rule in rules if view and view.find_all(rule.when)), None)

    def _plan(self, action: Action, view: View) -> Plan:
        move = plan(action, view, self._context)
        if move.element and action.listed:
            require_as_listed(action.listed, view, move.element)
        return move

    def _plan_or_detour(self, action: Action, phase: Phase, view: View) -> Plan:
        self._stop_for_interruption()
        try:
            move = self._plan(action, view)
        except OutOfReach as error:
            if error.scroller and not isinstance(action, Scroll):
                raise Detour(Scroll(until=error.target), phase) from None
            raise
        except NoMatch as error:
            if search := self._searches.for_missing(action, error.target, view):
                raise Detour(search, phase, optional=True) from None
            raise
        if move.element and (search := self._searches.for_namesake(action, move.element, view)):
            raise Detour(search, phase)
        return move

    def _judge(self, checks: Sequence[Action], attempt: Callable[[View], T], *, read_tree: bool = False) -> T:
        eyes, patience = self._eyes, max(map(self._context.task.patience, checks))
        by_frame = eyes.view is not None and eyes.view.by_frame  # A check never rests on pixels alone.

        def attempt_unless_brought_up(view: View) -> T:
            if self.aftermath.brought_up(checks, view):
                raise _Objected
            return attempt(view)

        try:
            if eyes.view and self.aftermath.brought_up(checks, eyes.view):
                raise _Objected
            outcome = eyes.until(
                attempt_unless_brought_up, patience, read_tree=read_tree or by_frame or self._thorough
            )
        except _Objected:
            assert eyes.view is not None
            return attempt(eyes.view)
        held_on = eyes.view
        if self.aftermath.contradicts(checks):
            patience = 0  # It came in answer to the action, so its going away again is no pass.
        return outcome if eyes.view is held_on else eyes.until(attempt, patience)

    def _objection(self, check: Action, view: View) -> str:
        try:
            plan(check, view, self._context)
        except StepFailed as error:
            return error.code
        return ""

    def _stop_for_interruption(self) -> None:
        if answer := self.interruption_due():
            raise Detour(answer, Phase.INTERRUPTION)
