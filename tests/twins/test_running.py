"""Tasks on a twin of the reference phone."""

import json
import subprocess
import sys
import time
from contextlib import closing, suppress
from xml.etree import ElementTree

import pytest
import wda

from lab.agents.explore.explorer import Explorer
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.devices.provider import Needs
from lab.devices.twin import parse_twin_spec
from lab.errors import BadInput, OffMap, Refused
from lab.tasks.spelling import read_action
from lab.virtual.twin.coverage import Coverage
from replayer.twins.building import build_twin
from tests.support.phones import SETTINGS, run_task, serving_reference, simlab, task_of
from tests.twins.support import assert_all_replay, build, graph_of, outcome, record, serving_twin

COMBINED = """
steps: [tap: General, press: back,
        tap: Accessibility, tap: Display & Text Size, set: {target: Bold Text, to: on}]
check: [value: {of: Bold Text, is: on}]
"""
TOGGLE = "tap: Accessibility, tap: Display & Text Size, set: {target: Bold Text, to: on}"


def test_paths_from_different_sessions_combine(settings, store):
    session = run_task(COMBINED, settings.url, store)

    assert session.judgement.verdict == "passed"
    assert session.environment.device["kind"] == "twin"


def test_every_source_session_replays(settings):
    assert_all_replay(settings.store, settings.ids, settings.path)


def test_the_pictures_are_the_recorded_ones(settings, store):
    recorded = settings.store.steps(settings.ids[1])[1].after.frame

    session = run_task("steps: [tap: General]", settings.url, store)

    assert store.steps(session.start.id)[1].after.frame == recorded


def test_a_check_that_does_not_hold_on_a_recorded_screen_fails(settings, store):
    assert outcome(store, settings.url, "{steps: [tap: General], check: [visible: Motion]}") == "failed"


@pytest.mark.fault("false-pass")
@pytest.mark.parametrize(
    "steps",
    [
        "tap: Camera",
        "tap: {label: General, hold: 1}",
        "scroll: down",
        "press: home",
        "open: {app: com.apple.Preferences, fresh: true}",
        "open_url: 'prefs:root'",
        "terminate: com.apple.Preferences",
        "device: dark",
        "permission: location",
        "type: {into: Find, text: other}",
        "type: {into: Find, text: bold, submit: true}",
        "type: {into: Find, text: other}, tap: General",
        "type: {into: Find, text: other}, tap: Other Result",
        f"{TOGGLE}, press: back, tap: Display & Text Size",  # It was recorded only with the switch off.
    ],
)
def test_what_was_never_recorded_is_off_the_map(settings, store, steps):
    assert outcome(store, settings.url, f"{{steps: [{steps}], check: [absent: Error]}}") == "off_map"


def test_launch_arguments_that_were_never_recorded_are_off_the_map(settings, store):
    assert (
        outcome(store, settings.url, "{launch: {arguments: [-demo]}, check: [visible: General]}") == "off_map"
    )


def test_any_typed_text_can_be_read_back(settings, store):
    task = "{steps: [type: {into: Find, text: Zoë}], check: [value: {of: Find, is: Zoë}]}"

    assert outcome(store, settings.url, task) == "passed"


@pytest.mark.parametrize(
    "steps",
    [
        "type: {into: Find, text: bo}, type: ld",
        "tap: Find, type: bold",
        "type: {into: Find, text: other}, type: {into: Find, text: bold, clear: true}",
        "type: {into: Find, text: other}, type: {into: Find, text: '', clear: true}, "
        "tap: General, press: back",
    ],
)
def test_typing_that_ends_in_a_recorded_text_is_back_on_the_map(settings, store, steps):
    assert outcome(store, settings.url, f"{{steps: [{steps}], check: [visible: General]}}") == "passed"


@pytest.mark.fault("self-graded-success")
def test_an_agent_may_go_on_after_a_gap_but_cannot_pass(settings, store):
    class Stubborn:
        steered = False

        def run(self, session, seed):
            for _ in range(6):
                with suppress(OffMap):
                    session.act(read_action({"tap": "Camera"}))
            session.act(read_action({"tap": "General"}))

    session = run_task("check: [visible: About]", settings.url, store, agent=Stubborn())

    assert store.steps(session.start.id)[-1].after.title == "General"
    assert (session.judgement.verdict, session.judgement.code, session.judgement.step) == (
        "error",
        "off_map",
        1,
    )
    assert 'tap button "General"' in session.judgement.reason


def test_the_explorer_goes_on_past_gaps(settings, store):
    session = run_task("{limits: {steps: 40}, timeout: 0}", settings.url, store, agent=Explorer())

    steps = store.steps(session.start.id)
    assert session.judgement.code == "off_map"
    assert sum(step.code == "off_map" for step in steps) > 5
    assert {"General", "Display & Text Size"} <= {step.after.title for step in steps}


