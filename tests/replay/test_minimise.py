import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.agents.explore.explorer import Explorer
from lab.errors import BadInput, StepFailed
from lab.tasks.loading import load_task
from lab.virtual.app import AppInfo
from lab.virtual.server import serving
from lab.virtual.ui.controls import Switch
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row
from lab.virtual.ui.widget_app import WidgetApp
from replayer.minimise.failure import crash_signature
from replayer.minimise.search import Search
from replayer.minimise.session import minimise
from tests.replay.stage import DELETE_PHIL
from tests.replay.test_live import CRASH
from tests.support.agents import KeepsGoing
from tests.support.phones import run_task, task_of

SHORTEST = ['tap "Advanced"', 'tap "Storage"', 'set "Compress Index" to on', 'tap "Rebuild"']


@pytest.mark.slow
def test_a_crash_that_the_explorer_finds_late_is_cut_to_its_shortest_path(stage, cli):
    explored = stage.record("limits: {steps: 120}", agent=Explorer(), timeout=2)
    crash = next(step for step in stage.store.steps(explored) if step.code == "app_crashed")

    done = cli("minimise", explored, "--on", stage.url, "-o", "crash.yaml")

    task = load_task("crash.yaml")
    assert crash.number >= 50
    assert [str(step) for step in task.steps] == SHORTEST, done.output
    assert len(stage.store.sessions()) == 1
    assert run_task(task, stage.url, stage.store).judgement.code == "app_crashed"


def test_a_failed_check_keeps_the_steps_that_make_its_screen(stage):
    task = """
steps: [tap: Rotation, press: back, tap: People, tap: {label: Delete, row: Ada Park}, press: back,
  tap: People]
check: [visible: Ada Park]
"""
    minimal = minimise(stage.store, stage.record(task), stage.url)

    assert [str(step) for step in minimal.task.steps][:2] == [
        'tap "People"',
        'tap "Delete" in row "Ada Park"',
    ]
    assert len(minimal.task.check) == 1


class Todo(WidgetApp):
    """In the build named `broken`, Clear completed deletes the active items too."""

    info = AppInfo("dev.example.todo", "Todo")

    def __init__(self, mended=False):
        self.mended = mended

    def home(self):
        items = self.data.setdefault("items", [])
        broken = self.launched.environment.get("BUILD") == "broken" and not self.mended
        controls = (
            Button("Add milk", lambda: items.append("Milk")),
            Button("Clear completed", items.clear if broken else lambda: None),
            Row(
                "Options",
                self.opens(lambda: Page("Options", [Section(Switch("Sound", self.saved("on", False)))])),
            ),
        )
        return Page("Todo", [Section(*controls, *map(Label, items))])


CLEAR = """
app: dev.example.todo
timeout: 0
inputs: {build: broken}
launch: {environment: {BUILD: "${build}"}}
steps: [tap: Options, press: back, tap: Add milk, tap: Options, set: {target: Sound, to: on}, press: back,
  tap: Clear completed]
check: [visible: Milk]
"""
NEEDED = ['tap "Add milk"', 'tap "Clear completed"']


@pytest.fixture
def todo(store):
    """The URL of a phone with the broken app, and the session that failed on it."""
    with serving(apps=[Todo()]) as phone:
        yield phone.url, run_task(CLEAR, phone.url, store).start.id


def test_of_a_failed_check_only_detours_are_cut_so_it_still_passes_on_a_healthy_app(todo, store):
    url, failed = todo

    minimal = minimise(store, failed, url)

    assert minimal.task.steps == task_of(CLEAR).steps[2:]
    assert run_task(minimal.task.with_inputs({"build": "good"}), url, store).judgement.verdict == "passed"
    assert "--passes-on" in minimal.text()


@pytest.mark.parametrize("ending", ["judge: []\ncheck: [visible: Milk]", "judge: [tap: Milk]"])
def test_the_judges_steps_stay_as_they_are(todo, store, ending):
    url, task = todo[0], CLEAR.replace("check: [visible: Milk]", ending)

    minimal = minimise(store, run_task(task, url, store).start.id, url)

    assert (minimal.task.steps, minimal.task.judge) == (task_of(task).steps[2:], task_of(task).judge)


