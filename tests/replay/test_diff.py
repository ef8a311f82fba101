import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import StepFailed
from lab.tasks.actions import Tap
from replayer.diff.sequences import WINDOW, stretches
from replayer.diff.sessions import diff_sessions
from tests.replay.stage import DELETE_PHIL
from tests.replay.test_live import POPUP, RATING
from tests.support.agents import KeepsGoing
from tests.support.phones import GALLERY, live_session, simlab, task_of

WALK = "steps: [tap: Controls, tap: Enable, press: back, tap: People, press: back]\n"


def kinds(found):
    return [row.kind for row in found.rows]


@pytest.mark.fault("no-run-diff")
def test_one_label_at_step_four_is_named_and_the_clock_is_not(stage, cli):
    a, b = stage.record(WALK), stage.record(WALK, seed=9, drift={"rename": {"Noor Diaz": "Nora Diaz"}})

    done = cli("diff", a, b, "--visual")

    assert stage.store.steps(a)[0].after.frame != stage.store.steps(b)[0].after.frame
    assert done.exit_code == 1
    assert done.output.startswith('First difference at step 4: tap "People"')
    assert '- cell "Noor Diaz"\n  + cell "Nora Diaz"' in done.output
    assert len(list(Path("simlab-diffs").iterdir())) == 1


def test_an_agents_miss_does_not_set_it_apart_from_a_run_without_one(stage, virtual):
    clean = stage.record("steps: [tap: Controls]")
    with live_session(task_of(app=GALLERY, timeout=0), virtual.url, stage.store) as session:
        with pytest.raises(StepFailed):
            session.act(Tap(target="Nothing"))
        session.act(Tap(target="Controls"))

    found = diff_sessions(stage.store, session.id, clean)

    assert (kinds(found), found.differs) == (["same", "only_a", "same"], False)


def test_the_first_difference_is_never_a_miss_that_sent_nothing(stage):
    def recorded(*labels):
        return stage.record(agent=KeepsGoing(*({"tap": label} for label in labels)))

    controls = recorded("Nothing", "Controls")
    other_miss = diff_sessions(stage.store, controls, recorded("Nowhere", "Controls"))
    other_tap = diff_sessions(stage.store, controls, recorded("People"))

    assert not other_miss.differs
    assert "(a failed attempt that sent nothing)" in other_miss.text()
    assert (other_tap.first.a.summary, other_tap.first.b.summary) == ('tap "Controls"', 'tap "People"')


def test_times_on_screen_do_not_count(stage):
    a = stage.record(drift={"rename": {"People": "Synced 5 min ago", "Alerts": "Due at 9:41"}})
    b = stage.record(drift={"rename": {"People": "Synced 12 min ago", "Alerts": "Due at 10:05"}})

    assert stage.store.steps(a)[-1].after.digest != stage.store.steps(b)[-1].after.digest
    assert not diff_sessions(stage.store, a, b, visual=True).differs


def test_inserted_and_dropped_steps_leave_the_rest_aligned(stage):
    a = stage.record("steps: [tap: People, press: back, tap: Alerts, press: back]")
    b = stage.record("steps: [tap: Rotation, press: back, tap: People, press: back]")

    found = diff_sessions(stage.store, a, b)

    assert kinds(found) == ["same", "only_b", "only_b", "same", "same", "only_a", "only_a"]
    assert found.first.b.summary == 'tap "Rotation"'


def test_another_row_is_a_changed_step_and_another_spelling_is_not(stage):
    a = stage.record(DELETE_PHIL)
    other_row = stage.record(DELETE_PHIL.replace("row: Phil", "row: Philip"))
    respelled = stage.record(DELETE_PHIL.replace("tap: People", "tap: {label: People, role: cell}"))

    assert kinds(diff_sessions(stage.store, a, other_row)) == ["same", "same", "changed", "changed"]
    assert not diff_sessions(stage.store, a, respelled).differs


def test_a_declared_interruption_is_shown_and_does_not_count(stage, cli):
    a, b = stage.record(RATING + DELETE_PHIL), stage.record(RATING + DELETE_PHIL, faults=POPUP)

    done = cli("diff", a, b, "--json")

    assert done.exit_code == 0
    assert [row["kind"] for row in json.loads(done.output)["rows"]].count("only_b") == 1


@pytest.mark.parametrize("region", ["Noor Diaz", "{box: [0, 300, 402, 574]}"])
def test_a_declared_region_does_not_count(stage, region):
    task = WALK + f"ignore: [{region}]"
    a, b = stage.record(task), stage.record(task, drift={"rename": {"Noor Diaz": "Nora Diaz"}})

    assert not diff_sessions(stage.store, a, b, visual=True).differs


def test_pixels_count_only_when_asked(stage):
    a, b = stage.record(), stage.record(appearance="dark")

    assert not diff_sessions(stage.store, a, b).differs
    assert "looks different" in diff_sessions(stage.store, a, b, visual=True).text()


def test_screen_text_cannot_drive_the_terminal(stage, cli):
    a, b = stage.record(), stage.record(drift={"rename": {"People": "\x9b2J\u202ePeople"}})

    output = cli("diff", a, b).output

    assert "\\x9b2J\\u202ePeople" in output


def most_in_common(a, b):
    row = [0] * (len(b) + 1)
    for item in a:
        above = row.copy()
        for place, other in enumerate(b):
            row[place + 1] = above[place] + 1 if item == other else max(above[place + 1], row[place])
    return row[-1]


@given(*[st.lists(st.integers(0, 3), max_size=12)] * 2)
def test_lining_up_loses_nothing_and_pairs_as_many_equals_as_can_be(a, b):
    found = list(stretches(a, b, str))

    assert [item for each in found for item in each.a] == a
    assert [item for each in found for item in each.b] == b
    assert [each.a == each.b for each in found if each.alike] == [True] * most_in_common(a, b)


def test_a_long_session_that_goes_round_and_round_stays_lined_up():
    a = [number % 4 for number in range(WINDOW * 3 // 4)]
    b = [item for place, item in enumerate(a) if place % 23]

    assert sum(each.alike for each in stretches(a, b, str)) == len(b)


def test_diff_starts_without_the_libraries_that_it_does_not_need(stage, tmp_path):
    a, b = stage.record(), stage.record("steps: [tap: People]")

    done = simlab("diff", a, b, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})

    assert (done.returncode, "lab.screens.screen" in done.stderr) == (1, True)
    assert not [name for name in ("pydantic", "numpy") if name in done.stderr]
