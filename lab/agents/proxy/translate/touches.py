"""Taps, strokes and scrolls."""

import math
from dataclasses import replace

from lab.agents.proxy.translate.entries import focused_field
from lab.agents.proxy.translate.scene import Scene, Translation, handle_in, offset
from lab.agents.proxy.translate.spots import Spot, are_nested, spot_at, spot_of
from lab.agents.proxy.wire import Answered, Arguments, Command, Reply, Unrecordable
from lab.errors import BadInput
from lab.screens.element import Direction
from lab.screens.geometry import Point, Rect
from lab.screens.screen import Screen
from lab.session.planning.touches import HEADINGS
from lab.tasks.actions import Answer, Drag, Press, Scroll, Set, Swipe, Tap

SLOP = 10  # Points that a finger may stray and still tap.
LONG_PRESS = 0.5  # Seconds.
FLICK, SLOW_MOVE = 0.15, 1.0  # Seconds of a move that leaves a list gliding, and of one that does not.
_SWIPE_SHARE = 0.45  # XCTest does not say how far it swipes.
# WDA scrolls in up to 20 strokes, each over at most this share of the frame, and skips one of 20 points.
_STROKE_SHARE, _MOST_STROKES, _LEAST_STROKE = 0.75, 20, 20
_SILENT_KEYS = {"delete", "shift", "more", "numbers", "letters"}  # They spell nothing.


def tap(command: Command, scene: Scene) -> Translation:
    return _tap_on(*_touched(command, scene), scene)


def double_tap(command: Command, scene: Scene) -> Translation:
    return _tap_on(*_touched(command, scene), scene, double=True)


def hold(command: Command, scene: Scene) -> Translation:
    return _tap_on(*_touched(command, scene), scene, held=command.body.duration("duration"))


def several_taps(command: Command, scene: Scene) -> Translation:
    taps, fingers = command.body.number("numberOfTaps"), command.body.number("numberOfTouches")
    if fingers != 1 or taps not in (1, 2):
        raise Unrecordable("The lab has single and double taps with one finger, and no others.")
    # WDA takes no point here.
    return _tap_on(*_touched(replace(command, body=Arguments()), scene), scene, double=taps == 2)


def drag(command: Command, scene: Scene) -> Translation:
    screen, body = scene.look(), command.body
    frame, has_velocity = scene.frame(command, screen), command.path.endswith("Velocity")
    if has_velocity and command.element:
        start, end = frame.center, scene.rect(handle_in(body.text("toElement"))).center
    else:  # WDA reads a missing coordinate as 0.
        start, end = (
            Point(frame.x + body.number(f"{which}X", 0), frame.y + body.number(f"{which}Y", 0))
            for which in ("from", "to")
        )
    held = body.duration("pressDuration" if has_velocity else "duration", 0)
    return stroke(screen, start, end, scene, held=held, moving=SLOW_MOVE)


def swipe(command: Command, scene: Scene) -> Translation:
    screen = scene.reach(command.element).screen if command.element else scene.look()
    frame = scene.frame(command, screen)
    start = offset(frame, command.body)
    return _swipe(screen, start, _moved(start, frame, command.body, _SWIPE_SHARE), FLICK)


def scroll(command: Command, scene: Scene) -> Translation:
    """WDA takes the first of these arguments that it is given."""
    body = command.body
    if "name" in body:
        return _scroll_to_last(command, scene, "name", body.text("name"))
    if "direction" in body:
        if not body.text("direction").islower():
            raise BadInput("WDA scrolls only in a 'direction' that is written in lower case.")
        screen = scene.look()
        frame = scene.frame(command, screen)
        dx, dy = _moved(Point(0, 0), frame, body, -body.number("distance", 1))
        if abs(dx + dy) <= _LEAST_STROKE:
            raise Answered(Reply.of(None, scene.wda_session))
        x, y = (_STROKE_SHARE if each < 0 else 1 - _STROKE_SHARE for each in (dx, dy))
        start = Point(frame.x + x * frame.width, frame.y + y * frame.height)
        return _swipe(screen, start, Point(start.x + dx, start.y + dy), SLOW_MOVE)
    if "predicateString" in body:
        return _scroll_to_last(command, scene, "predicate string", body.text("predicateString"))
    return scroll_to(command, scene)


def single_strokes(command: Command) -> list[Command]:
    """Returns commands that do what this one does, and of which none makes WDA scroll twice."""
    body = command.body
    if not command.route.endswith("/scroll") or "name" in body or "direction" not in body:
        return [command]
    whole, rest = divmod(abs(distance := body.number("distance", 1)), _STROKE_SHARE)
    shares = [*[_STROKE_SHARE] * min(int(whole), _MOST_STROKES), rest][:_MOST_STROKES]
    return [
        replace(command, body=Arguments(body.values | {"distance": math.copysign(share, distance)}))
        for share in shares
    ]


def scroll_to(command: Command, scene: Scene) -> Translation:
    if command.element is None:
        raise BadInput("Give a direction, a name or a predicateString to scroll by.")
    return _scroll_until(command.element, scene)


