"""The explorer's map: which screens are the same one, and the shortest known way between them."""

import heapq
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Literal

from lab.agents.explore.places import Lead, Place
from lab.agents.explore.probes import Name, frame_of
from lab.screens.screen import Element, Screen
from lab.screens.volatile import steady
from lab.session.planning.system import BACK_BUTTON

Hop = Lead | Literal["back", "relaunch"]
RELAUNCH_COST = 3  # One step, but a slow one that loses the app's state.
RISKY_COST = 6


@dataclass(frozen=True, slots=True)
class Route:
    cost: int
    first: Hop | None  # None for the place where the explorer stands.


class Atlas:
    def __init__(self) -> None:
        self.places: list[Place] = []
        self.start: Place | None = None  # Where the latest launch led.

    def place_of(
        self,
        screen: Screen,
        names: Mapping[Name, Element],
        *,
        came_from: Place | None,
        by: Lead | None,
        step: int,
    ) -> Place:
        """The place that this screen shows, which is added if it is new."""
        title, alert, controls = steady(screen.title), bool(screen.alert), frozenset(names)
        tab = next((each.label for each in screen.elements if each.role == "tab" and each.selected), "")
        peers = [place for place in self.places if (place.alert, place.tab) == (alert, tab)]
        back_label = next((each.label for each in screen.elements if each.id == BACK_BUTTON.id), "")
        named = [
            place for place in peers if title in place.titles and _fits(place, controls, title, back_label)
        ]
        if named:
            return max(named, key=lambda place: (len(controls & place.controls), place is came_from))
        frame = frame_of(screen, names)
        for place in peers:
            if frame and frame == place.frame and _shows_data(place, came_from, by):
                place.titles.add(title)  # The same screen, titled after other data.
                return place
        while came_from and came_from.alert:
            came_from = came_from.opener.place if came_from.opener else None
        place = Place(
            title=screen.title,
            alert=alert,
            tab=tab,
            back_label=back_label,
            step=step,
            opener=by,
            back=None if alert else came_from,
            titles={title},
            frame=frame,
        )
        self.places.append(place)
        return place

    def routes_from(self, here: Place, barred: Collection[Hop]) -> dict[Place, Route]:
        """`barred` holds the hops that cannot come first."""
        routes: dict[Place, Route] = {}
        order = count()
        queue: list[tuple[int, int, Place, Hop | None]] = [(0, next(order), here, None)]
        while queue:
            cost, _, place, first = heapq.heappop(queue)
            if place in routes:
                continue
            routes[place] = Route(cost, first)
            for hop, onward, price in self._hops(place, may_relaunch=place is here):
                if first or hop not in barred:
                    heapq.heappush(queue, (cost + price, next(order), onward, first or hop))
        return routes

    def _hops(self, place: Place, *, may_relaunch: bool) -> Iterator[tuple[Hop, Place, int]]:
        if place.back:
            yield "back", place.back, 1
        for lead in place.leads.values():
            if lead.leads_to:
                yield lead, lead.leads_to, RISKY_COST if lead.risky else 1
        if may_relaunch and self.start:
            yield "relaunch", self.start, RELAUNCH_COST


def _fits(place: Place, controls: frozenset[Name], title: str, back_label: str) -> bool:
    shared = len(controls & place.controls)
    if title:  # A list can be emptied, and a screen can still be loading.
        same_parent = back_label and back_label == place.back_label
        return bool(shared or same_parent or not controls or not place.controls)
    return shared * 2 > len(controls) or not (controls or place.controls)


def _shows_data(place: Place, came_from: Place | None, by: Lead | None) -> bool:
    """It has had other titles before, or the same kind of row, or a search, has just opened it again."""
    if len(place.titles) > 1:
        return True
    opener = place.opener
    if opener is None or opener.place is not came_from or opener.probe.name.role == "tab":
        return False
    return by is None or by.family[1:] == opener.family[1:]
