"""An attempt that is lost after a risky step is never repeated unasked, if the app may have a server."""

import json

import pytest
from click.testing import CliRunner

from lab.batches.attempts import start_of
from lab.batches.matrix import Matrix
from lab.batches.pool import Ended
from lab.batches.run import BatchInterrupted, resume_batch, run_batch
from lab.batches.settings import Settings
from recorder.records import Environment, Intent, Judgement, Outcome, Phase, Status, Verdict
from recorder.store import Store
from simlab.cli import main
from simlab.progress import say_summary
from tests.batches.test_faults import workers
from tests.batches.test_orchestrator import PASS, ScriptedPool
from tests.support.phones import serving_reference, task_of

WEB, NATIVE = "http://127.0.0.1:9/", "com.example.shop"


class Killed(BaseException):
    """Stands for the death of the orchestrator's process."""


class LosingPool(ScriptedPool):
    """Each job's first attempt records one step and is lost in the way that `by` names. Later ones pass."""

    def __init__(
        self, db, by="worker", *, risk="costs_money", status=None, sent=False, kind="virtual", on="virtual"
    ):
        super().__init__(db, PASS, most={on: 1})
        self.by, self.risk, self.status, self.kind = by, risk, status, kind
        self.sent = sent
        self.remote = by.startswith("fleet")

    def poll(self, timeout):
        if self.running[0].attempts > 1:
            return super().poll(timeout)
        job = self.running.popleft()
        if not self.remote:
            self.record(job)
        if self.by.endswith("ctrl-c"):
            raise KeyboardInterrupt
        return Ended(session_id=job.session_id, delivered=not self.remote)

    def record(self, job):
        with Store.open(self.db) as store:
            recording = store.begin_session(start_of(job))
            recording.set(Environment(device={"kind": self.kind}, rule_of_two="AC", evidence={}))
            pay = Intent(
                phase=Phase.AGENT, action={"tap": "Pay"}, summary="tap Pay", before=None, risk=self.risk
            )
            number = recording.intent(pay)
            if self.status:
                recording.outcome(number, Outcome(status=self.status, sent=self.sent))
            if self.by == "device":
                recording.finish(Judgement(verdict=Verdict.ERROR, code="device_error", reason="No answer."))


class DyingPool(LosingPool):
    """The orchestrator dies with the attempt, so nothing is settled."""

    def poll(self, timeout):
        super().poll(timeout)
        raise Killed

    def close(self):
        raise Killed


def lose(db, by, app=WEB, on="virtual", retries=0, **step):
    """Runs one job and loses its first attempt. If that stops the batch, resumes it with no flag."""
    pool = (DyingPool if by.endswith("orchestrator") else LosingPool)(db, by, on=on, **step)
    try:
        return run_batch([task_of(app=app)], db, Matrix(on=[on]), Settings(retries=retries), pool=pool)
    except (BatchInterrupted, Killed):
        return resume_batch("last", db, pool=LosingPool(db, on=on))


@pytest.fixture(autouse=True)
def holders_die_at_once(monkeypatch):
    monkeypatch.setattr("lab.batches.holder.SILENCE_SECONDS", 0)


WAYS = ["worker", "device", "ctrl-c", "orchestrator", "fleet worker", "fleet ctrl-c", "fleet orchestrator"]


@pytest.mark.parametrize("by", WAYS)
def test_it_runs_again_only_when_a_resume_is_told_to_and_is_then_flaky(db, by, capsys):
    batch = lose(db, by)
    plain = resume_batch("last", db, pool=LosingPool(db))
    told = resume_batch("last", db, rerun_unknown=True, pool=LosingPool(db))
    once_more = resume_batch("last", db, rerun_unknown=True, pool=LosingPool(db))

    ends = [(each.jobs[0].verdict, len(each.jobs[0].attempts)) for each in (batch, plain, told, once_more)]
    assert ends == [("error", 1), ("error", 1), ("flaky", 2), ("flaky", 2)]
    assert batch.jobs[0].to_json()["outcome_unknown"] is True
    say_summary(batch, db)
    printed = capsys.readouterr().out
    assert "Its outcome is unknown" in printed
    assert f"simlab run --resume {batch.id} --rerun-unknown --db {db}" in printed


@pytest.mark.parametrize("by", WAYS)
def test_it_uses_a_retry_and_a_pass_is_flaky(db, by):
    (job,) = lose(db, by, retries=1).jobs

    assert (job.verdict, [each.outcome_unknown for each in job.attempts]) == ("flaky", [True, False])
    assert "outcome is unknown" in job.reason


@pytest.mark.parametrize(
    ("attempt", "verdict"),
    [
        ({"risk": "unknown", "status": Status.OK, "sent": True}, "error"),
        ({"status": Status.FAILED, "sent": True}, "error"),
        ({"app": NATIVE, "kind": "simulator", "on": "apple"}, "error"),
        ({"risk": "harmless"}, "passed"),
        ({"status": Status.FAILED}, "passed"),
        ({"status": Status.DENIED}, "passed"),
        ({"status": Status.NOT_SENT}, "passed"),
        ({"app": NATIVE}, "passed"),
        ({"app": NATIVE, "kind": "twin"}, "passed"),
    ],
)
def test_only_a_step_that_may_have_reached_a_server_keeps_a_job_from_starting_again(db, attempt, verdict):
    assert lose(db, "worker", **attempt).counts == {verdict: 1}


@pytest.mark.parametrize(("on", "verdict"), [("apple", "error"), ("virtual", "passed")])
def test_steps_that_a_fleet_worker_never_delivered_count_as_risky(db, on, verdict):
    assert lose(db, "fleet worker", app=NATIVE, on=on).counts == {verdict: 1}


def test_many_vanished_workers_are_not_taken_for_devices_that_never_started(db):
    batch = run_batch([task_of(app=WEB)], db, Matrix(repeat=7), pool=LosingPool(db, "fleet worker"))

    assert (batch.counts, batch.unfinished) == ({"error": 7}, 0)


def test_a_real_worker_killed_on_a_simulator_is_rerun_from_the_command_line(db):
    task = task_of("{steps: [terminate: com.example.other, tap: General], check: [visible: About]}")
    with serving_reference() as phone:
        answer, received = phone.answer, []

        def kill_the_worker_once(route, path, body):
            if body.get("bundleId") != "com.example.other":
                return answer(route, path, body)
            received.append(route)
            if len(received) == 1:
                workers()[-1].kill()
            return True

        phone.answer = kill_the_worker_once
        (job,) = run_batch([task], db, Matrix(on=[phone.url])).jobs
        assert received == ["terminate"]
        rerun = CliRunner().invoke(main, ["run", "--resume", "--rerun-unknown", "--json", "--db", str(db)])

    assert (job.verdict, len(job.attempts)) == ("error", 1)
    assert "Its outcome is unknown: step 1 (terminate" in job.reason
    assert (rerun.exit_code, json.loads(rerun.stdout)["counts"]) == (0, {"flaky": 1})


def test_the_flag_is_refused_without_a_resume():
    refused = CliRunner().invoke(main, ["run", "tasks", "--rerun-unknown"])

    assert refused.exit_code == 2
    assert "--rerun-unknown goes with --resume" in refused.stderr
