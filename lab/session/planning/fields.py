"""Types into the field that was asked for, and no other, and reads the result back."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from lab.drivers import commands
from lab.drivers.driver import Declined, ElementGone, same_rect
from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.element import INPUT_ROLES
from lab.screens.fields import boxes_from, lost_keys, same_field, took
from lab.screens.geometry import Point, Rect
from lab.screens.screen import Element, Screen
from lab.session.observing.view import View
from lab.session.planning.plan import (
    Done,
    Interrupted,
    Plan,
    Send,
    StepContext,
    look_again,
    require_no_alert,
    tap_on,
    touchable,
)
from lab.tasks.actions import Type, quoted

_NOT_SUBMITTED = "Nothing was submitted."


class Unfocused(StepFailed):
    code = "no_focus"


class KeysLost(StepFailed):
    code = "read_back"


def plan_type(action: Type, view: View, context: StepContext) -> Plan:
    point: Point | None = None
    if action.into:
        field, point = touchable(view, action.into, INPUT_ROLES)
        node = view.screen.tree.nodes[field.index]
        inside = [each for each in view.screen.elements if each.is_input and node.holds(each.index)]
        if field.role == "group" and inside and boxes_from(view.screen, inside[0]) == inside:
            field, point = inside[0], inside[0].hit
        elif field.role == "group" and not (inside or action.shows):
            return _plan_unlisted(action, view, context, field, point)
    elif focused := focused_field(view, context):
        field = focused
    else:
        return _plan_unlisted(action, view, context)
    name = describe(view.as_shown(field))
    if not field.is_input and not action.shows:
        raise StepFailed(
            f"{name} is not a text field, so nothing was typed. Tap it first if it opens one.",
            code="not_a_field",
        )
    one_line = view.screen.tree.nodes[field.index].type != "TextView"
    _require_no_break(action.text or "", name, one_line=one_line)
    typed: list[Callable[[], object]] = []  # Reads the field back again, once that has worked.
    before, in_boxes = "" if action.clear else field.value, bool(boxes_from(view.screen, field))

    def enter(send: Send) -> Done:
        text = _text_of(action, name, context, one_line=one_line)
        try:
            handle = _focus(field, point, view, context, send, context.task.patience(action))
            if action.clear and field.value:
                send(commands.ClearField(handle))
            if text:
                send(commands.TypeText(handle, text, slowly=in_boxes))
        except ElementGone:
            require_no_alert(context.observer.settle())
            raise
        read_back = partial(_read_back, action, field, handle, before, text, name, context, in_boxes=in_boxes)
        try:
            try:
                note = read_back()
            except KeysLost:
                look_again(view, context)
                if context.device.focus() != handle:
                    raise
                send(commands.ClearField(handle))
                send(commands.TypeText(handle, before + text, slowly=True))
                note = f"Keys were lost, so it was typed again, slowly. {read_back()}".strip()
            if action.submit and field.role != "secure":  # A late rewrite must not be what is submitted.
                focus = context.device.focus()
                context.observer.settler.pause_until(time.monotonic() + context.device.timing.quiet)
                read_back()
                if context.device.focus() != focus and not _focused_at(
                    context.device.frame_of(handle), context
                ):
                    raise StepFailed(f"{name} lost the keyboard, so nothing was submitted.", code="no_focus")
            typed.append(read_back)
        except ElementGone:
            note = _went_away(action, name)
        return _finish(action, note, view, context, send)

    def verify(settled: View) -> None:
        """An app may rewrite a field a moment after it was read back. One that empties it has taken it."""
        now = [element.value for element in settled.screen.elements if same_field(element, field)]
        text = _text_of(action, name, context, one_line=one_line)
        for read_back in typed if len(now) == 1 and now[0] else ():
            if now[0] != action.shows and not took(before, text, now[0]):
                with suppress(Declined):
                    read_back()

    can_verify = field.is_input and field.role != "secure" and not action.submit
    return Plan(procedure=enter, element=field, point=point, verify=verify if can_verify else None)


def _plan_unlisted(
    action: Type, view: View, context: StepContext, wrapper: Element | None = None, point: Point | None = None
) -> Plan:
    """Types into an input that has the keyboard but no node. The screen has to show that it took the text."""
    name = describe(view.as_shown(wrapper)) if wrapper else "The input that has the keyboard"
    require_no_alert(view)
    if context.attended or action.clear or not (wrapper or view.screen.keyboard):
        fields = ", ".join(describe(element) for element in view.shown.elements if element.is_input)
        remedy = f"Name one of these: {fields}." if fields else "This screen shows no field."
        raise Unfocused(f"No field has the keyboard, so nothing was typed. {remedy}")
    _require_no_break(action.text or "", name, one_line=True)

    def enter(send: Send) -> Done:
        text, start = _text_of(action, name, context, one_line=True), view
        if wrapper and point:
            send(commands.Tap(point))
            start = context.observer.settle()
            if not start.screen.keyboard or focused_field(start, context):
                raise Unfocused(f"{name} did not take the keyboard, so nothing was typed.")
        send(commands.TypeText(None, text, slowly=True))
        earlier, wanted = _all_text(start), "".join((action.shows or text).casefold().split())

        def read_back(now: View) -> str:
            shown = _all_text(now)
            if any(shown.count(each) > earlier.count(each) for each in (wanted, "•" * len(text))):
                return ""
            if now.screen.title != start.screen.title or not now.screen.keyboard:
                return _went_away(action, name)
            raise StepFailed(f"The screen does not show what was typed. {_NOT_SUBMITTED}", code="read_back")

        context.observer.settle()
        note = context.observer.until(read_back, context.task.patience(action))
        return _finish(action, note, start, context, send)

    return Plan(procedure=enter, element=wrapper, point=point)


def _all_text(view: View) -> str:
    texts = (text for each in view.screen.elements for text in (each.value or each.label, *each.inner))
    return "".join("".join(texts).casefold().replace("●", "•").split())


def _text_of(action: Type, name: str, context: StepContext, *, one_line: bool) -> str:
    text = context.reveal_secret(action.secret) if action.secret else action.text or ""
    if any(key < " " and (one_line or key != "\n") for key in text):
        raise StepFailed(
            f"The secret {action.secret} holds a line break or a tab, which would submit {name} or "
            "leave it. Nothing was typed. Store the secret without it.",
            code="line_break",
        )
    return text


def _require_no_break(text: str, name: str, *, one_line: bool) -> None:
    if one_line and "\n" in text:
        raise StepFailed(
            f"{name} holds one line, where a line break would submit it. Nothing was typed. "
            "Remove the break, and add `submit: true` to press return.",
            code="line_break",
        )


def _went_away(action: Type, name: str) -> str:
    """A code field moves on by itself after its last digit, and an alert can come at any moment."""
    note = f"{name} went away before its text could be read back."
    if action.submit:
        raise StepFailed(f"{note} {_NOT_SUBMITTED}", code="read_back") from None
    return note


def _finish(action: Type, note: str, view: View, context: StepContext, send: Send) -> Done:
    if action.submit:
        look_again(view, context)
        send(commands.PressReturn())
    return Done(note)


def focused_field(view: View, context: StepContext) -> Element | None:
    handle = context.device.focus()
    return _field_at(view.screen, context.device.frame_of(handle)) if handle else None


def _field_at(screen: Screen, rect: Rect) -> Element | None:
    return next((each for each in screen.elements if each.is_input and same_rect(each.rect, rect)), None)


def _focus(
    field: Element, point: Point | None, view: View, context: StepContext, send: Send, patience: float
) -> str:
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
    refusal = f"{describe(view.as_shown(field))} did not take the keyboard, so nothing was typed."

    def focus_on(now: View) -> str | None:
        """The field may have moved to make room for the keyboard, and an app may focus it only after that."""
        moved = [element for element in now.screen.elements if same_field(element, field)]
        handle = _focused_at(moved[0].rect, context) if len(moved) == 1 else None
        if not (handle or now.screen.alert):
            raise Unfocused(refusal)
        return handle

    context.observer.settle()
    if found := context.observer.until(focus_on, patience):
        return found
    raise Interrupted(context.observer.view or view)


def _focused_at(rect: Rect, context: StepContext) -> str | None:
    handle = context.device.focus()
    return handle if handle and same_rect(context.device.frame_of(handle), rect) else None


def _read_back(
    action: Type,
    field: Element,
    handle: str,
    before: str,
    text: str,
    name: str,
    context: StepContext,
    *,
    in_boxes: bool,
) -> str:
    """Waits until the field holds the text, and returns a note. Raises KeysLost if typing again may help."""
    hidden = bool(action.secret) or field.role == "secure"

    def value() -> str:
        shown = context.device.value_of(handle)
        if in_boxes and len(shown) < len(text):
            screen = context.observer.current(read_tree=True).screen
            first = _field_at(screen, context.device.frame_of(handle))
            return "".join(box.value for box in boxes_from(screen, first)) if first else shown
        return "" if shown == field.placeholder and shown != before + text else shown

    def attempt() -> str:
        shown = value()
        if action.shows is not None:
            if shown == action.shows:
                return ""
            lost = False
        elif field.role == "secure" and not any(map(str.isalnum, shown)):  # Bullets, not a prompt.
            lengths = {len(text), len(text.encode("utf-16-le")) // 2}  # iOS counts UTF-16 units.
            if len(shown) in lengths or len(shown) - len(before) in lengths:
                return ""
            lost = not before and len(shown) < len(text)  # What it held before cannot be typed again.
        elif shown == before + text:
            return ""
        elif shown == text != before:  # It selects all on focus, or its value was only a placeholder.
            return "The text replaced what the field showed."
        elif took(before, text, shown, verbatim=bool(action.secret)):
            return "" if hidden else f"The field now reads {quoted(shown)}."
        else:
            lost = lost_keys(before + text, shown)
        # An app that empties the field may have taken the text, as a chat or a code field does.
        failure = KeysLost if lost and shown and not in_boxes else StepFailed
        if hidden:
            raise failure(f"{name} did not take every character. {_NOT_SUBMITTED}", code="read_back")
        raise failure(
            f"{name} reads {quoted(shown)} after {quoted(text)} was typed. {_NOT_SUBMITTED} "
            "If the app is meant to rewrite it, give the result as `shows`.",
            code="read_back",
        )

    return context.observer.waiter.until(attempt, context.device.timing.read_back)
