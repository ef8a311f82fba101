import sqlite3
from contextlib import closing

import pytest

from lab.agents.agent import Claim
from lab.errors import BadInput, Refused
from lab.screens.privacy.redaction import Redactor
from lab.screens.screen import read_screen
from lab.screens.targets import Target
from lab.screens.tree import parse_source
from lab.session.listed import Row
from lab.virtual.server import serving
from replayer.flows.compiling import compile_flow, step_cautions
from replayer.flows.naming import Namer
from replayer.flows.parameters import Parameters
from replayer.replay.live import Course, replay_live
from tests.flows.lessons import CONTACTS, MESSAGES, Lessons, bare, drifted, point_at
from tests.support.agents import KeepsGoing
from tests.support.phones import GALLERY, SETTINGS, app_data, run_task, task_of

DELETE_PHIL = "inputs: {who: Phil Chen}\ncheck: [visible: People, absent: '${who}']"


def test_a_ref_becomes_an_identity_with_a_screen_a_risk_class_and_a_parameter(lab):
    session = lab.record(DELETE_PHIL, point_at("People", by="point"), point_at("Delete", 1))

    flow = compile_flow(lab.store, session.start.id).task

    people = {"label": "People", "exact": True}
    delete = {"label": "Delete", "role": "button", "row": "${who}", "exact": True}
    assert [step.to_json() for step in flow.steps] == [
        {"scroll": {"until": people, "unique": True}, "screen": "Gallery", "risk": "harmless"},
        {
            "tap": people,
            "screen": "Gallery",
            "listed": {"as": "People", "texts": ["People"]},
            "risk": "harmless",
        },
        {"scroll": {"until": delete, "unique": True}, "screen": "People", "risk": "harmless"},
        {
            "tap": delete,
            "screen": "People",
            "listed": {"as": "${who}", "texts": ["${who}", "Delete"], "ids": ["row"], "for": ["Phil Chen"]},
            "risk": "destroys_data",
        },
    ]
    assert (flow.flow.session, flow.flow.chain_head) == (session.start.id, session.chain_head)
    assert lab.run(flow, who="Grace Ito").verdict == "passed"
    assert app_data(lab.virtual)["people"] == ["Ada Park", "Phil Chen", "Philip Chen", "Noor Diaz"]


@pytest.mark.fault("wrong-element")
def test_a_flow_hits_its_row_or_stops_and_never_hits_another(lab):
    flow = lab.flow("check: [absent: Phil Chen]", "tap: People", point_at("Delete", 1))

    with drifted(reorder=True, insert=["Phil"], seed=3) as phone:
        assert lab.run(flow, phone).verdict == "passed"
        assert app_data(phone)["people"] == ["Ada Park", "Philip Chen", "Grace Ito", "Noor Diaz"]
    with drifted(remove=["Phil Chen"]) as phone:
        stop = lab.run(flow, phone)
        assert len(app_data(phone)["people"]) == 5
    assert stop.code == "no_match"
    assert 'in row "Philip Chen": its row has no text "Phil Chen"' in stop.reason


def test_a_row_that_an_input_names_loses_its_other_texts(lab):
    task = "inputs: {who: Phil Chen, text: On my way}\ncheck: [visible: '${text}']"
    steps = "tap: Phil Chen", "type: {into: Message, text: On my way}", "tap: Send"
    flow = lab.flow(task, *steps, app=MESSAGES)

    assert lab.run(flow, who="Ada Park", text="Yes").verdict == "passed"
    assert app_data(lab.virtual, MESSAGES)["sent"] == [{"to": "Ada Park", "text": "Yes"}]


def test_a_row_keeps_a_text_that_only_one_recording_has_seen_and_the_command_says_so(lab):
    draft = lab.draft("check: [visible: Message]", "tap: Phil Chen", app=MESSAGES)

    assert draft.task.steps[0].target.row == ("Running ten minutes late.",)
    assert "--with a second recording" in " ".join(step_cautions(draft))


def test_a_varying_text_that_ios_strings_into_a_rows_label_is_left_out_too():
    def node(kind, label, y, height, *children):
        rect = {"x": 0, "y": y, "width": 390, "height": height}
        return {"type": kind, "label": label, "rect": rect, "isVisible": "1", "children": list(children)}

    def screen(*parts):
        return read_screen(parse_source(node("Application", "Chat", 0, 844, *parts)))

    name, preview = node("StaticText", "Ada", 100, 20), node("StaticText", "You: See you at…", 130, 20)
    inbox = screen(
        node("Table", "", 90, 700, node("Cell", "Ada, You: See you at…, 9:41", 100, 60, name, preview))
    )
    row = next(each for each in inbox.elements if each.role == "cell")

    target = Namer(Parameters({}, (), Redactor(bytes(32)))).name(
        inbox, row, again=[Row(texts=("Ada", "Bye"))]
    )

    assert target == Target(role="cell", row=("Ada",))


