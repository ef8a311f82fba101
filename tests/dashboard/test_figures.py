"""The sums behind the batch pages."""

from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboards.content.batch import BatchView
from dashboards.content.tally import wilson
from dashboards.wording import marked, percent
from lab.batches.results import read_result
from recorder.store import Store
from tests.dashboard import scenes
from tests.support.phones import simlab


@pytest.mark.parametrize(
    ("successes", "trials", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_the_interval_is_wilsons(successes, trials, low, high):
    assert astuple(wilson(successes, trials))[1:] == pytest.approx((low, high), abs=1e-4)


def test_one_failure_in_a_thousand_is_not_shown_as_none():
    assert [percent(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "1%", "99%", "100%"]


@given(st.text(), st.text())
def test_marking_words_loses_no_text(text, query):
    assert "".join(piece for piece, _ in marked(text, query)) == text


def test_the_counts_are_those_of_the_command_line_even_in_an_export_without_a_queue(lab, tmp_path):
    expected = read_result(lab.store, lab.batch).counts
    assert len(expected) == 5
    assert simlab("export", lab.batch, "--db", lab.db, "--to", tmp_path / "export.db").returncode == 0

    with Store.open(tmp_path / "export.db") as export:
        assert BatchView(export, lab.batch).tally.counts == expected
    assert BatchView(lab.store, lab.batch).tally.counts == expected


def test_failures_with_one_cause_are_kept_apart_by_their_screens(store):
    batch = store.begin_batch("nightly", {})
    for screens in ([scenes.HOME, scenes.NEXT], [scenes.HOME, scenes.HOME], [scenes.NEXT, scenes.HOME]):
        scenes.record(store, screens, scenes.FAILED, batch_id=batch)

    causes = BatchView(store, batch).causes

    assert [(cause.code, cause.title, cause.count) for cause in causes] == [
        ("no_match", "Home", 2),
        ("no_match", "Second", 1),
    ]
