"""The rules on page sources captured on real iOS, and on an edit menu in their shape."""

import pytest

from lab.errors import LabError
from lab.policy.guard import Proposal
from lab.policy.scope.actions import ActionRules
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from lab.tasks.actions import Tap
from lab.tasks.scope import Scope
from lab.tasks.steps import Step
from recorder.records import Origin, Phase


def refusals(source):
    """By role and label, the code of each element that an empty scope does not let an agent tap."""
    screen = read_screen(parse_source(source, app="app"))
    rules, found = ActionRules(screen.app, Scope()), {}
    for element in filter(lambda each: each.hit, screen.elements):
        unused = dict.fromkeys(("assessment", "capture", "aim"))
        tap = Proposal(
            step=Step(id="agent/0", origin=Origin.AGENT, phase=Phase.AGENT, action=Tap(target="any")),
            screen=screen,
            element=element,
            point=element.hit,
            sends=True,
            **unused,
        )
        try:
            rules.check(tap)
            found[element.role, element.label] = None
        except LabError as error:
            found[element.role, element.label] = error.code.removeprefix("scope_refused.")
    return found


def test_on_real_screens_only_values_and_the_keyboard_are_refused(shared):
    found = [
        (*element, code)
        for path in (shared / "data" / "trees").iterdir()
        for element, code in refusals(path.read_bytes()).items()
    ]

    assert {code for role, _, code in found if role in ("switch", "slider")} == {"undeclared_field"}
    assert {label for role, label, code in found if code and role not in ("switch", "slider")} == {
        "Passwords",  # AutoFill, above the keys.
        "Next keyboard",
        "Dictate",
        "common visibility off",  # A button inside an undeclared password field.
    }


@pytest.mark.parametrize(("kind", "label"), [("MenuItem", "Einsetzen"), ("Button", "Paste")])
def test_paste_is_refused_by_its_name_or_its_menu(kind, label):
    def node(kind, label, y, height, inside=""):
        return (
            f'<XCUIElementType{kind} type="XCUIElementType{kind}" label="{label}" enabled="true" '
            f'visible="true" x="0" y="{y}" width="390" height="{height}">{inside}</XCUIElementType{kind}>'
        )

    keyboard = node("Keyboard", "", 550, 250, node("Key", "q", 560, 50))
    content = node(kind, label, 100, 40) + node("Button", "Save", 200, 40) + keyboard

    found = refusals(node("Application", "App", 0, 844, content))

    assert (found["button", label], found["button", "Save"]) == ("paste", None)
