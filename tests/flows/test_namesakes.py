"""A flow tells its row from another of the same name: by reading the list, and by all that the row shows."""

import itertools
from functools import partial

import pytest

from lab.errors import StepFailed
from lab.tasks.config import Config
from lab.virtual.app import AppInfo
from lab.virtual.device import Choice
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row
from lab.virtual.ui.widget_app import WidgetApp
from replayer.flows.compiling import compile_flow
from replayer.flows.detours import shorten
from replayer.flows.flow import load_flow
from replayer.flows.trials import trials_on
from replayer.replay.live import replay_live
from tests.flows.lessons import Lessons, bare, command, drifted
from tests.support.phones import app_data, commands, task_of

pytestmark = pytest.mark.fault("wrong-element")

APP = "dev.example.directory"
OPEN_PHIL = "steps: [tap: Phil]\ncheck: [visible: Delete]"
DELETE_PHIL = "steps: [tap: Phil, tap: Delete]\ncheck: [visible: Deleted]"
DELETE_TEA = "inputs: {what: Tea}\nsteps: [tap: {label: Delete, row: '${what}'}]\ncheck: [visible: Deleted]"
FAR_TWIN = {"Person 40": "Phil"}
OLD_FLOW = f"""
name: old
app: {APP}
steps:
  - {{tap: Phil, screen: Directory, listed: {{as: Phil, before: Person 0}}, risk: harmless}}
  - {{tap: {{label: Delete, role: button}}, screen: Phil, risk: destroys_data}}
check: [visible: Deleted]
flow: {{session: 3ade68c4d00f, chain_head: {"f" * 64}, agent: script}}
"""


class Directory(WidgetApp):
    info = AppInfo(APP, "Directory")

    def home(self):
        names = ["Phil", *(f"Person {number}" for number in range(41))]
        return Page("Directory", [Section(*(Row(name, self.opens(self.card, name)) for name in names))])

    def card(self, name):
        delete = Button("Delete", lambda: self.data.update(deleted=name))
        return Page(name, [Section(Label("Deleted") if self.data else delete)])


@pytest.fixture
def lab(store):
    with drifted([Directory()]) as phone:
        yield Lessons(phone, store)


def test_a_harmless_flow_reads_no_list(lab):
    flow = lab.flow(OPEN_PHIL, app=APP)

    assert lab.run(flow).verdict == "passed"
    assert [entry["gesture"] for entry in commands(lab.virtual) if "gesture" in entry] == ["tap"]


def test_a_twin_beyond_the_nearby_rows_stops_a_flow_that_deletes(lab):
    flow = lab.flow(DELETE_PHIL, app=APP)

    with drifted([Directory()], rename=FAR_TWIN) as phone:
        assert lab.run(flow, phone).code == "ambiguous"
        assert app_data(phone, APP) == {}


def test_a_flow_that_read_its_list_replays_and_compiles_to_the_same_steps(lab):
    flow = lab.flow(DELETE_PHIL, app=APP)
    lab.run(flow)

    phil = {"label": "Phil", "exact": True}
    assert bare(flow)[:2] == [{"scroll": {"until": phil, "unique": True}}, {"tap": phil}]
    assert compile_flow(lab.store, "last").task.steps == flow.steps
    assert replay_live(lab.store, "last", lab.virtual.url).divergence is None


def test_a_flow_of_0_2_still_reads_its_list_on_the_way_to_a_risky_step_and_is_warned_of(
    lab, tmp_path, caplog
):
    (path := tmp_path / "old.flow.yaml").write_text(OLD_FLOW)
    flow = load_flow(path).task

    assert "0.2 compiled this flow" in caplog.text
    assert lab.run(flow).verdict == "passed"
    with drifted([Directory()], rename=FAR_TWIN) as phone:
        assert lab.run(flow, phone).code == "ambiguous"
        assert app_data(phone, APP) == {}


def test_a_task_that_relied_on_screen_to_read_its_list_is_refused_at_its_risky_step(lab):
    tap, read = {"tap": "Phil", "screen": "Directory"}, {"scroll": {"until": "Phil", "unique": True}}

    stop = lab.run(task_of(app=APP, steps=[tap, {"tap": "Delete"}]))

    assert (stop.code, "unique: true" in stop.reason, app_data(lab.virtual, APP)) == ("unread_list", True, {})
    assert lab.run(task_of(app=APP, steps=[tap])).verdict == "unchecked"
    assert lab.run(task_of(app=APP, steps=[read, tap, {"tap": "Delete"}])).verdict == "unchecked"


