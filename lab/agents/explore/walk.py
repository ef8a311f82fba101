"""The walk: go to the most promising thing not yet tried, try it, and note where it led."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from lab.agents.explore.atlas import Atlas, Hop
from lab.agents.explore.gaps import Gaps
from lab.agents.explore.pace import Pace
from lab.agents.explore.places import Lead, Place
from lab.agents.explore.probes import Priority, action_for, is_risky, is_row
from lab.agents.explore.report import Crash
from lab.agents.explore.survey import Sight, Surveyor, is_loading
from lab.errors import StepFailed
from lab.screens.matching import identify
from lab.screens.screen import Element, Screen
from lab.screens.springboard import SPRINGBOARD
from lab.session.observing.observer import POLL_SECONDS, AppCrashed
from lab.session.session import Session
from lab.tasks.actions import Action, Direction, Open, Press, Scroll, Type

BACK = Press(button="back")
HIDE_KEYBOARD = Press(button="dismiss_keyboard")


@dataclass(frozen=True, slots=True)
class Goal:
    cost: float
    first: Hop | None
    pursue: Callable[[], object]  # Once the explorer is there.


class Walk:
    def __init__(self, session: Session, seed: int, gaps: Gaps | None = None) -> None:
        self._session, self._task = session, session.task
        self._surveyor = Surveyor(seed, refuses_risk=self._task.risky == "refuse", gaps=gaps)
        self._relaunch = Open(app=self._task.app, fresh=True)
        self.atlas, self.pace = Atlas(), Pace(session)
        self.crashes: list[Crash] = []
        self._screen: Screen | None = None  # The latest, in the app or not.
        self._at: tuple[Place, Sight] | None = None  # None outside the app.

    def run(self) -> str:
        """Returns the limit that stopped it, or "" if nothing that can be reached is left to try."""
        self._await_content()
        self._screen = self._session.look().screen
        self._arrive(None)
        if self._at:
            self._mark_start(self._at[0])
        while not (limit := self.pace.limit_reached()):
            self._catch_up()
            if self._at and not self.pace.keeps_failing:
                if not self._advance(*self._at):
                    break
            elif not self._launch():
                return "repeats"
        return limit

    def _catch_up(self) -> None:
        """The app may have moved on, or crashed, since the last step."""
        if not self._at:
            return
        try:
            screen = self._session.look().screen
        except AppCrashed:
            self.crashes.append(Crash(self.pace.step, "no action", self._at[0].title))
            self._at = None
            return
        if screen is not self._screen:
            self._screen = screen
            self._arrive(None)

    def _advance(self, place: Place, sight: Sight) -> bool:
        """Takes at most one step. False if there is none left to take."""
        if sight.search and self._leave_search(place, sight):
            return True
        goal = self._best_goal(place, sight)
        if goal is None:
            return False
        if goal.first is None:
            goal.pursue()
        elif goal.first == "relaunch":
            self._launch()
        elif goal.first == "back":
            self._go_back(place)
        else:
            self._follow(goal.first)
        return True

    def _best_goal(self, here: Place, sight: Sight) -> Goal | None:
        barred: list[Hop] = []
        while goal := min(self._goals(here, sight, barred), key=lambda goal: goal.cost, default=None):
            if not (goal.first and self._would_loop(goal.first, sight)):
                break
            barred.append(goal.first)
        return goal

    def _would_loop(self, hop: Hop, sight: Sight) -> bool:
        if not isinstance(hop, Lead):
            return self._session.would_be_stuck(BACK if hop == "back" else self._relaunch)
        element = sight.touchable(hop.probe.name)
        action = element and action_for(sight.screen, element, hop.probe.verb, self._task.inputs)
        return bool(action and self._session.would_be_stuck(action))

    def _goals(self, here: Place, sight: Sight, barred: Collection[Hop]) -> list[Goal]:
        goals = []
        for place, route in self.atlas.routes_from(here, barred).items():
            # An alert may not come again, so it is answered while it is up.
            cost = -Priority.AGAIN if place is here and here.alert else route.cost
            prices: dict[Lead, float] = {}
            for priority, lead in place.open_leads():
                out_of_view = place is here and not sight.touchable(lead.probe.name)
                prices[lead] = cost + priority + out_of_view + lead.luck + lead.delay
            if best := min(prices, key=prices.__getitem__, default=None):
                goals.append(Goal(prices[best], route.first, partial(self._try, best)))
            for way in place.ways_to_scroll():
                goals.append(Goal(cost + Priority.WAY_ON + 1, route.first, partial(self._scroll, place, way)))
            unknown_parent = place.back_label and not place.back  # The task's set-up led here.
            if not place.back_tried and (unknown_parent or place.may_be_dead_end):
                goals.append(Goal(cost + Priority.LATE, route.first, partial(self._go_back, place)))
        return goals

    def _try(self, lead: Lead) -> None:
        assert self._at
        switches = self._at[1].switches
        if self._follow(lead):
            lead.tries, lead.due, lead.switches = lead.tries + 1, False, switches
            if lead.leads_to and lead.tries == 1:
                lead.place.results[lead.family].append(lead.leads_to)
            if self._at:
                self._surveyor.survey(*self._at, self.pace.step)

    def _follow(self, lead: Lead) -> bool:
        """False if this step only went towards the control, or the control is no longer there."""
        assert self._at
        sight = self._at[1]
        element = sight.touchable(lead.probe.name)
        if element is None:
            if not self._uncover(lead, sight):
                _give_up(lead)
            return False
        action = action_for(sight.screen, element, lead.probe.verb, self._task.inputs)
        done = self._take(action, by=lead)
        lead.leads_to = self._at[0] if done and self._at else None
        return True

    def _uncover(self, lead: Lead, sight: Sight) -> bool:
        element, screen = sight.controls.get(lead.probe.name), sight.screen
        if element and not element.enabled:
            return False
        if screen.keyboard and self._take(HIDE_KEYBOARD, stays=True):
            return bool(self._at and not self._at[1].screen.keyboard)
        if not screen.beyond or screen is not self._screen or self.pace.limit_reached():
            return False
        in_view = [
            each.order for each in lead.place.leads.values() if each.row and sight.touchable(each.probe.name)
        ]
        way: Direction = "up" if in_view and lead.order < min(in_view) else "down"
        pages = lead.place.pages.total() + 2
        self._take(Scroll(until=lead.target, direction=way, most=pages), stays=True)
        return bool(self._at and self._at[1].touchable(lead.probe.name))

    def _scroll(self, place: Place, way: Direction) -> None:
        place.pages[way] += 1
        before = self._screen
        done = self._take(Scroll(direction=way), stays=True)
        after = self._screen
        place.more[way] = bool(
            done and before and after and before.layout != after.layout and way in after.beyond
        )

    def _leave_search(self, place: Place, sight: Sight) -> bool:
        """Opens one result, and on coming back empties the query, which hides the screen's own rows."""
        screen = sight.screen
        assert sight.search
        rows = (sight.touchable(name) for name in sight.controls)
        result = next((row for row in rows if row and is_row(row) and row.role != "link"), None)
        if result and not place.search_sampled and self._is_safe_to_tap(screen, result):
            place.search_sampled = True
            self._take(action_for(screen, result, "tap", {}))
            return True
        step = self.pace.step
        if sight.search.hit:
            self._take(Type(into=identify(screen, sight.search), text="", clear=True), stays=True)
        return self.pace.step > step

    def _is_safe_to_tap(self, screen: Screen, element: Element) -> bool:
        return not (is_risky(screen, element, "tap") or self._surveyor.is_refused(screen, element, "tap"))

    def _go_back(self, place: Place) -> None:
        self._take(BACK)
        arrived = self._at[0] if self._at else None
        place.back_tried, place.back = True, None if arrived is place else arrived

    def _launch(self) -> bool:
        step = self.pace.step
        if self._take(self._relaunch) and self._at:
            self._mark_start(self._at[0])
        return self.pace.step > step

    def _mark_start(self, place: Place) -> None:
        self.atlas.start, place.is_start, place.back = place, True, None

    def _take(self, action: Action, *, by: Lead | None = None, stays: bool = False) -> bool:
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
            self.crashes.append(Crash(self.pace.step, str(action), before.title if before else ""))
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
        """By looking, which is no step, so that the steps are the same however long the app takes."""
        seen = self._session.last_seen
        if any(
            place.never_loaded and seen and place.title == seen.screen.title for place in self.atlas.places
        ):
            return
        deadline = time.monotonic() + self._task.timeout
        while seen and is_loading(seen.screen) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            seen = self._session.look()

    def _arrive(self, by: Lead | None, *, stays: bool = False) -> None:
        screen, came_from = self._screen, self._at[0] if self._at else None
        self._at = None
        if screen and (screen.app == self._task.app or (screen.app == SPRINGBOARD and screen.alert)):
            sight, step = Sight(screen), self.pace.step
            if came_from and stays and came_from.alert == bool(screen.alert):
                place = came_from
            else:
                place = self.atlas.place_of(screen, sight.controls, came_from=came_from, by=by, step=step)
            self._surveyor.survey(place, sight, step)
            self._at = place, sight


def _give_up(lead: Lead) -> None:
    lead.due, lead.leads_to = False, None
