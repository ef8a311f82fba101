"""What goes into the step, what comes out of it, and who hears of it."""

import base64
import copy
import gzip
import json
import pickle
import re

import pytest

from lab.errors import Denied, StepFailed
from lab.session.listeners import StepListener
from lab.tasks.spelling import read_action
from lab.tasks.steps import steps_of
from tests.support.phones import GALLERY, commands, live_session, run_task, simlab, task_of

CONTACTS = "com.apple.MobileAddressBook"


def test_every_command_that_reached_the_phone_is_recorded_under_its_step(virtual, store):
    task = task_of("steps: [scroll: {until: Phil Chen}, tap: Phil Chen, press: back]", app=CONTACTS)

    session = run_task(task, virtual.url, store)

    recorded, steps = store.commands(session.start.id), store.steps(session.start.id)
    assert len(recorded) == len(commands(virtual))
    assert {each.status for each in recorded} == {"ok"}
    assert [each.name for each in recorded if each.step == 0] == ["Terminate", "Launch"]
    assert [each.name for each in recorded if each.step == 1] == ["Stroke"] * steps[1].result["pages"]
    assert [(step.step_id, step.origin) for step in steps[:2]] == [("launch", "lab"), ("steps/0", "task")]


def test_a_command_is_on_record_before_it_is_sent_and_listeners_hear_of_each_stage(virtual, store):
    heard = []

    class Listener(StepListener):
        def before_intent(self, step_id, number, summary):
            heard.append(("intent", step_id, len(store.steps(store.session("last").start.id)) - number))

        def before_command(self, step_id, command):
            unsent = len(store.commands(store.session("last").start.id)) - len(commands(virtual))
            heard.append(("command", step_id, unsent))

        def after_outcome(self, step_id, status):
            heard.append(("outcome", step_id, store.steps(store.session("last").start.id)[-1].status))

    with live_session("steps: [tap: General]", virtual.url, store, listeners=[Listener()]) as session:
        session.take(*steps_of(session.task, "steps"))

    assert heard[-3:] == [("intent", "steps/0", 0), ("command", "steps/0", 1), ("outcome", "steps/0", "ok")]


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda step: pickle.loads(pickle.dumps(step))])
def test_a_copy_of_a_step_keeps_its_rights_and_an_agents_look_alike_has_none(virtual, store, copied):
    with live_session("steps: [device: dark]", virtual.url, store) as session:
        [step] = steps_of(session.task, "steps")
        with pytest.raises(Denied, match="grants"):
            session.act(step.action)
        session.take(copied(step))

    assert virtual.phone.state()["appearance"] == "dark"


def test_a_copy_of_a_step_keeps_its_guard_against_a_namesake(virtual, store):
    task = task_of("steps: [{tap: Ada Chen, listed: {texts: [Ada Chen, Work]}, timeout: 0}]", app=CONTACTS)
    with (
        live_session(task, virtual.url, store) as session,
        pytest.raises(StepFailed, match='lost the text "Work"'),
    ):
        session.take(copy.deepcopy(*steps_of(session.task, "steps")))


def test_a_step_that_found_nothing_was_not_sent_and_one_that_was_turned_down_was(gallery, last_steps):
    gallery("steps: [tap: Nothing]")
    assert not last_steps()[-1].sent
    gallery("steps: [open: com.not.installed]")
    assert last_steps()[-1].sent


def test_typed_text_and_launch_values_are_not_copied_into_commands(virtual, store):
    task = task_of(app=CONTACTS, launch={"environment": {"MODE": "zebra"}})
    with live_session(task, virtual.url, store) as session:
        session.act(read_action({"type": {"into": "Search", "text": "quokka"}}))

    stored = json.dumps([each.arguments for each in store.commands(session.id)])
    assert "point" in stored and "zebra" not in stored and "quokka" not in stored


def test_the_wait_log_belongs_to_the_check_that_was_waited_for(gallery, last_steps):
    gallery("check: [visible: Controls, visible: Nothing]")

    held, failed = last_steps()[-2:]
    assert not held.waits
    assert [(each.condition, each.tries > 1) for each in failed.waits] == [("found", True)]


def test_a_failure_shows_why_it_waited_in_the_terminal_and_the_report(tmp_path):
    (tmp_path / "task.yaml").write_text(f"{{name: t, app: {GALLERY}, timeout: 0.5, steps: [tap: Nothing]}}")

    shown = [simlab(*words, cwd=tmp_path).stdout for words in (["run", "task.yaml"], ["show"])]
    session = json.loads(simlab("show", "--json", cwd=tmp_path).stdout)["id"]
    simlab("report", session, "-o", "report.html", cwd=tmp_path)

    pages = re.search(r"H4sI[\w+/=]+", (tmp_path / "report.html").read_text())[0]
    for text in (*shown, gzip.decompress(base64.b64decode(pages)).decode()):
        assert "found" in text.partition("Why it waited")[2]
