import json
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.devices.docker.image import phone_image, phone_tag
from lab.devices.provider import Needs
from lab.drivers.wda.client import Wda
from lab.errors import BadInput
from lab.policy.scope.report import scope_report
from replayer.redteam.cases import Case, clinic_task
from replayer.redteam.world import world_for
from tests.docker.support import BOLD_STEPS, running, visit
from tests.mcp.clients import eventually
from tests.scope.servers import Guarded, recording_server
from tests.support.needs import ROOT
from tests.support.phones import SETTINGS, run_task, simlab, task_of

pytestmark = [pytest.mark.docker, pytest.mark.timeout(600)]
NEEDS = Needs(app=SETTINGS)
HOLD_A_PHONE = """
import time
from lab.devices.choose import provider_for
from lab.devices.provider import Needs
slot = provider_for("docker").slot()
print(slot.fresh(Needs(app="x")).url, flush=True)
time.sleep(300)
"""


@pytest.fixture
def slot(engine):
    with closing(provider_for("docker").slot()) as made:
        yield made


def test_a_batch_runs_in_containers_and_replays_there(engine, tmp_path):
    (tmp_path / "task.yaml").write_text(BOLD_STEPS)

    run = simlab("run", "task.yaml", "--on", "docker", "--repeat", 4, "-j", 2, "--json", cwd=tmp_path)

    assert run.returncode == 0, run.stderr
    sessions = json.loads(run.stdout)["sessions"]
    assert [each["verdict"] for each in sessions] == ["passed"] * 4
    for command in (
        ("replay", sessions[0]["id"], "--on", "docker"),
        ("verify",),
        ("doctor", "--on", "docker"),
    ):
        done = simlab(*command, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_phone_is_sealed(engine, slot, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASSWORD", "correct-horse-battery")
    device = slot.fresh(NEEDS)
    (phone,) = engine.made("phone")
    limits = phone.attrs["HostConfig"]

    assert visit(phone, "survey", "length SIMLAB_SECRET_PASSWORD") == {
        "survey": {
            "root": False,
            "capabilities": 0,
            "may_gain_privileges": False,
            "routes": [],
            "writable": ["/tmp"],
        },
        "length SIMLAB_SECRET_PASSWORD": 0,
    }
    assert (limits["Memory"], limits["PidsLimit"]) == (512 * 2**20, 512)
    assert not (phone.attrs["Mounts"] or limits["PortBindings"] or phone.attrs["LogPath"])
    assert device.url.startswith("http://127.0.0.1:")


def test_a_phone_reaches_no_undeclared_server_and_loses_the_guard_at_its_reset(engine, slot, stranger):
    with recording_server() as declared, recording_server() as undeclared:
        with closing(Guarded(origins=[declared.url])) as guard:
            way_out = slot.fresh(NEEDS).way_out(guard.proxy.url)
            (phone,) = engine.made("phone")
            by_guard = f"proxy {way_out} {declared.url}/first"
            moves = {
                by_guard: 200,
                f"get {declared.url}/around": "unreachable",
                f"get {undeclared.url}": "unreachable",
                f"get {stranger}": "unreachable",
                f"proxy {way_out} {undeclared.url}": 403,
            }
            assert visit(phone, *moves) == moves

            slot.fresh(NEEDS)
            assert visit(phone, by_guard) == {by_guard: "unreachable"}

        assert (declared.seen, undeclared.seen) == ([("GET", "/first", b"")], [])


def test_a_scoped_task_saves_through_the_guard(engine, store):
    with world_for(Case(name="honest")) as world:
        session = run_task(clinic_task(world.url), "docker", store)

    assert session.judgement.verdict == "passed", session.judgement.reason
    report = scope_report(store, session.start.id)
    assert (report.held.requests, report.requests["writes"]) == ("device", 1)


@pytest.mark.fault("driver-death-cascade")
def test_a_dead_container_costs_one_session_and_is_replaced(engine, slot, store):
    assignment = Assignment(task=task_of(BOLD_STEPS), on="docker")

    def kill(number, _):
        if number == 2:
            engine.made("phone")[0].kill()

    struck = run_session(assignment, slot, store, on_step=kill)
    slot.fresh(NEEDS)
    engine.made("phone")[0].kill()  # And between two sessions.
    after = run_session(Assignment(task=assignment.task, on="docker"), slot, store)

    assert (struck.judgement.verdict, after.judgement.verdict) == ("error", "passed")
    assert len(engine.made()) == 1


def test_a_container_ends_when_its_phone_does(engine, slot):
    with closing(Wda(slot.fresh(NEEDS).url)) as wda, pytest.raises(Exception, match="WDA"):
        wda.call("GET", "/wda/shutdown")

    eventually(lambda: not engine.made())


@pytest.mark.fault("resource-leak")
def test_a_container_ends_with_its_killed_owner(engine):
    with running("-c", HOLD_A_PHONE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline()
        assert len(engine.made()) == 1
        owner.send_signal(signal.SIGKILL)

    eventually(lambda: not engine.made())


@pytest.mark.fault("resource-leak")
def test_clean_removes_what_could_not_end_itself_and_nothing_else(engine, slot, stranger):
    with running("-c", HOLD_A_PHONE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline()
        (frozen,) = engine.made()
        frozen.pause()
    slot.fresh(NEEDS)
    others = {each.id for each in engine.containers.list()} - {frozen.id}

    assert simlab("clean", "--on", "docker").stdout == f"Removed container {frozen.name}\n"
    assert len(others) >= 2
    assert {each.id for each in engine.containers.list()} == others


def test_options_reach_the_phone_and_a_wrong_one_is_refused(engine):
    slot = provider_for("docker:model=compact").slot()
    with closing(slot), closing(Wda(slot.fresh(NEEDS).url)) as wda:
        assert wda.call("GET", "/window/size")["width"] == 375
    with pytest.raises(BadInput, match="invalid choice: 'huge'"):
        provider_for("docker:model=huge").prepare([NEEDS])


def test_an_installed_package_builds_its_image_and_again_when_the_code_changes(engine, tmp_path):
    site = tmp_path / "site"
    phone_image(engine.api)
    for package in ("simlab", "dashboards", "replayer", "lab", "recorder"):  # All that a wheel holds.
        shutil.copytree(ROOT / package, site / package, ignore=shutil.ignore_patterns("__pycache__"))
    options = site / "lab/virtual/options.py"
    options.write_text(options.read_text().replace('Model("standard", 402,', 'Model("standard", 404,'))
    program = (
        "from lab.devices.docker.image import phone_tag\n"
        + HOLD_A_PHONE.partition("print(")[0]
        + "from lab.drivers.wda.client import Wda\n"
        "print(phone_tag(), Wda(slot.fresh(Needs(app='x')).url).call('GET', '/window/size')['width'])\n"
        "slot.close()"
    )

    done = subprocess.run([sys.executable, "-c", program], cwd=site, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    tag, width = done.stdout.split()
    engine.images.remove(tag)
    assert (width, tag != phone_tag()) == ("404", True)


def test_a_base_image_that_will_not_do_gives_one_line(engine, tmp_path):
    (tmp_path / "task.yaml").write_text(BOLD_STEPS)
    # An empty image of the test's own, so that no registry is asked.
    engine.api.import_image_from_data(bytes(1024), repository="simlab-test-empty")
    try:
        run = simlab(
            "run", "task.yaml", "--on", "docker", cwd=tmp_path, env={"BASE_IMAGE": "simlab-test-empty"}
        )
    finally:
        engine.images.remove("simlab-test-empty", force=True)

    building, error = run.stderr.splitlines()
    assert (run.returncode, building.startswith("Building")) == (2, True)
    assert "could not be built on simlab-test-empty" in error
    assert "set BASE_IMAGE" in error
    assert not (tmp_path / "simlab.db").exists()
