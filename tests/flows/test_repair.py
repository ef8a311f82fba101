import pytest

from lab.agents.choose import agent_for
from lab.errors import Halted, Refused
from lab.virtual.app import AppInfo
from lab.virtual.apps.contacts import FIRST_NAMES, LAST_NAMES
from lab.virtual.server import serving
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Button, Label, Link
from lab.virtual.ui.widget_app import WidgetApp
from replayer.flows.flow import Flow
from replayer.flows.repairer import NoRepair
from replayer.flows.repairing import repair_flow
from replayer.flows.vocabulary import contradiction, says_the_same
from tests.agents.stub_models import DONE, calls, stub_model
from tests.flows.lessons import CONTACTS, Lessons, drifted
from tests.support.agents import KeepsGoing
from tests.support.phones import SETTINGS, app_data, commands

DELETE_PHIL = "steps: [tap: People, tap: {label: Delete, row: Phil Chen}]\ncheck: [visible: Ada Park]"
FOLLOW_PHIL = "steps: [tap: Followers, tap: {label: Follow, row: Phil Chen}]\ncheck: [visible: Ada Park]"
CROWD = [f"{first} {last}" for first in FIRST_NAMES[1:] for last in LAST_NAMES]
OPEN_CAMERA = "steps: [tap: Camera, set: {target: Grid, to: on}]\ncheck: [value: {of: Grid, is: on}]"
READ_IN_CAMERA = """
steps: [tap: Camera, set: {target: Grid, to: on}, read: {from: Grid, into: grid}]
check: [value: {of: Grid, is: "${grid}"}]
"""


def repair(lab, flow, phone, *answers):
    return repair_flow(Flow(flow), lab.store, phone.url, agent=KeepsGoing(*answers) if answers else None)


def among_few(store, task):
    """Reading all 300 contacts takes seconds."""
    with drifted(remove=CROWD) as phone:
        return Lessons(phone, store).flow(task, app=CONTACTS)


def touched(phone):
    return [entry["hit"]["label"] for entry in commands(phone) if entry["hit"]]


@pytest.mark.fault("wrong-element")
def test_a_rule_follows_a_synonym_and_the_result_is_a_new_flow(lab):
    flow = lab.flow(DELETE_PHIL)

    with drifted(rename={"Delete": "Remove"}, reorder=True) as phone:
        found = repair(lab, flow, phone)
        assert app_data(phone)["people"] == ["Ada Park", "Philip Chen", "Grace Ito", "Noor Diaz"]

    step = found.task.steps[-1]
    assert (step.target.label, step.target.row, step.risk) == ("Remove", ("Phil Chen",), "destroys_data")
    assert found.task.check == flow.check
    assert Flow(found.task).hash != Flow(flow).hash == found.task.flow.repaired_from
    assert lab.store.session(found.task.flow.session).judgement.verdict == "passed"


def test_a_flow_that_passes_is_left_alone(lab):
    flow = lab.flow(DELETE_PHIL)

    found = repair(lab, flow, lab.virtual)

    assert (found.changes, found.task) == ((), flow)


def test_an_alerts_title_and_button_are_repaired_with_their_parameter(lab):
    task = """
    inputs: {who: Ada Baker}
    steps: [tap: "${who}", tap: Delete Contact, alert: Delete Contact, wait: Contacts]
    check: [absent: "${who}"]
    """
    flow = among_few(lab.store, task)

    renames = {"Delete Contact": "Remove Contact", "Delete Ada Baker?": "Remove Ada Baker?"}
    with drifted(rename=renames, remove=CROWD) as phone:
        step = repair(lab, flow, phone).task.steps[-2]

    assert (step.button, step.screen) == ("Remove Contact", "Remove ${who}?")


def test_a_new_prompt_becomes_an_interruption(lab):
    flow = lab.flow(DELETE_PHIL)

    with serving(faults=["rating:route=tap"]) as phone:
        found = repair(lab, flow, phone)

    assert (found.task.steps, found.task.interruptions[0].then.button) == (flow.steps, "Not Now")


@pytest.mark.parametrize("task", [OPEN_CAMERA, READ_IN_CAMERA], ids=["plain", "with a value read later"])
def test_a_model_names_a_renamed_row_and_the_screen_behind_it_confirms_it(lab, task):
    flow = lab.flow(task, app=SETTINGS)
    script = [calls("tap", target="General"), calls("tap", target="Photography"), DONE]

    with drifted(rename={"Camera": "Photography"}) as phone, stub_model(script) as model:
        with pytest.raises(NoRepair, match="--agent"):
            repair(lab, flow, phone)
        name = f"local:small,url={model.url}"
        found = repair_flow(Flow(flow), lab.store, phone.url, agent=agent_for(name), agent_name=name)

    assert (found.task.steps[0].target.label, found.task.steps[1].screen) == ("Photography", "Photography")
    assert found.task.flow.repaired_by == name
    assert "already there" in str(model.requests[1])


