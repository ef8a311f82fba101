"""A twin's map: screens, the states that show them, and the recorded gestures between states.

The fields' names and defaults are the format of `twin.json`, so changing one needs a new version of it.
"""

import hmac
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from lab.virtual.elements import Box, Point

NO_SCREEN = -1
FIELDS = ("field", "secure", "search")
TAKES_STROKES = ("picker", "slider")
# On these, it matters where a touch lands. "" stands for a point in no zone.
POSITIONAL = ("", "group", "image", "keyboard", "list", "pager", "picker", "slider", "stepper")
LEFT_EDGE = "the left edge"
EDGE_POINTS = 12

Kind = Literal["tap", "double", "hold", "stroke", "drag", "type", "return", "adjust", "command", "wait"]


@dataclass(frozen=True, slots=True)
class Zone:
    """What a touch can land on."""

    name: str  # Unique on its screen, and the same on every screen that shows this element.
    role: str
    box: Box
    node: int = -1  # Its index in the tree, in document order.
    control: bool = False  # Counts towards coverage.


NOWHERE = Zone("", "", Box(0, 0, 0, 0))


@dataclass(frozen=True, slots=True, kw_only=True)
class Screen:
    """One version of a page of the app. Its tree and picture are stored under its number."""

    app: str
    title: str
    place: int  # Shared by the versions of one screen: scrolled, filled in, a row deleted.
    zones: tuple[Zone, ...]  # Topmost first.
    alert: bool = False
    picture: bool = False
    recorded: bool = True  # False if it only stands in for a screen that nobody captured.


@dataclass(frozen=True, slots=True)
class Gesture:
    kind: Kind
    zone: str = ""  # For a command, its name.
    text: str = ""  # What was typed or chosen, a stroke's direction, where a drag ended, or an argument.
    sealed: bool = False  # `text` is then only a seal of it.
    secret: str = ""  # The name under which it was typed.
    x: int = 0  # From the corner of a positional zone.
    y: int = 0
    length: int = 0
    times: int = 1  # Repeats with no screen kept in between. 0 for a list's search, told by `text`.
    leaps: bool = False  # It was repeated until something showed, so the first repeat may do for all.
    clear: bool = False
    submit: bool = False

    @property
    def role(self) -> str:
        """That of its zone, whose name begins with it."""
        return self.zone.partition(" ")[0]


@dataclass(frozen=True, slots=True, kw_only=True)
class Edge:
    gesture: Gesture
    to: int
    # The versions of the destination's place that the recordings had last seen. NO_SCREEN stands for none.
    after: tuple[int, ...] = ()
    seconds: float = 0.0
    focus: str = ""  # The field that has the keyboard afterwards.
    token: str = ""  # What the screens show in place of a sealed text.
    reads: str = ""  # What a field held just before it was submitted, or what the clipboard held.
    crashes: str = ""  # The app that died.
    refused: bool = False  # The device answered with an error.


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    """A node of the map. Several show the same screen if the app behaved differently on each."""

    screen: int
    edges: tuple[Edge, ...] = ()
    focus: str = ""  # A field that had the keyboard with no tap.
    used: bool = False  # A step was taken or checked here.


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """One recording."""

    id: str
    name: str
    start: int
    path: tuple[int, ...] = ()  # From there, the number of each edge that it took among its state's.
    seed: int = 0
    locale: str = ""
    values: dict[str, str] = field(default_factory=dict)  # Its `${unique}`, and what its steps kept.
    device: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Graph:
    app: str
    app_version: str
    width: int
    height: int
    scale: int
    salt: str
    key_check: str  # A seal of the salt, which tells whether a key is the right one.
    hides_values: bool
    sources: tuple[Source, ...]
    screens: tuple[Screen, ...]
    states: tuple[State, ...]

    def edges_of(self, source: Source) -> Iterator[Edge]:
        state = source.start
        for number in source.path:
            edge = self.states[state].edges[number]
            yield edge
            state = edge.to


def twin_key(redaction_key: bytes, salt: str) -> str:
    """Derives a key for this twin's seals and nothing else, so that a phone can be given it."""
    return hmac.digest(redaction_key, f"simlab twin {salt}".encode(errors="replace"), "sha256").hex()


def seal(key: str, text: str) -> str:
    return hmac.digest(key.encode(errors="replace"), text.encode(errors="surrogatepass"), "sha256").hex()


def as_text(value: object) -> str:
    """Returns JSON text that is equal for equal values."""
    return json.dumps(value, sort_keys=True)


def zone_at(zones: Sequence[Zone], point: Point) -> Zone:
    return next((zone for zone in zones if zone.box.holds(point)), NOWHERE)


def touch_at(kind: Kind, zones: Sequence[Zone], point: Point) -> Gesture:
    zone = zone_at(zones, point)
    if zone.role not in POSITIONAL:
        return Gesture(kind, zone.name)
    return Gesture(kind, zone.name, x=round(point.x - zone.box.x), y=round(point.y - zone.box.y))


def stroke_from(zones: Sequence[Zone], start: Point, direction: str, length: float) -> Gesture:
    """Returns a stroke on the list if it is vertical, and on the row under its start if not."""
    if direction in ("up", "down"):
        name = zone_at([zone for zone in zones if zone.role in (*TAKES_STROKES, "list")], start).name
    else:
        name = LEFT_EDGE if start.x <= EDGE_POINTS else zone_at(zones, start).name
    return Gesture("stroke", name, direction, length=round(length))


def stroke_between(zones: Sequence[Zone], start: Point, end: Point) -> Gesture:
    across, down = end.x - start.x, end.y - start.y
    if abs(across) > abs(down):
        direction = "right" if across > 0 else "left"
    else:
        direction = "down" if down > 0 else "up"
    return stroke_from(zones, start, direction, math.dist(start, end))


def describe(gesture: Gesture) -> str:
    zone = gesture.zone or "the screen"
    hidden = f"the secret {gesture.secret}" if gesture.secret else "a hidden text"
    text = hidden if gesture.sealed else f'"{gesture.text}"'
    times = f" {gesture.times} times" if gesture.times > 1 else ""
    match gesture.kind:
        case "type" if gesture.text or gesture.sealed:
            return f"type {text} into {zone}{' and submit' if gesture.submit else ''}"
        case "type":
            return f"{'submit' if gesture.submit else 'clear'} {zone}"
        case "stroke" if not gesture.times:
            return "search the whole list"
        case "stroke":
            return f"swipe {gesture.text} on {zone}{times}"
        case "drag":
            return f"drag {zone} to {gesture.text or 'the screen'}"
        case "adjust":
            return f"set {zone} to {text}"
        case "command":
            return f"{zone} {'(hidden)' if gesture.sealed else gesture.text}".rstrip()
        case "return":
            return "press return"
        case "wait":
            return "wait"
    point = f" at {gesture.x},{gesture.y}" if gesture.x or gesture.y else ""
    return f"{'double tap' if gesture.kind == 'double' else gesture.kind} {zone}{point}{times}"