def test_the_explorer_fills_a_twins_gaps_first(virtual, store):
    def explore(twin=""):
        task = task_of("{limits: {steps: 8}, timeout: 0}")
        return run_task(task, virtual.url, store, agent=Explorer(twin)).start.id

    def covered(path):
        return Coverage(graph_of(path)).covered

    first = explore()
    twin = build(store, [first])

    assert covered(build(store, [first, explore()], "same.twin")) == covered(twin)
    assert covered(build(store, [first, explore(str(twin))], "more.twin")) >= covered(twin) + 4


@pytest.mark.fault("ci-reporting")
def test_a_batch_reports_off_map_apart_and_does_not_retry_it(settings, tmp_path):
    tasks = {
        "passes": "steps: [tap: General]\ncheck: [visible: About]",
        "strays": "steps: [tap: Camera]\ncheck: [visible: General]",
    }
    documents = (f"name: {name}\napp: {SETTINGS}\n{body}" for name, body in tasks.items())
    (tmp_path / "tasks.yaml").write_text("\n---\n".join(documents))

    flags = "--retries", 2, "-j", 1, "--json", "--junit", "junit.xml"
    done = simlab("run", "tasks.yaml", "--on", f"twin:{settings.path}", *flags, cwd=tmp_path)

    jobs = {job["task"]: job for job in json.loads(done.stdout)["sessions"]}
    assert done.returncode == 3
    assert (jobs["passes"]["verdict"], jobs["strays"]["verdict"]) == ("passed", "off_map")
    assert len(jobs["strays"]["attempts"]) == 1
    assert [error.get("type") for error in ElementTree.parse(tmp_path / "junit.xml").iter("error")] == [
        "off_map"
    ]


def test_a_gap_does_not_cost_the_slot_its_phone(settings, store):
    with closing(provider_for(f"twin:{settings.path},fault=error:route=tap,nth=2").slot()) as slot:
        codes = [
            run_session(Assignment(task=task_of(f"steps: [tap: {label}]")), slot, store).judgement.code
            for label in ("Camera", "General")
        ]

    assert codes == ["off_map", "outcome_unknown"]  # The injected fault went on counting.


@pytest.mark.parametrize(("fault", "code"), [("crash", "app_crashed"), ("rating", "unexpected_alert")])
def test_injected_faults_strike_a_twin_as_they_do_any_app(settings, store, fault, code):
    with serving_twin(settings.path, faults=[f"{fault}:route=tap"]) as url:
        assert outcome(store, url, "{steps: [tap: General], check: [visible: About]}") == "failed"

    assert store.session("last").judgement.code == code


def test_any_wda_client_can_drive_a_twin(settings):
    command = [sys.executable, "-m", "simlab", "phone", "--twin", settings.path, "--exit-with-stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        client = wda.Client(process.stdout.readline().strip())
        for _ in range(2):  # Each session starts afresh.
            phone = client.session(SETTINGS)
            with pytest.raises(wda.WDARequestError, match="off map"):
                phone.http.post(f"/session/{phone.session_id}/wda/tap", {"x": 200, "y": 350})
            phone(label="General").click()
            assert phone(label="About").exists


def test_recorded_latency_is_optional(store, shared):
    with serving_reference(latency={"tap": 0.6}) as phone:
        path = build(store, record(store, phone.url, "steps: [tap: General]"))

    with serving_twin(path, paced=True) as url:
        started = time.monotonic()
        assert outcome(store, url, "{steps: [tap: General], check: [visible: About]}") == "passed"
        assert time.monotonic() - started >= 0.6


def test_a_session_on_a_twin_is_no_source_for_another(settings, store):
    (session_id,) = record(store, settings.url, "steps: [tap: General]")

    with pytest.raises(BadInput, match="it ran on a twin"):
        build_twin(store.path.with_name("again.twin"), store, [session_id])


def test_a_task_for_another_app_is_refused_before_a_phone_starts(settings):
    with pytest.raises(Refused, match=f"is a twin of {SETTINGS}"):
        provider_for(f"twin:{settings.path}").prepare([Needs(app="com.example.shop")])


@pytest.mark.parametrize(
    ("detail", "path", "options"),
    [
        ("shop.twin", "shop.twin", ""),
        ("a, b/shop,v2.twin", "a, b/shop,v2.twin", ""),
        ("shop.twin,docker,fault=error:route=tap,nth=2", "shop.twin", "docker,fault=error:route=tap,nth=2"),
        ("shop.twin, recorded-latency", "shop.twin", "recorded-latency"),
    ],
)
def test_options_follow_the_file(detail, path, options):
    assert (parse_twin_spec(detail).path, parse_twin_spec(detail).options) == (path, options)
