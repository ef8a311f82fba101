"""Where a run stands on a twin's map. It follows recorded edges and refuses everything else."""

import hmac
import math
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lab.virtual.errors import InvalidElementState, WdaError
from lab.virtual.twin.drafts import Draft
from lab.virtual.twin.graph import NO_SCREEN, Edge, Gesture, Graph, Screen, Source, describe, seal

NEAR = 12  # Points between two touches that count as the same one.
SAME_LENGTH = 0.15  # Of the screen's width: half a swipe shows Delete, and a whole one deletes.
LONGEST_DWELL = 4.0  # Seconds. It stays under a task's default timeout.
LONGEST_RUN = 200
MOST_SUGGESTIONS = 6


class OffMap(WdaError):
    status, code = 409, "off map"


@dataclass(slots=True)
class Lap:
    """A state that a run of one repeated gesture has passed, and the repeats since."""

    state: int
    repeats: int = 0


class Walker:
    def __init__(self, graph: Graph, state: int) -> None:
        self.graph, self.state = graph, state
        self.searching = False  # A replayed search of a whole list has ended, and its strokes have not.
        self.key = ""
        self.paced = False
        self.unrecorded = False  # What shows is the last recorded screen, and the app's would differ.
        self.focus = ""
        self.drafts: list[Draft] = []  # One for each state since the typing began, the current one last.
        self.spellings: dict[str, str] = {}  # By token, the hidden values that the client has spelt out.
        self.followed: list[Edge] = []  # Since the phone last took them.
        self.first_miss = ""
        self.leaps = 0
        self._seen: dict[int, int] = {}  # By place, the screen that last showed.
        self._script: deque[Edge] | None = None  # What is left of the recording that is being replayed.
        self._laps: list[Lap] = []
        self._repeating: tuple[str, ...] = ()
        self._arrived_at = time.monotonic()

    @property
    def screen_number(self) -> int:
        return self.graph.states[self.state].screen

    @property
    def screen(self) -> Screen | None:
        return None if self.screen_number == NO_SCREEN else self.graph.screens[self.screen_number]

    @property
    def has_key(self) -> bool:
        return seal(self.key, self.graph.salt) == self.graph.key_check

    def says(self, gesture: Gesture, text: str) -> bool:
        if gesture.sealed:
            return hmac.compare_digest(gesture.text.encode(errors="replace"), seal(self.key, text).encode())
        return gesture.text == text

    def edges_like(self, wanted: Gesture, state: int | None = None) -> list[Edge]:
        """Nearest first. With no state given, those from here, which an unrecorded screen has none of."""
        if state is None and self.unrecorded:
            return []
        edges = self.graph.states[self.state if state is None else state].edges
        alike = (edge for edge in edges if self._is_like(edge.gesture, wanted))
        return sorted(alike, key=lambda edge: _distance(edge.gesture, wanted))

    def take(self, wanted: Gesture, edges: Sequence[Edge] | None = None) -> Edge:
        """Follows the best of these edges; by default, of those from here that are like `wanted`."""
        edges = self.edges_like(wanted) if edges is None else edges
        if not edges:
            raise self.miss(wanted)
        edge = next(filter(self._is_own, edges), edges[0])
        self._require_current(edge, wanted)
        self.drafts, self._laps = [], []
        self._follow(edge)
        if edge.refused:
            raise InvalidElementState("The device turned this down in the recording.")
        return edge

    def repeat(self, wanted: Gesture) -> None:
        """For a gesture that a recording may hold several of in one edge, as a scroll until a row shows."""
        upcoming = self._script[0] if self._script else None
        if wanted.kind == "stroke" and (self.searching or (upcoming and not upcoming.gesture.times)):
            if upcoming and not self.searching:
                self.take(wanted, [upcoming])
            self.searching = True
            return
        repeating = wanted.kind, wanted.zone, wanted.text
        laps = self._laps[-LONGEST_RUN:] if repeating == self._repeating else []
        if not self.unrecorded:
            laps.append(Lap(self.state))
        options = [
            (max(edge.gesture.times - lap.repeats, 1), edge)
            for lap in reversed(laps)
            for edge in self.edges_like(wanted, lap.state)
            if edge.gesture.times > lap.repeats
        ]
        options = [option for option in options if self._is_own(option[1])] or options
        if not options:
            raise self.miss(wanted)
        repeats, edge = min(options, key=lambda option: (option[0], _distance(option[1].gesture, wanted)))
        if repeats > 1 and not edge.gesture.leaps:
            repeats, self.unrecorded = 1, True
        else:
            self.take(wanted, [edge])
            self.leaps += repeats > 1
        self._repeating, self._laps = repeating, [Lap(lap.state, lap.repeats + repeats) for lap in laps]

    def tap_field(self, name: str) -> None:
        drafts, tap = self.drafts or [Draft(self.state)], Gesture("tap", name)
        if self.edges_like(tap):
            if self.take(tap).focus:
                self.drafts = [*drafts[-LONGEST_RUN:], Draft(self.state)]
        elif self.unrecorded and not self.drafts:
            raise self.miss(tap)
        elif self.focus != name:
            self.drafts, self._laps, self.focus, self.unrecorded = drafts, [], name, True

    def type(self, keys: str, shown: str) -> None:
        """Into the field that has the keyboard, which now shows this text."""
        if not self.focus or (self.unrecorded and not self.drafts):
            raise self.miss(Gesture("type", sealed=True))
        self.drafts, self._laps = self.drafts or [Draft(self.state)], []
        for draft in self.drafts:
            draft.type(self.focus, keys, shown)
        self.unrecorded = True
        ways = [(draft, way) for draft in reversed(self.drafts) for way in draft.ways(self.graph, self.says)]
        if ways:
            drafts, focus = self.drafts[-LONGEST_RUN:], self.focus
            self._go_along(*self._best(ways))
            self.drafts = [*drafts, Draft(self.state)]
            if self.screen and any(zone.name == focus for zone in self.screen.zones):
                self.focus = focus
        elif undone := next((draft for draft in reversed(self.drafts) if not draft.edits), None):
            self.drafts = self.drafts[: self.drafts.index(undone) + 1]
            self._arrive(undone.state, self.focus)

    def submissions(self) -> list[tuple[Draft, list[Edge]]]:
        """The recorded ways on which the return key, pressed now, was part of the typing."""
        drafts = self.drafts or ([] if self.unrecorded else [Draft(self.state)])
        return [
            (draft, way)
            for draft in reversed(drafts if self.focus else [])
            for way in draft.ways(self.graph, self.says, submitted=self.focus)
        ]

    def press_return(self) -> None:
        wanted = Gesture("return")
        ways = [(Draft(self.state), [edge]) for edge in self.edges_like(wanted)] + self.submissions()
        if not ways:
            raise self.miss(wanted)
        draft, way = self._best(ways)
        self._require_current(way[-1], wanted)
        self.drafts, self._laps = [], []
        self._go_along(draft, way)

    def let_time_pass(self) -> bool:
        """Follows the app where it went on by itself. True if it is still to go on."""
        passed = set()
        while waits := [edge for edge in self.edges_like(Gesture("wait")) if self._may_wait_along(edge)]:
            dwells = self.paced or self.graph.states[self.state].used or self.state in passed
            dwell = min(waits[0].seconds, math.inf if self.paced else LONGEST_DWELL) if dwells else 0
            if self.state in passed or time.monotonic() < self._arrived_at + dwell:
                return True
            passed.add(self.state)
            focus = self.focus
            self._follow(waits[0])
            self.focus = self.focus or focus
            if self.drafts:
                self.drafts = [*self.drafts[-LONGEST_RUN:], Draft(self.state)]
        return False

    def replay(self, source: Source) -> None:
        """Where recordings differ, go as this one did."""
        state, self._script = source.start, deque()
        for number in source.path:
            self._script.append(self.graph.states[state].edges[number])
            state = self._script[-1].to

    def start_over(self, state: int) -> None:
        self.drafts, self._laps, self._seen = [], [], {}
        self._arrive(state, "")

    def miss(self, wanted: Gesture, why: str = "") -> OffMap:
        """The message never holds text that was typed, since it may be a password."""
        edges = self.graph.states[self.state].edges
        why = why or self._what_is_known()
        if not self.has_key and any(edge.gesture.sealed for edge in edges):
            why += " Hidden texts match only under the twin's redaction key: set SIMLAB_REDACTION_KEY to it."
        place = f' on "{self.screen.title}"' if self.screen and self.screen.title else ""
        message = f"The twin does not know what follows from this{place}: {describe(wanted)}. {why}"
        self.first_miss = self.first_miss or message
        return OffMap(message)

    def _what_is_known(self) -> str:
        if self.drafts and self.drafts[-1].edits:
            return f"No recording has the text that is now in {' and '.join(self.drafts[-1].edits)}."
        if self.unrecorded:
            return "No recording has the screen that the last action led to."
        gestures = (edge.gesture for edge in self.graph.states[self.state].edges)
        known = list(dict.fromkeys(describe(gesture) for gesture in gestures if gesture.times))
        more = ", ..." if len(known) > MOST_SUGGESTIONS else ""
        return f"Recorded here: {', '.join(known[:MOST_SUGGESTIONS]) or 'nothing'}{more}."

    def _is_like(self, recorded: Gesture, wanted: Gesture) -> bool:
        if (recorded.kind, recorded.zone) != (wanted.kind, wanted.zone):
            return False
        sideways = recorded.kind == "stroke" and recorded.text in ("left", "right")
        if sideways and abs(recorded.length - wanted.length) > SAME_LENGTH * self.graph.width:
            return False
        near = math.hypot(recorded.x - wanted.x, recorded.y - wanted.y) <= NEAR
        return near and self.says(recorded, wanted.text)

    def _is_own(self, edge: Edge) -> bool:
        return bool(self._script and self._script[0] is edge)

    def _may_wait_along(self, edge: Edge) -> bool:
        return self._script is None or self._is_own(edge)

    def _best(self, ways: Sequence[tuple[Draft, list[Edge]]]) -> tuple[Draft, list[Edge]]:
        return next((each for each in ways if self._is_own(each[1][0])), ways[0])

    def _require_current(self, edge: Edge, wanted: Gesture) -> None:
        """A switch that this run turned on must not come back off, nor a deleted row return."""
        number = self.graph.states[edge.to].screen
        if number == NO_SCREEN or self._is_own(edge):
            return
        screen = self.graph.screens[number]
        if self.screen and self.screen.place == screen.place:
            return
        if self._seen.get(screen.place, NO_SCREEN) not in (number, *edge.after):
            title = f'"{screen.title}"' if screen.title else "a screen"
            why = f"It led to {title}, but no recording went there with that screen as this run has it."
            raise self.miss(wanted, why)

    def _go_along(self, draft: Draft, way: Iterable[Edge]) -> None:
        for edge in way:
            if edge.token and (edit := draft.edits.get(edge.gesture.zone)):
                self.spellings = self.spellings | {edge.token: edit.added}
            self._follow(edge)

    def _follow(self, edge: Edge) -> None:
        if self._script and self._is_own(edge):
            self._script.popleft()
        self.followed.append(edge)
        self._arrive(edge.to, edge.focus)

    def _arrive(self, state: int, focus: str) -> None:
        self.state, self.unrecorded, self._arrived_at = state, False, time.monotonic()
        self.focus = self.graph.states[state].focus or focus
        if self.screen:
            self._seen[self.screen.place] = self.screen_number


def _distance(one: Gesture, other: Gesture) -> float:
    return math.dist((one.x, one.y, one.length), (other.x, other.y, other.length))
