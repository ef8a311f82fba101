"""The fixture, in real pytest runs."""

import os
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest
from click.testing import CliRunner

import simlab
from simlab.cli import main

SECRET = "correct-horse-battery"
SUITE = """
import os, psutil, pytest, simlab

pytestmark = pytest.mark.simlab("com.apple.Preferences", timeout=0)

@pytest.fixture
def untidy(phone):
    yield
    phone.tap("No Such Row")

@pytest.fixture(autouse=True)
def note_phones():
    yield
    with open("phones", "a") as file:
        file.writelines(f"{child.pid}\\n" for child in psutil.Process().children())

@pytest.mark.parametrize("turn", [1, 2])
def test_clean(phone, turn):
    phone.tap("Battery")
    phone.expect_value("Low Power Mode", False)
    phone.set("Low Power Mode", True)

def test_assert_only(phone):
    assert "General" in phone.screen

def test_assert(phone):
    phone.expect_visible("General")
    assert phone.screen.title == "Other"

def test_fail(phone):
    pytest.fail("by hand")

def test_bug(phone):
    1 / 0

def test_swallowed(phone):
    with pytest.raises(simlab.ExpectationFailed):
        phone.expect_visible("No Such Row")

def test_skip(phone):
    phone.expect_visible("General")
    pytest.skip("not today")

def test_teardown(phone, untidy):
    phone.expect_visible("General")

@pytest.mark.simlab("dev.simlab.missing")
def test_no_app(phone):
    pass

@pytest.mark.simlab("dev.simlab.signin", secrets=["password"])
def test_secret(phone):
    phone.type(secret="password", into="Password")
    phone.tap("Show Password Hint")
    phone.type(secret="password", into="Email", shows="other")
"""


def run_pytest(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-pno:hypothesispytest", "-pno:anyio", *arguments],
        cwd=folder,
        env=environment | {"SIMLAB_SECRET_PASSWORD": SECRET},
        capture_output=True,
        text=True,
        timeout=170,
    )


def test_outcomes_and_verdicts_agree_and_failures_name_their_recordings(tmp_path):
    (tmp_path / "test_app.py").write_text(SUITE)
    db = tmp_path / "my store.db"

    done = run_pytest(tmp_path, "-n2", "--showlocals", "--junitxml=out.xml", f"--simlab-db={db.name}")

    recorded = {each.name.partition("::")[2]: each for each in simlab.recordings(db=db)}
    assert {name: each.verdict for name, each in recorded.items()} == {
        "test_clean[1]": "passed",
        "test_clean[2]": "passed",
        "test_assert_only": "unchecked",
        "test_assert": "failed",
        "test_fail": "failed",
        "test_bug": "error",
        "test_swallowed": "failed",
        "test_skip": "halted",
        "test_teardown": "failed",
        "test_no_app": "error",
        "test_secret": "failed",
    }, done.stdout
    assert "5 failed, 4 passed, 1 skipped, 2 errors" in done.stdout
    for name, recording in recorded.items():
        named = f"simlab show {recording.id} --db {shlex.quote(str(db))}" in done.stdout
        assert named == (recording.verdict in ("failed", "error")), name
    assert SECRET not in done.stdout

    failure = ElementTree.parse(tmp_path / "out.xml").find(".//testcase[@name='test_assert']/failure").text
    command = next(line for line in failure.splitlines() if line.startswith("simlab show"))
    assert "test_assert: failed" in CliRunner().invoke(main, shlex.split(command)[1:]).stdout

    devices = set(map(int, (tmp_path / "phones").read_text().split()))
    assert len(devices) == 2
    assert not any(map(psutil.pid_exists, devices))


@pytest.mark.fault("missing-guard")
def test_the_rootdirs_policy_holds_from_a_subfolder_and_ctrl_c_ends_the_session(tmp_path, virtual):
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    (tmp_path / "simlab.yaml").write_text("risky: refuse\n")
    (tmp_path / "ui").mkdir()
    (tmp_path / "ui" / "test_app.py").write_text("""
import pytest

def test_unmarked(phone):
    pass

@pytest.mark.simlab("dev.simlab.gallery")
class TestGallery:
    def test_delete(self, phone):
        phone.tap(phone.tap("People").find("Delete")[0])

    def test_interrupted(self, phone):
        phone.expect_visible("People")
        raise KeyboardInterrupt
""")

    done = run_pytest(tmp_path / "ui", f"--simlab-on={virtual.url}")

    assert "The phone needs an app" in done.stdout
    recorded = simlab.recordings(db=tmp_path / "simlab.db")
    assert [(each.code, each.on) for each in recorded] == [
        ("interrupted", virtual.url),
        ("risky", virtual.url),
    ]
