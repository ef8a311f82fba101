"""Batches on real workers and virtual phones, with things going wrong."""

import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing import Pipe

import psutil
import pytest

from lab.batches import local
from lab.batches.launching import spawn
from lab.batches.local import LocalPool
from lab.batches.matrix import Matrix
from lab.batches.run import BatchInterrupted, resume_batch, run_batch
from lab.batches.settings import Settings
from lab.batches.watcher import Watcher
from lab.batches.worker import WorkerConfig, serve
from lab.devices.virtual import VirtualProvider
from lab.errors import Refused
from lab.virtual.server import serving
from recorder.errors import SessionClosed
from recorder.recording import Recording
from recorder.store import Store
from tests.support.phones import commands, serving_reference, task_of

pytestmark = pytest.mark.slow

BOLD = task_of("""
name: bold
steps: [tap: Accessibility, tap: Display & Text Size, set: {target: Bold Text, to: on}]
check: [value: {of: Bold Text, is: on}]
""")
STILL_OFF = task_of("""
name: still-off
steps: [tap: Accessibility, tap: Display & Text Size]
check: [value: {of: Bold Text, is: off}]
""")
ABOUT = task_of("{name: about, steps: [tap: General], check: [visible: About]}")
ONE_AT_A_TIME = Settings(workers=1)


def workers():
    """On Linux the fork server comes first."""
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if "lab.batches." in " ".join(child.cmdline()) else []
    return found


def verdicts(batch):
    return [job.verdict for job in batch.jobs]


@pytest.mark.fault("unsafe-default")
def test_a_physical_phone_stops_the_whole_batch_before_any_action(db):
    with serving(as_device=True) as phone:
        with pytest.raises(Refused, match="physical"):
            run_batch([BOLD], db, Matrix(on=["virtual", phone.url]))
        assert commands(phone) == []
    assert not db.exists()


@pytest.mark.fault("unsafe-default")
def test_a_phone_that_only_says_it_is_a_simulator_is_refused(db):
    with serving_reference(physical=True) as phone:
        honest = phone.answer

        def mislabelled(route, *request):
            answer = honest(route, *request)
            return answer | {"isSimulator": True} if route == "info" else answer

        phone.answer = mislabelled
        with pytest.raises(Refused, match="physical"):
            run_batch([BOLD], db, Matrix(on=[phone.url]))
        assert {route for route, _ in phone.log} == {"status", "info"}


@pytest.mark.fault("stale-lease")
@pytest.mark.parametrize(
    ("blow", "forks"), [(signal.SIGKILL, False), (signal.SIGSTOP, local.FORKS)], ids=["killed", "stalled"]
)
def test_the_only_device_passes_on_from_a_lost_worker_whose_late_writes_are_rejected(
    db, monkeypatch, blow, forks
):
    monkeypatch.setattr(local, "FORKS", forks)  # Off, workers start as they do on macOS.

    class Assassin(Watcher):
        def stepped(self, job, number, summary):
            if job.attempts == 1 and summary.startswith("press"):
                while not phone.dispatcher.runner.lasting_faults[0].seen:
                    time.sleep(0.01)
                workers()[-1].send_signal(blow)

    # It checks that the switch is off, turns it on, and then waits for a reply until its worker is hit.
    mess = [{"set": {"target": "Bold Text", "to": "on"}}, {"press": "home"}]
    task = task_of(**STILL_OFF.to_json(), teardown=mess)
    with serving(faults=["dribble:route=pressButton,nth=1"]) as phone:
        pool = LocalPool(db, lease=4)
        (job,) = run_batch([task], db, Matrix(on=[phone.url]), watcher=Assassin(), pool=pool).jobs

    lost = job.attempts[0]
    assert (job.verdict, lost.judgement.code, lost.steps) == ("passed", "worker_lost", 6)
    assert workers() == []
    with Store.open(db) as store, pytest.raises(SessionClosed):
        Recording(store.database, store.captures, lost.session_id).event("late", {})


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks its workers.")
def test_a_forked_worker_and_then_the_fork_server_can_die_without_losing_a_job(db):
    class Assassin(Watcher):
        def started(self, job):
            if job.attempts == 3:
                raise KeyboardInterrupt

        def stepped(self, job, number, summary):
            if number == 1 and job.attempts < 3:
                fork_server, *forked = workers()
                for victim in forked if job.attempts == 1 else [fork_server, *forked]:
                    victim.kill()

    matrix = Matrix(on=["virtual:fault=dribble:route=tap"])
    with pytest.raises(BatchInterrupted) as stop:
        run_batch([ABOUT], db, matrix, watcher=Assassin())

    attempts = stop.value.result.jobs[0].attempts
    assert [each.judgement.code for each in attempts] == ["worker_lost", "worker_lost", "interrupted"]
    assert "Killed" in attempts[0].judgement.reason
    assert workers() == []


