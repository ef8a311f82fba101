import json
import sqlite3
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import BadInput
from lab.screens.digest import render
from lab.screens.matching import find_all, identify
from lab.screens.screen import read_screen
from lab.screens.sources import MAX_BYTES, MAX_DEPTH, MAX_NODES
from lab.screens.tree import parse_source
from tests.screens.build import WHOLE, app, button, node, text

KINDS = (
    *("Other", "Cell", "Button", "StaticText", "Table", "ScrollView", "Switch", "Image", "TextField", "Link"),
    *("Alert", "Keyboard", "NavigationBar", "TabBar", "Stepper", "DatePicker", "Key", "ActivityIndicator"),
)
XML_TEXT = st.text(st.characters(exclude_categories=("Cs", "Cc", "Cn")), max_size=6)


def sources(texts):
    box = st.tuples(*[st.sampled_from([-50, 0, 5, 44, 300, 400, 790])] * 4)
    words = st.none() | st.sampled_from(["Delete", "0", "1", "9:41", "chevron"]) | texts

    def nodes(children):
        return st.builds(
            lambda kind, box, label, inside, **more: node(kind, box, label, *inside, **more),
            st.sampled_from(KINDS),
            box,
            words,
            children,
            visible=st.booleans(),
            accessible=st.booleans(),
            id=words,
            value=words,
        )

    tree = st.recursive(nodes(st.just([])), lambda inner: nodes(st.lists(inner, max_size=4)), max_leaves=12)
    return st.lists(tree, max_size=3).map(lambda content: app(*content))


def as_xml(source):
    attributes = {key: source[key] for key in ("name", "label", "value") if source.get(key)}
    attributes |= {side: str(number) for side, number in source["rect"].items()}
    for flag in ("enabled", "visible", "accessible"):
        attributes[flag] = "true" if source[f"is{flag.title()}"] == "1" else "false"
    element = ElementTree.Element(f"XCUIElementType{source['type']}", attributes)
    element.extend(map(as_xml, source["children"]))
    return element


SOURCE = app(button("Café"), text("Hello"))
XML = ElementTree.tostring(as_xml(SOURCE), encoding="unicode")
DECLARED = '<?xml version="1.0" encoding="UTF-8"?>\r\n'


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(SOURCE, indent=2),
        {"value": SOURCE, "sessionId": "1"},
        json.dumps({"value": SOURCE, "sessionId": None}).encode("utf-8-sig"),
        json.dumps({"value": DECLARED + XML}),
        f"{DECLARED}<AppiumAUT>{XML}</AppiumAUT>",
        f"\ufeff\n{DECLARED}{XML}\r\n",
        (DECLARED + XML).encode("utf-16"),
    ],
    ids=["json", "envelope", "bom", "xml-in-envelope", "appium", "bom-and-blank-line", "powershell"],
)
def test_a_source_reads_the_same_however_it_was_saved(saved):
    assert parse_source(saved).to_json() == parse_source(SOURCE).to_json()


@given(sources(st.text(st.characters(exclude_categories=()), max_size=6)))
def test_a_stored_tree_gives_the_same_screen_again(source):
    tree = parse_source(source, app="com.example.demo")
    again = parse_source(tree.to_json().encode())

    assert again.to_json() == tree.to_json()
    assert render(read_screen(again)) == render(read_screen(tree))
    assert [each.index for each in again.nodes] == list(range(len(tree.nodes)))


@given(st.sampled_from([json.dumps(SOURCE), XML]), st.data())
def test_a_damaged_source_is_read_or_refused_with_a_message(source, data):
    start = data.draw(st.integers(0, len(source)))
    patch = data.draw(st.sampled_from(["", '"', "null", "[]", "{}", "-1", "1e999", "\\", "<", "&x;", "\0"]))
    damaged = source[:start] + patch + source[start + data.draw(st.integers(0, 8)) :]

    try:
        assert render(read_screen(parse_source(damaged))).startswith("screen ")
    except BadInput as error:
        assert "GET /source" in str(error)


