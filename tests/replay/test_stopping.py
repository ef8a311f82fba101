import json
from pathlib import Path

import pytest

from replayer.replay.live import Course, is_partial
from tests.replay.stage import DELETE_PHIL
from tests.support.agents import KeepsGoing
from tests.support.phones import GALLERY, app_data


def thirty_steps(twenty_eighth):
    steps = [
        {"tap": "Gestures"},
        *[{"tap": "Tap Me"}] * 26,
        twenty_eighth,
        {"press": "back"},
        {"tap": "People"},
    ]
    return json.dumps({"name": "long", "app": GALLERY, "steps": steps, "check": [{"visible": "Ada Park"}]})


@pytest.mark.fault("no-resume")
def test_a_broken_step_is_fixed_and_the_run_resumed_there(stage, cli):
    broken = stage.record(thirty_steps({"tap": "Tap Mee"}))
    Path("fixed.yaml").write_text(thirty_steps({"tap": "Tap Me"}))

    done = cli("replay", broken, "--on", stage.url, "--from", 28, "--task", "fixed.yaml")

    resumed = stage.store.session("last")
    assert (done.exit_code, resumed.judgement.verdict) == (0, "passed"), done.output
    assert app_data(stage.served)["Tap Me"] == 27
    assert resumed.steps == 5
    assert is_partial(resumed)


@pytest.mark.fault("no-resume")
def test_resuming_on_another_screen_sends_nothing(stage, cli):
    recorded = stage.record(DELETE_PHIL)
    stage.record("steps: [tap: Followers]")

    done = cli("replay", recorded, "--on", stage.url, "--from", 2)

    assert done.exit_code == 1
    assert stage.taps() == ["Followers"]
    assert Path(done.output.split("Image diff: ")[1].strip()).is_file()


def test_until_leaves_the_device_where_from_goes_on(stage, cli):
    recorded = stage.record(DELETE_PHIL)

    stopped = cli("replay", recorded, "--on", stage.url, "--until", 2)
    assert (stopped.exit_code, stage.taps()) == (0, ["People"])
    assert stage.store.session("last").judgement.verdict != "passed"

    assert cli("replay", recorded, "--on", stage.url, "--from", 2).exit_code == 0
    assert stage.taps() == ["People", "Delete"]
    assert [is_partial(session) for session in stage.store.sessions()] == [True, True, False]


def test_each_next_plays_one_step(stage, cli):
    stage.record("steps: [tap: People, press: back, tap: Followers]")

    done = cli("replay", "last", "--on", stage.url, "--step", lines="next\nnext\nquit\n")

    assert stage.taps() == ["People", "Gallery"]
    assert 'Next is step 3: tap "Followers"' in done.output


@pytest.mark.parametrize(("lines", "code"), [("back\ntap People\ncontinue\n", 0), ("back\ncontinue\n", 1)])
def test_after_a_hand_over_the_screen_is_checked_again(stage, cli, lines, code):
    stage.record(DELETE_PHIL)

    done = cli("replay", "last", "--on", stage.url, "--until", 2, lines=lines)

    assert done.exit_code == code, done.output
    assert ("Delete" in stage.taps()) == (code == 0)


@pytest.mark.parametrize(("row", "verdict"), [("Phil Chen", "passed"), ("Ada Park", "failed")])
def test_an_agent_that_takes_over_is_judged_by_the_checks(stage, row, verdict):
    agent = KeepsGoing({"tap": {"label": "Delete", "row": row}})

    report = stage.replay(stage.record(DELETE_PHIL), Course(until=2, agent=agent))

    assert report.replay.judgement.verdict == verdict
    assert is_partial(report.replay)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--until 2", "--on"),
        ("--on virtual --until 99", "numbered 0 to 3"),
        ("--on virtual --from 2 --until 1", "comes before"),
        ("--on virtual --agent explore", "--until"),
        ("--on nowhere", "not a place"),
    ],
)
def test_bad_options_are_refused_before_anything_is_recorded(stage, cli, options, cause):
    stage.record(DELETE_PHIL)

    done = cli("replay", "last", *options.split())

    assert (done.exit_code, len(stage.store.sessions())) == (2, 1)
    assert cause in done.output
