"""Elements are found by every strategy that clients use."""

import contextlib
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.virtual.elements import Box, Element, group
from lab.virtual.errors import InvalidSelector, WdaError
from lab.virtual.wda.lookup import find

T = "XCUIElementType"


@pytest.mark.parametrize(
    ("using", "value", "labels"),
    [
        ("accessibility id", "BackButton", ["Gallery"]),
        ("class name", f"{T}Button", ["Gallery", *["Follow"] * 5]),
        ("link text", "label=Phil Chen", ["Phil Chen"]),
        ("partial link text", "label=Phil", ["Phil Chen", "Philip Chen"]),
        ("predicate string", "label BEGINSWITH[c] 'phil' AND NOT (name CONTAINS 'ip')", ["Phil Chen"]),
        ("predicate string", 'wdLabel IN {"Ada Park", "Nobody"} && isVisible == 1', ["Ada Park"]),
        ("predicate string", "label LIKE 'G*o' OR label MATCHES 'N\\w+ D.*'", ["Grace Ito", "Noor Diaz"]),
        ("predicate string", "label ==[cd] 'ÁDA park' AND rect.y BETWEEN {0, 400}", ["Ada Park"]),
        ("class chain", f"**/{T}Cell[-1]/**/{T}StaticText", ["Noor Diaz"]),
        ("class chain", f"**/{T}Cell[$label == 'Grace Ito'$]/*/*", ["Grace Ito", "Follow"]),
        ("class chain", f"**/{T}StaticText[`label ENDSWITH 'Chen'`][2]", ["Philip Chen"]),
        ("class chain", f"{T}Cell", []),
        ("xpath", f"//{T}StaticText[@label='Ada Park']/following-sibling::*", ["Follow"]),
        ("xpath", f"(//{T}StaticText[contains(@name, 'Chen')])[last()]", ["Philip Chen"]),
    ],
)
def test_a_selector_finds_its_elements(phone, using, value, labels):
    phone.gallery("followers")
    found = phone.post(f"{phone.session}/elements", using=using, value=value)
    assert [phone.get(f"{phone.session}/element/{e['ELEMENT']}/attribute/label") for e in found] == labels


@pytest.mark.parametrize(
    ("using", "value"),
    [
        ("predicate string", "label =="),
        ("predicate string", "colour == 'red'"),
        ("predicate string", "label MATCHES '('"),
        ("predicate string", "label MATCHES 'a{99999999999999999999}'"),
        ("predicate string", "(" * 900),
        ("class chain", "**/Button"),
        ("class chain", f"**/{T}Button[0]"),
        ("xpath", "//["),
        ("css selector", "a"),
    ],
)
def test_a_bad_selector_is_named_as_such(phone, using, value):
    phone.gallery("followers")
    body = {"using": using, "value": value}
    assert phone.error("POST", f"{phone.session}/elements", body) == (400, "invalid selector")


def test_xpath_without_its_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "lxml", None)

    with pytest.raises(WdaError, match=r"pip install 'simlab\[xpath\]'"):
        find(group("Application", Box(0, 0, 10, 10)), "xpath", "//*", 50)


def test_a_search_can_start_from_an_element(phone):
    phone.gallery("followers")
    row = phone.element(f"**/{T}Cell[3]", using="class chain")
    button = phone.post(f"{row}/element", using="name", value="Follow")["ELEMENT"]
    phone.post(f"{phone.session}/element/{button}/click")
    assert phone.data["following"] == ["Philip Chen"]


def screen(*labels):
    box = Box(0, 0, 9, 9)
    return group("Application", box, *(Element("Button", box, label) for label in labels))


@given(st.text(min_size=1, max_size=20))
def test_any_label_can_be_quoted_in_a_class_chain(label):
    quoted = label.replace("\\", "\\\\").replace("'", "\\'").replace("`", "``")
    found = find(screen(label + "x", label), "class chain", f"**/*[`label == '{quoted}'`]", 50)
    assert [element.label for element in found] == [label]


WORDS = "label rect enabled == < IN LIKE MATCHES BETWEEN CONTAINS [c] AND NOT ( ) { } , 'a' '[' 1 nil ' `"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_any_predicate_gives_elements_of_the_tree_or_invalid_selector(words):
    root = screen("a", None)
    with contextlib.suppress(InvalidSelector):
        assert set(find(root, "predicate string", " ".join(words), 50)) <= set(root.walk())
