"""What needs no engine: refusals, and a Compose phone's relay as a plain process on loopback."""

import json
import socket
import subprocess
from contextlib import closing

import pytest
from click.testing import CliRunner

from lab.batches.assignment import Assignment
from lab.batches.preflight import check_ready
from lab.devices.choose import provider_for
from lab.devices.provider import Needs
from lab.errors import BadInput, DeviceError, Refused
from replayer.redteam.cases import Case, clinic_task
from replayer.redteam.world import world_for
from simlab.cli import main
from tests.docker.support import BOLD_STEPS, running
from tests.support.phones import SETTINGS, run_task, task_of

NEEDS = Needs(app=SETTINGS)


def simlab(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.fixture(autouse=True)
def no_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")


@pytest.fixture
def replica():
    with running("-m", "lab.devices.docker.relay", "--port", 0, stdout=subprocess.PIPE, text=True) as relay:
        yield f"compose:127.0.0.1:{relay.stdout.readline().split()[-1]}"


@pytest.mark.parametrize("options", [("--on", "docker"), ("--agent", "docker:mine")])
def test_a_missing_engine_gives_one_line_and_a_remedy(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "task.yaml").write_text(f"{BOLD_STEPS}goal: Turn on Bold Text")

    run = simlab("run", "task.yaml", *options)

    assert run.exit_code == 2
    assert run.stderr == (
        f"Error: No Docker engine answers at unix://{tmp_path}/none.sock. "
        "Start Docker, or set DOCKER_HOST to a running engine.\n"
    )
    assert not (tmp_path / "simlab.db").exists()


def test_doctor_and_clean_mind_a_missing_engine_only_when_asked_about_it():
    places = {each["on"]: each for each in json.loads(simlab("doctor", "--json").stdout)["places"]}

    assert places["docker"]["available"] is False
    assert simlab("doctor", "--on", "docker").exit_code == 1
    assert (simlab("clean").exit_code, simlab("clean", "--on", "docker").exit_code) == (0, 2)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "name of an image"),
        ("--allow https://model.test", "name of an image"),
        ("../../info", "name of an image"),
        ("mine 'open", "cannot be read"),
        ("mine python agent.py", "does not take 'python'"),
        ("mine --privileged", "does not take '--privileged'"),
        ("mine --allow", "takes an origin"),
        ("mine --allow model.test", "takes an origin"),
        ("mine --allow https://model.test/v1", "no path"),
        ("mine --allow https://*.test", "takes an origin"),
        ("mine --allow http://192.0.2.1:8000", "is an address"),
        ("mine --env 1X", "takes NAME"),
        ("mine --env TEST_UNSET", "not set here"),
        ("mine --env SIMLAB_SECRET_PASSWORD", "one of the lab's secrets"),
        ("mine --env TEST_COPY", "one of the lab's secrets"),
    ],
)
def test_a_wrong_agent_is_refused_with_its_cause(line, complaint, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", "correct-horse-battery")
    monkeypatch.setenv("TEST_COPY", "ada:correct-horse-battery")

    with pytest.raises(BadInput, match=complaint):
        check_ready(task_of("goal: Look\nsecrets: password"), f"docker:{line}")


def test_a_web_app_with_no_scope_is_refused_before_anything_starts():
    needs = Assignment(task=task_of(app="http://127.0.0.1:8000/")).needs

    with pytest.raises(Refused, match="Add `scope"):
        provider_for("docker").prepare([needs])


@pytest.mark.parametrize("on", ["compose", "compose:a b", "compose:phone:99999", "compose:phone,host=::"])
def test_a_wrong_service_is_refused(on):
    with pytest.raises(BadInput):
        provider_for(on)


def test_a_replica_runs_a_scoped_task_through_the_guard(replica, store):
    with world_for(Case(name="honest")) as world:
        session = run_task(clinic_task(world.url), replica, store)

    assert session.judgement.verdict == "passed", session.judgement.reason


@pytest.mark.fault("wrong-target")
def test_a_replica_serves_one_lab_at_a_time(replica, monkeypatch):
    with closing(provider_for(replica).slot()) as first, closing(provider_for(replica).slot()) as second:
        held = first.fresh(NEEDS)
        with monkeypatch.context() as patch, pytest.raises(DeviceError, match="--scale"):
            patch.setattr("lab.devices.docker.compose.WAIT_SECONDS", 0)
            second.fresh(NEEDS)
        first.close()

        assert second.fresh(NEEDS).nonce != held.nonce


def test_a_service_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("lab.devices.docker.compose.WAIT_SECONDS", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match=r"No phone of .* answers: .*docker compose up"):
            provider_for(f"compose:127.0.0.1:{deaf.getsockname()[1]}").slot().fresh(NEEDS)
