"""An agent chooses where it leaves the screen, so it is judged by more than that."""

import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import simlab
from lab.agents.agent import Claim
from lab.batches.preflight import check_ready
from lab.errors import BadInput, Refused
from lab.tasks.loading import load_task
from replayer.flows.compiling import compile_flow
from replayer.graduation.plan import require_fit
from replayer.replay.live import replay_live
from replayer.replay.offline import replay_offline
from tests.support.agents import KeepsGoing
from tests.support.needs import ROOT
from tests.support.phones import GALLERY, run_task, task_of

CONTACTS = "com.apple.MobileAddressBook"
TO_BOLD = ["tap: Accessibility", "tap: Display & Text Size"]
BOLD_ON = [*TO_BOLD, "set: {target: Bold Text, to: on}"]
BOLD = f"judge: [{', '.join(TO_BOLD)}], check: [value: {{of: Bold Text, is: on}}]"
DELETE_PHIL = ["tap: People", "tap: {label: Delete, row: Phil Chen}"]


@pytest.fixture
def judged(virtual, store):
    def run(task, *steps, answer="", **fields):
        class Answering(KeepsGoing):
            def run(self, session, seed):
                super().run(session, seed)
                assert not any(self.codes), self.codes
                return Claim("done", answer)

        task = task_of(f"{{timeout: 0.2, {task}}}", **fields) if isinstance(task, str) else task
        return run_task(task, virtual.url, store, agent=Answering(*steps, steered=True)).judgement

    return run


def deleting(name):
    search = f"type: {{into: Search, text: {name}, clear: true}}"
    return [search, f"tap: {{label: {name}, role: cell}}", "tap: Delete Contact", "alert: Delete Contact"]


def test_the_starter_task_passes_wherever_the_agent_ends(judged):
    starter = load_task(ROOT / "simlab/starter/task.yaml").model_copy(update={"timeout": 0.2})

    assert judged(starter, *BOLD_ON, "press: back", "press: home").verdict == "passed"
    assert judged(starter, *TO_BOLD).code == "wrong_value"


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        (deleting("Phil Chen"), ""),
        (["type: {into: Search, text: Phil Baker}"], "wrong_value"),
        (deleting("Philip Chen"), "wrong_value"),
        ([*deleting("Phil Chen"), *deleting("Ada Park")], "side_effect"),
    ],
    ids=["right", "only searches", "wrong record", "one too many"],
)
def test_the_demo_passes_only_the_one_deletion(judged, steps, code):
    task = load_task(ROOT / "simlab/demo/delete-contact.yaml").model_copy(update={"timeout": 0})

    assert judged(task, *steps).code == code


def test_what_was_never_saved_is_gone_after_the_relaunch(judged):
    task = "judge: [tap: Ada Park], check: [value: {of: Message, is: Hi}]"

    judgement = judged(task, "tap: Ada Park", "type: {into: Message, text: Hi}", app="com.apple.MobileSMS")

    assert judgement.code == "wrong_value"


@pytest.mark.fault("vacuous-check")
@pytest.mark.parametrize(
    "task",
    [
        "check: [visible: General]",
        BOLD.replace("is: on", "is: off"),
        "judge: [], check: [absent: Nothing of the kind]",
        "check: [state: {others: unchanged}]",
    ],
)
def test_checks_that_held_before_an_agent_acted_do_not_pass_it(judged, store, virtual, task):
    judgement = judged(task, "tap: General", "press: back")

    assert (judgement.verdict, judgement.code, judgement.vacuous) == ("unchecked", "vacuous", True)
    assert not replay_live(store, "last", virtual.url).diverged


def test_a_check_that_comes_true_by_itself_does_not_pass_an_idle_agent(judged):
    task = "setup: [tap: Slow Screen], check: [{visible: Loaded, timeout: 20}]"

    assert judged(task, app=GALLERY, launch={"environment": {"GALLERY_DELAY": "1"}}).code == "vacuous"


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        (DELETE_PHIL, ""),
        ([*DELETE_PHIL, "press: back"], "unjudged"),
        (["tap: People", "press: back", "tap: Controls"], "unjudged"),
    ],
)
def test_without_judge_a_row_is_absent_only_from_its_own_list(judged, steps, code):
    assert judged("setup: [tap: People], check: [absent: Phil Chen]", *steps[1:], app=GALLERY).code == code


@pytest.mark.parametrize("name", ["Ada Chen", "Zoë Young"], ids=["seen", "never seen"])
def test_a_search_that_hides_a_row_passes_a_script_but_no_agent(judged, virtual, store, name):
    search, check = "type: {into: Search, text: Phil Baker}", f"check: [visible: Phil Baker, absent: {name}]"
    script = task_of(f"{{steps: [{search}], {check}}}", app=CONTACTS)

    assert run_task(script, virtual.url, store).judgement.verdict == "passed"
    assert judged(check, search, app=CONTACTS).code == "unjudged"
    assert not replay_live(store, "last", virtual.url).diverged


