"""Checks and waits. Each raises StepFailed unless the raw screen proves it."""

from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.element import VALUE_ROLES
from lab.screens.matching import OutOfReach
from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.screens.values import switch_state
from lab.session.observing.view import View
from lab.session.planning.plan import Plan, StepContext, resolved
from lab.tasks.actions import quoted
from lab.tasks.checks import Value
from lab.tasks.maestro_steps import Appearance, Holds, is_true


def check_visible(target: Target, view: View) -> Plan:
    found = [element for element in view.find_all(target) if element.hit]
    if not found:
        try:
            found = [resolved(view, target)]
        except OutOfReach:
            raise StepFailed(
                f"{target} is on this screen but scrolled away or covered. Scroll to it first.",
                code="not_visible",
            ) from None
    return Plan(element=found[0] if len(found) == 1 else None, note=_only_an_id(target, found, view))


def _only_an_id(target: Target, found: list[Element], view: View) -> str:
    """An element with the id `success` may well say "Could not save"."""
    wanted = fold(target.label)
    texts = (fold(text) for each in found for text in (each.label, each.placeholder, *each.inner))
    if not wanted or wanted in texts or any(fold(each.id) != wanted for each in found):
        return ""
    return f"Only an id matched, not a text: {describe(view.as_shown(found[0]))}."


def check_holds(check: Holds) -> Plan:
    if not is_true(check.value):
        raise StepFailed("The condition is not true.", code="not_true")
    return Plan()


def check_appearance(check: Appearance, context: StepContext) -> Plan:
    if (style := context.device.appearance()) not in ("light", "dark"):
        raise StepFailed("The device does not say whether it is light or dark.", code="unsupported")
    if style != check.style:
        raise StepFailed(f"The device is in {style} mode.", code="wrong_value")
    return Plan()


def element_to_read(target: Target, view: View) -> Element:
    """Returns the one match, even if it is out of reach, since reading needs no touch."""
    try:
        return resolved(view, target, VALUE_ROLES)
    except OutOfReach as error:
        return error.element


def check_value(check: Value, view: View) -> Plan:
    element = element_to_read(check.of, view)
    if element.role == "secure":
        raise StepFailed(
            "A secure field shows only bullets, so its value cannot be checked.", code="unproven"
        )
    shown = view.as_shown(element)
    wanted = switch_state(check.equals) if element.role == "switch" else check.equals
    values = [_value_of(element), _value_of(shown)]
    if wanted and not element.is_input:  # iOS sets times and amounts with spaces that nobody can type.
        wanted, values = fold(wanted), [fold(value) for value in values]
    if wanted not in values:
        raise StepFailed(
            f"{describe(shown)} is {quoted(_value_of(shown))}, not {quoted(check.equals)}.",
            code="wrong_value",
        )
    return Plan(element=element if element.ref else None)


def _value_of(element: Element) -> str:
    return element.value or (element.label if element.role == "text" else "")
