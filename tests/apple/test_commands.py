"""`simlab doctor`, `simlab clean` and a whole batch, as a user types them."""

import json
import platform
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from lab.devices.provider import Needs
from simlab.cli import main
from tests.apple.mac import VIRTUAL_PHONE, make_app

TASK = """
name: about
app: dev.simlab.gallery
install: Notes.app
launch: {arguments: [-uitest], environment: {API: staging}}
steps:
  - clipboard: copied
  - clipboard: {}
  - tap: Environment
check:
  - visible: -uitest
  - visible: {label: staging, row: API}
"""


def simlab(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def linux(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platform, "system", lambda: "Linux")


def test_a_run_on_linux_says_why_it_cannot_work_and_what_can(linux, tmp_path):
    (tmp_path / "about.yaml").write_text(TASK.replace("install: Notes.app", ""))

    result = simlab("run", tmp_path / "about.yaml", "--on", "apple", "-j", 4, "--db", tmp_path / "lab.db")

    assert result.exit_code == 2
    assert "only on macOS" in result.stderr
    assert "--on virtual" in result.stderr


def test_having_no_mac_fails_doctor_only_if_apple_was_asked_for(linux):
    everywhere, apple = simlab("doctor"), simlab("doctor", "--on", "apple", "--json")

    assert (everywhere.exit_code, apple.exit_code) == (0, 1)
    assert "apple: not available here" in everywhere.stdout
    assert "--on virtual" in json.loads(apple.stdout)["places"][0]["findings"][0]["remedy"]
    assert simlab("clean").exit_code == 0


def test_doctor_tells_the_command_line_tools_from_xcode(mac):
    mac.configure(command_line_tools_only=True)
    assert "xcode-select --switch" in simlab("doctor", "--on", "apple").stdout


def test_doctor_gives_a_remedy_for_each_failure_and_clean_serves_its_own(mac, slot, monkeypatch):
    slot.fresh(Needs(app="com.apple.Preferences"))
    mac.configure(undeletable=True)
    slot.close()
    assert simlab("clean").exit_code == 3
    mac.configure(undeletable=False)
    monkeypatch.setenv("SIMLAB_WDA", str(mac.root / "bin"))

    result = simlab("doctor", "--on", "apple:iPhone 3G", "--json")

    failures = {
        f["subject"]: f["remedy"] for f in json.loads(result.stdout)["places"][0]["findings"] if not f["ok"]
    }
    assert result.exit_code == 1
    assert "iPhone 16 Pro" in failures["Simulator"]
    assert "unset it" in failures["WebDriverAgent"]
    assert "simlab clean" in failures["Leftovers"]
    assert simlab("clean").stdout.count("Removed simulator simlab-session") == 1
    assert simlab("clean", "--templates").stdout.count("Removed simulator simlab-template") == 1
    mac.assert_as_found()


def test_the_selftest_drives_and_deletes_a_simulator_and_reports_it(mac, tmp_path):
    mac.configure(wda_command=VIRTUAL_PHONE)

    result = simlab("doctor", "--on", "apple", "--selftest", "--report", tmp_path / "report.md")

    report = (tmp_path / "report.md").read_text()
    assert "FAIL" not in result.stdout.partition("Self-test")[2], report
    assert "saw About" in report
    assert "Xcode 16.3" in report
    assert "$ xcrun simctl clone" in report
    assert str(mac.root) not in report
    mac.assert_as_found()


def test_a_failed_selftest_still_reports_and_tidies_up(mac, own_project, tmp_path):
    mac.configure(test="fails quietly")

    result = simlab("doctor", "--on", "apple", "--selftest", "--report", tmp_path / "report.md")

    assert result.exit_code == 1
    assert re.search(
        r"FAILED\*\* Start: .* did not start.*Not authorized", (tmp_path / "report.md").read_text()
    )
    mac.assert_as_found()


@pytest.mark.fault("resource-leak")
def test_a_batch_survives_a_failed_boot_and_leaves_the_mac_as_it_was(mac, tmp_path):
    mac.configure(wda_command=VIRTUAL_PHONE, failing_boots=1)
    make_app(tmp_path / "Notes.app")
    (tmp_path / "about.yaml").write_text(TASK)
    options = ["--on", "apple", "-j", "2", "--repeat", "3", "--json", "--db", tmp_path / "lab.db"]

    run = subprocess.run(
        [sys.executable, "-m", "simlab", "run", tmp_path / "about.yaml", *options],
        capture_output=True,
        text=True,
    )

    assert run.returncode == 0, run.stdout + run.stderr
    assert [session["verdict"] for session in json.loads(run.stdout)["sessions"]] == ["passed"] * 3
    shown = json.loads(simlab("show", "last", "--json", "--db", tmp_path / "lab.db").stdout)
    assert (shown["steps"][2]["message"], shown["evidence"]["verified_clean"]) == ("copied", True)
    assert sum(call[-1].endswith("Notes.app") for call in mac.calls("install")) >= 3
    mac.assert_as_found()
