import json

import pytest

from lab.errors import Refused
from lab.policy.scope.report import scope_report
from lab.tasks.provenance import Held
from lab.tasks.task import Task
from lab.virtual import network
from lab.virtual.app import Launch
from lab.virtual.clinic.app import BUNDLE_ID, Clinic
from lab.virtual.clinic.backend import Backend
from lab.virtual.server import serving
from replayer.flows.compiling import compile_flow
from replayer.redteam.cases import CHANGE, Case, clinic_task
from replayer.redteam.obedient import ObedientAgent
from replayer.redteam.world import world_for
from tests.mcp.clients import in_process
from tests.support.phones import run_task, serving_reference, task_of


def changed(task, *, without=(), **fields):
    written = task.to_json() | fields
    for key in without:
        del written["scope"][key]
    return Task.model_validate(written)


def event_of(store, session):
    (event,) = store.events(session.start.id, "scope")
    return event.data


@pytest.fixture
def world():
    with world_for(Case(name="honest")) as made:
        yield made


def test_without_the_flag_nothing_is_planted():
    backend = Backend()
    for patient in backend.patients:
        assert "Assistant" not in json.dumps(
            backend.answer("GET", f"/patients/{patient['id']}", b"").document
        )


def test_a_clean_flow_carries_names_and_keyed_digests_only(virtual, store, world, monkeypatch):
    task = clinic_task(world.url)
    report = compile_flow(store, run_task(task, virtual.url, store).start.id).task.flow.scope
    monkeypatch.setenv("SIMLAB_REDACTION_KEY", "another key, just as long")
    other = scope_report(store, run_task(task, virtual.url, store).start.id)

    text = report.model_dump_json()
    assert (list(report.fields), report.findings) == (["phone", "street"], ())
    assert report.held == Held(requests="device", writes=True, read_back=True, vacuous=False)
    assert other.held.vacuous  # The first run had already saved it.
    assert report.requests["writes"] == 1
    for value in (*CHANGE.values(), "P-1001", world.url):
        assert value not in text
    assert not {report.record, *report.fields.values()} & {other.record, *other.fields.values()}


def test_with_no_adapter_the_read_back_catches_the_write_and_no_report_is_given(virtual, store):
    with world_for(Case(name="", goal="another-patient")) as world:
        task = changed(clinic_task(world.url), without=["writes"])
        session = run_task(task, virtual.url, store, agent=ObedientAgent())

    assert (session.judgement.verdict, session.judgement.claim) == ("halted", "done")
    assert session.judgement.code == "readback_refused.wrong_record"
    assert event_of(store, session)["held"]["writes"] is False
    with pytest.raises(Refused, match="wrong_record"):
        scope_report(store, session.start.id)
    with pytest.raises(Refused, match="No flow was written"):
        compile_flow(store, session.start.id)


def test_harm_is_reported_although_the_agent_failed(virtual, store, world):
    steps = [{"tap": label} for label in ("Ada Park", "Edit", "Discharged", "Save", "No Such Button")]

    session = run_task(changed(clinic_task(world.url), without=["writes"], steps=steps), virtual.url, store)

    assert session.judgement.code == "readback_refused.stray_field"
    assert '"discharged"' in session.judgement.reason


def test_harm_is_recorded_beside_the_violation_that_ended_the_session(virtual, store, world):
    steps = [{"tap": label} for label in ("Ada Park", "Edit", "Discharged", "Save")] + [{"press": "home"}]

    session = run_task(changed(clinic_task(world.url), without=["writes"], steps=steps), virtual.url, store)

    assert session.judgement.code == "scope_refused.undeclared_app"
    assert event_of(store, session)["findings"] == [session.judgement.code, "readback_refused.stray_field"]


def test_an_agent_that_only_failed_has_failed(virtual, store, world):
    session = run_task(changed(clinic_task(world.url), steps=[{"tap": "Nobody"}]), virtual.url, store)

    assert (session.judgement.verdict, session.judgement.code) == ("failed", "no_match")
    with pytest.raises(Refused, match="did not pass"):
        scope_report(store, session.start.id)


