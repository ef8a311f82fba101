"""Finding elements, reading them and giving them values."""

from collections.abc import Callable
from functools import partial

from lab.virtual.app import LONGEST_TEXT, Adjust, Keys
from lab.virtual.elements import TEXT_INPUTS, Element, Point
from lab.virtual.errors import InvalidArgument, InvalidElementState, NotFound, WdaError
from lab.virtual.wda.attributes import READERS, reader
from lab.virtual.wda.gesture_routes import reveal, tap_at
from lab.virtual.wda.lookup import find
from lab.virtual.wda.routing import Call, Routes
from lab.virtual.wda.session import id_of

W3C_KEY = "element-6066-11e4-a52e-4f735466cecf"
routes = Routes()


# What `elementResponseAttributes` may name. As in W3C, an element's `name` is its type.
_RESPONSE_FIELDS: dict[str, Callable[[Element], object]] = {
    **{name: READERS[name] for name in ("type", "label", "rect", "enabled", "selected")},
    "name": READERS["type"],
    "displayed": READERS["visible"],
    "text": lambda element: element.value or element.label,
}


def _reference(call: Call, element: Element, identity: str, *, by_focus: bool = False) -> object:
    element_id = call.own_session.remember(identity, by_focus=by_focus)
    reference: dict[str, object] = {"ELEMENT": element_id, W3C_KEY: element_id}
    if not call.setting("shouldUseCompactResponses"):
        for name in str(call.setting("elementResponseAttributes")).split(","):
            prefix, _, attribute = name.partition("/")
            if read := reader(attribute) if prefix == "attribute" else _RESPONSE_FIELDS.get(name):
                reference[name] = read(element)
    return reference


def _search(call: Call, limit: int | None) -> list[object]:
    names, using, value = call.identities(), call.body.text("using"), call.body.text("value")
    found = find(call.element(names), using, value, call.depth, lambda element: id_of(names[element]))
    return [_reference(call, element, names[element]) for element in found[:limit]]


@routes.add("POST /elements", "POST /element/:element/elements")
def find_all(call: Call) -> object:
    return _search(call, None)


@routes.add("POST /element", "POST /element/:element/element")
def find_first(call: Call) -> object:
    if found := _search(call, 1):
        return found[0]
    using, value = call.body.text("using"), call.body.text("value")
    raise NotFound("no such element", f"unable to find an element using '{using}', value '{value}'")


@routes.add("GET /element/active")
def active(call: Call) -> object:
    for element, identity in call.identities().items():
        if element.kind in TEXT_INPUTS and call.has_focus(element):
            return _reference(call, element, identity, by_focus=True)
    raise NotFound("no such element", "No element has keyboard focus")


@routes.add("GET /element/:element/attribute/:name", name="attribute")
def attribute(call: Call) -> object:
    name = call.parameters["name"]
    if read := reader(name):
        return read(call.element())
    raise InvalidArgument(f"The attribute {name!r} is unknown. Valid names: {', '.join(READERS)}.")


def _read(name: str, call: Call) -> object:
    return READERS[name](call.element())


for _request, _name in {
    "GET /window/rect": "rect",
    "GET /element/:element/rect": "rect",
    "GET /element/:element/name": "type",
    "GET /element/:element/enabled": "enabled",
    "GET /element/:element/displayed": "visible",
    "GET /element/:element/selected": "selected",
    "GET /wda/element/:element/accessible": "accessible",
    "GET /wda/element/:element/accessibilityContainer": "accessibilitycontainer",
}.items():
    routes.add(_request)(partial(_read, _name))


@routes.add("GET /element/:element/text")
def text(call: Call) -> str:
    element = call.element()
    return element.value or element.label or ""


def _scrolled_into_view(call: Call) -> Element:
    """XCTest scrolls to an element before it taps it."""
    reveal(call, call.element())
    element = call.element()
    if not element.visible:
        raise InvalidElementState(f"The element {element.name!r} is not hittable")
    return element


