"""W3C action sequences. One request becomes one step, so it may hold one gesture or one run of keys."""

import math
from dataclasses import dataclass

from lab.agents.proxy.translate.entries import at_the_cursor
from lab.agents.proxy.translate.scene import Scene, Translation, handle_in
from lab.agents.proxy.translate.touches import LONG_PRESS, SLOP, SLOW_MOVE, stroke
from lab.agents.proxy.wire import Arguments, Command, Unrecordable
from lab.errors import BadInput
from lab.screens.geometry import Point

MOST_ACTIONS = 2000
DOUBLE_TAP_GAP = 0.35  # Seconds.
_REST = 0.1  # A finger that stops this long before it lifts leaves no glide.
_NAMED_KEYS = {"\ue003": "\b", "\ue017": "\b", "\ue006": "\n", "\ue007": "\n", "\ue00d": " "}


@dataclass(slots=True, kw_only=True)
class _Touch:
    points: list[Point]
    gap: float  # Since the touch before it.
    held: float = 0.0
    moving: float = 0.0
    rested: float = 0.0

    @property
    def moved(self) -> bool:
        return math.dist(self.points[0], self.points[-1]) > SLOP


def actions(command: Command, scene: Scene) -> Translation:
    sources = _sources(command.body)
    if sum(len(items) for _, items in sources) > MOST_ACTIONS:
        raise BadInput(f"A request may hold at most {MOST_ACTIONS} actions.")
    busy = [(kind, items) for kind, items in sources if any(item.text("type") != "pause" for item in items)]
    if len(busy) != 1:
        raise Unrecordable("A W3C request has to use one finger, or the keys alone.")
    kind, items = busy[0]
    if kind == "key":
        return at_the_cursor(_keys(items), scene)
    screen = scene.look()
    touches = _touches(items, scene)
    double = len(touches) == 2 and _is_double_tap(*touches)
    if not (double or len(touches) == 1):
        raise Unrecordable(f"The request holds {len(touches)} touches. Send one gesture in each.")
    touch = touches[0]
    start, end = touch.points[0], touch.points[-1]
    if any(_distance_to_line(point, start, end) > 2 * SLOP for point in touch.points):
        raise Unrecordable("The lab's strokes are straight, and this one bends.")
    moving = max(touch.moving, SLOW_MOVE) if touch.rested >= _REST else touch.moving
    return stroke(screen, start, end, scene, held=touch.held, moving=moving, double=double)


def _sources(body: Arguments) -> list[tuple[str, list[Arguments]]]:
    """WDA has only a general error for what it will not do, and that would leave the step unknown."""
    sources = body.objects("actions")
    ids = [source.text("id") for source in sources]
    if not all(ids) or len(set(ids)) < len(ids):
        raise BadInput("Each action source needs an 'id' of its own.")
    used = [source for source in sources if source.items("actions")]
    for source in used:
        is_finger = (
            source.text("type") == "pointer"
            and source.nested("parameters").text("pointerType", "") == "touch"
        )
        if not (is_finger or source.text("type") == "key"):
            raise BadInput("WDA takes sources of the type 'key', and 'pointer' with the pointerType 'touch'.")
    return [(source.text("type"), source.objects("actions")) for source in used]


def _keys(items: list[Arguments]) -> str:
    """WDA types a key as it comes up."""
    pressed, released = (
        [item.text("value") for item in items if item.text("type") == kind] for kind in ("keyDown", "keyUp")
    )
    if sorted(pressed) != sorted(released):
        raise BadInput("Each keyDown needs its keyUp.")
    if any(key.isalnum() or key.isascii() for value in released for key in value[1:]):
        raise BadInput("WDA types only the first character of a key's 'value'. Send one key for each.")
    keys = "".join(_NAMED_KEYS.get(key, key) for key in released)
    if any("\ue000" <= key <= "\ue05d" for key in keys):
        raise Unrecordable("Of W3C's special keys, the lab has return, space and backspace.")
    return keys


def _touches(items: list[Arguments], scene: Scene) -> list[_Touch]:
    touches: list[_Touch] = []
    position: Point | None = None
    down: _Touch | None = None
    idle = 0.0
    for item in items:
        kind, seconds = item.text("type"), item.duration("duration", 0) / 1000
        if kind == "pointerMove":
            before, position = position, _destination(item, position, scene)
            if before and not (down or touches) and math.dist(before, position) > SLOP:
                raise Unrecordable("WDA touches the screen at the first pointerMove, so it cannot hover.")
        if kind == "pointerDown" and position and not down:
            down = _Touch(points=[position], gap=idle)
        elif kind == "pointerUp" and down:
            touches.append(down)
            down, idle = None, 0.0
        elif kind not in ("pause", "pointerMove"):
            raise BadInput("A touch is a pointerMove, a pointerDown, any moves and pauses, and a pointerUp.")
        elif down and position:
            _extend(down, position, seconds)
        else:
            idle += seconds
    return [*touches, down] if down else touches


def _extend(touch: _Touch, position: Point, seconds: float) -> None:
    resting = position == touch.points[-1]
    touch.points.append(position)
    if not touch.moved:
        touch.held += seconds
    elif resting:
        touch.rested += seconds
    else:
        touch.moving, touch.rested = touch.moving + touch.rested + seconds, 0.0


def _destination(item: Arguments, position: Point | None, scene: Scene) -> Point:
    origin = item.values.get("origin") or "viewport"
    if origin == "viewport":
        return Point(item.number("x"), item.number("y"))
    base = position if origin == "pointer" else scene.rect(handle_in(origin)).center
    if base is None:
        raise BadInput("The first pointerMove cannot be relative to the pointer.")
    return Point(base.x + item.number("x", 0), base.y + item.number("y", 0))


def _is_double_tap(first: _Touch, second: _Touch) -> bool:
    both_taps = all(not touch.moved and touch.held < LONG_PRESS for touch in (first, second))
    return both_taps and second.gap <= DOUBLE_TAP_GAP and math.dist(first.points[0], second.points[0]) <= SLOP


def _distance_to_line(point: Point, start: Point, end: Point) -> float:
    dx, dy = end.x - start.x, end.y - start.y
    along = ((point.x - start.x) * dx + (point.y - start.y) * dy) / (dx * dx + dy * dy or 1)
    share = min(max(along, 0), 1)
    return math.dist(point, (start.x + share * dx, start.y + share * dy))
