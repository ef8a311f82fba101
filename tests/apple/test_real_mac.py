"""The same promises on Apple's own tools. These boot real simulators, so they run only with `-m macos`."""

import json
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from lab.devices.apple import wda_build
from lab.devices.apple.provider import AppleProvider
from lab.devices.apple.simctl import Simctl
from lab.devices.provider import Needs
from lab.drivers.wda.client import Wda
from lab.drivers.wda.identity import identify_device

pytestmark = [pytest.mark.macos, pytest.mark.timeout(3600)]

TASK = """
name: about
app: com.apple.Preferences
timeout: 120
steps:
  - tap: General
check:
  - visible: About
"""


@pytest.fixture(autouse=True)
def real_mac(request):
    if request.config.getoption("markexpr") != "macos":
        pytest.skip("needs a Mac with Xcode: run `pytest -m macos` there")

    def simulators():
        return {each.udid for each in Simctl().devices() if not each.name.startswith("simlab-template-")}

    before = simulators()
    yield
    assert simulators() == before


def simlab(*words):
    return subprocess.run([sys.executable, "-m", "simlab", *words], capture_output=True, text=True)


def test_the_selftest_passes():
    run = simlab("doctor", "--on", "apple", "--selftest", "--json")

    failures = [finding for finding in json.loads(run.stdout)["places"][0]["findings"] if not finding["ok"]]
    assert [finding for finding in failures if finding["subject"] != "Disk"] == []


def test_a_batch_passes(tmp_path):
    (tmp_path / "about.yaml").write_text(TASK)

    run = simlab("run", tmp_path, "--on", "apple", "--repeat", "3", "--json", "--db", tmp_path / "lab.db")

    assert run.returncode == 0, run.stdout + run.stderr
    assert [session["verdict"] for session in json.loads(run.stdout)["sessions"]] == ["passed"] * 3


def test_xcodebuild_starts_wda_in_the_locale_and_the_screen_is_not_streamed(monkeypatch):
    monkeypatch.setattr(wda_build, "OLDEST_IOS_FOR_RUNNER_AS_APP", (999,))
    with closing(AppleProvider("").slot()) as slot:
        device = slot.fresh(Needs(app="com.apple.Preferences", locale="de_DE"))
        with closing(Wda(device.url)) as wda:
            identity = identify_device(wda)
        [runner] = [
            process
            for process in psutil.process_iter(["exe"])
            if device.udid in (process.info["exe"] or "") and "WebDriverAgentRunner" in process.info["exe"]
        ]
        listening = {
            link.laddr.ip for link in runner.net_connections("tcp") if link.status == psutil.CONN_LISTEN
        }

    assert (identity.kind, identity.nonce) == ("simulator", device.nonce)
    assert identity.locale.endswith("_DE")
    assert listening == {"127.0.0.1"}
