"""What a planner is given, and what it returns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from lab.devices.provider import Controls
from lab.drivers.wda.client import Wda
from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.geometry import Point, Rect
from lab.screens.matching import NoMatch
from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.session.observing.rows_seen import RowsSeen
from lab.session.observing.view import View
from lab.tasks.actions import quoted
from lab.tasks.task import Task


@dataclass(frozen=True, slots=True, kw_only=True)
class StepContext:
    wda: Wda
    controls: Controls | None
    task: Task
    launch: Callable[[str], None]  # Starts an app, with the task's arguments if it is the task's own.
    settle: Callable[[], View]  # For a move that has to look part-way.
    next_change: Callable[[float], View | None]  # Waits so many seconds for the screen to change by itself.
    pause_until: Callable[[float], None]  # Gives the app until then to answer.
    rows: RowsSeen
    reveal_secret: Callable[[str], str]
    local_path: Callable[[str], str]  # Where this machine keeps a file that the task names.
    attended: bool = False  # A person approved what one screen showed, so nothing is sent blind.


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    send: Callable[[], str | None] | None  # None if there is nothing to do. May return a note.
    element: Element | None = None
    point: Point | None = None
    settles: bool = False  # `send` ends with its own look at the screen.
    verify: Callable[[View], object] | None = None  # Raises StepFailed until the result shows.
    note: str = ""


class Interrupted(StepFailed):
    """An alert came up before the action took effect, so it can safely begin again."""

    code = "unexpected_alert"

    def __init__(self, view: View) -> None:
        buttons = view.shown.alert.buttons if view.shown.alert else ()
        super().__init__(
            f"The alert {quoted(view.shown.title)} is in the way "
            f"(buttons: {', '.join(quoted(button.label) for button in buttons) or 'none'}). "
            "Answer it with `alert: BUTTON`, or declare it under `interruptions`."
        )


def require_no_alert(view: View) -> None:
    if view.screen.alert:
        raise Interrupted(view)


def same_rect(one: Rect, other: Rect) -> bool:
    return all(abs(a - b) <= 1 for a, b in zip(one, other, strict=True))


def tap(element: Element, point: Point, view: View, context: StepContext) -> None:
    """Attended, WDA is given the element, so that nothing is tapped if it has gone since the last read."""
    if not context.attended:
        return context.wda.tap(point)
    node = view.screen.tree.nodes[element.index]
    for handle in context.wda.elements_named(node.type, node.name):
        if same_rect(context.wda.element_rect(handle), node.rect):
            return context.wda.tap_element(handle, Point(point.x - node.rect.x, point.y - node.rect.y))
    raise StepFailed(f"{describe(view.as_shown(element))} moved, so nothing was tapped.", code="moved")


def look_again(view: View, context: StepContext) -> None:
    """Between the commands of one attended action."""
    if context.attended:
        now = context.settle().screen
        alerts = {screen.alert and screen.alert.text for screen in (now, view.screen)}
        if now.app != view.screen.app or len(alerts) > 1:
            raise StepFailed("The screen changed part-way, so the rest was not sent.", code="moved")


def touchable(view: View, target: Target, prefer: Collection[str] = ()) -> tuple[Element, Point]:
    try:
        element = view.resolve(target, prefer)
    except NoMatch:
        require_no_alert(view)
        raise
    name = describe(view.as_shown(element))
    if not element.enabled:
        raise StepFailed(f"{name} is disabled, so nothing was sent.", code="disabled")
    point = element.hit or (element.increment if "stepper" in prefer else None)
    if point is None:
        raise StepFailed(f"{name} is covered, so a touch would land elsewhere.", code="covered")
    return element, point