def test_half_a_name_is_no_parameter(lab):
    task = "inputs: {query: Phil}\ncheck: [visible: Delete Contact]"
    draft = lab.draft(task, "type: {into: Search, text: Phil}", "tap: Phil Chen", app=CONTACTS)

    assert (draft.task.steps[0].text, draft.task.steps[1].target.label) == ("${query}", "Phil Chen")
    assert 'Step 2: "Phil Chen" holds an input\'s value' in " ".join(step_cautions(draft))


def test_a_search_for_part_of_an_input_is_pointed_out_by_its_number_in_the_flow(lab):
    task = "inputs: {who: Phil Chen}\ncheck: [visible: Delete Contact]"
    draft = lab.draft(task, "tap: Nobody", "type: {into: Search, text: Phil}", "tap: Phil Chen", app=CONTACTS)

    assert 'Step 1 types "Phil", which seems to come from the input who' in " ".join(step_cautions(draft))


def test_a_written_step_keeps_its_own_choice_of_inputs(lab):
    task = """
    inputs: {a: People, b: People}
    steps: [tap: Text Input, type: {into: Plain, text: "${b}"}, type: {into: Nickname, text: People}]
    check: [value: {of: Plain, is: "${b}"}]
    """

    assert [step.text for step in lab.flow(task).steps[1:]] == ["${b}", "People"]


def test_two_inputs_with_one_value_are_not_guessed_between(lab):
    with pytest.raises(Refused, match="a and b had the same value"):
        lab.flow("inputs: {a: People, b: People}\ncheck: [visible: Ada Park]", "tap: People")


def test_a_hidden_value_is_a_parameter_if_an_input_holds_it(lab):
    task = "inputs: {email: sam.lee@example.org}\ncheck: [visible: Accounts, absent: '${email}']"
    flow = lab.flow(task, "tap: Accounts", point_at("Delete", 1))

    assert (flow.steps[-1].target.row, flow.flow.key_id) == (("${email}",), None)
    assert lab.run(flow, email="s.lee@example.net").verdict == "passed"
    assert app_data(lab.virtual)["accounts"] == ["sam.lee@example.com", "sam.lee@example.org"]


def test_any_other_hidden_value_stays_a_token_that_needs_its_key(lab, monkeypatch):
    flow = lab.flow("check: [visible: Accounts]", "tap: Accounts", point_at("Delete", 1))

    assert "sam.lee" not in str(flow.to_json())
    with drifted(reorder=True, seed=1) as phone:
        assert lab.run(flow, phone).verdict == "passed"
        assert "sam.lee@example.org" not in app_data(phone)["accounts"]
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "ab" * 32)
    with pytest.raises(BadInput, match="redaction key"):
        lab.run(flow)
    with pytest.raises(Refused, match="redaction key"):
        compile_flow(lab.store, flow.flow.session)


