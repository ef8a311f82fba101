"""Alerts and action sheets."""

from lab.virtual.app import Keys, Touch
from lab.virtual.elements import TEXT_INPUTS, Element
from lab.virtual.errors import InvalidElementState, NotFound
from lab.virtual.phone import Phone
from lab.virtual.wda.element_routes import typed_text
from lab.virtual.wda.routing import Call, Routes

routes = Routes()


def open_alert(phone: Phone) -> Element | None:
    """SpringBoard's comes first, then the app's."""
    screen = phone.screen()
    return next(iter((screen.alert or screen.view.root).find("Alert", "Sheet")), None)


def answer(phone: Phone, alert: Element, accept: bool, name: str = "") -> None:
    buttons = [button for button in alert.find("Button") if name in ("", button.label)]
    if not buttons:
        raise InvalidElementState(f"Failed to find button with label {name!r} for alert {alert.label!r}")
    point = buttons[-1 if accept == (alert.kind == "Alert") else 0].box.centre
    phone.send(Touch("tap", point, point))


def _alert(call: Call) -> Element:
    if alert := open_alert(call.phone):
        return alert
    raise NotFound("no such alert", "An attempt was made to operate on a modal dialog when one was not open")


@routes.add("GET /alert/text", scope="both", name="alert")
def text(call: Call) -> str:
    return "\n".join(element.label or "" for element in _alert(call).find("StaticText"))


@routes.add("GET /wda/alert/buttons")
def buttons(call: Call) -> object:
    return [button.label for button in _alert(call).find("Button")]


@routes.add("POST /alert/accept", scope="both", acts=True)
def accept(call: Call) -> None:
    answer(call.phone, _alert(call), True, call.body.text("name", ""))


@routes.add("POST /alert/dismiss", scope="both", acts=True)
def dismiss(call: Call) -> None:
    answer(call.phone, _alert(call), False, call.body.text("name", ""))


@routes.add("POST /alert/text", acts=True, name="alertText")
def type_text(call: Call) -> None:
    fields = _alert(call).find(*TEXT_INPUTS)
    if not fields:
        raise InvalidElementState("The alert has no input fields")
    keys, point = Keys(typed_text(call)), fields[0].box.centre
    call.phone.send(Touch("tap", point, point))
    call.phone.send(keys)
