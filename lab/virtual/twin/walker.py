"""Where a run stands on a twin's map. It follows recorded edges and refuses everything else."""

import hmac
import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from lab.virtual.errors import InvalidElementState, WdaError
from lab.virtual.twin.changes import ChangeHistory, Changes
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
class RepeatStart:
    """A state that a run of one repeated gesture has passed, and the repeats since."""

    state: int
    changes: Changes
    repeats: int = 0


@dataclass(slots=True)
class Step:
    """What the client has said of the step that it is taking."""

    secret: str | None = None  # The name of the one that it types, or "". A plain WDA client says nothing.
    search: str = ""  # What it reads a whole list for.
    searched: bool = False  # The recorded search has been followed to its end, and the strokes go on.


class Walker:
    def __init__(self, graph: Graph, history: ChangeHistory, state: int) -> None:
        self.graph, self.state = graph, state
        self._history, self._changes = history, Changes(graph)
        self.step = Step()
        self.key = ""
        self.paced = False
        self.unrecorded = False  # What shows is the last recorded screen, and the app's would differ.
        self.focus = ""
        self.drafts: list[Draft] = []  # One for each state since the typing began, the current one last.
        self.spellings: dict[str, str] = {}  # By token, the hidden values that the client has spelt out.
        self.followed: list[Edge] = []  # Since the phone last took them.
        self.first_miss = ""
        self.leaps = 0
        self._replaying: deque[Edge] | None = None  # What is left of the recording that is being replayed.
        self._repeat_starts: list[RepeatStart] = []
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

    def has_text(self, gesture: Gesture, text: str) -> bool:
        if gesture.sealed:
            return hmac.compare_digest(gesture.text.encode(errors="replace"), seal(self.key, text).encode())
        return gesture.text == text

    def edges_like(self, wanted: Gesture, state: int | None = None) -> list[Edge]:
        """Returns the matching edges, nearest first, from `state` or else from a recorded current screen."""
        if state is None and self.unrecorded:
            return []
        edges = self.graph.states[self.state if state is None else state].edges
        alike = (edge for edge in edges if self._is_like(edge.gesture, wanted))
        return sorted(alike, key=lambda edge: _distance(edge.gesture, wanted))

    def take(
        self, wanted: Gesture, edges: Sequence[Edge] | None = None, since: RepeatStart | None = None
    ) -> Edge:
        """Follows the best of these edges; by default, of those from here that are like `wanted`."""
        edges = self.edges_like(wanted) if edges is None else edges
        if not edges:
            raise self.off_map(wanted)
        edge = next(filter(self._is_replayed_next, edges), edges[0])
        changes = since.changes if since else self._changes
        self._require_known([edge], changes, wanted)
        self.drafts, self._repeat_starts, self._changes = [], [], changes
        self._follow(edge)
        if edge.refused:
            raise InvalidElementState("The device turned this down in the recording.")
        return edge

    def repeat(self, wanted: Gesture) -> None:
        """Follows a gesture that one edge may hold several of, such as a scroll until a row shows."""
        if wanted.kind == "stroke" and self._follows_a_search(wanted):
            return
        repeating = wanted.kind, wanted.zone, wanted.text
        starts = self._repeat_starts[-LONGEST_RUN:] if repeating == self._repeating else []
        if not self.unrecorded:
            starts.append(RepeatStart(self.state, self._changes))
        options = [
            (max(edge.gesture.times - start.repeats, 1), edge, start)
            for start in reversed(starts)
            for edge in self.edges_like(wanted, start.state)
            if edge.gesture.times > start.repeats
        ]
        options = [option for option in options if self._is_replayed_next(option[1])] or options
        if not options:
            raise self.off_map(wanted)
        repeats, edge, since = min(options, key=lambda each: (each[0], _distance(each[1].gesture, wanted)))
        if repeats > 1 and not edge.gesture.leaps:
            repeats, self.unrecorded = 1, True
        else:
            self.take(wanted, [edge], since)
            self.leaps += repeats > 1
        self._repeating = repeating
        self._repeat_starts = [replace(start, repeats=start.repeats + repeats) for start in starts]

    def searches_for(self, wanted: str) -> list[Edge]:
        alike = self.edges_like(Gesture("stroke", text=wanted)) if wanted else []
        return [edge for edge in alike if not edge.gesture.times]

    def tap_field(self, name: str) -> None:
        drafts, tap = self.drafts or [self._draft()], Gesture("tap", name)
        if self.edges_like(tap):
            if self.take(tap).focus:
                self.drafts = [*drafts[-LONGEST_RUN:], self._draft()]
        elif self.unrecorded and not self.drafts:
            raise self.off_map(tap)
        elif self.focus != name:
            self.drafts, self._repeat_starts, self.focus, self.unrecorded = drafts, [], name, True

    def type(self, keys: str, shown: str) -> None:
        """Types into the field that has the keyboard, which now shows `shown`."""
        if not self.focus or (self.unrecorded and not self.drafts):
            raise self.off_map(Gesture("type", sealed=True))
        self.drafts, self._repeat_starts = self.drafts or [self._draft()], []
        for draft in self.drafts:
            draft.type(self.focus, keys, shown, self.step.secret)
        self.unrecorded = True
        paths = [
            (draft, path)
            for draft in reversed(self.drafts)
            for path in draft.paths(self.graph, self.has_text)
        ]
        if paths := [(draft, path) for draft, path in paths if not self._objection(path, draft.changes)]:
            drafts, focus = self.drafts[-LONGEST_RUN:], self.focus
            self._follow_path(*self._best(paths))
            self.drafts = [*drafts, self._draft()]
            if self.screen and any(zone.name == focus for zone in self.screen.zones):
                self.focus = focus
        elif undone := next((draft for draft in reversed(self.drafts) if not draft.edits), None):
            self.drafts = self.drafts[: self.drafts.index(undone) + 1]
            self._changes = undone.changes
            self._arrive(undone.state, self.focus)

    def submissions(self) -> list[tuple[Draft, list[Edge]]]:
        """Returns the recorded paths on which the return key, pressed now, was part of the typing."""
        drafts = self.drafts or ([] if self.unrecorded else [self._draft()])
        return [
            (draft, path)
            for draft in reversed(drafts if self.focus else [])
            for path in draft.paths(self.graph, self.has_text, submitted=self.focus)
        ]

    def press_return(self) -> None:
        wanted = Gesture("return")
        paths = [(self._draft(), [edge]) for edge in self.edges_like(wanted)] + self.submissions()
        if not paths:
            raise self.off_map(wanted)
        draft, path = self._best(paths)
        self._require_known(path, draft.changes, wanted)
        self.drafts, self._repeat_starts = [], []
        self._follow_path(draft, path)

    def let_time_pass(self) -> bool:
        """Follows the app where it went on by itself. True if it is still to go on."""
        passed = set()
        while waits := [edge for edge in self.edges_like(Gesture("wait")) if self._may_wait_along(edge)]:
            dwells = self.paced or self.graph.states[self.state].used or self.state in passed
            dwell = min(waits[0].seconds, math.inf if self.paced else LONGEST_DWELL) if dwells else 0
            if self.state in passed or time.monotonic() < self._arrived_at + dwell:
                return True
            if self._objection(waits[:1], self._changes):
                self.drafts, self.unrecorded = [], True
                break
            passed.add(self.state)
            focus = self.focus
            self._follow(waits[0])
            self.focus = self.focus or focus
            if self.drafts:
                self.drafts = [*self.drafts[-LONGEST_RUN:], self._draft()]
        return False

    def replay(self, source: Source) -> None:
        """Makes the run go as this recording did wherever recordings differ."""
        self._replaying = deque(self.graph.edges_of(source))

    def start_over(self, state: int) -> None:
        self.drafts, self._repeat_starts, self._changes = [], [], Changes(self.graph)
        self._arrive(state, "")

    def off_map(self, wanted: Gesture, why: str = "") -> OffMap:
        """Returns the error for an unrecorded gesture. It never holds typed text, which may be a password."""
        edges = self.graph.states[self.state].edges
        why = why or self._what_is_known()
        if not self.has_key and any(edge.gesture.sealed for edge in edges):
            why += " Hidden texts match only under the twin's redaction key: set SIMLAB_REDACTION_KEY to it."
        where = f' on "{self.screen.title}"' if self.screen and self.screen.title else ""
        message = f"The twin does not know what follows from this{where}: {describe(wanted)}. {why}"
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

    def _follows_a_search(self, stroke: Gesture) -> bool:
        """Whether the stroke is part of a recorded search, whose first stroke leads to its last screen."""
        if not self.step.searched:
            own = [edge for edge in islice(self._replaying or (), 1) if not edge.gesture.times]
            if edges := own or self.searches_for(self.step.search):
                self.take(stroke, edges)
                self.step.searched = True
        return self.step.searched

    def _is_like(self, recorded: Gesture, wanted: Gesture) -> bool:
        if (recorded.kind, recorded.zone) != (wanted.kind, wanted.zone):
            return False
        sideways = recorded.kind == "stroke" and recorded.text in ("left", "right")
        if sideways and abs(recorded.length - wanted.length) > SAME_LENGTH * self.graph.width:
            return False
        near = math.hypot(recorded.x - wanted.x, recorded.y - wanted.y) <= NEAR
        return near and self.has_text(recorded, wanted.text)

    def _is_replayed_next(self, edge: Edge) -> bool:
        """Whether a recording is being replayed, and took this edge next."""
        return bool(self._replaying and self._replaying[0] is edge)

    def _may_wait_along(self, edge: Edge) -> bool:
        return self._replaying is None or self._is_replayed_next(edge)

    def _best(self, paths: Sequence[tuple[Draft, list[Edge]]]) -> tuple[Draft, list[Edge]]:
        return next((each for each in paths if self._is_replayed_next(each[1][0])), paths[0])

    def _draft(self) -> Draft:
        return Draft(self.state, self._changes)

    def _require_known(self, path: Sequence[Edge], changes: Changes, wanted: Gesture) -> None:
        if why := self._objection(path, changes):
            raise self.off_map(wanted, why)

    def _objection(self, path: Sequence[Edge], changes: Changes) -> str:
        return "" if self._is_replayed_next(path[0]) else self._history.objection(path, changes)

    def _follow_path(self, draft: Draft, path: Sequence[Edge]) -> None:
        self._changes = draft.changes
        for edge in path:
            if edge.token and (edit := draft.edits.get(edge.gesture.zone)):
                self.spellings = self.spellings | {edge.token: edit.added}
            self._follow(edge)

    def _follow(self, edge: Edge) -> None:
        if self._replaying and self._is_replayed_next(edge):
            self._replaying.popleft()
        self.followed.append(edge)
        self._changes = self._changes.after(edge)
        self._arrive(edge.to, edge.focus)

    def _arrive(self, state: int, focus: str) -> None:
        self.state, self.unrecorded, self._arrived_at = state, False, time.monotonic()
        self.focus = self.graph.states[state].focus or focus


def _distance(one: Gesture, other: Gesture) -> float:
    return math.dist((one.x, one.y, one.length), (other.x, other.y, other.length))