def test_given_a_healthy_place_every_step_goes_that_is_needed_on_neither(todo, store):
    url, failed = todo

    with serving(apps=[Todo(mended=True)]) as healthy:
        minimal = minimise(store, failed, url, passes_on=healthy.url)

    assert [str(step) for step in minimal.task.steps] == NEEDED


def test_the_healthy_app_may_be_given_by_an_input_and_has_to_pass(todo, store, cli):
    url, failed = todo

    done = cli("minimise", failed, "--on", url, "--passes-with", "build=good", "-o", "short.yaml")

    assert [str(step) for step in load_task("short.yaml").steps] == NEEDED, done.output
    with pytest.raises(BadInput, match="do not pass on the healthy app either"):
        minimise(store, failed, url, passes_on=url)
    with pytest.raises(BadInput, match=r"'version', which is no input of the task \(it has: build"):
        minimise(store, failed, url, passes_with={"version": "1"})


def test_a_failure_that_does_not_come_again_is_not_minimised(stage):
    recorded = stage.record(DELETE_PHIL, faults=["crash:route=tap,nth=1"])

    with pytest.raises(StepFailed, match="do not fail the same way again"):
        minimise(stage.store, recorded, stage.url)


def test_a_search_that_ends_early_gives_what_it_has(stage):
    recorded = stage.record(agent=KeepsGoing({"tap": "People"}, {"press": "back"}, *CRASH))

    def interrupt(trials, steps):
        if steps < 6:
            raise KeyboardInterrupt

    out_of_trials = minimise(stage.store, recorded, stage.url, most_trials=1)
    interrupted = minimise(stage.store, recorded, stage.url, on_trial=interrupt)

    assert (out_of_trials.complete, len(out_of_trials.task.steps)) == (False, 6)
    assert not interrupted.complete
    assert run_task(interrupted.task, stage.url, stage.store).judgement.code == "app_crashed"
    assert len(interrupted.task.steps) < 6


def test_what_cannot_be_minimised_is_refused(stage, cli):
    passed, failed = stage.record(DELETE_PHIL), stage.record("steps: [tap: Nowhere]")
    Path("mine.yaml").write_text("mine")

    refusals = {
        "nothing to minimise": cli("minimise", passed),
        "--on": cli("minimise", failed),
        "no folder": cli("minimise", "--on", stage.url, "-o", "mine.yaml/short.yaml"),
        "exists": cli("minimise", failed, "--on", stage.url, "-o", "mine.yaml"),
    }

    assert all(done.exit_code == 2 and cause in done.output for cause, done in refusals.items())
    assert Path("mine.yaml").read_text() == "mine"


@given(st.lists(st.integers(0, 4), min_size=1, max_size=60), st.sets(st.integers(0, 59), max_size=4))
def test_the_search_keeps_exactly_the_steps_that_are_needed(places, wanted):
    needed = {step for step in wanted if step < len(places) - 1}

    assert Search(places, lambda kept: needed <= set(kept)).run() == tuple(sorted(needed))


def test_steps_that_undo_each_other_go_together():
    def fails(kept):
        return {0, 2, 4} <= set(kept) and (1 in kept) == (3 in kept)

    assert Search(range(6), fails).run() == (0, 2, 4)


def test_apple_crash_reports_are_told_apart_by_their_stack_alone():
    def signature(symbol, pid):
        threads = [{"frames": [{"symbol": "idle"}]}, {"frames": [{"symbol": symbol}, {"imageOffset": 64}]}]
        report = {
            "pid": pid,
            "exception": {"type": "EXC_BREAKPOINT"},
            "faultingThread": 1,
            "threads": threads,
        }
        return crash_signature({f"App-{pid}.ips": f'{{"bug_type": "309"}}\n{json.dumps(report, indent=2)}'})

    assert signature("rebuild", 1) == signature("rebuild", 2) != signature("compress", 1)
