"""Taps, presses, drags and swipes."""

from lab.virtual.app import Touch
from lab.virtual.elements import Box, Element, Point
from lab.virtual.errors import InvalidArgument, NotFound
from lab.virtual.wda import w3c
from lab.virtual.wda.lookup import find
from lab.virtual.wda.routing import Call, Routes

DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
routes = Routes()


def _both_forms(gesture: str) -> tuple[str, str]:
    return f"POST /wda/{gesture}", f"POST /wda/element/:element/{gesture}"


def tap_at(call: Call, point: Point) -> None:
    call.phone.send(Touch("tap", point, point))


def reveal(call: Call, element: Element) -> None:
    """Drag an element that is not visible to the upper middle of the screen, clear of any keyboard."""
    if not element.visible:
        root = call.active()[1]
        start = Point(20, root.box.height * 0.4)
        # A list that does not reach that point has to be dragged by its own middle.
        for scroller in root.find("ScrollView"):
            if scroller.visible and not scroller.box.holds(start) and element in scroller.walk():
                start = scroller.box.centre
        call.phone.send(Touch("drag", start, Point(start.x, 2 * start.y - element.box.centre.y)))


def _point(call: Call, box: Box) -> Point:
    """An offset from the box's top left; with none given, its centre."""
    body = call.body
    if ("x" in body) != ("y" in body):
        raise InvalidArgument("Both x and y coordinates must be provided")
    return Point(box.x + body.number("x"), box.y + body.number("y")) if "x" in body else box.centre


@routes.add(*_both_forms("tap"), acts=True)
def tap(call: Call) -> None:
    tap_at(call, _point(call, call.element().box))


@routes.add(*_both_forms("doubleTap"), acts=True)
def double_tap(call: Call) -> None:
    point = _point(call, call.element().box)
    call.phone.send(Touch("double", point, point))


@routes.add(*_both_forms("tapWithNumberOfTaps"), acts=True)
def several_taps(call: Call) -> None:
    """It takes no point."""
    taps, fingers = call.body.number("numberOfTaps", low=1, high=10), call.body.number("numberOfTouches")
    point = call.element().box.centre
    if fingers == 1:
        for touch in (
            [Touch("double", point, point)] if taps == 2 else [Touch("tap", point, point)] * int(taps)
        ):
            call.phone.send(touch)


@routes.add(*_both_forms("touchAndHold"), acts=True)
def touch_and_hold(call: Call) -> None:
    point = _point(call, call.element().box)
    call.phone.send(w3c.stroke(point, point, call.body.number("duration", low=0)))


@routes.add(*_both_forms("dragfromtoforduration"), acts=True)
def drag(call: Call) -> None:
    box = call.element().box
    start, end = (
        Point(box.x + call.body.number(f"{which}X", 0), box.y + call.body.number(f"{which}Y", 0))
        for which in ("from", "to")
    )
    call.phone.send(w3c.stroke(start, end, call.body.number("duration", 0, low=0)))


@routes.add(*_both_forms("swipe"), acts=True)
def swipe(call: Call) -> None:
    across, down = DIRECTIONS[call.body.choice("direction", DIRECTIONS)]
    box = call.element().box
    start = _point(call, box)
    end = Point(start.x + across * 0.45 * box.width, start.y + down * 0.45 * box.height)
    call.phone.send(Touch("drag", start, end))


def _scroll_by(call: Call, distance: float) -> None:
    """WDA makes up to 20 strokes, over at most three quarters of the box each, and skips a short one."""
    across, down = DIRECTIONS[call.body.choice("direction", DIRECTIONS)]
    box = call.element().box
    x, y = (0.75 if each > 0 else 0.25 for each in (across, down))
    start = Point(box.x + x * box.width, box.y + y * box.height)
    for count in range(20):
        length = min(0.75, distance - 0.75 * count) * (box.width if across else box.height)
        if length > 20:
            call.phone.send(Touch("drag", start, Point(start.x - across * length, start.y - down * length)))


@routes.add(*_both_forms("scroll"), acts=True)
def scroll(call: Call) -> None:
    """WDA takes the first of these arguments that it is given."""
    if "name" in call.body:
        _reveal_last(call, "name", call.body.text("name"))
    elif "direction" in call.body:
        _scroll_by(call, call.body.number("distance", 1, low=0))
    elif "predicateString" in call.body:
        _reveal_last(call, "predicate string", call.body.text("predicateString"))
    elif "toVisible" in call.body:
        reveal(call, call.element())
    else:
        raise InvalidArgument("Unsupported scroll type")


def _reveal_last(call: Call, using: str, value: str) -> None:
    if not (found := find(call.element(), using, value, call.depth)):
        raise NotFound("no such element", f"No element matches the {using} {value!r}")
    reveal(call, found[-1])


@routes.add("POST /actions", acts=True)
def actions(call: Call) -> None:
    call.check_app_is_alive()
    for event in w3c.parse(call.body, lambda element_id: call.recall(element_id).box.centre):
        call.phone.send(event)
