"""A long list's tree holds only the nearby rows."""

import pytest

from lab.virtual.app import AppInfo
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Row
from lab.virtual.ui.widget_app import WidgetApp
from replayer.flows.compiling import compile_flow
from replayer.replay.live import replay_live
from tests.flows.lessons import Lessons, bare, drifted
from tests.support.phones import app_data, commands, task_of

pytestmark = pytest.mark.fault("wrong-element")

APP = "dev.example.directory"
OPEN_PHIL = "steps: [tap: Phil]\ncheck: [visible: Delete]"
FAR_TWIN = {"Person 40": "Phil"}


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


def test_a_row_among_its_recorded_neighbours_is_tapped_with_no_scrolling(lab):
    flow = lab.flow(OPEN_PHIL, app=APP)

    assert lab.run(flow).verdict == "passed"
    assert [entry["gesture"] for entry in commands(lab.virtual) if "gesture" in entry] == ["tap"]


def test_a_twin_beyond_the_nearby_rows_stops_a_flow_that_deletes(lab):
    flow = lab.flow("steps: [tap: Phil, tap: Delete]\ncheck: [visible: Deleted]", app=APP)

    with drifted([Directory()], rename=FAR_TWIN) as phone:
        assert lab.run(flow, phone).code == "ambiguous"
        assert app_data(phone, APP) == {}


def test_a_step_that_names_only_its_screen_reads_the_list_as_far_as_the_task_says(lab):
    tap = {"tap": "Phil", "screen": "Directory"}
    glance = {"scroll": {"until": "Phil", "unique": True, "max": 1}}

    with drifted([Directory()], rename=FAR_TWIN) as phone:
        assert lab.run(task_of(app=APP, steps=[tap]), phone).code == "ambiguous"
        assert lab.run(task_of(app=APP, steps=[glance, tap]), phone).verdict == "unchecked"


def test_a_run_that_read_its_list_replays_and_compiles_to_the_same_steps(lab):
    session = lab.record(OPEN_PHIL.replace("tap: Phil", "{tap: Phil, screen: Directory}"), app=APP).start.id

    assert lab.store.steps(session)[1].action["scroll"]["unique"]
    assert replay_live(lab.store, session, lab.virtual.url).divergence is None
    assert bare(compile_flow(lab.store, session).task) == [{"tap": "Phil"}]


def test_a_check_that_read_the_list_reads_it_in_the_flow_too(lab):
    flow = lab.flow("goal: Is Zed here?\nsteps: [tap: Phil, press: back]\ncheck: [absent: Zed]", app=APP)

    assert flow.check[0].scroll is True
