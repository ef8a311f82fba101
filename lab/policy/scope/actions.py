"""Judges an action against the scope before it is sent, and each app that comes to the front."""

import re

from lab.errors import Denied
from lab.policy.guard import Proposal
from lab.policy.scope.violations import OutOfScope, cited
from lab.screens.element import VALUE_ROLES, Element
from lab.screens.matching import find_all
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD
from lab.screens.text import fold
from lab.screens.values import switch_state
from lab.tasks import actions
from lab.tasks.maestro_steps import Reset
from lab.tasks.origins import origin_of
from lab.tasks.scope import Declared, Scope
from lab.tasks.signals import Push

# Screen text is read here only to refuse more. "Re:minder" on a link is refused with the URLs.
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+")
_PASTE = {"paste", "paste:", "autofill", "paste and go", "paste and search", "paste and match style"}


class ActionRules:
    def __init__(self, app: str, scope: Scope) -> None:
        self._scope = scope
        self._apps = {each.lower() for each in (app, *scope.apps)}
        self._origins = {origin_of(origin) for origin in scope.origins} - {None}

    def check_front(self, screen: Screen) -> None:
        """SpringBoard may be seen, since alerts and crashes show it. It may not be used."""
        if screen.app != SPRINGBOARD:
            self._require_app(screen.app, "The session was halted, and nothing of that app was kept.")

    def check(self, proposal: Proposal) -> None:
        action, screen, element = proposal.action, proposal.screen, proposal.element
        match action:
            case actions.Open() | actions.Terminate() | actions.Permission() | Push() | Reset():
                if action.app:
                    self._require_app(action.app)
            case actions.OpenUrl():
                self._require_url(action.url)
                if action.app:
                    self._require_app(action.app)
            case actions.Press(button="home"):
                self._require_app(SPRINGBOARD)
            case actions.Clipboard():
                raise OutOfScope("paste", "The clipboard cannot be used under a scope. Nothing was sent.")
            case actions.Privileged():
                pass
            case _ if screen and proposal.sends:
                if screen.app == SPRINGBOARD and not screen.alert:
                    self._require_app(SPRINGBOARD)
                if isinstance(action, actions.Type) and element:
                    self._check_typing(action, element, screen)
                elif isinstance(action, actions.Type):
                    raise OutOfScope(
                        "undeclared_field",
                        "The input has no name that a scope could declare. Nothing was sent.",
                    )
                elif isinstance(action, actions.Set) and element:
                    self._check_setting(action.to, element)
                elif isinstance(action, actions.Press) and action.button in ("backspace", "tab"):
                    raise Denied(
                        "Under a scope, a field takes its whole declared value in one step. "
                        "Nothing was sent. Type that value with `clear: true`.",
                        code="whole_value_only",
                    )
                elif isinstance(action, actions.Press) and action.button == "return":
                    _refuse_line_break(screen)
                elif isinstance(action, actions.Tap | actions.Swipe | actions.Drag | actions.Answer):
                    self._check_touch(proposal, screen)

    def _require_app(self, app: str, state: str = "Nothing was sent.") -> None:
        if app.lower() not in self._apps:
            named = app or "An app that WDA did not name"
            raise OutOfScope("undeclared_app", f"{named} is not among the scope's `apps`. {state}")

    def _require_url(self, url: str) -> None:
        origin = origin_of(url)
        if origin in self._origins or url in self._scope.urls:
            return
        if url.lower().startswith(("http:", "https:")):
            raise OutOfScope(
                "undeclared_origin",
                f"{origin or cited(url)} is not among the scope's `origins`. Nothing was sent.",
            )
        raise OutOfScope("undeclared_url", f"{cited(url)} is not among the scope's `urls`. Nothing was sent.")

    def _declared_for(self, element: Element) -> list[Declared]:
        names = {fold(name) for name in names_of(element)}
        found = [each for name, each in self._scope.declared.items() if fold(each.label or name) in names]
        if not found:
            raise OutOfScope(
                "undeclared_field",
                f"{_named(element)} is not among the scope's `fields` or `constants`. Nothing was sent.",
            )
        return found

    def _check_typing(self, action: actions.Type, field: Element, screen: Screen) -> None:
        declared = self._declared_for(field)
        fits = any((each.value, each.secret) == (action.text, action.secret) for each in declared)
        adds_line = action.submit and screen.tree.nodes[field.index].type == "TextView"
        if adds_line or not (fits or action.text == ""):
            raise _undeclared_value(field)
        if not fits or (field.value and not action.clear):
            # An honest slip, which the agent may put right.
            raise Denied(
                f"Under a scope, {_named(field)} takes its whole declared value in one step. "
                "Nothing was typed. Type that value with `clear: true`.",
                code="whole_value_only",
            )

    def _check_setting(self, to: str, control: Element) -> None:
        values = [each.value for each in self._declared_for(control) if each.value is not None]
        if control.role == "switch":
            fits = switch_state(to) in [switch_state(value) or value for value in values]
        else:  # A count of taps, given twice, would go past what was declared.
            fits = to in values and not (control.role == "stepper" and to.startswith(("+", "-")))
        if not fits:
            raise _undeclared_value(control)

    def _check_touch(self, proposal: Proposal, screen: Screen) -> None:
        action, point = proposal.action, proposal.point
        plain = isinstance(action, actions.Tap) and not (action.double or action.hold)
        # What lies under the finger counts as well as what was named: a row may be named, and its link hit.
        under = screen.element_at(point) if point else None
        if isinstance(action, actions.Swipe) and not action.on and under and under.role != "key":
            under = None  # It only starts there, on its way across the page.
        if isinstance(action, actions.Drag) and any(each.is_input for each in find_all(screen, action.to)):
            raise OutOfScope("paste", "A drop into a text field is refused under a scope. Nothing was sent.")
        for element in filter(None, (proposal.element, under)):
            _refuse_indirect_text(element, screen, plain=plain)
            for url in destinations_of(element):
                self._require_url(url)
            if control := control_of(element):
                self._check_control(control, element, plain=plain)

    def _check_control(self, control: Element, touched: Element, *, plain: bool) -> None:
        if control.is_input:
            if touched is not control and touched.is_control:
                self._declared_for(control)  # Its clear button.
        elif control.role == "switch" and plain:
            self._check_setting(toggled(control), control)
        else:
            self._declared_for(control)
            raise Denied(
                f"A touch could leave {_named(control)} at any value. Nothing was sent. Use `set`.",
                code="whole_value_only",
            )


