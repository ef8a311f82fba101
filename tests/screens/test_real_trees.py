"""Page sources captured on real iOS. The expectations are read from the raw files, not through the lab."""

import hashlib
import itertools
import json
import re
from xml.etree import ElementTree

import pytest

from lab.errors import StepFailed
from lab.screens.digest import render
from lab.screens.matching import OutOfReach, find_all, identify, resolve
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from tests.screens.build import target

IOS_MCP_CHARACTERS = 19_797  # Its 22 digests at version 0.6.0; benchmarks/digest.py measures it afresh.
CONTROLS = (
    "Button",
    "Cell",
    "Switch",
    "Slider",
    "Link",
    "Icon",
    "TextField",
    "SecureTextField",
    "SearchField",
)


@pytest.fixture(scope="module")
def screens(shared):
    paths = sorted((shared / "data" / "trees").iterdir())
    assert len(paths) == 22
    return {path: read_screen(parse_source(path.read_bytes())) for path in paths}


@pytest.fixture(scope="module")
def named(screens):
    return lambda part: next(screen for path, screen in screens.items() if part in path.name)


def visible_raw_nodes(path):
    """The attributes of each node that iOS marks visible, outside the status bar and the keys."""

    def from_json(source):
        yield source | {"visible": source["isVisible"] == "1", "enabled": source["isEnabled"] == "1"}
        for child in source.get("children", []):
            yield from from_json(child)

    def from_xml(element):
        kind = element.tag.removeprefix("XCUIElementType")
        flags = {flag: element.get(flag) == "true" for flag in ("visible", "enabled")}
        if kind not in ("StatusBar", "Keyboard"):
            yield element.attrib | flags | {"type": kind}
            for child in element:
                yield from from_xml(child)

    if path.suffix == ".json":
        nodes = from_json(json.loads(path.read_bytes())["value"])
    else:
        nodes = from_xml(ElementTree.parse(path).getroot())
    return [each for each in nodes if each["visible"]]


def as_printed(text):
    escaped = (
        c if c.isprintable() or c.isspace() else c.encode("unicode_escape").decode() for c in text.strip()
    )
    return " ".join("".join(escaped).replace("\n", "\\n").split())


def test_no_visible_control_text_or_value_is_lost(screens):
    checked = 0
    for path, screen in screens.items():
        digest = render(screen)
        for raw in visible_raw_nodes(path):
            if raw["type"] not in (*CONTROLS, "StaticText") and raw.get("accessible") != "true":
                continue
            name, value = raw.get("label") or raw.get("name") or "", raw.get("value") or ""
            if raw["type"] == "Cell" and name and not raw.get("label"):
                assert find_all(screen, target(id=name)), (path.name, name)
                continue
            lines = [line for line in digest.splitlines() if as_printed(name) in line]
            assert lines, (path.name, name)
            if raw["type"] == "Switch":
                assert any({"0": "=off", "1": "=on"}[value] in line for line in lines), (path.name, name)
            elif raw["type"] == "Button" and value == "1":
                assert any("selected" in line or "covering" in line for line in lines), (path.name, name)
            elif value not in ("0", "1"):
                assert any(as_printed(value.lstrip("• ")) in line for line in lines), (path.name, value)
            if not raw["enabled"]:
                assert any("disabled" in line for line in lines), (path.name, name)
            checked += 1
    assert checked > 450


def test_each_visible_switch_slider_and_field_has_one_line(screens):
    roles = {"Slider": "slider", "TextField": "field", "SecureTextField": "secure", "SearchField": "search"}
    for path, screen in screens.items():
        raw = visible_raw_nodes(path)
        printed = [line.split()[1] for line in render(screen).splitlines() if re.match(r"e\d+ ", line)]
        for kind, role in roles.items():
            assert printed.count(role) == sum(each["type"] == kind for each in raw), (path.name, role)
        assert printed.count("switch") == sum(each["type"] == "Switch" and "name" in each for each in raw)


def test_the_digests_are_small_and_free_of_furniture(screens):
    digests = "".join(map(render, screens.values()))

    assert len(digests) <= 0.6 * IOS_MCP_CHARACTERS
    assert not re.search("scroll bar|スクロールバー|Dimming|chevron|Wi-Fi bars|11:58", digests)


def test_digests_change_only_with_the_version_of_the_rules(screens):
    """If this fails after a release, raise RULES in lab/screens/version.py: recordings hold digests."""
    digests = "\n".join(sorted(map(render, screens.values())))

    assert hashlib.sha256(digests.encode()).hexdigest()[:16] == "9e79348f18755a92"


def test_only_the_failed_snapshot_is_reported(screens):
    problems = {path.name: screen.problem for path, screen in screens.items() if screen.problem}

    assert problems == {"shirates-type-any-bad-snapshot.xml": "failed"}


def test_an_alert_hides_the_screen_behind_it(named):
    screen = named("login-success")

    assert screen.alert.text == "Success\nYou are logged in!"
    assert [each.label for each in screen.alert.buttons] == ["OK"]
    assert not find_all(screen, target("LOGIN"))
    assert [each.label for each in named("save-password").alert.buttons] == ["Not Now", "Save"]


def test_a_touch_goes_where_the_control_responds(named):
    toggle = resolve(named("settings-motion"), target("Reduce Motion")).hit
    wrapped_link = resolve(named("netnewswire"), target("release notes")).hit
    under_the_preview = resolve(named("icecubes"), target("Theme")).hit

    assert 305 < toggle.x < 368
    assert wrapped_link.x < 62 and wrapped_link.y > 642
    assert under_the_preview.x < 40


@pytest.mark.fault("false-pass")
def test_the_keyboard_covers_tabs_that_ios_calls_visible(named):
    screen = named("login-filled")

    assert (screen.keyboard, screen.return_key) == ((0, 539, 402, 335), "done")
    assert not find_all(screen, target("Menu"))
    with pytest.raises(OutOfReach, match="under the keyboard"):
        resolve(screen, target("Menu"))


def test_a_row_whose_parts_report_a_false_frame_lies_where_the_row_does(named):
    with pytest.raises(OutOfReach) as miss:
        resolve(named("KeyboardScreen"), target("Flick Only"))

    assert miss.value.direction == "down"


def test_states_are_told_apart(named):
    assert named("forms.xml").fingerprint != named("switch-on").fingerprint
    assert named("submitting").busy and not named("02-login").busy
    assert resolve(named("02-login"), target("Email")).value == ""


def test_every_element_is_found_again_by_its_identity(screens):
    for screen in screens.values():
        for element in screen.elements:
            assert resolve(screen, identify(screen, element)) is element


@pytest.mark.fault("wrong-element")
def test_no_identity_finds_another_control_once_its_own_is_gone(screens):
    for screen in screens.values():
        for element in (each for each in screen.elements if each.is_control):
            # iOS lists some controls twice, with one label and one frame.
            copies = [n for n in screen.tree.nodes if (n.label, n.rect) == (element.label, element.rect)]
            source = json.loads(screen.tree.to_json())
            prune(source, {element.cell, element.index, *(copy.index for copy in copies)}, itertools.count())
            with pytest.raises(StepFailed):
                resolve(read_screen(parse_source(source)), identify(screen, element))


def prune(source, indexes, numbers):
    number = next(numbers)
    source["children"] = [child for child in source.get("children", []) if prune(child, indexes, numbers)]
    return number not in indexes
