"""The sums behind the batch pages."""

from dataclasses import astuple, replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboards.content.batch import BatchView
from dashboards.content.tally import wilson
from dashboards.junit import write_junit
from dashboards.wording import gist, marked, percent
from lab.batches.results import read_result
from recorder.prune import prune
from recorder.records import Judgement, Verdict
from recorder.store import Store
from recorder.transfer import export
from tests.dashboard import scenes


@pytest.mark.parametrize(
    ("successes", "trials", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_the_interval_is_wilsons(successes, trials, low, high):
    assert astuple(wilson(successes, trials))[1:] == pytest.approx((low, high), abs=1e-4)


def test_one_failure_in_a_thousand_is_not_shown_as_none():
    assert [percent(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "1%", "99%", "100%"]


def test_a_message_in_one_line_keeps_what_its_colon_promises():
    assert (
        gist('No "Pay". Nearest:\n  button "Play"\n  text "Day"')
        == 'No "Pay". Nearest: button "Play"; text "Day".'
    )
    assert (gist("It crashed.\nThe log"), gist("It crashed badly.", 12)) == ("It crashed.", "It crashed…")


@given(st.text(), st.text())
def test_marking_words_loses_no_text(text, query):
    assert "".join(piece for piece, _ in marked(text, query)) == text


def test_the_counts_are_those_of_the_command_line_even_in_an_export_without_a_queue(lab, tmp_path):
    expected = read_result(lab.store, lab.batch).counts
    assert len(expected) == 5
    export(lab.store, [lab.batch], tmp_path / "export.db")

    with Store.open(tmp_path / "export.db") as exported:
        assert BatchView(exported, lab.batch).tally.counts == expected
    assert BatchView(lab.store, lab.batch).tally.counts == expected


def test_a_batchs_sums_are_kept_until_anything_in_it_changes(store):
    queue = scenes.queue_of(store, [("pay", "script")], holder={"host": "elsewhere", "pid": 1, "started": 0})

    def seen():
        view = BatchView(store, queue.batch_id)
        assert BatchView(store, queue.batch_id).tally is view.tally
        return *view.tally.counts, view.usage.sessions

    assert seen() == ("queued", 0)
    job = queue.lease(["virtual"])
    assert seen() == ("running", 0)
    recording = scenes.begin(store, **scenes.fields_of(job))
    assert seen() == ("running", 0)
    recording.finish(scenes.FAILED)
    assert seen() == ("running", 1)
    queue.release(job, scenes.FAILED.verdict, failed=True, lost=False, cost=0)
    assert seen() == ("failed", 1)
    queue.forgive(job.id)
    assert seen() == ("queued", 1)
    queue.renew(1, end=True)
    assert seen() == ("failed", 1)
    prune(store, older_than=0)
    assert seen() == ("failed", 1)


def test_pruning_changes_none_of_a_batchs_figures(store):
    paid = replace(scenes.PASSED, claim="done", tokens=500, cost=0.5)
    boasted = replace(scenes.FAILED, claim="done", cost=0.25)
    jobs = [
        ("a", "model", paid),
        ("a", "model", boasted),
        ("b", "model", boasted, paid),
        ("c", "script", paid),
    ]
    batch = scenes.record_batch(store, jobs)

    def figures():
        view = BatchView(store, batch)
        usages = [
            replace(each.usage, pruned=0, seconds=round(each.usage.seconds, 6)) for each in view.columns
        ]
        return view.tally.counts, view.mixed, usages

    before = figures()
    assert len(prune(store, verdicts=["passed"]).removed) == 3
    assert figures() == before
    assert (before[1], BatchView(store, batch).usage.pruned) == (1, 3)
    assert BatchView(store, batch).grid["c"][1].example is None

    prune(store, verdicts=["failed"])
    assert store.database.value("SELECT count(*) FROM pruned_sessions") == 0


def test_junit_keeps_surefires_order_and_a_retry_does_not_turn_unchecked_into_passed(store, tmp_path):
    broken, unchecked = Judgement(verdict=Verdict.ERROR), Judgement(verdict=Verdict.UNCHECKED)
    jobs = [("a", "script", broken, unchecked), ("b", "script", broken, scenes.FAILED, broken)]
    write_junit(read_result(store, scenes.record_batch(store, jobs)), tmp_path / "junit.xml")

    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")

    assert [[child.tag for child in case] for case in cases] == [
        ["skipped", "flakyError", "system-out"],
        ["rerunFailure", "error", "rerunError", "system-out"],
    ]


def test_a_session_that_ctrl_c_cut_short_is_not_among_the_failures(store):
    batch = store.begin_batch("nightly", {})
    cut = Judgement(verdict=Verdict.ERROR, code="interrupted", reason="The run was interrupted.")
    for judgement in (cut, scenes.FAILED):
        scenes.record(store, [scenes.HOME, scenes.NEXT], judgement, batch_id=batch)

    assert [cause.code for cause in BatchView(store, batch).causes] == ["no_match"]


def test_failures_with_one_cause_are_kept_apart_by_their_screens(store):
    batch = store.begin_batch("nightly", {})
    for screens in ([scenes.HOME, scenes.NEXT], [scenes.HOME, scenes.HOME], [scenes.NEXT, scenes.HOME]):
        scenes.record(store, screens, scenes.FAILED, batch_id=batch)

    causes = BatchView(store, batch).causes

    assert [(cause.code, cause.title, cause.count) for cause in causes] == [
        ("no_match", "Home", 2),
        ("no_match", "Second", 1),
    ]
