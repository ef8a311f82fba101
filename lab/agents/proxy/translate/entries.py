"""Typing, clearing, and giving a slider or a picker wheel its value."""

from contextlib import suppress

from lab.agents.proxy.translate.scene import Found, Scene, Translation, handle_in
from lab.agents.proxy.translate.spots import element_for, nodes_in, spot_of
from lab.agents.proxy.wire import Answered, Arguments, Command, Reply, Unrecordable
from lab.drivers.wda.client import KEYS_PER_SECOND, search_by_id
from lab.errors import BadInput, StepFailed
from lab.screens.privacy.tokens import has_token
from lab.screens.screen import Element, Screen
from lab.tasks.actions import Press, Set, Type

_CONTROL_KEYS = str.maketrans({"\r": "\n", "\x7f": "\b"})


def send_value(command: Command, scene: Scene) -> Translation:
    found, text = scene.reach(str(command.element)), _text_in(command.body)
    element = found.element
    if element and element.role in ("slider", "picker"):
        return Translation(Set(target=spot_of(found.screen, element).target, to=text), element)
    return _typing(text, _field_of(found), found.screen, scene)


def clear(command: Command, scene: Scene) -> Translation:
    found = scene.reach(str(command.element))
    field = _field_of(found)
    if not found.screen.tree.nodes[field.index].value:
        # With neither text nor a placeholder, WDA does not even tap it. A step would bring up the keyboard.
        raise Answered(Reply.of(None, scene.wda_session))
    return Translation(Type(into=spot_of(found.screen, field).target, text="", clear=True), field)


def keys(command: Command, scene: Scene) -> Translation:
    if not isinstance(command.body.values.get("value"), list):
        raise BadInput("Give the text as a list in 'value'.")
    return at_the_cursor(_text_in(command.body), scene)


def at_the_cursor(text: str, scene: Scene) -> Translation:
    if text == "\n":
        return Translation(Press(button="return"))
    screen = scene.look()
    if field := focused_field(screen, scene):
        return _typing(text, field, screen, scene)
    # It makes no step, since the text may have been meant for a secure field.
    raise StepFailed("No text field has the keyboard, so nothing was typed. Tap one first.", code="no_focus")


def alert_text(command: Command, scene: Scene) -> Translation:
    """WDA clears the field first."""
    scene.ask("/alert/text")
    screen = scene.look()
    fields = [element for element in screen.elements if element.is_input and screen.alert]
    if len(fields) != 1:
        raise StepFailed(
            f"The alert has {len(fields)} text fields, so nothing was typed.", code="not_a_field"
        )
    return _typing(_text_in(command.body), fields[0], screen, scene, replaces=True)


def focused_field(screen: Screen, scene: Scene) -> Element | None:
    try:
        handle = handle_in(scene.ask("/element/active"))
        # The client may hold this handle too, which would now go stale with the focus. See `Wda.find_again`.
        with suppress(Answered):
            scene.ask("/elements", search_by_id(handle))
        rect = scene.rect(handle)
    except Answered:
        return None
    element = element_for(screen, nodes_in(screen, rect))
    return element if element and element.is_input else None


def _field_of(found: Found) -> Element:
    """Suites often type into the row or the wrapper that holds the field."""
    if found.element and found.element.is_input:
        return found.element
    inputs = (element for element in found.screen.elements if element.is_input)
    inside = [e for e in inputs if any(node.holds(e.index) for node in found.nodes)]
    if len(inside) == 1 and inside[0].rect.contains(found.rect.center):
        return inside[0]
    raise StepFailed("The element is not a text field, so nothing was typed.", code="not_a_field")


def _text_in(body: Arguments) -> str:
    value = body.values.get("value" if "value" in body else "text")
    if isinstance(value, bool) or not isinstance(value, str | int | float | list):
        raise BadInput("Give the text as 'value' or 'text'.")
    return "".join(map(str, value)) if isinstance(value, list) else str(value)


def _typing(
    keys: str, field: Element, screen: Screen, scene: Scene, *, replaces: bool = False
) -> Translation:
    text, deleted = _after_deletions(keys.translate(_CONTROL_KEYS))
    submit = text.endswith("\n") and screen.tree.nodes[field.index].type != "TextView"
    text = text.removesuffix("\n") if submit else text
    if deleted and not replaces and (kept := field.value[:-deleted]):
        if field.role == "secure" or has_token(field.value):
            raise Unrecordable(
                "Part of a hidden text cannot be deleted in a replay. Clear the field instead."
            )
        text = kept + text
    name = scene.secret_for(text, field)
    if name:
        screen = scene.look()  # It may now hide words that the field is known by.
        field = element_for(screen, nodes_in(screen, field.rect)) or field
    action = Type(
        into=spot_of(screen, field).target,
        text=None if name else text,
        secret=name,
        clear=deleted > 0 or (replaces and bool(field.value)),
        submit=submit,
    )
    return Translation(action, field, len(keys) / KEYS_PER_SECOND)


def _after_deletions(keys: str) -> tuple[str, int]:
    """What is left of the keys, and how many characters they take off the text before them."""
    kept: list[str] = []
    deleted = 0
    for key in keys:
        if key != "\b":
            kept.append(key)
        elif kept:
            kept.pop()
        else:
            deleted += 1
    return "".join(kept), deleted
