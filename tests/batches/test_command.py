"""`simlab run` as users and CI servers meet it."""

import json
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from xml.etree import ElementTree

import psutil
import pytest
from click.testing import CliRunner

from lab.batches.run import resume_batch
from lab.errors import Refused
from lab.virtual.server import serving
from recorder.queue import Queue
from recorder.verify import verify
from simlab.cli import main
from tests.support.needs import ROOT
from tests.support.phones import simlab

ABOUT = "name: about\napp: com.apple.Preferences\nsteps: [tap: General]\ncheck: [visible: About]\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "about.yaml").write_text(ABOUT)


@contextmanager
def running_until(store, taps, *arguments):
    """The command, once it has begun that many taps. It must take its whole family with it."""
    command = [sys.executable, "-m", "simlab", "run", "about.yaml", *arguments]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            while store.database.value("SELECT count(*) FROM steps WHERE phase = 'agent'") < taps:
                assert process.poll() is None
                time.sleep(0.05)
            family = process.children(recursive=True)
            yield process
        finally:
            if process.poll() is None:
                process.kill()
    while any(map(alive, family)):  # Bounded by the suite's time limit.
        time.sleep(0.05)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.fault("ci-reporting")
def test_junit_and_the_summary_tell_a_failure_from_an_error(tmp_path):
    (tmp_path / "b.yaml").write_text(
        ABOUT.replace("about", "typo").replace("General", "Genral") + "timeout: 0.1"
    )
    (tmp_path / "c.yaml").write_text(ABOUT.replace("about", "no-boot"))
    with serving(faults=["dirty-reset:nth=3"]) as phone:
        done = simlab("run", ".", "--on", phone.url, "--junit", "out/report.xml")

    assert done.returncode == 3
    suite = ElementTree.parse("out/report.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [(case.get("name"), case[0].tag) for case in suite.iter("testcase")] == [
        ("about", "system-out"),
        ("typo", "failure"),
        ("no-boot", "error"),
    ]
    cause, *_, command = suite.find("testcase/failure").text.splitlines()
    assert cause.startswith('Step 1 (tap "Genral")')
    assert cause in done.stdout
    assert command in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.fault("crash-resume")
def test_a_killed_batch_resumes_where_it_stopped(tmp_path, store):
    # Each phone hangs at its sixth tap; the resumed batch has a new phone and five jobs.
    on = "virtual:fault=hang:route=tap,nth=6"
    with running_until(store, 6, "--repeat", "10", "-j", "1", "--on", on) as process:
        with pytest.raises(Refused, match="still running"):
            resume_batch("last", store.path)
        before = [session.start.id for session in reversed(store.sessions())]
        (worker,) = [each.parent() for each in process.children(True) if "lab.virtual" in each.cmdline()]
        worker.suspend()  # Even a worker that cannot run must not outlive its orchestrator.
        while worker.status() != psutil.STATUS_STOPPED:
            time.sleep(0.01)
    (tmp_path / "about.yaml").unlink()

    done = simlab("run", "--resume", "--json")

    jobs = json.loads(done.stdout)["sessions"]
    assert done.returncode == 0
    assert [job["verdict"] for job in jobs] == ["passed"] * 10
    assert [len(job["attempts"]) for job in jobs] == [1, 1, 1, 1, 1, 2, 1, 1, 1, 1]
    assert [job["attempts"][0]["id"] for job in jobs[:6]] == before
    assert [step.status for step in store.steps(before[5])] == ["ok", "unknown"]
    assert len({job["transcript"] for job in jobs}) == 1
    assert verify(store).problems == []


def test_a_cancelled_batch_whose_reader_has_left_still_reports_and_is_no_success(store):
    with running_until(store, 1, "--on", "virtual:fault=hang:route=tap", "--junit", "r.xml") as process:
        process.stdout.close()
        process.send_signal(signal.SIGTERM)

        assert process.wait() == 3
    assert store.session("last").judgement.code == "interrupted"
    assert ElementTree.parse("r.xml").find("*/testcase/error").get("type") == "not_run"


def test_a_store_that_cannot_grow_stops_the_batch_cleanly(store):
    def cramp():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    done = simlab("run", "about.yaml", "--repeat", 200, "-j", 1, "--json", preexec_fn=cramp)

    result = json.loads(done.stdout)
    assert done.returncode == 3
    assert "intact" in result["stopped"]
    assert result["counts"]["not_run"] > 100
    assert "Traceback" not in done.stderr
    assert verify(store).problems == []


def test_a_script_without_a_main_guard_runs_its_batch_once(tmp_path):
    (tmp_path / "script.py").write_text(
        "from pathlib import Path\n"
        "from lab.batches.run import run_batch\n"
        "from lab.tasks.loading import load_tasks\n"
        "print('top')\n"
        "print(run_batch(load_tasks(['about.yaml']), Path('s.db')).jobs[0].verdict)\n"
    )

    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("top\npassed\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a task file"),
        (["about.yaml", "--resume"], "takes no paths"),
        (["about.yaml", "--max-time", "soon"], "90s, 20m"),
        (["--junit", "about.yaml", "other.yaml"], "would overwrite"),
        (["about.yaml", "--junit", "simlab.db"], "would overwrite"),
        (["about.yaml", "--tls", "keys"], "--cluster"),
        (["about.yaml", "--agent", "command:mine \udcff"], "not valid Unicode"),
        (["about.yaml", "--agent", "nobody"], "nobody"),
    ],
)
def test_bad_usage_runs_and_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    done = CliRunner().invoke(main, ["run", *arguments])

    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("about.yaml", ABOUT)]


@pytest.mark.slow
def test_a_small_batch_survives_random_kills():
    sizes = ["--jobs=24", "--workers=2", "--kills=3", "--stalls=0"]

    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.chaos", *sizes], cwd=ROOT, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr


def test_the_summary_names_the_session_that_needs_a_baseline_and_counts_errors(tmp_path):
    looks = "name: looks\napp: com.apple.Preferences\nsteps: [tap: General]\ncheck: [looks_like: a.png]\n"
    (tmp_path / "t.yaml").write_text(f"{looks}---\n{{name: a, app: no.a}}\n---\n{{name: b, app: no.b}}\n")

    output = CliRunner().invoke(main, ["run", "t.yaml", "-j", "1", "--db", "other.db"]).output

    assert "1 failed, 2 errors" in output
    (hint,) = [line.split() for line in output.splitlines() if line.startswith("  simlab baseline")]
    assert CliRunner().invoke(main, [*hint[1:], "--accept"]).exit_code == 0
    assert (tmp_path / "a.png").exists()


def test_the_projects_jobs_and_retries_hold_unless_an_option_is_given(tmp_path, store):
    (tmp_path / "simlab.yaml").write_text("{jobs: 3, retries: 1, timeout: 0}")
    (tmp_path / "about.yaml").write_text(ABOUT.replace("visible: About", "visible: Abroad"))

    def attempts(*options):
        done = simlab("run", "about.yaml", "--json", *options)
        return len(json.loads(done.stdout)["sessions"][0]["attempts"])

    assert (attempts(), attempts("--retries", 0, "-j", 1)) == (2, 1)
    assert {Queue(store, each.id).latest_part().settings["workers"] for each in store.batches()} == {3, 1}
