"""`simlab doctor`, `simlab clean` and a whole batch, as a user types them."""

import json
import platform
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from lab.devices.apple import canaries
from lab.devices.provider import Needs
from recorder.store import Store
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
    assert "a repaired clone, with WebDriverAgent started as an app" in report
    assert re.search(r"light XML \d.* reads agree, and sessions will read light", report)
    assert report.count("left neither a file nor a preference") == 2 and "both noticed" in report
    assert "Xcode 16.3" in report
    assert "$ xcrun simctl clone" in report
    assert str(mac.root) not in report
    mac.assert_as_found()


@pytest.mark.slow
def test_the_selftest_finds_a_mac_on_which_a_reset_would_leak(mac, tmp_path, monkeypatch):
    monkeypatch.setattr(canaries, "NOTICE_SECONDS", 0)
    mac.configure(wda_command=VIRTUAL_PHONE, preferences_stick=True, stores_moved=1, clones_share_files=True)

    result = simlab("doctor", "--on", "apple", "--selftest", "--report", tmp_path / "report.md")

    assert result.exit_code == 1 and "created from scratch" in result.stdout
    assert re.search("FAIL  Wipe: .*outlasted a wipe. Set SIMLAB_APPLE_RESET=reinstall", result.stdout)
    assert re.search("FAIL  Shared data: .*unnoticed. Set SIMLAB_APPLE_RESET=clone", result.stdout)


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


@pytest.mark.slow
def test_a_suite_keeps_its_simulator_until_a_session_leaves_the_app_and_records_each_reset(mac, tmp_path):
    mac.configure(wda_command=VIRTUAL_PHONE)
    app, db = make_app(tmp_path / "Gallery.app", "dev.simlab.gallery"), tmp_path / "lab.db"
    for name, step in zip(
        "abcd", ("tap: Alerts", "tap: Alerts", "open: com.apple.Preferences", "tap: Alerts"), strict=True
    ):
        (tmp_path / f"{name}.yaml").write_text(f"name: {name}\napp: dev.simlab.gallery\nsteps: [{{{step}}}]")

    simlab("run", tmp_path, "--on", "apple", "--install", app, "-j", 1, "--db", db)

    with Store.open(db, readonly=True) as store:
        seen = {session.start.name: session.environment for session in store.sessions()}
    assert [seen[name].evidence["reset"] for name in "abcd"] == ["clone", "wipe", "wipe", "clone"]
    assert len({each.device["udid"] for each in seen.values()}) == 2
    assert "Reset: clone, because the last session left its app." in simlab("show", "last", "--db", db).stdout
    mac.assert_as_found()