@pytest.mark.parametrize("encode", [json.dumps, lambda s: json.dumps(s, ensure_ascii=False), lambda s: s])
def test_lone_surrogates_and_nuls_can_be_stored(encode):
    tree = parse_source(encode(app(button("a\ud83d b\0 😀 \\ud83d"))))
    label = tree.nodes[2].label

    assert label == "a\ufffd b\ufffd 😀 \\ud83d"
    assert sqlite3.connect(":memory:").execute("select length(?)", [label]).fetchone() == (len(label),)


def test_the_stored_form_keeps_the_bundle_id_and_drops_the_process_id():
    xml = XML.replace(" name=", ' processId="4711" bundleId="com.example.demo" name=', 1)
    stored = parse_source(xml, app="com.other").to_json()

    assert parse_source(stored).app == "com.example.demo"
    assert "4711" not in stored


def test_numbers_and_booleans_are_read_in_any_spelling():
    odd = node("Switch", (1.0, 2.5, 1.79e308, 10**400), "On", value=True) | {
        "isEnabled": 0,
        "isVisible": False,
    }
    switch = parse_source(app(odd)).nodes[2]

    assert (switch.value, switch.enabled, switch.visible) == ("1", False, False)
    assert switch.rect == (1, 2.5, 0, 0)


@pytest.mark.parametrize("written", ["nan", "inf", "-1.797693134862316e+308", "9.223372036854776e+18"])
def test_a_frame_that_ios_could_not_work_out_is_read_as_zero(written):
    saved = [XML.replace('x="20"', f'x="{written}"', 1), app(button("Café", x=float(written)))]
    if "e+" in written:
        saved.append(json.dumps(SOURCE).replace('"x": 20', f'"x": {written}', 1))

    assert {parse_source(each).nodes[2].rect for each in saved} == {(0, 200, 100, 44)}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (" \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n", "not UTF-8 text, at byte 0"),
        ("hello", "neither XML nor whole JSON"),
        (XML[:90], "line 1, column"),
        ("[1]", "not a page source"),
        ('{"value": null}', "no root node"),
        ('{"value": {"error": "invalid session id"}}', "invalid session id"),
        ("<hierarchy><node/></hierarchy>", "its root is 'hierarchy'"),
        (app({"type": "Button", "label": "Pay"}), "Node 2 of the page source ('Pay') lacks a rect"),
        (XML.replace('x="20"', 'x="left"', 1), "Node 2 of the page source ('Café') lacks a rect"),
        (app(button("Pay") | {"children": 3}), "$.children[0].children[0].children"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + XML, "DOCTYPE"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_refused_with_its_cause_and_place(source, cause):
    with pytest.raises(BadInput) as refusal:
        parse_source(source)

    assert cause in str(refusal.value)


def nested(depth):
    opening = '{"type":"Other","rect":{"x":0,"y":0,"width":400,"height":800},"name":"a","children":['
    return opening * (depth + 1) + "]}" * (depth + 1)


def test_the_deepest_tree_allowed_can_be_shown_and_stored():
    tree = parse_source(nested(MAX_DEPTH))

    assert render(read_screen(parse_source(tree.to_json()))) == render(read_screen(tree))


def test_sources_past_a_limit_are_refused():
    deep_xml = "<XCUIElementTypeOther>" * 5000 + "</XCUIElementTypeOther>" * 5000
    for source in (nested(MAX_DEPTH + 1), nested(20_000), deep_xml):
        with pytest.raises(BadInput, match="deeper than 200 levels"):
            parse_source(source)
    for source in (app(*[node("Other", WHOLE)] * MAX_NODES), '{"children":[' + "{}," * 21 * MAX_NODES):
        with pytest.raises(BadInput, match="over 50,000 nodes"):
            parse_source(source)
    with pytest.raises(BadInput, match="over 64 MB"):
        parse_source(bytes(MAX_BYTES + 1))


@given(sources(XML_TEXT))
def test_any_tree_reads_the_same_as_xml_and_each_identity_and_hit_leads_back_to_its_element(source):
    screen = read_screen(parse_source(ElementTree.tostring(as_xml(source))))

    assert screen.tree.to_json() == parse_source(json.dumps(source)).to_json()
    for element in screen.elements:
        assert find_all(screen, identify(screen, element)) == [element]
        assert (
            element.hit is None or element.rect.contains(element.hit) or element.control.contains(element.hit)
        )