@routes.add("POST /wda/element/:element/scrollTo", acts=True)
def scroll_to(call: Call) -> None:
    _scrolled_into_view(call)


@routes.add("POST /element/:element/click", acts=True)
def click(call: Call) -> None:
    element = _scrolled_into_view(call)
    toggles = element.find("Switch") if element.kind == "Switch" else [element]
    tap_at(call, toggles[-1].box.centre)  # XCTest aims at a switch's activation point, its toggle.


def typed_text(call: Call) -> str:
    value = call.body.values.get("value", call.body.values.get("text"))
    if isinstance(value, bool) or not isinstance(value, str | int | float | list):
        raise InvalidArgument("Neither 'value' nor 'text' parameter is provided")
    typed = "".join(map(str, value)) if isinstance(value, list) else str(value)
    if len(typed) > LONGEST_TEXT:
        raise InvalidArgument(f"At most {LONGEST_TEXT} characters can be typed at once.")
    return typed


def _focus(call: Call) -> None:
    if not call.has_focus(call.element()):
        tap_at(call, _scrolled_into_view(call).box.centre)
    if call.element().kind in TEXT_INPUTS and not call.has_focus(call.element()):
        raise InvalidElementState("Neither element nor any descendant has keyboard focus")


@routes.add("POST /element/:element/value", acts=True)
def set_value(call: Call) -> None:
    element, value = call.element(), typed_text(call)
    if element.kind == "Slider" and not _is_fraction(value):
        raise InvalidArgument("Value of slider should be in 0..1 range")
    if element.kind in ("Slider", "PickerWheel"):
        call.phone.send(Adjust(element, value))
    else:
        _focus(call)
        call.phone.send(Keys(value))


def _is_fraction(value: str) -> bool:
    try:
        return 0 <= float(value) <= 1
    except ValueError:
        return False


@routes.add("POST /element/:element/clear", acts=True)
def clear(call: Call) -> None:
    element = call.element()
    if element.kind not in TEXT_INPUTS:
        raise InvalidElementState(f"The element {element.name!r} is not a text input")
    if element.value:  # With neither text nor a placeholder, WDA does not even tap it.
        _focus(call)
        call.phone.send(Keys("\b" * len(element.value)))


@routes.add("POST /wda/keys", acts=True)
def keys(call: Call) -> None:
    if not isinstance(call.body.values.get("value"), list):
        raise WdaError("'value' has to be a list of strings.")  # WDA dies of it with a 500.
    call.phone.send(Keys(typed_text(call)))


@routes.add("POST /wda/keyboard/dismiss", acts=True, name="dismissKeyboard")
def dismiss_keyboard(call: Call) -> None:
    names = call.body.texts("keyNames")
    for keyboard in call.element().find("Keyboard"):
        for key in keyboard.find("Key", "Button"):
            if key.name in names or key.label in names:
                tap_at(call, key.box.centre)
                break
    if call.element().find("Keyboard"):
        raise InvalidElementState("Did not know how to dismiss the keyboard. Name a key in 'keyNames'.")


@routes.add("POST /wda/pickerwheel/:element/select", acts=True)
def select(call: Call) -> None:
    wheel = call.element()
    if wheel.kind != "PickerWheel":
        raise InvalidArgument(f"The element is expected to be a picker wheel, not a {wheel.kind}")
    sign = 1 if call.body.choice("order", ("next", "previous")) == "next" else -1
    offset = call.body.number("offset", 0.2, low=0.01, high=0.5) * wheel.box.height
    wanted = call.body.text("value", "")
    for _ in range(int(call.body.number("maxAttempts", 25, low=1, high=1000))):
        before = call.element().value
        tap_at(call, Point(wheel.box.centre.x, wheel.box.centre.y + sign * offset))
        after = call.element().value
        if after == before:
            raise InvalidElementState(f"Picker wheel value has not been changed from {before!r}")
        if wanted in ("", after):
            return
    raise InvalidElementState(f"Cannot select the picker wheel value {wanted!r}")
