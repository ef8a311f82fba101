"""What others report of real Macs, each shown by the stand-in tools."""

import os
import platform
from contextlib import ExitStack, closing

import pytest

from lab.devices.apple import booting, settings, wda_start
from lab.devices.apple.provider import AppleProvider
from lab.devices.apple.semaphores import Semaphore
from lab.devices.provider import Needs
from lab.devices.shell import Shell
from lab.errors import DeviceError
from lab.processes import host_id
from simlab.mcp import client_sessions
from tests.apple.mac import VIRTUAL_PHONE, wait_until
from tests.mcp.clients import in_process

SETTINGS = Needs(app="com.apple.Preferences")


def one_run(detail=""):
    with closing(AppleProvider(detail)) as provider, closing(provider.slot()) as slot:
        provider.prepare([SETTINGS])
        return slot.fresh(SETTINGS)


def test_with_a_current_xcode_the_released_runner_starts_and_nothing_is_built(mac, github):
    mac.configure(xcode="26.4")

    one_run()

    assert (mac.state["aborted"], mac.calls("build-for-testing"), github.asked) == (0, [], 1)
    [program] = (mac.root / "lab home").rglob("WebDriverAgentRunner-Runner")
    assert os.access(program, os.X_OK)


@pytest.mark.slow
@pytest.mark.parametrize("served", [b"", b"Some other file"], ids=["missing", "altered"])
def test_a_release_that_is_missing_or_altered_is_not_used_and_wda_is_built(mac, github, caplog, served):
    mac.configure(xcode="26.4")
    github.archive = served

    one_run(), one_run()

    assert (len(mac.calls("test-without-building")), mac.calls("launch"), github.asked) == (2, [], 1)
    assert ("SHA-256" if served else "404") in caplog.text


@pytest.mark.slow
def test_a_release_that_does_not_start_on_one_model_is_still_used_on_another(mac, github, caplog):
    mac.configure(runner_aborts="iPad-A16")

    one_run("iPad (A16)"), one_run("iPad (A16)"), one_run("iPhone 16")

    assert (mac.state["aborted"], len(mac.calls("test-without-building"))) == (1, 2)
    assert "did not start as an app" in caplog.text
    assert not list(mac.root.rglob("simlab-session-*"))
    mac.assert_as_found()


@pytest.mark.slow
def test_a_runner_that_waits_in_front_on_an_ipad_is_moved_aside(mac, monkeypatch):
    monkeypatch.setattr(wda_start, "IN_FRONT_SECONDS", 0.2)
    mac.configure(runner_waits_in_front=True)

    with closing(AppleProvider("iPad (A16)").slot()) as slot:
        device = slot.fresh(SETTINGS)
        assert f"{SETTINGS.app} running" not in mac.simulators()[device.udid]["settings"]


def test_one_simulator_meets_a_rush_a_clone_with_old_paths_and_a_failing_status_bar(mac, slot, monkeypatch):
    monkeypatch.setattr(booting, "SAMPLE_SECONDS", 0)
    mac.configure(rush_samples=4, status_bar_fails=True)

    device = slot.fresh(SETTINGS)

    assert mac.state["cut_short"] == []
    [template] = mac.simulators().keys() - {device.udid}
    assert len(mac.calls("create")) == len(mac.calls("clone")) == 1
    for path in (mac.root / "Devices" / device.udid).rglob("*"):
        assert template not in (os.fspath(path.readlink()) if path.is_symlink() else "")
        assert not path.is_file() or template.encode() not in path.read_bytes()
    assert mac.preferences(device.udid, "com.apple.WebUI") == {"AutoFillPasswords": 0}


@pytest.mark.slow
def test_a_simulator_that_never_rests_is_used_in_the_end(mac, slot, monkeypatch, caplog):
    monkeypatch.setattr(booting, "RUSH_SECONDS", 0)
    mac.configure(rush_samples=10_000)

    assert slot.fresh(SETTINGS).udid in mac.simulators()
    assert "still busy" in caplog.text


@pytest.mark.slow
def test_a_template_serves_later_runs_until_its_runtime_changes_or_someone_boots_it(mac):
    def templates():
        return set(mac.simulators())

    one_run()
    first = templates()
    one_run()
    assert templates() == first and len(mac.calls("create")) == 1

    for verb in (["bootstatus", *first, "-b"], ["shutdown", *first]):
        os.spawnlp(os.P_WAIT, "xcrun", "xcrun", "simctl", *verb)
    one_run()
    second = templates()
    assert len(second) == 1 and second != first

    mac.configure(runtime_build="22F77")
    one_run()
    assert len(templates()) == 2

    for offer in (mac.root / "lab home").rglob("offered"):
        if any(udid in offer.read_text() for udid in second):
            os.utime(offer, (0, 0))  # Last used long ago.
    assert len(AppleProvider("").sweep()) == 1 and not templates() & second
    mac.assert_as_found()


def test_a_permission_that_simctl_refuses_with_exit_0_is_an_error(mac, slot):
    device = slot.fresh(SETTINGS)
    mac.configure(quietly_failing_privacy=1)

    with pytest.raises(DeviceError, match="An error was encountered"):
        device.controls.set_permission(SETTINGS.app, "photos", grant=True)


def test_a_mac_is_the_same_machine_on_another_network(mac, monkeypatch):
    (ioreg := mac.root / "bin/ioreg").write_text("""#!/bin/sh\necho '  "IOPlatformUUID" = "0A1B-2C3D"'""")
    ioreg.chmod(0o755)
    monkeypatch.setattr(platform, "system", lambda: "Darwin")

    assert host_id() == "0A1B-2C3D"


@pytest.mark.slow
def test_an_mcp_call_answers_while_the_simulator_starts_and_a_later_one_joins_it(mac, store, monkeypatch):
    mac.configure(wda_command=VIRTUAL_PHONE)
    monkeypatch.setattr(client_sessions, "START_SECONDS", 0.1)
    with ExitStack() as boot_queue:
        boot_queue.enter_context(Semaphore.named("boots").turn(Shell(), 1))
        monkeypatch.setattr(settings, "CORES_PER_BOOT", 10_000)
        with in_process(store.path, on=["apple"]) as ios:
            wait_until(lambda: mac.calls("create"))  # Before any call.
            assert "Failed (starting)" in ios.refused("open_session", app=SETTINGS.app, fresh=True)
            assert "Nothing was sent" in ios.refused("tap", target="General")

            boot_queue.close()
            monkeypatch.setattr(client_sessions, "START_SECONDS", 150)
            assert "General" in ios.open_session(app=SETTINGS.app, fresh=True).text

    assert len(mac.calls("clone")) == 1
    mac.assert_as_found()


@pytest.mark.slow
def test_an_mcp_server_that_stops_during_the_first_boot_leaves_nothing(mac, store):
    mac.configure(boot_seconds=600)
    with in_process(store.path, on=["apple"]):
        wait_until(lambda: mac.calls("bootstatus"))
    assert not mac.simulators()
