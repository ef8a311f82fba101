"""Reads W3C action sequences as touches and keys."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from lab.virtual.app import LONG_PRESS, Keys, Touch
from lab.virtual.arguments import Arguments
from lab.virtual.elements import Point
from lab.virtual.errors import InvalidArgument, WdaError

SLOP = 10  # Points a finger may stray and still tap.
DOUBLE_TAP_GAP = 0.35
MOST_ACTIONS = 2000
SPECIAL_KEYS = {"\ue003": "\b", "\ue006": "\n", "\ue007": "\n", "\ue00d": " ", "\ue017": "\b"}
Locate = Callable[[str], Point]


def stroke(start: Point, end: Point, held: float) -> Touch:
    if math.dist(start, end) > SLOP:
        return Touch("drag", start, end, held)
    return Touch("hold" if held >= LONG_PRESS else "tap", start, start, held)


def parse(body: Arguments, locate: Locate) -> list[Touch | Keys]:
    """Nothing is returned, and so nothing is done, unless the whole request is valid."""
    try:
        return _events(body, locate)
    except InvalidArgument as error:
        raise WdaError(f'Error Domain=com.facebook.WebDriverAgent Code=1 "{error}"') from None


def _events(body: Arguments, locate: Locate) -> list[Touch | Keys]:
    sources = [Arguments(source, "An action source") for source in body.get("actions", list)]
    if not sources or len({source.text("id") for source in sources}) < len(sources):
        raise InvalidArgument("'actions' needs at least one source, and each needs a unique 'id'.")
    if sum(len(source.get("actions", list)) for source in sources) > MOST_ACTIONS:
        raise InvalidArgument(f"A request may hold at most {MOST_ACTIONS} actions.")
    fingers, keys = [], []
    for source in sources:
        items = _without_cancelled([Arguments(item, "An action") for item in source.get("actions", list)])
        if not items:
            continue
        if source.choice("type", ("pointer", "key")) == "key":
            keys.append(_keys(items))
        else:
            source.nested("parameters").choice("pointerType", ("touch",))
            fingers.append(_touches(items, locate))
    # No app here answers to two fingers at once, and a pinch must not land as two drags.
    return [*(fingers[0] if len(fingers) == 1 else []), *keys]


def _without_cancelled(items: list[Arguments]) -> list[Arguments]:
    """WDA reads pointerCancel as taking back the action before it."""
    kinds = [item.text("type") for item in items]
    return [item for index, item in enumerate(items) if "pointerCancel" not in kinds[index : index + 2]]


def _keys(items: list[Arguments]) -> Keys:
    """WDA types a key as it comes up, and none may be down across a pause."""
    typed, held = [], Counter[str]()
    for item in items:
        kind = item.choice("type", ("keyDown", "keyUp", "pause"))
        if kind == "pause":
            item.number("duration", low=0)
            if held.total():
                break
        elif kind == "keyDown":
            held[item.text("value")] += 1
        else:
            typed.append(item.text("value"))
            held[typed[-1]] -= 1
            if held[typed[-1]] < 0:
                raise InvalidArgument("A keyDown must come before each keyUp.")
    if held.total():
        raise InvalidArgument("A keyUp must come after each keyDown, before any pause.")
    return Keys("".join(SPECIAL_KEYS.get(key, key) for key in typed))


def _touches(items: list[Arguments], locate: Locate) -> list[Touch]:
    touches: list[Touch] = []
    position: Point | None = None
    start: Point | None = None
    held = idle = 0.0
    for item in items:
        kind = item.choice("type", ("pointerMove", "pointerDown", "pointerUp", "pause"))
        if kind == "pointerMove":
            position = _destination(item, position, locate)
        if kind in ("pause", "pointerMove"):
            seconds = item.number("duration", 0, low=0) / 1000
            if start is None:
                idle += seconds
            elif position and math.dist(start, position) <= SLOP:
                held += seconds
        elif position is None:
            raise InvalidArgument(f"A pointerMove must come before {kind}.")
        elif kind == "pointerDown":
            start, held = position, 0.0
        elif start is None:
            raise InvalidArgument("A pointerDown must come before pointerUp.")
        else:
            _append(touches, stroke(start, position, held), idle)
            start, idle = None, 0.0
    return touches


def _append(touches: list[Touch], touch: Touch, gap: float) -> None:
    both_taps = bool(touches) and touches[-1].kind == touch.kind == "tap"
    if both_taps and gap <= DOUBLE_TAP_GAP and math.dist(touches[-1].at, touch.at) <= SLOP:
        touches[-1] = replace(touch, kind="double")
    else:
        touches.append(touch)


def _destination(item: Arguments, position: Point | None, locate: Locate) -> Point:
    origin = item.values.get("origin") or "viewport"
    if origin == "viewport":
        return Point(item.number("x"), item.number("y"))
    if origin != "pointer":
        position = locate(str(next(iter(origin.values())) if isinstance(origin, dict) else origin))
    if position is None:
        raise InvalidArgument("The first pointerMove cannot be relative to the pointer.")
    return Point(position.x + item.number("x", 0), position.y + item.number("y", 0))
