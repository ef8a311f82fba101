from dataclasses import replace

import pytest

from lab.errors import Refused, StepFailed
from lab.tasks.config import Config
from lab.tasks.task import Task
from lab.virtual.app import AppInfo
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Label, Row
from lab.virtual.ui.widget_app import WidgetApp
from replayer.flows.detours import proved, shorten
from replayer.flows.trials import trials_on
from tests.flows.lessons import Lessons, bare, command, drifted
from tests.support.phones import SETTINGS, serving_reference


class Terms(WidgetApp):
    """Start works only for someone who has opened Terms, and no screen shows that."""

    info = AppInfo("dev.example.terms", "Terms")

    def home(self):
        return Page("Home", [Section(Row("Terms", self.read), Row("Start", self.opens(self.result)))])

    def read(self):
        self.data["read"] = True
        self.push(lambda: Page("Terms", [Section(Label("Be kind."))]))

    def result(self):
        return Page("Start", [Section(Label("Welcome" if self.data.get("read") else "Read the terms"))])


def shortened(lab, draft, url=None):
    with trials_on(url or lab.virtual.url, lab.store, draft.task, draft.source, Config()) as trials:
        return shorten(draft, trials)


def test_a_walk_that_led_nowhere_goes_and_one_that_changed_something_stays(lab):
    wander = "tap: General", "tap: About", "press: back", "tap: {id: BackButton}"
    unchecked = "tap: Camera", "set: {target: Grid, to: on}", "press: back"
    draft = lab.draft("check: [visible: Low Power Mode]", *wander, *unchecked, "tap: Battery", app=SETTINGS)

    short = shortened(lab, draft)

    assert len(draft.steps) == 8
    assert bare(short.task) == bare(draft.task)[4:]


@pytest.mark.parametrize("check", ["Welcome", "{label: Home, id: BackButton}"])
def test_a_detour_stays_if_the_replay_fails_or_ends_elsewhere_without_it(store, check):
    with drifted([Terms()]) as phone:
        lab = Lessons(phone, store)
        steps = "tap: Terms", "press: back", "tap: Start"
        short = shortened(lab, lab.draft(f"check: [visible: {check}]", *steps, app="dev.example.terms"))

    assert len(short.steps) == 3
    assert "a replay needs it: recorded steps 1, 2" in short.notes[-1]


def test_a_failed_step_that_reached_the_app_is_dropped_only_with_proof(lab):
    steps = "tap: Text Input", "type: {into: Code, text: '123456'}"
    draft = lab.draft("check: [value: {of: Code, is: '1234'}]", *steps)

    unproved = command("flow", "compile", "last")

    assert (unproved.exit_code, "step 2 reached the app" in unproved.stderr) == (2, True)
    with pytest.raises(StepFailed, match="do not pass again"):
        shortened(lab, draft)


def test_no_trial_runs_on_a_simulator_that_the_lab_cannot_reset(lab):
    draft = lab.draft("check: [visible: About]", "tap: General", app=SETTINGS)

    with serving_reference() as phone, pytest.raises(Refused, match="cannot reset"):
        shortened(lab, draft, phone.url)
    assert lab.store.steps("last") == []


@pytest.mark.parametrize(
    "reach",
    [
        {"launch": {"environment": {"CLINIC_URL": "clinic.invalid"}}},
        {"app": "http://shop.invalid/"},
        {"install": "/somewhere/Other.app"},
        {"setup": [{"media": "/somewhere/cat.png"}]},
        {"setup": [{"script": {"run": "1", "reach": "http://shop.invalid"}}]},
        {"teardown": [{"open_url": "https:shop.invalid"}]},
    ],
)
def test_compiling_replays_nothing_unasked_that_could_reach_a_server_or_a_file(lab, reach):
    draft = lab.draft("check: [visible: Ada Park]", "tap: Controls", "press: back", "tap: People")
    frame = Task.model_validate(draft.frame.to_json() | reach)
    source = replace(draft.source, start=replace(draft.source.start, on="virtual"))

    kept = proved(replace(draft, frame=frame, source=source), None, keep_detours=False)

    assert (len(kept.steps), "With --on PLACE" in kept.notes[-1]) == (3, True)
