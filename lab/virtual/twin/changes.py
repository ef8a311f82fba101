"""What a run has changed in the app, and whether a recording went the same way with the same changes made.

No screen need show that a switch was turned on elsewhere, and yet the next one may depend on it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from operator import itemgetter
from typing import NamedTuple

from lab.virtual.twin.graph import NO_SCREEN, TAKES_STROKES, Edge, Gesture, Graph, Source

MOST_NAMED = 6
_SETTINGS = ("clipboard", "device", "face_id", "install", "permission")  # Commands.
_DEVICE = -1  # In the stead of a place.


class Change(NamedTuple):
    """What was changed: a place as a whole, or one thing in it."""

    place: int
    thing: str = ""


class Changes:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.made: dict[Change, int | str] = {}  # The screen that a place came to show, or a thing's text.
        self.last_seen: dict[int, int] = {}  # By place, its screen.
        self._untouched: set[int] = set()  # Screens that showed while their place was unchanged.
        self.showing = NO_SCREEN

    def after(self, edge: Edge) -> "Changes":
        later = copy(self)
        later.made, later.last_seen, later._untouched = {**self.made}, {**self.last_seen}, {*self._untouched}
        later.follow(edge)
        return later

    def follow(self, edge: Edge) -> list[Change]:
        """Returns those that were made, made anew or undone."""
        onward, touched = self._graph.states[edge.to].screen, []
        if not edge.refused and (unseen := self._unseen_effect(edge.gesture, onward)):
            self.made[unseen] = edge.gesture.text
            touched.append(unseen)
        self.showing = onward
        if onward == NO_SCREEN:
            return touched
        place = Change(self._graph.screens[onward].place)
        if self.last_seen.get(place.place, onward) != onward and _may_alter_a_screen(edge):
            self.made[place] = onward
            if onward in self._untouched:
                del self.made[place]
            touched.append(place)
        if place not in self.made:
            self._untouched.add(onward)
        self.last_seen[place.place] = onward
        return touched

    def _unseen_effect(self, gesture: Gesture, onward: int) -> Change | None:
        """Returns the change that a gesture counts as even if every screen looks as it did."""
        if gesture.kind == "command":
            return Change(_DEVICE, f"{gesture.zone} {gesture.text}") if gesture.zone in _SETTINGS else None
        if self.showing == NO_SCREEN:
            return None
        screen = self._graph.screens[self.showing]
        types = gesture.kind == "type" and gesture.role != "search"
        presses = gesture.kind == "tap" and gesture.role == "button"
        if types or (presses and (screen.alert or onward == self.showing)):
            return Change(screen.place, gesture.zone)
        return None


def _may_alter_a_screen(edge: Edge) -> bool:
    """Whether the gesture does more than move about on a screen or work the keyboard."""
    gesture = edge.gesture
    if gesture.kind == "stroke":
        return gesture.text in ("left", "right") or gesture.role in TAKES_STROKES
    return not (
        edge.focus or gesture.kind in ("type", "return", "wait") or gesture.zone == "dismiss_keyboard"
    )


class _Timeline:
    """One recording's changes. A moment is the number of edges with a change that it has taken."""

    def __init__(self) -> None:
        self._counts = [0]
        self._values: defaultdict[Change, list[tuple[int, int | str | None]]] = defaultdict(list)

    @property
    def now(self) -> int:
        return len(self._counts) - 1

    def note(self, touched: list[Change], changes: Changes) -> None:
        self._counts.append(len(changes.made))
        for change in touched:
            self._values[change].append((self.now, changes.made.get(change)))

    def had(self, changes: Changes, moment: int) -> bool:
        """Whether the recording had made just these changes at that moment: no more, and no fewer."""
        if self._counts[moment] != len(changes.made):
            return False
        return all(self._value(change, moment) == value for change, value in changes.made.items())

    def _value(self, change: Change, moment: int) -> int | str | None:
        values = self._values.get(change, [])
        later = bisect_right(values, moment, key=itemgetter(0))
        return values[later - 1][1] if later else None


class ChangeHistory:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._uses: defaultdict[int, set[tuple[_Timeline, int]]] = defaultdict(set)  # By the edge's id.
        for source in {(each.start, each.path): each for each in graph.sources}.values():
            self._add(source)

    def objection(self, path: Sequence[Edge], changes: Changes) -> str:
        """Returns why the app might not go along these edges now, though it once did, or ""."""
        for edge in path:
            if not any(timeline.had(changes, moment) for timeline, moment in self._uses[id(edge)]):
                return self._other_changes(changes)
            if why := self._other_version(edge, changes):
                return why
            changes = changes.after(edge)
        return ""

    def _other_changes(self, changes: Changes) -> str:
        titles = {screen.place: f'"{screen.title}"' for screen in self._graph.screens if screen.title}
        changed = list(dict.fromkeys(titles[each.place] for each in changes.made if each.place in titles))
        own = f" This run made changes on {', '.join(changed[-MOST_NAMED:])}." if changed else ""
        return f"No recording did it with the same changes made to the app and the device.{own}"

    def _other_version(self, edge: Edge, changes: Changes) -> str:
        """Returns why this edge is in doubt if it would bring back an older version of a screen, or ""."""
        screens, number = self._graph.screens, self._graph.states[edge.to].screen
        if number == NO_SCREEN or edge.gesture.kind == "wait":
            return ""
        onward = screens[number]
        stays = changes.showing != NO_SCREEN and screens[changes.showing].place == onward.place
        if stays or changes.last_seen.get(onward.place, NO_SCREEN) in (number, *edge.after):
            return ""
        title = f'"{onward.title}"' if onward.title else "a screen"
        return f"It led to {title}, but no recording went there with that screen as this run has it."

    def _add(self, source: Source) -> None:
        timeline, changes = _Timeline(), Changes(self._graph)
        for edge in self._graph.edges_of(source):
            self._uses[id(edge)].add((timeline, timeline.now))
            if touched := changes.follow(edge):
                timeline.note(touched, changes)
