"""Sets switches, sliders, picker wheels and steppers, and confirms the value on the screen that follows."""

import re
from collections.abc import Callable

from lab.drivers import commands
from lab.drivers.driver import same_rect
from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.geometry import Point
from lab.screens.screen import Element
from lab.screens.text import fold
from lab.screens.values import NUMBER, number_in, share_of, switch_state
from lab.session.observing.view import View
from lab.session.planning.plan import (
    Plan,
    Send,
    StepContext,
    look_again,
    require_no_alert,
    tap_on,
    touchable,
)
from lab.tasks.actions import Set, quoted

SETTABLE = ("switch", "slider", "picker", "stepper")
SLIDER_TOLERANCE = 0.03  # XCTest drags the thumb, and lands near the place rather than on it.
MOST_STEPPER_TAPS = 100


def plan_set(action: Set, view: View, context: StepContext) -> Plan:
    element, point = touchable(view, action.target, SETTABLE)
    name = describe(view.as_shown(element))
    command: commands.Command
    reached: Callable[[str], bool]
    match element.role:
        case "switch":
            state = switch_state(action.to)
            if not state:
                raise _unusable(action, name, "on or off")
            command, reached = tap_on(element, point, view, context), (lambda value: value == state)
        case "slider":
            share = share_of(action.to)
            if share is None:
                raise _unusable(action, name, "a share such as 40% or 0.4")
            command = _adjustment(element, view, f"{share:g}")
            if "%" not in element.value:
                return Plan(
                    commands=[command], element=element, note="The slider reports no percentage to confirm."
                )
            reached = lambda value: _near(share_of(value), share)  # noqa: E731
        case "picker":
            command = _adjustment(element, view, action.to)
            reached = lambda value: _wheel_shows(value, action.to)  # noqa: E731
        case "stepper":
            return _plan_stepper(action, element, name, view, context)
        case _:
            remedy = "use `type`" if element.is_input else "tap it instead"
            raise StepFailed(
                f"{name} is not a switch, slider, picker or stepper; {remedy}.", code="not_settable"
            )
    if reached(element.value):
        return Plan(element=element, note="It already had that value.")
    return Plan(
        commands=[command],
        element=element,
        point=point,
        verify=lambda now: _confirm(action, element, now, reached),
    )


def _plan_stepper(action: Set, stepper: Element, name: str, view: View, context: StepContext) -> Plan:
    if not NUMBER.fullmatch(action.to):
        raise _unusable(action, name, "a number, or a count of taps such as +2 or -1")
    if action.to[0] in "+-":
        taps = round(float(action.to))
        point = _stepper_button(stepper, taps, name)

        def tap_along(send: Send) -> None:
            for _ in range(abs(taps)):
                look_again(view, context)
                send(commands.Tap(point))

        return Plan(procedure=tap_along, element=stepper, point=point)
    wanted, value = float(action.to), number_in(stepper.value)
    if value is None:
        raise _unusable(action, name, "a count of taps such as +2 or -1, as it reports no number")
    if value == wanted:
        return Plan(element=stepper, note="It already had that value.")
    rising = wanted > value

    def tap_until_there(send: Send) -> None:
        # Its step size is unknown, so every tap is read back.
        element, last = stepper, value
        for _ in range(MOST_STEPPER_TAPS):
            send(commands.Tap(_stepper_button(element, 1 if rising else -1, name)))
            now = context.observer.settle()
            require_no_alert(now)
            element = _again(action, stepper, now)
            reading = number_in(element.value)
            if reading == wanted:
                return
            if reading is None or reading == last or (reading > wanted) == rising:
                break
            last = reading
        raise StepFailed(f"The stepper reads {quoted(element.value)}, not {action.to}.", code="not_set")

    return Plan(procedure=tap_until_there, element=stepper, settles=True)


def _stepper_button(stepper: Element, taps: int, name: str) -> Point:
    point = stepper.increment if taps > 0 else stepper.decrement
    if point is None or abs(taps) > MOST_STEPPER_TAPS:
        raise StepFailed(f"{name} cannot go that far (at most {MOST_STEPPER_TAPS} taps).", code="not_set")
    return point


def _confirm(action: Set, element: Element, view: View, reached: Callable[[str], bool]) -> None:
    if view.screen.alert:
        return  # The app asks first; the next step answers.
    now = _again(action, element, view)
    if not reached(now.value):
        raise StepFailed(f"{describe(view.as_shown(now))} did not become {action.to}.", code="not_set")


def _again(action: Set, element: Element, view: View) -> Element:
    """A wheel has no label and is named by its value, which has just changed, so look where it was first."""
    for other in view.screen.elements:
        same_name = (other.role, other.label, other.id) == (element.role, element.label, element.id)
        if same_name and same_rect(other.rect, element.rect):
            return other
    return view.resolve(action.target, SETTABLE)


def _adjustment(element: Element, view: View, value: str) -> commands.Adjust:
    node_type, area = "PickerWheel" if element.role == "picker" else "Slider", element.control
    earlier = view.screen.tree.nodes[: element.index]
    beneath = sum(node.type == node_type and area.contains(node.rect.center) for node in earlier)
    return commands.Adjust(node_type, area, beneath, value)


def _unusable(action: Set, name: str, wanted: str) -> StepFailed:
    return StepFailed(f"{name} cannot be set to {quoted(action.to)}. Give {wanted}.", code="bad_value")


def _near(share: float | None, wanted: float) -> bool:
    return share is not None and abs(share - wanted) <= SLIDER_TOLERANCE


def _wheel_shows(value: str, wanted: str) -> bool:
    """A wheel speaks its selection: "5" reads "5 o’clock", and "May" may read "May, 5 of 12"."""
    spoken = r"[ ,]\D.*" if wanted.isdigit() else r", \d+ \D+ \d+"
    return re.fullmatch(f"{re.escape(fold(wanted))}(?:{spoken})?", fold(value)) is not None
