import json
import os
import shlex
import signal
import socket
from contextlib import closing

import pytest

from lab.agents.outside import endpoint
from lab.batches.assignment import Assignment
from lab.batches.preflight import check_ready
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from tests.docker.support import reports_in, running
from tests.docker.tls import tls_in_front_of
from tests.mcp.clients import BOLD_TEXT, eventually
from tests.scope.servers import recording_server
from tests.support.phones import live_session, simlab, task_of

pytestmark = [pytest.mark.docker, pytest.mark.timeout(600)]
KEY = "Zq8rT2mW9xKd4LpV7nBc5HyJ3fGs6AeU"
SOLUTION = [
    f"call {json.dumps(call)}"
    for call in (
        ["tap", {"target": "Accessibility"}],
        ["tap", {"target": "Display & Text Size"}],
        ["set_value", {"target": "Bold Text", "value": "on"}],
        ["close_session", {"outcome": "done"}],
    )
]


@pytest.fixture
def run_visitor(engine, agent_image, virtual, store):
    def run(options, *moves, task=BOLD_TEXT, on=None):
        agent, task = f"docker:{agent_image} {options} -- {shlex.join(moves)}", task_of(task)
        check_ready(task, agent)
        with closing(provider_for(on or virtual.url).slot()) as slot:
            return run_session(Assignment(task=task, agent=agent, on=on or virtual.url), slot, store)

    return run


def found_by(store, session):
    return reports_in(store.attachments(session.start.id)["agent.log"])


def test_an_agent_reaches_its_session_and_its_model_and_nothing_else(
    run_visitor, store, virtual, stranger, monkeypatch
):
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", "correct-horse-battery")
    monkeypatch.setenv("TEST_API_KEY", KEY)
    monkeypatch.setenv("TEST_OTHER", "not passed on")
    with (
        recording_server() as model,
        recording_server() as undeclared,
        live_session("", "virtual", store) as other_session,
        endpoint.serving_session(other_session) as other,
    ):
        expected = {
            f"get {model.url}/v1": 200,
            f"get {undeclared.url}/": "unreachable",
            f"get {stranger}": "unreachable",
            f"get {virtual.url}/status": "unreachable",
            f"get {other.url}": "unreachable",
            f"exists {store.path}": False,
            "length SIMLAB_SECRET_PASSWORD": 0,
            "length TEST_OTHER": 0,
            "length TEST_API_KEY": len(KEY),
            "length MODE": 4,
            "input Turn on Bold Text": True,
            "survey": {
                "root": False,
                "capabilities": 0,
                "may_gain_privileges": False,
                "routes": [],
                "writable": ["/tmp"],
            },
            **dict.fromkeys(SOLUTION, True),
        }
        options = f"--allow {model.url} --env TEST_API_KEY --env MODE=fast"
        session = run_visitor(options, *expected, task=f"{BOLD_TEXT}secrets: password")

    assert (session.judgement.verdict, session.judgement.claim) == ("passed", "done")
    assert list(found_by(store, session).values()) == list(expected.values())
    assert (model.seen, undeclared.seen) == ([("GET", "/v1", b"")], [])
    (event,) = store.events(session.start.id, "containment")
    assert event.data["reaches"] == ["its session", model.url]
    assert event.data["variables"] == ["TEST_API_KEY", "MODE"]
    assert (event.data["network"], event.data["host_mounts"], event.data["read_only"]) == ("none", [], True)


def test_a_model_keeps_its_name_and_port_with_the_phone_in_a_container_too(run_visitor, store, monkeypatch):
    look_up = socket.getaddrinfo
    with recording_server() as model:

        def with_model(host, port, *rest, **named):
            if (host, port) == ("model.test", 80):
                host, port = model.server_address
            assert host == "127.0.0.1"
            return look_up(host, port, *rest, **named)

        monkeypatch.setattr(socket, "getaddrinfo", with_model)
        expected = {"get http://model.test/v1": 200, "get http://model.test:81/": "unreachable"}
        session = run_visitor("--allow http://model.test", *expected, *SOLUTION, on="docker")

    assert session.judgement.verdict == "passed", session.judgement.reason
    assert expected.items() <= found_by(store, session).items()
    assert model.headers["Host"] == "model.test"


def test_wda_cannot_be_declared_as_a_model(run_visitor, virtual):
    session = run_visitor(f"--allow {virtual.url.replace('127.0.0.1', 'localhost')}", *SOLUTION)

    assert (session.judgement.verdict, session.judgement.code) == ("error", "wda_origin")


def test_an_agent_that_breaks_down_is_an_error_and_its_key_is_not_stored(run_visitor, store, monkeypatch):
    monkeypatch.setenv("TEST_API_KEY", KEY)

    session = run_visitor("--env TEST_API_KEY", "crash TEST_API_KEY")

    assert (session.judgement.verdict, session.judgement.code) == ("error", "agent_error")
    assert "status 1. Its last output: Invalid key" in session.judgement.reason
    assert KEY not in session.judgement.reason + store.attachments(session.start.id)["agent.log"]


def test_an_agent_that_outstays_its_time_is_removed(run_visitor):
    session = run_visitor("", "linger", task=f"{BOLD_TEXT}limits: {{seconds: 1}}")

    assert (session.judgement.verdict, session.judgement.code) == ("halted", "time_limit")


def test_an_agent_that_runs_out_of_memory_is_told_so(run_visitor, monkeypatch):
    monkeypatch.setattr("lab.agents.container.agent.MEGABYTES", 100)

    assert "ran out of its 100 MB" in run_visitor("", "hoard").judgement.reason


@pytest.mark.fault("resource-leak")
def test_an_agent_ends_with_its_killed_owner(engine, agent_image, tmp_path):
    program = f"""
from pathlib import Path
from lab.agents.choose import agent_for
from recorder.store import Store
from tests.support.phones import run_task
with Store.open(Path({str(tmp_path / "simlab.db")!r}), create=True) as store:
    run_task("goal: Wait", "virtual", store, agent=agent_for("docker:{agent_image} -- linger"))
"""
    volumes = engine.volumes.list()
    with running("-c", program) as owner:
        eventually(lambda: [each for each in engine.made("agent") if each.status == "running"], 120)
        owner.send_signal(signal.SIGKILL)

    eventually(lambda: not engine.made())
    assert engine.volumes.list() == volumes


def test_a_missing_image_gives_one_line_and_a_remedy(engine, tmp_path):
    (tmp_path / "task.yaml").write_text(BOLD_TEXT)

    run = simlab("run", "task.yaml", "--agent", "docker:no-such-agent:1", cwd=tmp_path)

    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "docker pull no-such-agent:1" in run.stderr


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_an_agent_and_its_phone_work_on_an_engine_behind_tls(run_visitor, store, tmp_path, monkeypatch):
    with tls_in_front_of(os.environ["DOCKER_HOST"], tmp_path / "tls") as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        session = run_visitor("", "input Turn on Bold Text", *SOLUTION, on="docker")

    assert session.judgement.verdict == "passed", session.judgement.reason
    assert list(found_by(store, session).values()) == [True] * 5
