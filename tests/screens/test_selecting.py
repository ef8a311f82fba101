"""Maestro's selectors, on a tree in the shape that React Native gives."""

import pytest

from lab.errors import StepFailed
from lab.screens.matching import find_all, resolve
from lab.screens.screen import read_screen
from lab.screens.targets import Target
from lab.screens.tree import parse_source


def node(kind, frame, inside="", **given):
    box = dict(zip(("x", "y", "width", "height"), frame, strict=True))
    fields = {"type": f"XCUIElementType{kind}", "enabled": "true", "visible": "true"} | box | given
    written = " ".join(f'{key}="{value}"' for key, value in fields.items())
    return f"<XCUIElementType{kind} {written}>{inside}</XCUIElementType{kind}>"


def card(name, y):
    title = node("StaticText", (20, y, 100, 40), label=name)
    button = node("Button", (300, y, 40, 40), label="Remove", name=f"item[{name}]")
    return node("Other", (0, y, 400, 60), title + button, name=f"card-{name}", visible="false")


PAGE = "".join(
    [
        card("Tea", 200),
        card("Jam", 100),
        node("StaticText", (20, 300, 200, 40), label="Total:&#10;$4.50 (2)"),
        node("TextField", (20, 350, 200, 40), placeholderValue="Coupon", name="pay", value="ÉTÉ"),
        node("Switch", (20, 400, 51, 31), label="Gift", name="Gift", value="1"),
        node("Button", (20, 450, 100, 40), label="Pay", name="Pay", enabled="false"),
        node("Button", (200, 450, 100, 40), label="Cart", value="1", traits="Button, Selected"),
        node("StaticText", (20, 500, 100, 40), label="a" * 40),
        node("Button", (20, 900, 100, 40), label="Far", visible="false"),
    ]
)
FRAME = (0, 0, 400, 800)
SCREEN = read_screen(parse_source(node("Application", FRAME, node("Window", FRAME, PAGE), label="Shop")))


@pytest.mark.parametrize(
    ("selector", "point"),
    [
        ({"text": "remove"}, (320, 220)),  # The first in the tree,
        ({"text": "Remove", "index": "0"}, (320, 120)),  # but an index counts from the top.
        ({"text": "Remove", "index": "-1"}, (320, 220)),
        ({"text": "Remove", "child_of": {"id": "card-Jam"}}, (320, 120)),
        ({"text": "Remove", "above": {"text": "Tea"}}, (320, 120)),
        ({"text": "Remove", "below": {"text": "Jam"}, "right_of": {"text": "Tea"}}, (320, 220)),
        ({"id": "item[Jam]"}, (320, 120)),
        ({"id": "Gift"}, (45.5, 415.5)),  # Its id may be its label,
        ({"id": "Pay", "index": "-1"}, (120, 370)),  # but what surely has the id comes before.
        ({"id": "card-J.*"}, (200, 130)),
        ({"id": "card-Jam", "point": "80%,30%"}, (320, 118)),
        ({"contains_child": {"text": "Jam"}}, (200, 130)),
        ({"id": "card.*", "contains_descendants": [{"text": "Jam"}, {"text": "Remove"}]}, (200, 130)),
        ({"text": "Total: $4.50 (2)"}, (120, 320)),
        ({"text": r"total.*\Q$4.50\E.*"}, (120, 320)),
        ({"text": "Coupon"}, (120, 370)),
        ({"text": "e\u0301te\u0301"}, (120, 370)),  # Accents may be characters of their own.
        ({"checked": True}, (45.5, 415.5)),
        ({"enabled": False}, (70, 470)),
        ({"selected": True}, (250, 470)),
        ({"width": 42, "height": 42, "tolerance": 2, "traits": ["square"]}, (320, 220)),
        ({"above": {"text": "Pay"}}, (45.5, 415.5)),  # With only a relation, the nearest.
        ({"point": "50%,75%"}, (200, 600)),
    ],
)
def test_a_selector_leads_to_the_point_that_maestro_would_touch(selector, point):
    assert resolve(SCREEN, Target(maestro=selector)).hit == point


@pytest.mark.parametrize(
    "selector",
    [
        {"text": "Total"},  # Only a whole text matches.
        {"text": "Far"},
        {"id": "gift"},
        {"text": "Shop"},  # The app's own name is not on the screen.
        {"text": "1", "selected": True},
        {"text": "Gift", "checked": False},
        {"text": "Remove", "index": "2"},
        {"text": "Tea", "child_of": {"id": "card-Jam"}},
        {"text": "Tea", "left_of": {"text": "Jam"}},
        {"text": "(unclosed"},
    ],
)
def test_a_selector_matches_nothing_else(selector):
    assert find_all(SCREEN, Target(maestro=selector)) == []


def test_a_runaway_pattern_fails_its_step_instead_of_hanging(monkeypatch):
    monkeypatch.setattr("lab.screens.selecting.PATTERN_SECONDS", 0.05)

    with pytest.raises(StepFailed, match="Simplify"):
        find_all(SCREEN, Target(maestro={"text": r"(a|a?)+\1\d"}))


def test_an_index_counts_nodes_that_are_alike_once():
    rows = "".join(node("Button", (20, y, 100, 40), label="Remove") for y in (100, 100, 200))
    screen = read_screen(parse_source(node("Application", FRAME, node("Window", FRAME, rows))))

    assert resolve(screen, Target(maestro={"text": "Remove", "index": "1"})).hit == (70, 220)