def test_others_means_other_columns_too(judged):
    task = "check: [state: {is: {Bold Text: on}, others: unchanged}]"
    stray = judged(task, *BOLD_ON, "set: {target: Button Shapes, to: on}")

    assert judged(task, *BOLD_ON).verdict == "passed"
    assert stray.code == "side_effect"
    assert '"Button Shapes": "true"' in stray.reason


@pytest.mark.parametrize(
    "state",
    [
        "{rows: contacts, where: {nmae: Phil}, count: 0}",
        "{rows: people, count: 0}",
        "{file: a.json, count: 0}",
    ],
)
def test_data_that_cannot_be_read_proves_nothing(judged, state):
    judgement = judged(f"check: [state: {state}]", "scroll: down", app=CONTACTS)

    assert (judgement.verdict, judgement.code) == ("error", "unreadable")


def test_state_reads_a_database_beside_the_task_and_waits_for_a_server(virtual, store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("CREATE TABLE orders (id, paid); INSERT INTO orders VALUES (7, 1)")
    answers = iter([[{"id": 7}]] * 3)

    class Orders(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"orders": next(answers, [{"id": 8}])}).encode())

    with HTTPServer(("127.0.0.1", 0), Orders) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        (tmp_path / "task.yaml").write_text(f"""
            name: paid
            app: {GALLERY}
            check:
              - state: {{database: shop.db, sql: SELECT * FROM orders, where: {{id: 7}}, is: {{paid: on}}}}
              - state: {{http: "{url}", rows: orders, where: {{id: 7}}, count: 0}}
            """)
        judgement = run_task(load_task(tmp_path / "task.yaml"), virtual.url, store).judgement
        server.shutdown()

    assert (judgement.verdict, next(answers, None)) == ("passed", None), judgement.reason


def test_an_agent_cannot_read_data_through_a_check(virtual, store):
    agent = KeepsGoing("state: {rows: contacts, count: 0}", steered=True)

    run_task(task_of(app=CONTACTS), virtual.url, store, agent=agent)

    assert agent.codes == ["denied"]


@pytest.mark.parametrize(
    ("check", "answer", "verdict"),
    [
        ("Virtual phone", " virtual  PHONE.", "passed"),
        ("Virtual phone", "Virtual phone, or iPhone", "failed"),
        ("Virtual phone", "", "failed"),
        ("{contains: '42'}", "There are 42 of them", "passed"),
        ("{contains: '42'}", "There are 420", "failed"),
        ("ada.park@example.com", "ada.park@example.com", "passed"),
    ],
)
def test_an_answer_is_checked_and_replayed(judged, store, virtual, check, answer, verdict):
    assert judged(f"check: [answer: {check}]", answer=answer).verdict == verdict
    assert not replay_live(store, "last", virtual.url).diverged


def test_a_judged_session_replays_and_compiles_to_a_flow_that_passes(judged, store, virtual):
    task = f"setup: [tap: General], {BOLD[:-1]}, state: {{is: {{Bold Text: on}}}}, answer: Done]"
    assert judged(task, *BOLD_ON, "press: back", answer="Done").verdict == "passed"
    source = store.session("last").start.id

    flow = compile_flow(store, source).task

    assert not replay_offline(store, source).diverged
    assert not replay_live(store, source, virtual.url).diverged
    assert [check.verb for check in flow.check] == ["value", "state"]
    assert run_task(flow, virtual.url, store).judgement.verdict == "passed"
    with pytest.raises(Refused, match="which a phone does not give out"):
        require_fit(flow)


@pytest.mark.parametrize(
    ("check", "remedy"), [("answer: '42'", "a script gives none"), ("python: 'os:abort'", "run_agent")]
)
def test_a_check_that_a_script_cannot_meet_is_refused_before_it_runs(check, remedy):
    with pytest.raises(BadInput, match=remedy):
        check_ready(task_of(f"check: [{check}]"), "script")


def test_a_function_judges_and_only_true_passes(virtual, tmp_path):
    def agent(phone):
        phone.tap("Battery")
        phone.set("Low Power Mode", True)
        return "On"

    def saves_power(outcome):
        assert outcome.answer == "On", "It said nothing."
        return outcome.rows() == [{"Low Power Mode": "true"}] and "Battery Percentage" in outcome.screen

    checks = [saves_power, lambda _: False, lambda _: None, lambda _: 1 / 0, lambda _: True]
    with simlab.Lab(on=virtual.url, db=tmp_path / "lab.db") as lab:
        runs = [lab.run_agent(agent, {"name": "a", "app": "com.apple.Preferences"}, check=c) for c in checks]

    assert [run.verdict for run in runs] == ["passed", "failed", "error", "error", "unchecked"]
    assert not simlab.replay(runs[0], on=virtual.url, db=tmp_path / "lab.db").diverged
