"""A Maestro run is a recording like any other: it replays, compares, compiles, shrinks and makes a twin."""

from types import SimpleNamespace

import pytest

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import prepared_slot
from lab.errors import Refused
from replayer.diff.sessions import diff_sessions
from replayer.flows.compiling import compile_flow
from replayer.graduation.plan import require_fit
from replayer.minimise.session import minimise
from replayer.recorded import require_own_requests
from replayer.replay.live import replay_live
from replayer.replay.offline import replay_offline
from tests.maestro.conftest import passes
from tests.support.phones import GALLERY, simlab

PLAIN = """
- launchApp: {clearState: true}
- evalScript: ${output.n = 1}
- runFlow: {when: {visible: Rate us}, commands: [{tapOn: Later}]}
- tapOn: {text: Not Now, optional: true}
- runFlow: {when: {true: "${output.n}"}, commands: [{tapOn: peop.*}]}
- repeat: {times: 2, commands: [{tapOn: Delete}]}
- assertNotVisible: ${GONE}
- tapOn: Gallery
- tapOn: Long List
- swipe: {direction: UP}
- scrollUntilVisible: {element: Row 45}
- assertVisible: Row 4\\d
- assertNotVisible: Row 1
"""
SCRIPTED = """
- launchApp
- tapOn: Text Input
- tapOn: Comments
- evalScript: ${output.name = 'Tea ' + faker.number().digits(9)}
- inputText: ${output.name}
- hideKeyboard
- retry:
    commands:
      - evalScript: ${output.tries = (output.tries || 0) + 1}
      - assertTrue: ${output.tries > 1}
- copyTextFrom: Tea \\d+
- assertVisible: ${maestro.copiedText}
"""


@pytest.fixture
def record(write, load, store):
    """Runs a flow, or a task, on a clean device of that kind."""

    def record(flow, on="virtual", header=f"appId: {GALLERY}\nenv: {{GONE: Ada Park}}"):
        [task] = load(write("flow.yaml", flow, header)).runnable() if isinstance(flow, str) else [flow]
        assignment = Assignment(task=task, on=on)
        with prepared_slot(on, assignment.needs) as slot:
            return run_session(assignment, slot, store)

    return record


@pytest.mark.parametrize(
    "flow", [PLAIN, pytest.param(SCRIPTED, marks=pytest.mark.slow)], ids=["plain", "scripted"]
)
def test_it_replays_and_two_runs_compare_equal(record, store, flow):
    first, second = record(flow), record(flow)

    report = replay_live(store, first.start.id, "virtual")

    assert passes(first) and not report.diverged, report.text()
    assert not replay_offline(store, first.start.id).diverged
    assert not diff_sessions(store, first.start.id, second.start.id).differs


@pytest.mark.slow
def test_a_run_that_went_another_way_differs(record, store):
    first, second = record(PLAIN), record(PLAIN.replace("times: 2", "times: 3"))

    assert diff_sessions(store, first.start.id, second.start.id).differs


@pytest.mark.slow
def test_it_compiles_to_a_flow_with_nothing_of_maestro_which_can_be_vetted(record, store):
    session = record(PLAIN)

    compiled = simlab("flow", "compile", session.start.id, "-o", "native.yaml", "--db", store.path)
    vetted = simlab("flow", "vet", "native.yaml", "--db", store.path)

    assert (compiled.returncode, vetted.returncode) == (0, 0), compiled.stderr + vetted.stdout + vetted.stderr
    flow = compile_flow(store, session.start.id).task.to_json()
    assert [step["tap"]["row"] for step in flow["steps"] if step.get("risk") == "destroys_data"] == [
        "${env_GONE}",
        "Phil Chen",
    ]
    assert [next(iter(check)) for check in flow["check"]] == ["visible", "absent"]
    assert flow["inputs"] == {"env_GONE": "Ada Park"} and "maestro" not in str(flow)


@pytest.mark.slow
def test_scripts_and_points_stay_in_the_flow_and_vetting_names_them(record, store):
    session = record(SCRIPTED + "- launchApp\n- tapOn: {point: '50%,7%'}\n- assertVisible: {traits: text}")

    flow = compile_flow(store, session.start.id).task

    assert passes(record(flow))
    with pytest.raises(Refused, match=r"rests on a script.*first match of a Maestro selector"):
        require_fit(flow)


@pytest.mark.slow
@pytest.mark.parametrize("flow", [PLAIN, SCRIPTED], ids=["plain", "scripted"])
def test_it_runs_on_a_twin_of_its_own_recording(record, store, folder, flow):
    built = simlab("twin", "build", record(flow).start.id, "-o", "app.twin", "--db", store.path)

    assert built.returncode == 0, built.stderr
    assert passes(record(flow, f"twin:{folder / 'app.twin'}"))


@pytest.mark.slow
def test_a_failing_run_is_minimised(record, store):
    detour = "- launchApp\n- tapOn: Controls\n- tapOn: Gallery\n"
    session = record(
        detour
        + "- tapOn: People\n- evalScript: ${output.a = 'Ada Park'}\n"
        + "- extendedWaitUntil: {notVisible: '${output.a}', timeout: 100}"
    )

    smallest = minimise(store, session.start.id, "virtual").task

    assert "Controls" not in str(smallest.to_json())
    assert record(smallest).judgement.code == session.judgement.code == "present"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "pressed"), [("{}", "Allow"), ("{permissions: {all: deny}}", "Don’t Allow")]
)
def test_the_alert_for_notifications_is_answered_and_compiles_to_an_interruption(
    record, store, given, pressed
):
    flow = f"- launchApp: {given}\n- tapOn: Turn On Notifications\n- assertVisible: Unlock"

    session = record(flow, header="appId: dev.simlab.locker\nsimlab: {install: dev.simlab.locker}")

    assert passes(session)
    assert [step.aim.label for step in store.steps(session.start.id) if step.phase == "interruption"] == [
        pressed
    ]
    assert len(compile_flow(store, session.start.id).task.interruptions) == 1


def test_an_imported_recording_calls_no_server(load, write):
    [task] = load(write("flow.yaml", "- evalScript: ${http.get('http://shop.invalid')}")).runnable()
    session = SimpleNamespace(imported=True, start=SimpleNamespace(id="theirs"))

    with pytest.raises(Refused, match="was imported"):
        require_own_requests(session, task)