def turn_wheel(command: Command, scene: Scene) -> Translation:
    found, body = scene.reach(str(command.element)), command.body
    if found.element and body.text("value", ""):
        target = spot_of(found.screen, found.element).target
        return Translation(Set(target=target, to=body.text("value")), found.element)
    sign = 1 if body.text("order").lower() == "next" else -1
    x, y = found.rect.center
    point = Point(x, y + sign * body.number("offset", 0.2) * found.rect.height)
    return _tap_on(found.screen, spot_at(found.screen, point), scene)


def dismiss_keyboard(command: Command, scene: Scene) -> Translation:
    screen, names = scene.look(), command.body.items("keyNames")
    for node in screen.tree.nodes:
        is_key = (
            node.type in ("Key", "Button") and screen.keyboard and screen.keyboard.contains(node.rect.center)
        )
        if is_key and node.visible and (node.name in names or node.label in names):
            return _tap_on(screen, spot_at(screen, node.rect.center), scene)
    return Translation(Press(button="dismiss_keyboard"))


def stroke(
    screen: Screen,
    start: Point,
    end: Point,
    scene: Scene,
    *,
    held: float,
    moving: float,
    double: bool = False,
) -> Translation:
    """One finger from touching to lifting. `held` is the time before it moves."""
    if not screen.size.contains(start):
        raise Unrecordable("The touch begins outside the screen.")
    if math.dist(start, end) <= SLOP:
        return _tap_on(screen, spot_at(screen, start), scene, held=held, double=double)
    if held >= LONG_PRESS and screen.size.contains(end):
        source, to = spot_at(screen, start, exact=True), spot_at(screen, end, exact=True)
        return Translation(Drag(source=source.target, to=to.target, hold=held), source.element, held + moving)
    return _swipe(screen, start, end, moving)


def _touched(command: Command, scene: Scene) -> tuple[Screen, Spot]:
    body = command.body
    if command.element is None:
        screen = scene.look()
        point = offset(screen.size, body)
    elif command.route.endswith("/click") or not ("x" in body or "y" in body):
        found = scene.reach(command.element)
        screen, point, element = found.screen, found.rect.center, found.element
        under = screen.element_at(point)
        # XCTest aims at a switch's toggle, and at whatever part of a covered element is free.
        is_switch = any(node.type == "Switch" for node in found.nodes)
        if element and (is_switch or not (under and are_nested(screen, under, element))):
            return screen, spot_of(screen, element)
    else:
        screen = scene.look()
        point = offset(scene.rect(command.element), body)
    if not screen.size.contains(point):
        raise Unrecordable("The touch lies outside the screen.")
    return screen, spot_at(screen, point)


def _tap_on(
    screen: Screen, spot: Spot, scene: Scene, *, held: float = 0, double: bool = False
) -> Translation:
    element, held = spot.element, held if held >= LONG_PRESS else 0
    plain = not (held or double)
    if element and element.role == "key":
        if plain and element.label and element.label == screen.return_key:
            return Translation(Press(button="return"))
        field = focused_field(screen, scene)
        if element.label.lower() not in _SILENT_KEYS and (field is None or field.role == "secure"):
            raise Unrecordable("Taps on keys would spell out a secure field's text. Type it instead.")
    if element and plain and screen.alert:
        namesakes = [button.index for button in screen.alert.buttons if button.label == element.label]
        if element.label and namesakes == [element.index]:
            return Translation(Answer(button=element.label), element)
    return Translation(Tap(target=spot.target, hold=held, double=double), element, held)


def _swipe(screen: Screen, start: Point, end: Point, seconds: float) -> Translation:
    dx, dy = end.x - start.x, end.y - start.y
    sideways = abs(dx) > abs(dy)
    direction: Direction = ("right" if dx > 0 else "left") if sideways else ("down" if dy > 0 else "up")
    element = screen.element_at(start)
    # A list scrolls the same from any row, but a row that is swiped sideways or a wheel is being aimed at.
    aimed = element and element.hit and element.enabled and element.role != "key"
    if not (element and aimed and (sideways or element.role == "picker" or screen.alert)):
        element = None
    action = Swipe(
        direction=direction,
        on=spot_of(screen, element).target if element else None,
        path=(round(start.x), round(start.y), round(end.x), round(end.y)),
        seconds=round(max(seconds, 0.05), 2),
    )
    return Translation(action, element, seconds)


def _moved(point: Point, frame: Rect, body: Arguments, share: float) -> Point:
    name = body.text("direction").lower()
    for direction, (dx, dy) in HEADINGS.items():
        if direction == name:
            return Point(point.x + dx * share * frame.width, point.y + dy * share * frame.height)
    raise BadInput(f"'direction' must be one of {', '.join(HEADINGS)}.")


def _scroll_to_last(command: Command, scene: Scene, using: str, value: str) -> Translation:
    path = f"/element/{command.element}/element" if command.element else "/element"
    search = {"using": using, "value": value}
    matches = scene.ask(path + "s", search) or [scene.ask(path, search)]  # The second gives WDA's error.
    return _scroll_until(handle_in(matches[-1]), scene)


def _scroll_until(handle: str, scene: Scene) -> Translation:
    found = scene.reach(handle)
    if found.element is None:
        raise Unrecordable("The lab scrolls to controls and texts, and that element is a mere container.")
    return Translation(Scroll(until=spot_of(found.screen, found.element).target))