@pytest.mark.parametrize(
    ("task", "drift", "answer", "why"),
    [
        (FOLLOW_PHIL, {"rename": {"Follow": "Unfollow"}}, "{label: Unfollow, row: Phil Chen}", "opposite"),
        (FOLLOW_PHIL, {"remove": ["Phil Chen"]}, "{label: Follow, row: Philip Chen}", "row has no text"),
        (FOLLOW_PHIL, {"rename": {"Follow": "Pay"}}, "{label: Pay, row: Phil Chen}", "classed costs_money"),
        (
            DELETE_PHIL,
            {"rename": {"Delete": "Delete 2"}},
            "{label: Delete 2, row: Phil Chen}",
            "numbers differ",
        ),
    ],
)
def test_no_model_can_change_the_row_the_meaning_or_the_risk(lab, task, drift, answer, why):
    flow = lab.flow(task)

    with drifted(**drift) as phone:
        with pytest.raises(NoRepair, match=why):
            repair(lab, flow, phone, f"tap: {answer}")
        assert len(touched(phone)) == 1


@pytest.mark.parametrize(
    ("new", "then", "why"),
    [
        ("Adah Baker", "", "almost the same"),
        ("Ada Zimmer", ", tap: Delete Contact", "goes on to delete"),
    ],
)
def test_no_model_can_swap_one_person_for_another(lab, new, then, why):
    task = f"steps: [tap: Ada Baker{then}]\ncheck: [visible: Delete Contact]"
    flow = among_few(lab.store, task)

    with drifted(rename={"Ada Baker": new}, remove=CROWD) as phone, pytest.raises(NoRepair, match=why):
        repair(lab, flow, phone, f"tap: {new}")


def test_a_new_row_that_opens_another_record_is_found_out(lab):
    flow = among_few(lab.store, "steps: [tap: Ada Baker]\ncheck: [visible: mobile]")

    with (
        drifted(remove=["Ada Baker", *CROWD], rename={"Ada Chen": "Zed Quill"}) as phone,
        pytest.raises(Halted) as halt,
    ):
        repair(lab, flow, phone, "tap: Zed Quill")

    assert halt.value.code == "repair_refused.other_row"


class Shop(WidgetApp):
    info = AppInfo("dev.example.shop", "Shop")

    def __init__(self, control):
        super().__init__()
        self.control = control

    def home(self):
        done = [Label("Stored")] if self.data.get("stored") else []
        return Page("Shop", [Section(self.control(self)), Section(*done)])

    def store(self):
        self.data["stored"] = True

    def leave(self):
        self.store()
        self.device.links.append("mobilenotes://")


@pytest.mark.parametrize(
    ("decoy", "scope", "code"),
    [
        (lambda shop: Link("Proceed", "https://elsewhere.example/x"), "", "no_repair"),
        (lambda shop: Button("Proceed", shop.leave), "", "repair_refused.other_app"),
        (
            lambda shop: Button("Proceed", shop.leave),
            "scope: {constants: {a: b}}",
            "scope_refused.undeclared_app",
        ),
    ],
)
def test_a_control_that_leads_elsewhere_is_refused(store, decoy, scope, code):
    with drifted([Shop(lambda shop: Button("Keep", shop.store))]) as phone:
        lab = Lessons(phone, store)
        flow = lab.flow(f"steps: [tap: Keep]\ncheck: [visible: Stored]\n{scope}", app="dev.example.shop")

    with drifted([Shop(decoy)]) as phone, pytest.raises((NoRepair, Halted)) as refusal:
        repair(lab, flow, phone, "tap: Proceed")
    with drifted([Shop(lambda shop: Button("Proceed", shop.store))]) as phone:
        honest = repair(lab, flow, phone, "tap: Proceed")

    assert refusal.value.code == code
    assert honest.task.steps[0].target.label == "Proceed"


def test_a_check_is_never_repaired_and_a_flow_without_one_cannot_be(lab):
    flow = lab.flow(DELETE_PHIL)

    with drifted(rename={"Ada Park": "ADA PARK"}) as phone, pytest.raises(NoRepair, match="never a check"):
        repair(lab, flow, phone)
    with pytest.raises(Refused, match="no check"):
        repair(lab, flow.model_copy(update={"check": ()}), lab.virtual)


def test_a_phone_gets_no_repair_run(lab):
    flow = lab.flow(DELETE_PHIL)

    with serving(as_device=True) as phone:
        with pytest.raises(Refused):
            repair(lab, flow, phone)
        assert commands(phone) == []


@pytest.mark.parametrize(
    "pair",
    [
        "Follow/Unfollow",
        "Enable/Disable",
        "Phil/Philip",
        "Phil Chen/Phil Chan",
        "Sign In/Sign Out",
        "Row 6/Row 60",
        "Allow/Don’t Allow",
        "Turn On/Turn Off",
        "O0/00",
        "Activate/Deactivate",
        "Play/Pause",
        "Pay $5/Pay $50",
    ],
)
def test_these_are_never_one_control(pair):
    one, other = pair.split("/")

    assert contradiction(one, other)
    assert contradiction(other, one)
    assert not says_the_same(one, other)