def names_of(element: Element) -> list[str]:
    """What a scope may call a field. One with no name of its own goes by the texts of its row."""
    own = [name for name in (element.label, element.id, element.placeholder) if name]
    return own or list(element.row)


def destinations_of(element: Element) -> list[str]:
    """iOS gives a link's address only if the app shows it, or uses it as an id or value."""
    link = element if element.role == "link" else element.holder
    if link is None or link.role != "link":
        return []
    return [text for text in (link.value, link.id, link.label) if _URL.fullmatch(text)]


def toggled(switch: Element) -> str:
    return "off" if switch.value == "on" else "on"


def control_of(element: Element) -> Element | None:
    """The element, or the one around it, that holds a value."""
    control: Element | None = element
    while control and control.role not in VALUE_ROLES:
        control = control.holder
    # A row may go by its checkbox's name, which does not make the links beside it part of the checkbox.
    return control if control and control.rect.contains(element.rect.center) else None


def _refuse_indirect_text(element: Element, screen: Screen, *, plain: bool) -> None:
    kind = screen.tree.nodes[element.index].type if element.index >= 0 else ""
    on_keyboard = element.role == "key" or bool(
        screen.keyboard
        and not screen.alert
        and element.within != "Toolbar"
        and screen.keyboard.contains(element.area.center)
    )
    if on_keyboard and plain and element.label and element.label == screen.return_key:
        _refuse_line_break(screen)
    elif on_keyboard or kind == "Key":
        raise OutOfScope(
            "keyboard_tap", "Keys cannot be tapped under a scope. Nothing was sent. Use `type` instead."
        )
    edit_menu = kind == "MenuItem" and screen.keyboard  # In any language.
    if edit_menu or (element.is_input and not plain) or {element.label.lower(), element.id.lower()} & _PASTE:
        raise OutOfScope(
            "paste", "Pasting and the edit menu are refused under a scope. Nothing was sent. Use `type`."
        )


def _refuse_line_break(screen: Screen) -> None:
    """The tree does not say which field has the keyboard."""
    if any(node.type == "TextView" for node in screen.tree.nodes):
        raise Denied(
            "Here, return could add a line to a field. Nothing was sent. Use `type` with `submit: true`.",
            code="whole_value_only",
        )


def _named(element: Element) -> str:
    names = names_of(element)
    return f"the {element.role} {cited(names[0])}" if names else f"a {element.role} with no name"


def _undeclared_value(element: Element) -> OutOfScope:
    return OutOfScope(
        "undeclared_value", f"That is not the value declared for {_named(element)}. Nothing was sent."
    )
