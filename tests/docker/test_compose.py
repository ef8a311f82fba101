import json
import os
import secrets
import shutil
import subprocess

import httpx
import pytest

from tests.docker.conftest import GIVEN_ENGINE
from tests.docker.support import visit
from tests.mcp.clients import eventually
from tests.support.needs import ROOT

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]
PROJECT = f"simlab-test-{secrets.token_hex(3)}"
DEVICES = """
import json, pathlib
from recorder.store import Store
with Store.open(pathlib.Path("simlab.db"), readonly=True) as store:
    batch = store.batches()[0].id
    print(json.dumps([each.environment.device["name"] for each in store.sessions(batch=batch)]))
"""


def compose(*arguments):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    done = subprocess.run(
        [*program, "--project-name", PROJECT, *arguments],
        cwd=ROOT,
        env=os.environ | {"DOCKER_HOST": GIVEN_ENGINE, "SIMLAB_PORT": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def services(client):
    """After `up` with three phones, once the demo has ended."""

    def of(service):
        labels = [f"com.docker.compose.project={PROJECT}", f"com.docker.compose.service={service}"]
        return client.containers.list(all=True, filters={"label": labels})

    try:
        compose("up", "--detach", "--scale", "phone=3")
        of("lab")[0].wait()
        yield of
    finally:
        compose("down", "--volumes", "--rmi", "all", "--timeout", "1")


def test_the_demo_passes_and_uses_every_scaled_phone(services):
    (lab,), (dashboard,) = services("lab"), services("dashboard")

    assert lab.attrs["State"]["ExitCode"] == 0, lab.logs().decode()
    names = json.loads(dashboard.exec_run(["python", "-c", DEVICES]).output)
    assert {name.split()[-1] for name in names} == {phone.id[:12] for phone in services("phone")}
    assert len(services("phone")) == 3


def test_the_dashboard_is_healthy_and_shows_the_batch_on_loopback_only(services):
    eventually(lambda: services("dashboard")[0].health == "healthy")
    (published,) = services("dashboard")[0].ports["8760/tcp"]
    printed = services("dashboard")[0].logs(stderr=False).decode().split()[0]

    page = httpx.get(printed.replace(":8760/", f":{published['HostPort']}/"), trust_env=False)

    assert published["HostIp"] == "127.0.0.1"
    assert (page.status_code, "6 tasks" in page.text) == (200, True)


def test_no_service_is_root_or_mounts_anything_of_the_host(services):
    for container in (*services("phone"), *services("lab"), *services("dashboard")):
        assert container.attrs["Config"]["User"] == "10001:10001"
        assert {mount["Type"] for mount in container.attrs["Mounts"]} <= {"volume"}
    assert [phone.attrs["HostConfig"]["PortBindings"] or None for phone in services("phone")] == [None] * 3


def test_a_phone_reaches_neither_the_dashboard_nor_an_undeclared_server(services, stranger):
    (dashboard,) = services("dashboard")
    (network,) = dashboard.attrs["NetworkSettings"]["Networks"].values()
    moves = [f"get http://{network['IPAddress']}:8760/", f"get {stranger}"]

    assert visit(dashboard, moves[0])[moves[0]] != "unreachable"
    assert visit(services("phone")[0], *moves) == dict.fromkeys(moves, "unreachable")


def test_the_store_outlives_the_lab(services):
    assert "bold-text" in compose("run", "--rm", "--no-deps", "-T", "lab", "simlab", "sessions")
