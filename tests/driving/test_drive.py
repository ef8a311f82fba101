"""`simlab drive`, through the real command and the process that it leaves running."""

import json
import os
from contextlib import suppress

import psutil
import pytest

from simlab.driving.client import address_of
from tests.mcp.clients import eventually
from tests.support.phones import GALLERY, SETTINGS, simlab


@pytest.fixture
def drive(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMLAB_HOME", str(tmp_path / "home"))
    (tmp_path / "simlab.yaml").write_text("timeout: 1")
    yield lambda *words: simlab("drive", *words, cwd=tmp_path)
    for process in processes_in(tmp_path):
        with suppress(psutil.Error):
            process.terminate()


def processes_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


def test_an_agent_finds_a_crash_reads_its_cause_and_saves_a_task_that_reproduces_it(drive, tmp_path):
    assert '"Gallery"' in drive("open", GALLERY).stdout
    for words in (["tap", "Advanced"], ["tap", "Storage"], ["set", "Compress Index", "on"]):
        assert drive(*words).returncode == 0

    crash = drive("tap", "Rebuild")

    assert (crash.returncode, "drive logs" in crash.stderr) == (1, True)
    cause = json.loads(drive("logs", "--json").stdout)["crash"]
    assert "index" in cause.lower()
    assert drive("screenshot", "crash.png").returncode == drive("save", "crash.yaml").returncode == 0
    assert (tmp_path / "crash.png").read_bytes().startswith(b"\x89PNG")
    assert "failed" in drive("close").stdout
    eventually(lambda: not processes_in(tmp_path))
    again = simlab("run", "crash.yaml", cwd=tmp_path)
    assert (again.returncode, "crashed" in again.stdout) == (1, True)


def test_named_sessions_run_side_by_side_and_a_miss_leaves_one_open(drive):
    drive("open", SETTINGS, "-s", "one")
    opened = json.loads(drive("open", GALLERY, "-s", "two", "--json").stdout)
    ref = next(each["ref"] for each in opened["screen"]["elements"] if each["label"] == "People")

    miss = json.loads(drive("tap", "Genral", "-s", "one", "--json").stdout)
    tapped = json.loads(drive("tap", ref, "-s", "two", "--json").stdout)

    assert (miss["ok"], miss["error"]["code"]) == (False, "no_match")
    assert '"General"' in miss["error"]["message"]
    assert (tapped["screen"]["title"], tapped["session"]) == ("People", opened["session"])
    assert drive("visible", "General", "-s", "one").returncode == 0
    assert "No session named 'default'" in drive("look").stderr


def test_one_that_is_left_idle_ends_and_leaves_nothing(drive, tmp_path, store):
    opened = json.loads(drive("open", "--idle", "1s", "--json").stdout)

    eventually(lambda: not processes_in(tmp_path))

    assert not address_of("default").exists()
    assert store.session(opened["session"]).judgement.verdict == "unchecked"
    assert drive("look").returncode == 2


def test_a_folder_that_others_can_enter_is_refused(drive, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (folder := tmp_path / f"simlab-{os.getuid()}").mkdir()
    folder.chmod(0o755)

    done = drive("open", SETTINGS)

    assert (done.returncode, "only you" in done.stderr, list(folder.iterdir())) == (2, True, [])


def test_an_app_that_cannot_open_leaves_nothing(drive, tmp_path):
    done = drive("open", "com.example.absent")

    assert (done.returncode > 0, "com.example.absent" in done.stderr) == (True, True)
    eventually(lambda: not processes_in(tmp_path))
