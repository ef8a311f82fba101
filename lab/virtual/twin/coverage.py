"""How much of what a twin's screens offer has been recorded, and how far it is to what has not."""

from collections import defaultdict
from dataclasses import dataclass, field

from lab.virtual.twin.graph import NO_SCREEN, Edge, Graph, Screen


@dataclass(slots=True)
class Place:
    """One screen of the app, in all its versions."""

    number: int
    name: str
    screens: list[int] = field(default_factory=list)
    states: int = 0
    controls: dict[str, None] = field(default_factory=dict)  # By name, in reading order.
    edges: list[Edge] = field(default_factory=list)

    @property
    def gaps(self) -> list[str]:
        """The controls on which nothing was recorded."""
        tried = {edge.gesture.zone for edge in self.edges}
        return [name for name in self.controls if name not in tried]


class Coverage:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.places: dict[int, Place] = {}
        for number, screen in enumerate(graph.screens):
            place = self.places.setdefault(screen.place, Place(screen.place, _name(screen)))
            place.screens.append(number)
            controls = sorted(
                (zone for zone in screen.zones if zone.control), key=lambda zone: zone.box[1::-1]
            )
            if screen.app == graph.app or screen.alert:  # The home screen's icons are no gaps in this app.
                place.controls |= dict.fromkeys(zone.name for zone in controls)
        for number, state in enumerate(graph.states):
            if found := self.place_of(number):
                found.states += 1
                found.edges += state.edges
        self.states = sum(place.states for place in self.places.values())
        self.actions = sum(len(state.edges) for state in graph.states)
        self.controls = sum(len(place.controls) for place in self.places.values())
        self.covered = self.controls - sum(len(place.gaps) for place in self.places.values())

    def place_of(self, state: int) -> Place | None:
        screen = self.graph.states[state].screen
        return None if screen == NO_SCREEN else self.places[self.graph.screens[screen].place]

    def steps_to_a_gap(self) -> dict[int, int]:
        """Returns each screen's distance to a gap, leaving out those from which none can be reached."""
        leading_to: defaultdict[int, set[int]] = defaultdict(set)
        for place in self.places.values():
            for edge in place.edges:
                if onward := self.place_of(edge.to):
                    leading_to[onward.number].add(place.number)
        steps = {number: 0 for number, place in self.places.items() if place.gaps}
        pending = list(steps)
        for number in pending:
            for earlier in leading_to[number] - steps.keys():
                steps[earlier] = steps[number] + 1
                pending.append(earlier)
        return steps


def _name(screen: Screen) -> str:
    texts = sorted(
        (zone for zone in screen.zones if zone.name.startswith('text "')), key=lambda zone: zone.box.y
    )
    return screen.title or next((zone.name.split('"')[1] for zone in texts), "") or screen.app
