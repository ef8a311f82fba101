"""Alerts and action sheets."""

from lab.virtual.app import Keys, Touch
from lab.virtual.elements import Element
from lab.virtual.errors import InvalidArgument, InvalidElementState, NotFound, WdaError
from lab.virtual.phone import Phone
from lab.virtual.wda.element_routes import typed_text
from lab.virtual.wda.gesture_routes import tap_at
from lab.virtual.wda.routing import Call, Routes

routes = Routes()


class Unsupported(WdaError):
    code = "unsupported operation"


def open_alert(phone: Phone) -> Element | None:
    """SpringBoard's comes first, then the app's."""
    screen = phone.screen()
    return next(iter((screen.alert or screen.view.root).find("Alert", "Sheet")), None)


def answer(phone: Phone, alert: Element, accept: bool, name: str = "") -> None:
    buttons = [button for button in alert.find("Button") if name in ("", button.label)]
    if not buttons:
        raise InvalidElementState(f"Failed to find button with label {name!r} for alert {alert.label!r}")
    point = buttons[-1 if not name and accept == (alert.kind == "Alert") else 0].box.centre
    phone.send(Touch("tap", point, point))


def _alert(call: Call) -> Element:
    if alert := open_alert(call.phone):
        return alert
    raise NotFound("no such alert", "An attempt was made to operate on a modal dialog when one was not open")


@routes.add("GET /alert/text", scope="both", name="alert")
def text(call: Call) -> str:
    alert = _alert(call)
    in_buttons = {text for button in alert.find("Button") for text in button.find("StaticText")}
    texts = (each for each in alert.find("StaticText", "TextView") if each not in in_buttons)
    return "\n".join(each.label or each.value or "" for each in texts)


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
    """It replaces what the field holds."""
    if "value" not in call.body:
        raise InvalidArgument("Missing 'value' parameter")
    fields = _alert(call).find("TextField", "SecureTextField")
    if len(fields) != 1:
        raise Unsupported(f"The alert has {len(fields)} input fields, not one.")
    keys = Keys("\b" * len(fields[0].value or "") + typed_text(call))
    tap_at(call, fields[0].box.centre)
    call.phone.send(keys)
