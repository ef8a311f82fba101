"""Types into the field that was asked for, and no other, and reads the result back."""

import time
import unicodedata
from contextlib import suppress

from lab.drivers.wda.client import WdaError
from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.element import INPUT_ROLES
from lab.screens.geometry import Point, Rect
from lab.screens.screen import Element
from lab.session.observing.settling import QUIET
from lab.session.observing.view import View
from lab.session.planning.plan import (
    Plan,
    StepContext,
    look_again,
    require_no_alert,
    same_rect,
    tap,
    touchable,
)
from lab.tasks.actions import Type, quoted

FOCUS_SECONDS = 0.5
READ_BACK_SECONDS = 1.5
_GONE = "stale element reference"
_SEPARATORS = " -()/\xa0"  # What an input mask may add. A point or comma would change an amount.
_SMART = str.maketrans("‘’“”–—", "''\"\"--")


def plan_type(action: Type, view: View, context: StepContext) -> Plan:
    point: Point | None = None
    if action.into:
        field, point = touchable(view, action.into, INPUT_ROLES)
    else:
        field = _focused_field(view, context)
    name = describe(view.as_shown(field))
    if not field.is_input and not action.shows:
        raise StepFailed(
            f"{name} is not a text field, so nothing was typed. Tap it first if it opens one.",
            code="not_a_field",
        )
    one_line = view.screen.tree.nodes[field.index].type != "TextView"
    if one_line and "\n" in (action.text or ""):
        raise StepFailed(
            f"{name} holds one line, where a line break would submit it. Nothing was typed. "
            "Remove the break, and add `submit: true` to press return.",
            code="line_break",
        )

    typed: list[tuple[str, str]] = []  # The field's handle and the text, once it has been read back.

    def send() -> str | None:
        text = context.reveal_secret(action.secret) if action.secret else action.text or ""
        if any(key < " " and (one_line or key != "\n") for key in text):
            raise StepFailed(
                f"The secret {action.secret} holds a line break or a tab, which would submit {name} or "
                "leave it. Nothing was typed. Store the secret without it.",
                code="line_break",
            )
        try:
            handle = _focus(field, point, view, context)
            if action.clear and field.value:
                context.wda.clear_element(handle)
            if text:
                context.wda.send_value(handle, text)
        except WdaError as error:
            if error.kind == _GONE:
                require_no_alert(context.settle())
            raise
        typed_at = time.monotonic()
        try:
            note = _read_back(action, field, handle, text, name, context)
            if action.submit and field.role != "secure":  # A late rewrite must not be what is submitted.
                focus = context.wda.focused_element()
                context.pause_until(typed_at + QUIET)
                note = _read_back(action, field, handle, text, name, context)
                if context.wda.focused_element() != focus and not _focused_at(
                    context.wda.element_rect(handle), context
                ):
                    raise StepFailed(f"{name} lost the keyboard, so nothing was submitted.", code="no_focus")
            typed.append((handle, text))
        except WdaError as error:
            if error.kind != _GONE:
                raise
            # A code field moves on by itself after its last digit, and an alert can come at any moment.
            note = f"{name} went away before its text could be read back."
            if action.submit:
                raise StepFailed(f"{note} Nothing was submitted.", code="read_back") from None
        if action.submit:
            look_again(view, context)
            context.wda.keys("\n")
        return note

    def verify(settled: View) -> None:
        """An app may rewrite a field a moment after it was read back. One that empties it has taken it."""
        now = [element.value for element in settled.screen.elements if same_field(element, field)]
        for handle, text in typed if len(now) == 1 and now[0] else ():
            if now[0] != action.shows and not took("" if action.clear else field.value, text, now[0]):
                with suppress(WdaError):
                    _read_back(action, field, handle, text, name, context)

    can_verify = field.is_input and field.role != "secure" and not action.submit
    return Plan(send=send, element=field, point=point, verify=verify if can_verify else None)