@pytest.mark.fault("driver-death-cascade")
def test_a_driver_that_exits_costs_one_job_an_error(db):
    tasks = [task_of(**ABOUT.to_json() | {"name": f"job-{number}"}) for number in range(1, 11)]
    tasks[1] = task_of(**tasks[1].to_json(), setup=[{"press": "home"}])

    batch = run_batch(tasks, db, Matrix(on=["virtual:fault=exit:route=pressButton"]), ONE_AT_A_TIME)

    assert verdicts(batch) == ["passed", "error", *["passed"] * 8]
    assert batch.jobs[1].last.cause.startswith("Step 1 (press")


@pytest.mark.fault("state-leak")
def test_a_reset_that_silently_fails_leaks_nothing_into_the_next_job(db, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASS", "correct-horse-battery")
    leave_traces = task_of("""
        name: sign-in
        app: dev.simlab.signin
        secrets: pass
        steps:
          - type: {into: Email, text: ada@example.org}
          - type: {into: Password, text: correct-horse-battery}
          - tap: Sign In
          - wait: Sign Out
          - open: com.apple.Preferences
          - tap: Accessibility
          - tap: Display & Text Size
          - set: {target: Bold Text, to: on}
        check: [value: {of: Bold Text, is: on}]
    """)
    signed_out = task_of("{name: out, app: dev.simlab.signin, check: [absent: Sign Out]}")
    matrix = Matrix(on=["virtual:fault=dirty-reset:nth=2"])

    batch = run_batch([leave_traces, signed_out, STILL_OFF], db, matrix, ONE_AT_A_TIME)

    assert verdicts(batch) == ["passed"] * 3
    assert [job.vacuous for job in batch.jobs] == [False, True, False]
    # The task spelled its secret out, and the queue holds the whole task.
    assert not any(b"correct-horse" in file.read_bytes() for file in db.parent.glob("simlab.db*"))


@pytest.mark.fault("evidence-loss")
def test_a_pass_on_retry_is_flaky_and_both_attempts_stay(db):
    task = task_of("""
        steps: [tap: General, tap: About, tap: General, tap: Settings, tap: Accessibility]
        check: [visible: Display & Text Size]
        timeout: 0.2
    """)
    with serving(faults=["crash:route=tap,nth=5"]) as phone:
        (job,) = run_batch([task], db, Matrix(on=[phone.url]), Settings(retries=2)).jobs

    assert job.verdict == "flaky"
    assert [(each.judgement.verdict, each.judgement.step) for each in job.attempts] == [
        ("failed", 5),
        ("passed", None),
    ]
    with Store.open(db) as store:
        assert [len(store.steps(each.session_id)) for each in job.attempts] == [6, 7]


def test_a_device_spec_that_keeps_failing_stops_the_batch_and_a_resume_runs_every_job(db):
    with serving(faults=[f"dirty-reset:nth={nth}" for nth in range(2, 7)]) as phone:
        stopped = run_batch([ABOUT], db, Matrix(on=[phone.url], repeat=8))
        resumed = resume_batch("last", db)

    assert verdicts(stopped) == ["passed", *["error"] * 5, "not_run", "not_run"]
    assert "5 sessions in a row could not start" in stopped.stopped
    assert verdicts(resumed) == ["passed"] * 8


def test_the_time_limit_ends_a_hung_session_and_nothing_counts_as_passed(db):
    with serving(faults=["hang:route=tap"]) as phone:
        batch = run_batch([ABOUT], db, Matrix(on=[phone.url], repeat=2), Settings(max_seconds=1.5))

    assert verdicts(batch) == ["not_run"] * 2
    assert "time limit" in batch.stopped
    assert workers() == []


@pytest.mark.fault("resource-leak")
def test_what_a_provider_prepared_is_let_go_when_another_spec_is_refused(db, tmp_path, monkeypatch):
    template = tmp_path / "template"
    monkeypatch.setattr(VirtualProvider, "prepare", lambda *_: template.mkdir())
    monkeypatch.setattr(VirtualProvider, "close", lambda _: template.rename(tmp_path / "let-go"))

    with pytest.raises(Refused, match="Docker"):
        run_batch([ABOUT], db, Matrix(on=["virtual", "docker"]))

    assert [each.name for each in tmp_path.iterdir()] == ["let-go"]


@pytest.mark.fault("resource-leak")
def test_a_worker_ends_when_its_orchestrator_dies_in_the_middle_of_an_order(db):
    (their_orders, orders), (reports, their_reports) = Pipe(duplex=False), Pipe(duplex=False)
    with their_orders, their_reports, orders:
        worker = spawn(serve, [their_orders.fileno(), their_reports.fileno()])
        orders.send(WorkerConfig(db=db, lease=20, machine="", files={}))
        os.write(orders.fileno(), (100).to_bytes(4) + b"the first part")
    with reports:
        try:
            assert worker.wait(120) == 0
        finally:
            worker.kill()
