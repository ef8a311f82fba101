"""A slice of the drift benchmark."""

from dataclasses import replace

import pytest

from benchmarks.drifts.phone import SCENARIOS, phone_cases
from benchmarks.drifts.records import KINDS, THEN_DELETE, record_cases
from benchmarks.drifts.trees import Refusals, tree_cases
from lab.screens import rules

pytestmark = pytest.mark.fault("wrong-element")


def faults(outcomes):
    return [
        each.detail
        for each in outcomes
        if each.wrong or (each.false_stop and each.stopped_after_two is not False)
    ]


def test_real_trees_give_no_wrong_action_and_stop_only_for_a_row_that_left_its_section(shared):
    found = faults(tree_cases(shared / "data" / "trees", 120, Refusals()))

    assert [each for each in found if "is listed under" not in each] == []


@pytest.mark.slow
def test_the_virtual_phone_gives_no_wrong_action_and_no_false_stop(store):
    assert faults(phone_cases(store, 12, SCENARIOS[:4])) == []


@pytest.mark.parametrize(
    ("kind", "way"),
    [
        ("distant namesake, in a list that was short", "Delete"),
        ("long list reversed, with a namesake", THEN_DELETE),
        ("gone, and a namesake has a subtitle", THEN_DELETE),
        ("namesake that lacks the subtitle", "Delete"),
        ("namesake with another id", "Delete"),
        ("namesake that has an id", THEN_DELETE),
        ("namesake with another count", "Delete"),
        ("namesake at another time", "Delete"),
        ("name is another row's subtitle", ""),
        ("name is only a header", ""),
        ("name is only a tab", ""),
        ("namesake with another amount", ""),
        ("same alert, another message", ""),
        ("new preview and day", ""),
        ("new id", "Delete"),
        ("new age", "Delete"),
        ("new times in an inbox", "Delete"),
        ("list grew", ""),
        ("new tab of the same name", ""),
        ("name is also another row's subtitle", "Details"),
    ],
)
def test_a_flow_finds_its_own_record_or_stops(store, kind, way):
    assert faults(record_cases(store, 1, {kind: replace(KINDS[kind], buttons=(way,))})) == []


def test_a_row_in_another_section_is_followed_unless_the_step_is_risky(store):
    kinds = {"moved": replace(KINDS["moved to another section"], buttons=("Details", "Delete"))}

    assert [each.stopped for each in record_cases(store, 2, kinds)] == [False, True]


def test_the_benchmark_catches_a_matcher_that_takes_philip_for_phil(shared, monkeypatch):
    monkeypatch.setattr(rules, "_among", lambda wanted, texts: any(wanted in text for text in texts))

    assert any(each.wrong for each in tree_cases(shared / "data" / "trees", 120, Refusals()))