def _focused_field(view: View, context: StepContext) -> Element:
    if handle := context.wda.focused_element():
        rect = context.wda.element_rect(handle)
        for element in view.screen.elements:
            if element.is_input and same_rect(element.rect, rect):
                return element
    require_no_alert(view)
    fields = ", ".join(describe(element) for element in view.shown.elements if element.is_input)
    remedy = f"Name one of these: {fields}." if fields else "This screen shows no field."
    raise StepFailed(f"No field has the keyboard, so nothing was typed. {remedy}", code="no_focus")


def _focus(field: Element, point: Point | None, view: View, context: StepContext) -> str:
    """WDA types wherever the keyboard is, so the focus is proved before any text is sent."""
    if handle := _focused_at(field.rect, context):
        return handle  # A second tap would move the cursor or open the edit menu.
    if point:
        tap(field, point, view, context)
    deadline = time.monotonic() + FOCUS_SECONDS
    while time.monotonic() < deadline:
        if handle := context.wda.focused_element():
            if same_rect(context.wda.element_rect(handle), field.rect):
                return handle
            break
        time.sleep(0.02)
    now = context.settle()  # The field may have moved to make room for the keyboard.
    moved = [element for element in now.screen.elements if same_field(element, field)]
    if len(moved) == 1 and (handle := _focused_at(moved[0].rect, context)):
        return handle
    require_no_alert(now)
    raise StepFailed(
        f"{describe(view.as_shown(field))} did not take the keyboard, so nothing was typed.", code="no_focus"
    )


def _focused_at(rect: Rect, context: StepContext) -> str | None:
    handle = context.wda.focused_element()
    return handle if handle and same_rect(context.wda.element_rect(handle), rect) else None


def same_field(one: Element, other: Element) -> bool:
    if (one.role, one.label, one.id, one.placeholder) != (
        other.role,
        other.label,
        other.id,
        other.placeholder,
    ):
        return False
    return one.row == other.row or one.role == "search"  # A search bar gains a Cancel button.


def _read_back(
    action: Type, field: Element, handle: str, text: str, name: str, context: StepContext
) -> str | None:
    before = "" if action.clear else field.value
    deadline = time.monotonic() + READ_BACK_SECONDS
    while True:
        shown = context.wda.element_value(handle)
        if shown == field.placeholder and shown != before + text:
            shown = ""
        if action.shows is not None:
            if shown == action.shows:
                return None
        elif field.role == "secure" and not any(map(str.isalnum, shown)):  # Bullets, not a prompt.
            lengths = {len(text), len(text.encode("utf-16-le")) // 2}  # iOS counts UTF-16 units.
            if len(shown) in lengths or len(shown) - len(before) in lengths:
                return None
        elif shown == before + text:
            return None
        elif (
            shown == text != before
        ):  # It selects all on focus, or an old WDA gave a placeholder as its value.
            return "The text replaced what the field showed."
        elif took(before, text, shown, verbatim=bool(action.secret)):
            return (
                None if action.secret or field.role == "secure" else f"The field now reads {quoted(shown)}."
            )
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
    if action.secret or field.role == "secure":
        raise StepFailed(f"{name} did not take every character. Nothing was submitted.", code="read_back")
    raise StepFailed(
        f"{name} reads {quoted(shown)} after {quoted(text)} was typed. Nothing was submitted. "
        "If the app is meant to rewrite it, give the result as `shows`.",
        code="read_back",
    )


def took(before: str, text: str, shown: str, *, verbatim: bool = False) -> bool:
    """The text went in whole at the cursor, give or take a mask's separators.

    Unless it is `verbatim`, capitals and smart quotes may differ too.
    """
    if not verbatim:
        before, text, shown = (
            unicodedata.normalize("NFC", s).translate(_SMART).lower() for s in (before, text, shown)
        )
    at = shown.find(text)
    while at >= 0 and len(shown) == len(before) + len(text):
        if shown[:at] + shown[at + len(text) :] == before:
            return True
        at = shown.find(text, at + 1)
    if shown.startswith("-") and not (before + text).startswith("-"):
        return False  # That is a minus sign.
    wanted = iter(before + text)
    upcoming = next(wanted, None)
    for char in shown:
        if char == upcoming:
            upcoming = next(wanted, None)
        elif char not in _SEPARATORS:
            return False
    return upcoming is None
