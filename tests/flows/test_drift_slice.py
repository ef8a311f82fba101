"""A slice of the drift benchmark."""

from dataclasses import replace

import pytest

from benchmarks.drifts.phone import SCENARIOS, phone_cases
from benchmarks.drifts.records import KINDS, record_cases
from benchmarks.drifts.trees import Refusals, tree_cases
from lab.screens import rules

pytestmark = pytest.mark.fault("wrong-element")


def faults(outcomes):
    return [each.detail for each in outcomes if each.wrong or each.false_stop]


def test_real_trees_give_no_wrong_action_and_stop_only_for_a_row_that_left_its_section(shared):
    found = faults(tree_cases(shared / "data" / "trees", 120, Refusals()))

    assert [each for each in found if "is listed under" not in each] == []


@pytest.mark.slow
def test_the_virtual_phone_gives_no_wrong_action_and_no_false_stop(store):
    assert faults(phone_cases(store, 12, SCENARIOS[:4])) == []


@pytest.mark.parametrize(
    "kind",
    [
        "distant namesake, in a list that was short",
        "long list reversed, with a namesake",
        "name is another row's subtitle",
        "name is only a header",
        "name is only a tab",
        "namesake with another subject",
        "namesake with another amount",
        "namesake at another time, in a timetable",
        "same alert, another message",
        "new preview and day",
        "new times in an inbox",
        "list grew",
    ],
)
def test_a_flow_finds_its_own_record_or_stops(store, kind):
    assert faults(record_cases(store, 1, {kind: KINDS[kind]})) == []


def test_a_row_in_another_section_is_followed_unless_the_step_is_risky(store):
    kinds = {"moved": replace(KINDS["moved to another section"], buttons=("Details", "Delete"))}

    assert [each.stopped for each in record_cases(store, 2, kinds)] == [False, True]


def test_the_benchmark_catches_a_matcher_that_takes_philip_for_phil(shared, monkeypatch):
    monkeypatch.setattr(rules, "_among", lambda wanted, texts: any(wanted in text for text in texts))

    assert any(each.wrong for each in tree_cases(shared / "data" / "trees", 120, Refusals()))