def test_a_secret_is_kept_by_name_and_a_field_by_identity(lab, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PIN", "marmalade-7391")
    steps = "tap: Text Input", "tap: PIN", "type: {secret: pin}"

    flow = lab.flow("secrets: [pin]\ncheck: [visible: PIN]", *steps)

    assert (flow.steps[-1].secret, flow.steps[-1].into.label) == ("pin", "PIN")
    assert "marmalade" not in str(flow.to_json())


def test_a_tap_on_a_switch_becomes_a_setting_and_failed_steps_go(lab):
    steps = "tap: Nowhere", "tap: Battery", "tap: Low Power Mode"
    draft = lab.draft("check: [value: {of: Low Power Mode, is: on}]", *steps, app=SETTINGS)

    assert bare(draft.task) == [{"tap": "Battery"}, {"set": {"target": "Low Power Mode", "to": "on"}}]
    assert "Left out, since they failed: recorded step 1." in draft.notes


def test_blind_scrolls_become_a_search_and_the_labs_own_scrolls_go(lab):
    steps = "tap: Long List", "scroll: down", "swipe: up", point_at("Row 30"), "tap: Row 37"

    assert bare(lab.flow("check: [visible: Row 37]", *steps)) == [
        {"tap": "Long List"},
        {"scroll": {"until": "Row 30"}},
        {"tap": "Row 30"},
        {"tap": "Row 37"},
    ]


def test_scrolling_at_the_end_looks_for_what_the_check_wants(lab):
    flow = lab.flow("check: [visible: Row 25]", "tap: Long List", "scroll: down")

    assert bare(flow)[-1] == {"scroll": {"until": "Row 25"}}


@pytest.mark.parametrize("declared", [True, False])
def test_a_prompt_that_was_put_off_may_come_at_any_step_or_never(lab, declared):
    rule = "interruptions: [{when: Not Now, then: {alert: Not Now}}]\n" if declared else ""
    steps = ["tap: People", *([] if declared else ["alert: Not Now"]), point_at("Delete", 1)]
    with serving(faults=["rating:route=tap,nth=1"]) as phone:
        flow = Lessons(phone, lab.store).flow(rule + DELETE_PHIL, *steps)

    assert [step.verb for step in flow.steps] == ["scroll", "tap"] * 2
    assert lab.run(flow).verdict == "passed"
    with serving(faults=["rating:route=tap,nth=2"]) as phone:
        assert lab.run(flow, phone).verdict == "passed"


def test_an_element_with_no_identity_is_refused_and_its_step_named(lab):
    with drifted(rename={"Philip Chen": "Phil Chen"}) as phone:
        twins = Lessons(phone, lab.store)
        with pytest.raises(Refused, match=r"Step 2 .* only by position"):
            twins.flow("check: [visible: People]", "tap: People", point_at("Delete", 1))
    with pytest.raises(Refused, match=r"Step 2 .* only by position"):
        lab.flow("check: [visible: Volume]", "tap: Controls", point_at("Volume", by="point"))


@pytest.mark.parametrize(("check", "why"), [("check: [visible: Nothing]", "is failed"), ("", "is unchecked")])
def test_only_a_passed_session_compiles(lab, check, why):
    with pytest.raises(Refused, match=why):
        lab.flow(check, "tap: People")


def test_a_partial_replay_does_not_compile(lab):
    source = lab.record("steps: [tap: People]\ncheck: [visible: Ada Park]")
    course = Course(until=1, hand_over=lambda *_: True)
    replay = replay_live(lab.store, source.start.id, lab.virtual.url, course).replay

    assert replay.judgement.verdict == "passed"
    with pytest.raises(Refused, match="partial replay"):
        compile_flow(lab.store, replay.start.id)


def test_an_altered_session_does_not_compile(lab):
    session = lab.record("steps: [tap: People]\ncheck: [visible: Ada Park]")
    with closing(sqlite3.connect(lab.store.path)) as db, db:
        for (trigger,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            db.execute(f"DROP TRIGGER {trigger}")
        db.execute("""UPDATE steps SET action = '{"tap": "Accounts"}' WHERE number = 1""")

    with pytest.raises(Refused, match="altered"):
        compile_flow(lab.store, session.start.id)


def test_a_scoped_flow_carries_its_report_and_a_violation_gives_no_flow(lab):
    task = "scope: {constants: {Plain: hello}}\ncheck: [visible: Plain]"
    flow = lab.flow(task, "tap: Text Input", "type: {into: Plain, text: hello}")

    assert list(flow.flow.scope.constants) == ["Plain"]
    assert "hello" not in flow.flow.model_dump_json()
    with pytest.raises(Refused, match="scope_refused"):
        lab.flow(task, "tap: Text Input", "type: {into: Plain, text: other}")


def test_compiling_says_that_it_left_a_check_out(lab):
    class Answering(KeepsGoing):
        def run(self, session, seed):
            super().run(session, seed)
            return Claim("done", "5")

    task = task_of("check: [visible: Ada Park, answer: '5']", app=GALLERY, timeout=0.2)
    session = run_task(task, lab.virtual.url, lab.store, agent=Answering("tap: People"))

    draft = compile_flow(lab.store, session.start.id)

    assert [check.verb for check in draft.task.check] == ["visible"]
    assert any("`answer` and Python checks are left out" in note for note in draft.notes)


def test_an_input_that_only_the_launch_uses_is_not_called_unused(lab):
    task = "inputs: {mode: demo, spare: none}\nlaunch: {arguments: ['${mode}']}\ncheck: [visible: Ada Park]"

    notes = lab.draft(task, "tap: People").notes

    assert any(note.startswith("No step uses spare,") for note in notes)
