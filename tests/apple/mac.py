"""A stand-in Mac: `xcrun` and `xcodebuild` in a folder for PATH, and a view of what they have done."""

import os
import plistlib
import sys
import time
from pathlib import Path

import psutil

from lab.devices.apple import ledger
from tests.apple.stand_ins.world import read_state, stop_wda, world, write_state

STAND_INS = Path(__file__).parent / "stand_ins"
VIRTUAL_PHONE = [sys.executable, "-m", "lab.virtual"]
BARE_WDA = [sys.executable, "-IS", str(STAND_INS / "bare_wda.py")]
RUNNER = "WebDriverAgentRunner-Runner.app"
USERS_UDID = "2D3503A3-6EB9-4B37-9B17-C7EFEF2FA32D"
USERS_SIMULATOR = {
    "name": "simlab-session-0123456789ab",  # Named like the lab's own, which must not matter.
    "type": "com.apple.CoreSimulator.SimDeviceType.iPhone-16",
    "runtime": "com.apple.CoreSimulator.SimRuntime.iOS-18-4",
    "state": "Shutdown",
}


class Mac:
    def __init__(self, root):
        self.root = root
        (root / "bin").mkdir(parents=True)
        (root / "WebDriverAgent/WebDriverAgent.xcodeproj").mkdir(parents=True)
        make_app(root / "Preferences.app", "com.apple.Preferences")
        make_app(root / RUNNER, "com.facebook.WebDriverAgentRunner.xctrunner")
        (root / RUNNER / "WebDriverAgentRunner-Runner").touch(0o755)
        for tool in ("xcrun", "xcodebuild", "ps"):
            path = root / "bin" / tool
            start = f"import sys; sys.path.append({str(STAND_INS)!r}); import {tool}; {tool}.main()"
            path.write_text(
                f'#!/bin/sh\nSTAND_IN_MAC="{root}" exec "{sys.executable}" -IS -c "{start}" "$@"\n'
            )
            path.chmod(0o755)
        state = {
            "config": {"wda_command": BARE_WDA},
            "devices": {USERS_UDID: USERS_SIMULATOR},
            "calls": [],
            "pids": [],
            "secrets_seen": [],
            "cut_short": [],  # What was done in the rush after a boot.
            "aborted": 0,
            "most_booting": 0,
            "most_booted": 0,
        }
        write_state(root, state)

    def environment(self):
        return {
            "PATH": f"{self.root / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.root),
            "SIMLAB_HOME": str(self.root / "lab home"),
            "SIMLAB_WDA": str(self.root / RUNNER),
            "SIMLAB_APPLE_DEVICES": "4",
        }

    def configure(self, **config):
        with world(self.root) as state:
            state["config"].update(config)

    @property
    def state(self):
        return read_state(self.root)

    def simulators(self):
        return {udid: device for udid, device in self.state["devices"].items() if udid != USERS_UDID}

    def preferences(self, udid, domain):
        return plistlib.loads(self.simulators()[udid]["preferences"][domain])

    def calls(self, verb):
        return [call for call in self.state["calls"] if verb in call[1:3]]

    def ready(self):
        """The simulators whose WDA has answered."""
        pids = {udid: device["wda"]["pid"] for udid, device in self.simulators().items() if "wda" in device}
        return {udid for udid, pid in pids.items() if (self.root / f"answered/{pid}").exists()}

    def living_pids(self):
        return [pid for pid in self.state["pids"] if is_running(pid)]

    def assert_as_found(self):
        """Only templates may stay, switched off, and `simlab clean --templates` removes those."""
        for device in self.simulators().values():
            assert (device["name"].split("-")[1], device["state"]) == ("template", "Shutdown")
        ledger.sweep(templates=True)
        assert self.state["devices"] == {USERS_UDID: USERS_SIMULATOR}
        assert not [call for call in self.state["calls"] if USERS_UDID in " ".join(call)]
        assert not list(self.root.glob("Logs/*"))
        wait_until(lambda: not self.living_pids())

    def switch_off(self):
        with world(self.root) as state:
            for device in state["devices"].values():
                stop_wda(device)


def make_app(path, identifier="com.example.Notes", **keys):
    manifest = {
        "CFBundleIdentifier": identifier,
        "CFBundleExecutable": path.stem,
        "CFBundleShortVersionString": "2.1",
        "CFBundleVersion": "77",
        "CFBundleSupportedPlatforms": ["iPhoneSimulator"],
    }
    path.mkdir(exist_ok=True)
    (path / "Info.plist").write_bytes(plistlib.dumps(manifest | keys))
    return path


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result
