"""Reads a value off the screen."""

from dataclasses import replace

from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.element import Element
from lab.screens.privacy.tokens import KEYED_TOKEN
from lab.screens.rules import matched_text
from lab.screens.selecting import copied_text, select_nodes
from lab.screens.text import fold
from lab.session.observing.view import View
from lab.session.planning.checks import element_to_read
from lab.session.planning.plan import Plan, StepContext
from lab.session.variables import as_result
from lab.tasks.actions import quoted
from lab.tasks.keeping import Read


def plan_read(read: Read, view: View, context: StepContext) -> Plan:
    """Raises StepFailed until exactly one element matches and has some text."""
    element = element_to_read(read.source, view)
    if element.role == "secure":
        raise StepFailed("A secure field shows only bullets, so it cannot be read.", code="unreadable")
    before, text, after = _parts(read, element, view)
    if not text:
        raise StepFailed(f"{describe(view.as_shown(element))} has nothing to read.", code="wrong_value")
    shown = view.as_shown(element)
    shown_texts = (shown.label, shown.value, shown.placeholder, *shown.inner)
    # Something beside it, such as a field's label, may be what says that it is private.
    hidden = not any(fold(text) in fold(each) for each in shown_texts)
    kept = context.variables.redacted(read.into, text, (before, after), hidden=hidden)
    if kept.shown != text:
        kept = replace(kept, tokens=tuple(found[0] for found in KEYED_TOKEN.finditer(" ".join(shown_texts))))
    return Plan(
        element=element if element.ref else None,
        kept={read.into: kept},
        note=f"{read.into} = {quoted(kept.shown)}",
        result=as_result({read.into: kept}),
    )


def _parts(read: Read, element: Element, view: View) -> tuple[str, str, str]:
    """Returns the text to keep, between what stands before and after it."""
    if read.source.maestro:  # The node that it names may be only a part of the element.
        return "", next(map(copied_text, select_nodes(view.screen, read.source.maestro)), ""), ""
    if not read.source.matches:
        return "", element.value or ("" if element.is_input else element.label), ""
    text = matched_text(element, read.source) or ""
    whole = next(
        (fold(each) for each in (element.label, *element.inner, element.value) if text in fold(each)), text
    )
    return whole.partition(text) if text else ("", "", "")
