"""Targets by part, pattern, state, relation and position. Each still has to come down to one element."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lab.screens.matching import Ambiguous, NoMatch, choose, find_all
from lab.screens.rules import matched_text
from lab.screens.targets import Target
from lab.screens.words import find_mention
from lab.tasks.spelling import read_action
from tests.screens.build import button, node, screen_of, text


def written(spelling):
    return Target.model_validate(yaml.load(spelling, yaml.BaseLoader))


def card(name, y):
    return node("Other", (0, y, 400, 90), None, text(name, y), button("Remove", y + 30, 200), id=name.lower())


SHOP = screen_of(
    text("Order #1042 is on its way", 60),
    node("TextField", (20, 90, 300, 30), "Search", value="Coffee"),
    card("Tea", 130),
    card("Cake", 230),
    text("Gift wrap", 352), button("Add", 340, 200), button("Add", 400, 200, enabled=False),
    text("January", 460), button("15", 490), text("February", 560), button("15", 590), button("16", 590, 200),
)  # fmt: skip


@pytest.mark.parametrize(
    ("spelling", "y"),
    [
        ("{contains: '#1042'}", 60),
        (r"{matches: '^Order #\d+'}", 60),
        ("{label: Remove, within: {id: cake}}", 260),
        ("{label: Remove, above: Cake}", 160),
        ("{label: Remove, index: 1}", 260),
        ("{label: Remove, index: -1}", 260),
        ("{label: Add, right_of: Gift wrap}", 340),
        ("{role: text, left_of: {label: Add, enabled: true}}", 352),
        ("{label: Add, enabled: false}", 400),
        ("{label: '15', below: January}", 490),
        ("{label: '15', below: February}", 590),
        ("{at: '60%,35%'}", 260),
    ],
)
def test_each_field_picks_its_element_and_survives_being_stored(spelling, y):
    target = written(spelling)

    assert choose(SHOP, target).rect.y == y
    assert Target.model_validate(target.model_dump(mode="json")) == target


@pytest.mark.parametrize(
    ("spelling", "miss"),
    [
        ("Order .*", NoMatch),
        ("{contains: Coffee}", NoMatch),
        ("{contains: order}", NoMatch),
        ("{label: Remove, index: 2}", NoMatch),
        ("{label: Remove, right_of: Gift wrap}", NoMatch),
        ("{label: '15', below: March}", NoMatch),
        ("{contains: uary}", Ambiguous),
        ("{role: button, below: February, matches: '1[56]', above: {label: '15'}}", Ambiguous),
    ],
)
def test_nothing_is_guessed(spelling, miss):
    with pytest.raises(miss):
        choose(SHOP, written(spelling))


def test_two_matches_in_one_section_are_doubt():
    with pytest.raises(Ambiguous):
        choose(
            screen_of(text("May", 100), button("Go", 130), button("Go", 190)),
            written("{label: Go, below: May}"),
        )


@given(
    st.lists(st.tuples(st.sampled_from(["", "A", 'B "x"', "C: d"]), st.booleans()), min_size=2, max_size=5)
)
def test_an_ambiguity_proposes_a_working_target_for_each_candidate(rows):
    parts = [button("Go", 100 + 120 * at, 200) for at in range(len(rows))]
    parts += [text(name, 70 + 120 * at + 40 * level) for at, (name, level) in enumerate(rows) if name]
    screen = screen_of(*parts)

    with pytest.raises(Ambiguous) as doubt:
        choose(screen, written("Go"))

    proposals = [written(line[line.index("{label") :]) for line in str(doubt.value).splitlines()[1:]]
    assert [choose(screen, each) for each in proposals] == find_all(screen, written("Go"))


def test_a_pattern_gives_its_first_group():
    target = written(r"{matches: 'Order #(\d+)'}")

    assert matched_text(choose(SHOP, target), target) == "1042"


@pytest.mark.parametrize(
    "spelling", ["{contains: ' '}", "{matches: '('}", "{matches: 'a*'}", "{index: 0}", "{at: '50%'}"]
)
def test_a_target_that_says_nothing_is_refused(spelling):
    with pytest.raises(ValueError):
        written(spelling)


@pytest.mark.parametrize(
    ("spelling", "present"),
    [
        ("{contains: 'ORDER #10'}", True),
        (r"{matches: 'order #\d+'}", True),
        ("{label: Remove, within: {id: tea}}", True),
        ("{label: Remove, below: Gift wrap}", False),
        ("{label: Remove, below: Nowhere}", True),
        ("{label: Remove, index: 2}", False),
        ("{contains: Invoice}", False),
    ],
)
def test_absent_is_generous_and_keeps_to_a_relation_only_if_it_is_sure(spelling, present):
    assert bool(find_mention(SHOP, written(spelling))) == present


@pytest.mark.parametrize(
    "label", ["Error.*", r"Order \d+", "(?i)failed", "(Yes|No)", "^Done$", "[0-9] items"]
)
def test_absent_refuses_a_plain_target_that_looks_like_a_pattern(label):
    with pytest.raises(ValueError, match="matches"):
        read_action({"absent": label})
    read_action({"absent": {"label": label, "exact": True}})


@pytest.mark.parametrize(
    "label", ["Loading...", "C++", "Required*", "Price ($)", "A | B", "item[0]", "Sure?"]
)
def test_ordinary_punctuation_is_no_pattern(label):
    assert read_action({"absent": label}).target.label == label
