"""Taps, swipes, drags and alert buttons."""

from lab.drivers import commands
from lab.drivers.driver import NoAlert
from lab.errors import StepFailed
from lab.screens.element import Direction
from lab.screens.geometry import Point, Rect
from lab.screens.matching import NoMatch
from lab.screens.nodes import DIALOGS
from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.session.observing.view import View
from lab.session.planning.plan import Plan, Send, StepContext, require_no_alert, tap_on, touchable
from lab.tasks.actions import Answer, Drag, Swipe, Tap, quoted

HEADINGS: dict[Direction, tuple[int, int]] = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
OPPOSITE: dict[Direction, Direction] = {"up": "down", "down": "up", "left": "right", "right": "left"}
PAGE = 0.7  # Pages overlap, so that no row is skipped.
_TAKES_DRAGS = ("picker", "slider", "switch", "stepper", "key")
SWIPE_SHARE = 0.5  # Enough to turn a page; a full swipe across a row would delete it unasked.


def plan_tap(action: Tap, view: View, context: StepContext) -> Plan:
    element, point = touchable(view, action.target)
    if action.double:
        return Plan(commands=[commands.DoubleTap(point)], element=element, point=point)
    if action.hold:
        return Plan(commands=[commands.LongPress(point, action.hold)], element=element, point=point)
    return _press(element, point, view, context)


def plan_answer(action: Answer, view: View, context: StepContext) -> Plan:
    if not view.shown.alert:
        raise StepFailed(f"No alert is showing, so {quoted(action.button)} was not pressed.", code="no_alert")
    target = Target(label=action.button, role="button")
    try:
        view.resolve(target)
    except NoMatch:
        names = ", ".join(quoted(button.label) for button in view.shown.alert.buttons)
        raise StepFailed(
            f"The alert has no button {quoted(action.button)}. It has: {names}.", code=NoMatch.code
        ) from None
    return _press(*touchable(view, target), view, context)


def plan_swipe(action: Swipe, view: View, context: StepContext) -> Plan:
    element, area = None, view.screen.size
    if action.on:
        element, point = touchable(view, action.on)
        area = _swiped_area(element, point, view.screen.size, action.direction)
    else:
        require_no_alert(view)
        if keyboard := view.screen.keyboard:
            area = Rect(area.x, area.y, area.width, keyboard.y - area.y)
    start, end = across(area, action.direction, SWIPE_SHARE)
    if action.path:
        x, y, to_x, to_y = action.path
        dx, dy = (point.x - x, point.y - y) if element and not element.area.contains((x, y)) else (0, 0)
        dx = 0 if element and element.area.contains((x, y + dy)) else dx
        start, end = Point(x + dx, y + dy), Point(to_x + dx, to_y + dy)
    return Plan(
        commands=[commands.Stroke(start, end, move=action.seconds)],
        element=element,
        point=start,
    )


def plan_drag(action: Drag, view: View, context: StepContext) -> Plan:
    element, start = touchable(view, action.source)
    _, end = touchable(view, action.to)
    return Plan(
        commands=[
            commands.Stroke(start, end, hold=action.hold, move=action.seconds, rest=0.2 if action.hold else 0)
        ],
        element=element,
        point=start,
    )


def across(area: Rect, direction: Direction, share: float) -> tuple[Point, Point]:
    dx, dy = HEADINGS[direction]
    reach_x, reach_y = dx * area.width * share / 2, dy * area.height * share / 2
    x, y = area.center
    return Point(x - reach_x, y - reach_y), Point(x + reach_x, y + reach_y)


def page_turn(view: View, area: Rect, way: Direction, share: float = PAGE) -> commands.Stroke:
    start, end = across(area, OPPOSITE[way], share)
    if way in ("up", "down"):
        # A drag that starts on a wheel or a slider changes its value instead of scrolling.
        lanes = [start.x, area.x + area.width * 0.25, area.x + 6]
        x = next((x for x in lanes if not _takes_drags(view, Point(x, start.y))), lanes[-1])
        start, end = Point(x, start.y), Point(x, end.y)
    return commands.Stroke(start, end, rest=0.1)


def _takes_drags(view: View, point: Point) -> bool:
    element = view.screen.element_at(point)
    return element is not None and element.role in _TAKES_DRAGS and element.control.contains(point)


def _swiped_area(element: Element, point: Point, screen: Rect, direction: Direction) -> Rect:
    """A label in a row stands for the row: a swipe as short as the label would be a tap."""
    rect = element.rect
    if direction in ("left", "right"):
        wide = rect.width >= screen.width / 2
        left, right = (max(rect.x, 0), min(rect.right, screen.right)) if wide else (0, screen.right)
        return Rect(left, point.y, right - left, 0)
    top, bottom = max(rect.y, 0), min(rect.bottom, screen.bottom)
    if bottom - top >= screen.height / 4:
        return Rect(point.x, top, 0, bottom - top)
    reach = screen.height / 4  # The finger starts on the element, however small it is.
    centre = point.y + HEADINGS[direction][1] * reach * SWIPE_SHARE / 2
    return Rect(point.x, centre - reach / 2, 0, reach)


def _press(element: Element, point: Point, view: View, context: StepContext) -> Plan:
    alert = view.screen.alert
    named = [button.index for button in alert.buttons if button.label == element.label] if alert else []

    # A device answers the first dialog that it finds, which of several need not be the one on top.
    dialogs = sum(node.type in DIALOGS for node in view.screen.tree.nodes) if named else 0

    tap = tap_on(element, point, view, context)

    def answer(send: Send) -> None:
        try:
            # By name, since system alerts keep portrait coordinates over a landscape app.
            send(commands.AnswerAlert(element.label))
        except NoAlert:  # Either it has gone, or it is a menu that only looks like an alert.
            if context.observer.settle().screen.layout != view.screen.layout:
                raise StepFailed("The alert went away before it was answered.", code="no_alert") from None
            send(tap)

    if named == [element.index] and dialogs == 1:
        return Plan(procedure=answer, element=element, point=point)
    return Plan(commands=[tap], element=element, point=point)