class Orders(WidgetApp):
    """`rows` gives the arguments of each row, anew at each launch."""

    info = AppInfo("dev.example.orders", "Orders")

    def home(self):
        if self.data.get("deleted"):
            return Page("Orders", [Section(Label("Deleted"))])
        if "rows" not in self.data:
            self.data["rows"] = self.rows()
        delete = partial(self.data.update, deleted=True)
        rows = [
            Row(name, delete, button=Choice("Delete", delete), **parts)
            for name, parts in self.data["rows"].items()
        ]
        return Page("Orders", [Section(*rows)])


@pytest.fixture
def orders(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # Commands run in this process.
    with drifted([app := Orders()]) as phone:
        app.lab = Lessons(phone, store)
        app.record = lambda: app.lab.record(DELETE_TEA, app=app.info.bundle_id).start.id
        yield app


def numbered_tea():
    numbers = itertools.count(1000)
    return lambda: {"Tea": {"subtitle": f"#{(n := next(numbers))}", "identifier": f"order-{n}"}, "Jam": {}}


def test_a_row_that_an_input_names_is_held_to_its_texts_only_for_the_recorded_value(orders):
    orders.rows = lambda: {"Tea": {}, "Jam": {"subtitle": "Plum"}}
    flow = compile_flow(orders.lab.store, orders.record()).task

    assert orders.lab.run(flow, what="Jam").verdict == "passed"
    orders.rows = lambda: {"Tea": {"subtitle": "Supplier"}, "Jam": {}}
    assert 'has gained the text "Supplier"' in orders.lab.run(flow).reason


@pytest.mark.parametrize(("others", "code"), [({}, ""), ({"Jam": {"detail": "8:00"}}, "wrong_row")])
def test_a_time_holds_a_risky_step_only_where_it_tells_the_row_from_another(orders, others, code):
    orders.rows = lambda: {"Tea": {"detail": "9:41"}} | others
    flow = compile_flow(orders.lab.store, orders.record()).task
    orders.rows = lambda: {"Tea": {"detail": "10:15"}} | others

    assert orders.lab.run(flow).code == code


def test_a_second_recording_frees_what_varied_and_nothing_else(orders, tmp_path):
    orders.rows = numbered_tea()
    first, second, path = orders.record(), orders.record(), tmp_path / "tea.yaml"

    assert orders.lab.run(compile_flow(orders.lab.store, first).task).code == "wrong_row"
    assert "is the one being compiled" in command("flow", "compile", first, "--with", first).stderr
    assert command("flow", "compile", first, "--with", second, "-o", path).exit_code == 0
    assert orders.lab.run(flow := load_flow(path).task).verdict == "passed"
    orders.rows = lambda: {"Tea": {"subtitle": "#7", "detail": "Gift", "identifier": "order-7"}}
    assert orders.lab.run(flow).code == "wrong_row"


def test_a_label_that_joins_a_name_to_a_varying_text_is_held_to_the_name(orders):
    previews = iter(["Tea, Brewing", "Tea, Ready", "Tea, Cold", "Tea, Jam, Ready"])
    orders.rows = lambda: {next(previews): {}, "Oil, Ready": {}}
    task = "steps: [{tap: Tea, risk: destroys_data}]\ncheck: [visible: Deleted]"
    first, second = (orders.lab.record(task, app=orders.info.bundle_id).start.id for _ in range(2))
    flow = compile_flow(orders.lab.store, first, [second]).task

    assert [orders.lab.run(flow).code for _ in range(2)] == ["", "wrong_row"]


def test_a_risky_step_does_not_slide_to_a_label_that_has_its_own_as_a_part(orders):
    orders.rows = lambda: {"Tea": {}, "Oil": {}}
    task = "inputs: {what: Tea}\nsteps: [{tap: '${what}', risk: destroys_data}]\ncheck: [visible: Deleted]"
    flow = orders.lab.flow(task, app=orders.info.bundle_id)
    orders.rows = lambda: {"Jam, Tea": {}, "Oil": {}}

    assert orders.lab.run(flow, what="Jam").code == "no_match"


def test_the_proving_replay_is_a_second_recording_only_if_the_list_has_the_same_rows(orders):
    orders.rows, lab = numbered_tea(), orders.lab
    draft = compile_flow(lab.store, orders.record())

    with trials_on(lab.virtual.url, lab.store, draft.task, draft.source, Config()) as trials:
        assert shorten(draft, trials).task.steps[-1].listed.ids == ("<any>",)
        orders.rows = lambda: {"Tea": {"subtitle": "#7"}, "Oil": {}}
        with pytest.raises(StepFailed, match="do not pass again"):
            shorten(draft, trials)
    assert "deleted" not in orders.data
