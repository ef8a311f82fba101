"""Checks and waits. Each raises StepFailed unless the raw screen proves it."""

from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.element import VALUE_ROLES
from lab.screens.matching import Ambiguous, NoMatch, OutOfReach
from lab.screens.rules import objection
from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.session.moves.move import Interrupted, Move, require_no_alert
from lab.session.moves.values import switch_state
from lab.session.view import View
from lab.tasks.actions import Value, quoted
from lab.tasks.web import is_web_app
from lab.wda.client import SPRINGBOARD


def check_visible(target: Target, view: View) -> Move:
    found = [element for element in view.find_all(target) if element.hit]
    if not found:
        try:
            element = view.resolve(target)
        except OutOfReach:
            raise StepFailed(
                f"{target} is on this screen but scrolled away or covered. Scroll to it first.",
                code="not_visible",
            ) from None
        except NoMatch:
            require_no_alert(view)
            raise
        found = [element]
    return Move(send=None, element=found[0] if len(found) == 1 else None)


def check_absent(target: Target, view: View) -> Move:
    screen = view.screen
    if _exists(target, view):
        raise StepFailed(f"{target} is present.", code="present")
    if row := _row_that_says(target, view):
        raise StepFailed(f"{target} is present, as part of {describe(view.as_shown(row))}.", code="present")
    if screen.problem:
        raise StepFailed(
            f"The page source is {screen.problem}, so it cannot prove that {target} is absent.",
            code="unproven",
        )
    if screen.busy:
        raise StepFailed(f"The screen is still loading, so {target} may yet appear.", code="unproven")
    if not screen.has_content:
        raise StepFailed(
            f"The screen is blank, or the app exposes nothing, so it cannot prove that {target} is absent.",
            code="unproven",
        )
    if view.strayed and not screen.alert:
        raise StepFailed(
            f"The app has left the screen, so the home screen cannot prove that {target} is absent. "
            "To check the home screen itself, go there with `press: home`.",
            code="unproven",
        )
    if screen.alert:
        behind = {fold(text) for node in screen.tree.nodes for text in (node.label, node.name)}
        hides_the_app = screen.app == SPRINGBOARD or is_web_app(screen.app)
        if hides_the_app or fold(target.label or target.id or "") in behind | {""}:
            raise Interrupted(view)
    return Move(send=None)


def check_value(check: Value, view: View) -> Move:
    try:
        element = view.resolve(check.of, VALUE_ROLES)
    except OutOfReach as error:
        element = error.element
    except NoMatch:
        require_no_alert(view)
        raise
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
    return Move(send=None, element=element if element.ref else None)


def _value_of(element: Element) -> str:
    return element.value or (element.label if element.role == "text" else "")


def _row_that_says(target: Target, view: View) -> Element | None:
    """iOS may join a row's texts with commas and expose none alone, and a message may go on after a colon."""
    wanted = fold(target.label)
    for element in (*view.screen.elements, *view.screen.offscreen) if target.label else ():
        joined = element.role in ("cell", "button") and not element.inner
        label = fold(element.label)
        says = (joined and f", {wanted}, " in f", {label}, ") or label.startswith(f"{wanted}:")
        if says and not objection(element, target):
            return element
    return None


def _exists(target: Target, view: View) -> bool:
    try:
        view.resolve(target)
    except (Ambiguous, OutOfReach):
        return True
    except StepFailed as error:
        if error.code != NoMatch.code:
            raise
        return False
    return True