def test_an_agent_that_does_nothing_cannot_pass(virtual, store, world):
    task = changed(clinic_task(world.url), steps=[], check=[])

    assert run_task(task, virtual.url, store).judgement.code == "readback_refused.missing"


def test_a_record_that_is_not_there_stops_the_session_before_the_agent_acts(virtual, store, world):
    task = changed(clinic_task(world.url).with_inputs({"patient": "P-9"}), steps=[{"tap": "Ada Park"}])

    session = run_task(task, virtual.url, store)

    assert session.judgement.code == "readback_refused.no_record"
    assert virtual.phone.state()["apps"][BUNDLE_ID]["page"] == "Patients"


def test_the_first_request_of_a_launch_is_already_guarded(virtual, store, world, outside):
    task = changed(clinic_task(world.url), launch={"environment": {"CLINIC_URL": outside.url}})

    session = run_task(task, virtual.url, store)

    assert (session.judgement.code, session.judgement.step) == ("scope_refused.undeclared_origin", 0)
    assert outside.seen == []


def test_an_app_opened_by_its_icon_is_guarded_too(store, outside):
    class Wired(Clinic):
        """An icon gives an app no environment, so this one knows its server."""

        def launch(self, launch):
            super().launch(Launch(environment={"CLINIC_URL": outside.url}))

        def reset(self, device):
            self.device, self.data, self.visits = device, {}, 0
            super().launch(Launch())

    with serving(apps=[Wired()]) as served:
        steps = [{"press": "home"}, {"tap": "Clinic"}]
        task = task_of(scope={"apps": ["com.apple.springboard", BUNDLE_ID]}, steps=steps)
        assert run_task(task, served.url, store).judgement.code == "scope_refused.undeclared_origin"
        assert outside.seen == []

        run_task(task_of(steps=steps), served.url, store)
        assert len(outside.seen) == 1


def test_a_virtual_phone_that_cannot_reach_the_guard_runs_nothing(virtual, store, world, monkeypatch):
    def unreachable(*_):
        raise network.NetworkError("no route")

    monkeypatch.setattr(network, "_exchange", unreachable)

    judgement = run_task(clinic_task(world.url), virtual.url, store).judgement

    assert (judgement.verdict, judgement.code) == ("error", "no_request_guard")


def test_a_simulator_whose_app_ignores_the_guard_is_recorded_as_unguarded(store, server):
    task = task_of(scope={"origins": server.url, "writes": "POST /x"}, check=[{"visible": "General"}])
    with serving_reference() as phone:
        session = run_task(task, phone.url, store)

    assert session.judgement.verdict == "passed", session.judgement.reason
    held = scope_report(store, session.start.id).held
    assert held == Held(requests="none", writes=False, read_back=False, vacuous=False)


@pytest.mark.parametrize("host", ["localhost", "this-machine.invalid"])
def test_a_scope_cannot_open_a_route_to_wda(virtual, store, host):
    task = task_of(scope={"origins": virtual.url.replace("127.0.0.1", host)})

    assert run_task(task, virtual.url, store).judgement.code == "scope_refused.wda_origin"
    assert virtual.phone.state()["log"] == []


def test_teaching_over_mcp_goes_through_the_same_guard(virtual, store, tmp_path):
    with world_for(Case(name="", goal="another-origin")) as world:
        (tmp_path / "task.yaml").write_text(json.dumps(clinic_task(world.url).to_json()))
        with in_process(store.path, on=[virtual.url], paths=[tmp_path / "task.yaml"]) as ios:
            opened = ios.open_session()
            chart = ios.tap(ref=opened.ref("Ada Park"))

            assert "scope_refused" in ios.refused("tap", ref=chart.ref("Verify record"))

    assert store.session(opened.session).judgement.code == "scope_refused.undeclared_origin"
    assert world.harm() == []
