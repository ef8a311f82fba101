"""Sends the explorer to the controls that a twin has no recording of, before any others."""

from pathlib import Path

from lab.devices.twin import opened_twin
from lab.screens.screen import Element, Screen
from lab.screens.volatile import steady
from lab.screens.zones import names_of
from lab.virtual.twin.coverage import Coverage

# In steps, as the explorer's priorities are.
COVERED = 20
LEADS_TO_NO_GAP = 200


class Gaps:
    def __init__(self, path: Path) -> None:
        with opened_twin(path) as archive:
            coverage = Coverage(archive.graph)
        steps = coverage.steps_to_a_gap()
        self._delays: dict[tuple[str, str], int] = {}
        for place in coverage.places.values():
            screen = coverage.graph.screens[place.screens[0]]
            for edge in place.edges:
                onward = coverage.place_of(edge.to)
                distance = steps.get(onward.number) if onward and onward is not place else None
                delay = LEADS_TO_NO_GAP if distance is None else COVERED + distance
                key = steady(screen.title), edge.gesture.zone
                self._delays[key] = min(delay, self._delays.get(key, delay))

    def delay(self, screen: Screen, element: Element) -> int:
        """Returns how many steps later to try this control. A recorded one is only a way to a gap."""
        return self._delays.get((steady(screen.title), names_of(screen).get(element.index, "")), 0)
