"""Types into the field that was asked for, and no other, and reads the result back."""

import time
from contextlib import suppress

from lab.drivers import commands
from lab.drivers.driver import Declined, ElementGone, same_rect
from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.element import INPUT_ROLES
from lab.screens.fields import same_field, took
from lab.screens.geometry import Point, Rect
from lab.screens.screen import Element
from lab.session.observing.view import View
from lab.session.planning.plan import (
    Done,
    Plan,
    Send,
    StepContext,
    look_again,
    require_no_alert,
    tap_on,
    touchable,
)
from lab.tasks.actions import Type, quoted


class Unfocused(StepFailed):
    code = "no_focus"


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

    def enter(send: Send) -> Done:
        text = context.reveal_secret(action.secret) if action.secret else action.text or ""
        if any(key < " " and (one_line or key != "\n") for key in text):
            raise StepFailed(
                f"The secret {action.secret} holds a line break or a tab, which would submit {name} or "
                "leave it. Nothing was typed. Store the secret without it.",
                code="line_break",
            )
        try:
            handle = _focus(field, point, view, context, send)
            if action.clear and field.value:
                send(commands.ClearField(handle))
            if text:
                send(commands.TypeText(handle, text))
        except ElementGone:
            require_no_alert(context.observer.settle())
            raise
        typed_at = time.monotonic()
        try:
            note = _read_back(action, field, handle, text, name, context)
            if action.submit and field.role != "secure":  # A late rewrite must not be what is submitted.
                focus = context.device.focus()
                context.observer.settler.pause_until(typed_at + context.device.timing.quiet)
                note = _read_back(action, field, handle, text, name, context)
                if context.device.focus() != focus and not _focused_at(
                    context.device.frame_of(handle), context
                ):
                    raise StepFailed(f"{name} lost the keyboard, so nothing was submitted.", code="no_focus")
            typed.append((handle, text))
        except ElementGone:
            # A code field moves on by itself after its last digit, and an alert can come at any moment.
            note = f"{name} went away before its text could be read back."
            if action.submit:
                raise StepFailed(f"{note} Nothing was submitted.", code="read_back") from None
        if action.submit:
            look_again(view, context)
            send(commands.PressReturn())
        return Done(note or "")

    def verify(settled: View) -> None:
        """An app may rewrite a field a moment after it was read back. One that empties it has taken it."""
        now = [element.value for element in settled.screen.elements if same_field(element, field)]
        for handle, text in typed if len(now) == 1 and now[0] else ():
            if now[0] != action.shows and not took("" if action.clear else field.value, text, now[0]):
                with suppress(Declined):
                    _read_back(action, field, handle, text, name, context)

    can_verify = field.is_input and field.role != "secure" and not action.submit
    return Plan(procedure=enter, element=field, point=point, verify=verify if can_verify else None)


def _focused_field(view: View, context: StepContext) -> Element:
    if handle := context.device.focus():
        rect = context.device.frame_of(handle)
        for element in view.screen.elements:
            if element.is_input and same_rect(element.rect, rect):
                return element
    require_no_alert(view)
    fields = ", ".join(describe(element) for element in view.shown.elements if element.is_input)
    remedy = f"Name one of these: {fields}." if fields else "This screen shows no field."
    raise StepFailed(f"No field has the keyboard, so nothing was typed. {remedy}", code="no_focus")


def _focus(field: Element, point: Point | None, view: View, context: StepContext, send: Send) -> str:
    """A device types wherever the keyboard is, so the focus is proved before any text is sent."""
    if handle := _focused_at(field.rect, context):
        return handle  # A second tap would move the cursor or open the edit menu.
    if point:
        send(tap_on(field, point, view, context))

    def require_focus() -> str:
        if handle := context.device.focus():
            return handle
        raise Unfocused("No field had the keyboard yet.")

    with suppress(Unfocused):
        handle = context.observer.waiter.until(require_focus, context.device.timing.focus, interval=0.02)
        if same_rect(context.device.frame_of(handle), field.rect):
            return handle
    now = context.observer.settle()  # The field may have moved to make room for the keyboard.
    moved = [element for element in now.screen.elements if same_field(element, field)]
    if len(moved) == 1 and (handle := _focused_at(moved[0].rect, context)):
        return handle
    require_no_alert(now)
    raise StepFailed(
        f"{describe(view.as_shown(field))} did not take the keyboard, so nothing was typed.", code="no_focus"
    )


def _focused_at(rect: Rect, context: StepContext) -> str | None:
    handle = context.device.focus()
    return handle if handle and same_rect(context.device.frame_of(handle), rect) else None


def _read_back(
    action: Type, field: Element, handle: str, text: str, name: str, context: StepContext
) -> str | None:
    before = "" if action.clear else field.value

    def attempt() -> str | None:
        shown = context.device.value_of(handle)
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
        if action.secret or field.role == "secure":
            raise StepFailed(f"{name} did not take every character. Nothing was submitted.", code="read_back")
        raise StepFailed(
            f"{name} reads {quoted(shown)} after {quoted(text)} was typed. Nothing was submitted. "
            "If the app is meant to rewrite it, give the result as `shows`.",
            code="read_back",
        )

    return context.observer.waiter.until(attempt, context.device.timing.read_back)
