"""Captures of iOS 26 and 27 from other projects, with the places where real touches reached their targets."""

import csv
from collections import Counter

import pytest

from lab.errors import StepFailed
from lab.screens.digest import render
from lab.screens.geometry import Rect
from lab.screens.matching import resolve
from lab.screens.screen import read_screen
from lab.screens.springboard import find_banner
from lab.screens.tree import parse_source
from tests.screens.build import target


@pytest.fixture
def captured(shared):
    folder = shared / "data" / "captures"
    return lambda name: read_screen(parse_source(next(folder.glob(f"*{name}*")).read_bytes()))


def outcome(row, screen):
    rects = [Rect(*map(float, rect.split(","))) for rect in row["rects"].split(";") if rect]
    try:
        hit = resolve(screen, target(id=row["id"]) if row["id"] else target(row["label"])).hit
    except StepFailed:
        return "needless refusal" if rects else "right"
    return (
        "right"
        if any(rect.contains(hit) for rect in rects)
        else "no sign"
        if row["sign"] == "no"
        else "wrong"
    )


@pytest.mark.fault("wrong-element")
def test_no_touch_is_wrong_where_the_tree_holds_a_sign(captured, shared):
    with (shared / "data/captures/touches.tsv").open(encoding="utf-8") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        outcomes = Counter(outcome(row, captured(row["tree"])) for row in rows)

    assert outcomes["right"] and not outcomes["wrong"]
    assert outcomes["needless refusal"] <= 0.03 * outcomes.total()


def test_done_above_a_number_pad_is_touched(captured):
    assert resolve(captured("2fa-keyboard-toolbar"), target("Done")).hit == (349, 542)


def test_a_floating_toolbar_keeps_its_five_buttons_and_covers_the_list(captured):
    screen = captured("kiwix")

    assert sum(element.within == "Toolbar" for element in screen.elements) == 5
    assert screen.scrollers[0].area.bottom == 856


def test_a_popover_is_shown_without_the_pages_beneath_it(captured):
    heading, *lines = render(captured("player-popover")).splitlines()

    assert heading.endswith(" popover")
    assert [line.split()[1] for line in lines] == ["text", "text", "backdrop"]


def test_a_banner_names_the_app_that_stays_in_view(captured):
    assert find_banner(captured("springboard-banner").tree) == ((8, 58, 386, 67), "dev.mobium.mobiumapp")
