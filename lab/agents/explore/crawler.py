"""The crawl: go to the most promising thing not yet tried, try it, and note where it led."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from lab.agents.explore.gaps import Gaps
from lab.agents.explore.graph import Hop, ScreenGraph
from lab.agents.explore.limits import LimitTracker
from lab.agents.explore.nodes import Edge, ScreenNode
from lab.agents.explore.probes import Priority, action_for, is_risky, is_row
from lab.agents.explore.report import Crash
from lab.agents.explore.scanning import ControlScanner, ScreenControls, is_loading
from lab.errors import AppCrashed, StepFailed
from lab.screens.element import Direction
from lab.screens.matching import identify
from lab.screens.screen import Element, Screen
from lab.screens.springboard import SPRINGBOARD
from lab.session.session import Session
from lab.session.waiting import POLL_SECONDS
from lab.tasks.actions import Action, Open, Press, Scroll, Type

BACK = Press(button="back")
HIDE_KEYBOARD = Press(button="dismiss_keyboard")


@dataclass(frozen=True, slots=True)
class Goal:
    cost: float
    first: Hop | None
    pursue: Callable[[], object]  # Once the explorer is there.


class Crawler:
    def __init__(self, session: Session, seed: int, gaps: Gaps | None) -> None:
        self._session, self._task = session, session.task
        self._scanner = ControlScanner(seed, self._task, gaps)
        self._relaunch = Open(app=self._task.app, fresh=True)
        self.graph, self.limits = ScreenGraph(), LimitTracker(session)
        self.crashes: list[Crash] = []
        self._screen: Screen | None = None  # The latest, in the app or not.
        self._at: tuple[ScreenNode, ScreenControls] | None = None  # None outside the app.

    def run(self) -> str:
        """Returns the limit that stopped it, or "" if nothing that can be reached is left to try."""
        self._await_content()
        self._screen = self._session.look().screen
        self._arrive(None)
        if self._at:
            self._mark_start(self._at[0])
        while not (limit := self.limits.limit_reached()):
            self._catch_up()
            if self._at and not self.limits.keeps_failing:
                if not self._advance(*self._at):
                    break
            elif not self._launch():
                return "repeats"
        return limit

    def _catch_up(self) -> None:
        """Reads the screen again, since the app may have moved on or crashed after the last step."""
        if not self._at:
            return
        try:
            screen = self._session.look().screen
        except AppCrashed:
            self.crashes.append(Crash(self.limits.step, "no action", self._at[0].title))
            self._at = None
            return
        if screen is not self._screen:
            self._screen = screen
            self._arrive(None)

    def _advance(self, node: ScreenNode, view: ScreenControls) -> bool:
        """Takes at most one step. False if there is none left to take."""
        if view.search and self._leave_search(node, view):
            return True
        goal = self._best_goal(node, view)
        if goal is None:
            return False
        if goal.first is None:
            goal.pursue()
        elif goal.first == "relaunch":
            self._launch()
        elif goal.first == "back":
            self._go_back(node)
        else:
            self._follow(goal.first)
        return True

    def _best_goal(self, here: ScreenNode, view: ScreenControls) -> Goal | None:
        barred: list[Hop] = []
        while goal := min(self._goals(here, view, barred), key=lambda goal: goal.cost, default=None):
            if not (goal.first and self._would_loop(goal.first, view)):
                break
            barred.append(goal.first)
        return goal

    def _would_loop(self, hop: Hop, view: ScreenControls) -> bool:
        if not isinstance(hop, Edge):
            return self._session.would_be_stuck(BACK if hop == "back" else self._relaunch)
        element = view.touchable(hop.probe.name)
        action = element and action_for(view.screen, element, hop.probe.verb, self._task.inputs)
        return bool(action and self._session.would_be_stuck(action))

    def _goals(self, here: ScreenNode, view: ScreenControls, barred: Collection[Hop]) -> list[Goal]:
        goals = []
        for node, route in self.graph.routes_from(here, barred).items():
            # An alert may not come again, so it is answered while it is up.
            cost = -Priority.AGAIN if node is here and here.alert else route.cost
            prices: dict[Edge, float] = {}
            for priority, edge in node.open_edges():
                out_of_view = node is here and not view.touchable(edge.probe.name)
                prices[edge] = cost + priority + out_of_view + edge.tiebreak + edge.delay
            if best := min(prices, key=prices.__getitem__, default=None):
                goals.append(Goal(prices[best], route.first, partial(self._try, best)))
            for way in node.ways_to_scroll():
                goals.append(
                    Goal(cost + Priority.NAVIGATION + 1, route.first, partial(self._scroll, node, way))
                )
            unknown_parent = node.back_label and not node.back  # The task's set-up led here.
            if not node.back_tried and (unknown_parent or node.may_be_dead_end):
                goals.append(Goal(cost + Priority.LATE, route.first, partial(self._go_back, node)))
        return goals

    def _try(self, edge: Edge) -> None:
        assert self._at
        switches = self._at[1].switches
        if self._follow(edge):
            edge.tries, edge.due, edge.switches = edge.tries + 1, False, switches
            if edge.leads_to and edge.tries == 1:
                edge.node.results[edge.family].append(edge.leads_to)
            if self._at:
                self._scanner.scan(*self._at, self.limits.step)

    def _follow(self, edge: Edge) -> bool:
        """Returns False if this step only went towards the control, or the control is no longer there."""
        assert self._at
        view = self._at[1]
        element = view.touchable(edge.probe.name)
        if element is None:
            if not self._uncover(edge, view):
                _give_up(edge)
            return False
        action = action_for(view.screen, element, edge.probe.verb, self._task.inputs)
        done = self._take(action, by=edge)
        edge.leads_to = self._at[0] if done and self._at else None
        return True

    def _uncover(self, edge: Edge, view: ScreenControls) -> bool:
        element, screen = view.controls.get(edge.probe.name), view.screen
        if element and not element.enabled:
            return False
        if screen.keyboard and self._take(HIDE_KEYBOARD, stays=True):
            return bool(self._at and not self._at[1].screen.keyboard)
        if not screen.beyond or screen is not self._screen or self.limits.limit_reached():
            return False
        in_view = [
            each.order for each in edge.node.edges.values() if each.row and view.touchable(each.probe.name)
        ]
        way: Direction = "up" if in_view and edge.order < min(in_view) else "down"
        pages = edge.node.pages.total() + 2
        self._take(Scroll(until=edge.target, direction=way, most=pages), stays=True)
        return bool(self._at and self._at[1].touchable(edge.probe.name))

    def _scroll(self, node: ScreenNode, way: Direction) -> None:
        node.pages[way] += 1
        before = self._screen
        done = self._take(Scroll(direction=way), stays=True)
        after = self._screen
        node.more[way] = bool(
            done and before and after and before.layout != after.layout and way in after.beyond
        )

    def _leave_search(self, node: ScreenNode, view: ScreenControls) -> bool:
        """Opens one result, and on coming back empties the query, which hides the screen's own rows."""
        screen = view.screen
        assert view.search
        rows = (view.touchable(name) for name in view.controls)
        result = next((row for row in rows if row and is_row(row) and row.role != "link"), None)
        if result and not node.search_sampled and self._is_safe_to_tap(screen, result):
            node.search_sampled = True
            self._take(action_for(screen, result, "tap", {}))
            return True
        step = self.limits.step
        if view.search.hit:
            self._take(Type(into=identify(screen, view.search), text="", clear=True), stays=True)
        return self.limits.step > step

    def _is_safe_to_tap(self, screen: Screen, element: Element) -> bool:
        return not (is_risky(screen, element, "tap") or self._scanner.is_refused(screen, element, "tap"))

    def _go_back(self, node: ScreenNode) -> None:
        self._take(BACK)
        arrived = self._at[0] if self._at else None
        node.back_tried, node.back = True, None if arrived is node else arrived

    def _launch(self) -> bool:
        step = self.limits.step
        if self._take(self._relaunch) and self._at:
            self._mark_start(self._at[0])
        return self.limits.step > step

    def _mark_start(self, node: ScreenNode) -> None:
        self.graph.start, node.is_start, node.back = node, True, None

    def _take(self, action: Action, *, by: Edge | None = None, stays: bool = False) -> bool:
        """Whether the action was done. `stays` says that it does not lead to another screen."""
        before, crashed, done = self._screen, False, False
        if self._session.would_be_stuck(action):
            return False
        try:
            self._session.act(action)
            done = True
            self._await_content()
        except AppCrashed:
            crashed = True
            self.crashes.append(Crash(self.limits.step, str(action), before.title if before else ""))
        except StepFailed:
            pass  # It is in the recording, and the walk goes on from whatever now shows.
        seen = self._session.last_seen
        self._screen = seen.screen if seen else None
        if crashed:
            self._at = None
        else:
            self._arrive(by, stays=stays)
        return done

    def _await_content(self) -> None:
        """Waits while the app loads. That is no step, so the steps are the same however long it takes."""
        seen = self._session.last_seen
        if any(node.never_loaded and seen and node.title == seen.screen.title for node in self.graph.nodes):
            return
        deadline = time.monotonic() + self._task.timeout
        while seen and is_loading(seen.screen) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            seen = self._session.look()

    def _arrive(self, by: Edge | None, *, stays: bool = False) -> None:
        screen, came_from = self._screen, self._at[0] if self._at else None
        self._at = None
        if screen and (screen.app == self._task.app or (screen.app == SPRINGBOARD and screen.alert)):
            view, step = ScreenControls(screen), self.limits.step
            if came_from and stays and came_from.alert == bool(screen.alert):
                node = came_from
            else:
                node = self.graph.node_of(screen, view.controls, came_from=came_from, by=by, step=step)
            self._scanner.scan(node, view, step)
            self._at = node, view


def _give_up(edge: Edge) -> None:
    edge.due, edge.leads_to = False, None
