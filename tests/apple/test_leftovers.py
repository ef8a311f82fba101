"""Nothing of the lab's stays behind, nothing else is touched, and a busy Mac queues instead of failing."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace

import pytest

from lab.devices.apple.provider import AppleProvider
from lab.devices.apple.semaphores import Semaphore
from lab.devices.apple.settings import read_settings
from lab.devices.apple.simctl import Simctl
from lab.devices.apple.slot import AppleSlot
from lab.devices.provider import Needs
from lab.devices.shell import Shell
from lab.errors import DeviceError
from tests.apple.mac import wait_until

SETTINGS = Needs(app="com.apple.Preferences")
WORKER = """
import signal, sys
from contextlib import closing
from lab.devices.apple.provider import AppleProvider
from lab.devices.provider import Needs
signal.signal(signal.SIGINT, signal.default_int_handler)
provider, needs = AppleProvider(""), Needs(app="com.apple.Preferences")
provider.prepare([needs])
with closing(provider.slot()) as slot:
    print(slot.fresh(needs).udid, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def worker(mac):
    started = []

    def start():
        pipe = subprocess.PIPE
        started.append(subprocess.Popen([sys.executable, "-c", WORKER], stdin=pipe, stdout=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def bystander():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        yield process


def slot_with(**changes):
    return AppleSlot(replace(read_settings(), **changes), AppleProvider("").target)


@pytest.mark.fault("resource-leak")
def test_an_xcodebuild_that_never_gets_ready_is_ended_with_its_child(mac, own_project, bystander):
    mac.configure(test="hangs")
    with (
        closing(slot_with(timeout=2)) as slot,
        pytest.raises(DeviceError, match=r"ready within 2 s.*testmanagerd"),
    ):
        slot.fresh(SETTINGS)
    mac.assert_as_found()
    assert bystander.poll() is None


@pytest.mark.fault("resource-leak")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_run_ended_while_xcodebuild_hangs_leaves_nothing(mac, own_project, worker, bystander, ending):
    mac.configure(test="hangs")
    run = worker()
    wait_until(lambda: len(mac.living_pids()) == 2)

    run.send_signal(ending)
    run.wait()
    removed = AppleProvider("").sweep()

    assert len(removed) == (1 if ending == signal.SIGKILL else 0)  # The template is kept.
    mac.assert_as_found()
    assert bystander.poll() is None


@pytest.mark.fault("resource-leak")
def test_a_boot_that_fails_with_exit_0_is_replaced_and_leaves_nothing(mac, slot):
    mac.configure(failing_migrations=1)
    with closing(AppleProvider("")) as provider:
        provider.prepare([SETTINGS])
        mac.configure(boots_that_stop=1)
        slot.fresh(SETTINGS)
    assert len(mac.simulators()) == len(mac.calls("create")) == len(mac.calls("clone")) == 2
    slot.close()
    mac.assert_as_found()


@pytest.mark.fault("resource-leak")
def test_a_mac_that_boots_nothing_says_why_and_keeps_nothing(mac):
    mac.configure(failing_boots=99)
    with closing(AppleProvider("")) as provider:
        with pytest.raises(DeviceError, match="launchd failed to respond"):
            provider.prepare([SETTINGS])
        mac.assert_as_found()


@pytest.mark.fault("resource-leak")
def test_a_deletion_cut_short_by_ctrl_c_is_finished_on_the_way_out(mac, slot, monkeypatch):
    slot.fresh(SETTINGS)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Simctl, "delete", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        slot.fresh(SETTINGS)
    slot.close()
    mac.assert_as_found()


def test_a_sweep_spares_a_live_run_and_the_next_session_replaces_a_killed_one(mac, worker, slot):
    run = worker()
    udid = run.stdout.readline().strip()
    assert AppleProvider("").sweep() == []
    assert udid in mac.simulators()

    run.kill()
    run.wait()
    slot.fresh(SETTINGS)

    assert udid not in mac.simulators()
    assert mac.state["most_booted"] == 1


def test_a_template_deleted_by_hand_is_made_again_and_prepare_never_waits_for_room(mac, monkeypatch):
    monkeypatch.setenv("SIMLAB_APPLE_DEVICES", "1")
    with closing(AppleProvider("")) as provider, closing(provider.slot()) as slot:
        provider.prepare([SETTINGS])
        Simctl().delete(*(each for each in Simctl().devices() if each.udid in mac.simulators()))
        assert slot.fresh(SETTINGS).udid in mac.simulators()
        provider.prepare([Needs(app="com.apple.Maps")])  # As between two tests that use the pytest plugin.
    mac.assert_as_found()


@pytest.mark.fault("overload")
def test_eight_sessions_on_a_budget_of_two_queue_and_none_times_out(mac):
    def session(_):
        with closing(slot_with(devices=2, boots=1)) as slot:
            return slot.fresh(SETTINGS).udid

    mac.configure(boot_seconds=0.1)
    with closing(AppleProvider("")) as provider, ThreadPoolExecutor(8) as pool:
        provider.prepare([SETTINGS])
        assert len(set(pool.map(session, range(8)))) == 8

    assert mac.state["most_booting"] == 1
    assert mac.state["most_booted"] <= 2
    assert (len(mac.calls("create")), len(mac.calls("clone"))) == (1, 8)
    mac.assert_as_found()


@pytest.mark.fault("overload")
def test_time_in_the_boot_queue_does_not_count_against_the_timeout(mac):
    with closing(slot_with(boots=1, timeout=3)) as slot, ThreadPoolExecutor() as pool:
        with Semaphore.named("boots").turn(Shell()):
            waiting = pool.submit(slot.fresh, SETTINGS)
            wait_until(lambda: len(Semaphore.named("boots").numbers()) == 2)
            assert not wait([waiting], timeout=3.2).done
        assert waiting.result().udid in mac.simulators()


def test_a_warm_spare_makes_room_for_a_waiting_session(mac):
    with closing(slot_with(devices=2)) as first, closing(slot_with(devices=2)) as second:
        used, in_use = first.fresh(SETTINGS), first.fresh(SETTINGS)
        wait_until(lambda: mac.ready() - {used.udid, in_use.udid})

        other = second.fresh(SETTINGS)

        booted = {udid for udid, device in mac.simulators().items() if device["state"] == "Booted"}
        assert booted == {in_use.udid, other.udid}
        assert mac.state["most_booted"] == 2
