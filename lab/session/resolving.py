"""Waits, for a bounded time, until the screen fits an action."""

from collections.abc import Sequence

from lab.errors import StepFailed
from lab.screens.matching import NoMatch, OutOfReach
from lab.session.eyes import AppCrashed, Eyes
from lab.session.moves.move import Move, Stage
from lab.session.moves.planner import plan
from lab.session.view import View
from lab.tasks.actions import Action, Check, Drag, Scroll, Set, Swipe, Tap, Type, Wait
from recorder.records import Phase


class Detour(Exception):
    """Another step has to come first. It is recorded like any other."""

    def __init__(self, action: Action, phase: Phase, *, optional: bool = False) -> None:
        self.action, self.phase, self.optional = action, phase, optional


class Resolver:
    def __init__(self, eyes: Eyes, stage: Stage, *, thorough: bool) -> None:
        self._eyes, self._stage, self._thorough = eyes, stage, thorough
        self.searched = False  # A list is searched once for each action.

    def resolve(self, action: Action, phase: Phase, *, detours: bool, read_tree: bool) -> Move:
        last_view, last_rect = None, None

        def attempt(view: View) -> Move:
            nonlocal last_view, last_rect
            self._stop_for_interruption(detours)
            try:
                move = plan(action, view, self._stage)
            except OutOfReach as error:
                if detours and error.scroller and not isinstance(action, Scroll):
                    raise Detour(Scroll(until=error.target), phase) from None
                raise
            except NoMatch as error:
                if detours and self._worth_searching(action, view):
                    self.searched = True
                    raise Detour(Scroll(until=error.target, timeout=0), phase, optional=True) from None
                raise
            if move.send and move.element and not view.at_rest:
                held = view is not last_view and move.element.rect == last_rect
                last_view, last_rect = view, move.element.rect
                if not held:
                    raise StepFailed("The target kept moving, so nothing was sent.", code="unsettled")
            return move

        judges = isinstance(action, Check | Wait)
        return self._eyes.until(
            attempt, self._stage.task.patience(action), read_tree=read_tree or self._needs_tree(judges)
        )

    def wait_for_all(self, checks: Sequence[Check], *, detours: bool) -> Check:
        """Returns once all hold on one screen, or time is up, with the check that was waited for last.

        Recording them is what reports a failure.
        """
        awaited = checks[0]

        def attempt(view: View) -> None:
            nonlocal awaited
            self._stop_for_interruption(detours)
            for check in checks:
                try:
                    plan(check, view, self._stage)
                except StepFailed:
                    awaited = check
                    raise

        try:
            self._eyes.until(
                attempt, max(map(self._stage.task.patience, checks)), read_tree=self._needs_tree(True)
            )
        except AppCrashed:
            raise
        except StepFailed:
            pass
        return awaited

    def on_latest(self, check: Check) -> Move:
        return plan(check, self._eyes.view, self._stage)

    def interruption_due(self) -> Action | None:
        view = self._eyes.view
        rules = self._stage.task.interruptions
        return next((rule.then for rule in rules if view and view.find_all(rule.when)), None)

    def _worth_searching(self, action: Action, view: View) -> bool:
        """A long list holds only nearby rows. Only a step that names its screen is sure to be at the list."""
        if self.searched or action.screen is None or not isinstance(action, Tap | Type | Set | Swipe | Drag):
            return False
        return bool({"up", "down"} & view.screen.beyond.keys()) and action in self._stage.task.steps

    def _stop_for_interruption(self, detours: bool) -> None:
        if detours and (answer := self.interruption_due()):
            raise Detour(answer, Phase.INTERRUPTION)

    def _needs_tree(self, judges: bool) -> bool:
        return self._thorough or bool(judges and self._eyes.view and self._eyes.view.by_frame)
