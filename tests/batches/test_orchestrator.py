"""The queue's rules on a real store, with a pool that records a scripted ending for each attempt."""

from collections import Counter, deque
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from dashboards.junit import write_junit
from lab.batches.attempts import start_of
from lab.batches.jobs import assignment_for
from lab.batches.matrix import Matrix
from lab.batches.pool import Ended, StopCause
from lab.batches.run import BatchInterrupted, resume_batch, run_batch
from lab.batches.settings import Settings
from lab.batches.watcher import Watcher
from lab.devices.provider import Capacity
from recorder.errors import BadStore, SessionClosed
from recorder.queue import LeaseLost, NewJob, Queue
from recorder.records import Judgement, Verdict
from recorder.store import Store
from simlab.progress import progress, say_summary
from tests.support.phones import task_of

TASKS = [task_of()]
PASS = Judgement(verdict=Verdict.PASSED)
FAIL = Judgement(verdict=Verdict.FAILED, reason="No such row.")
DIES_BEFORE_BEGINNING = None


class ScriptedPool:
    """The last ending repeats. Every worker dies afterwards, so only the store knows the verdict."""

    remote = False

    def __init__(self, db, *endings, most=None):
        self.db, self.endings, self.most = db, deque(endings), most or {"virtual": 1}
        self.running, self.started, self.peak = deque(), [], Counter()

    def prepare(self, assignments):
        return {spec: Capacity(default=1, most=most) for spec, most in self.most.items()}

    def has_room(self, spec):
        return True

    def start(self, job):
        self.started.append(job)
        self.running.append(job)
        self.peak |= Counter(each.device_spec for each in self.running) + Counter(total=len(self.running))

    def poll(self, timeout):
        job = self.running.popleft()
        ending = self.endings.popleft() if len(self.endings) > 1 else self.endings[0]
        if ending:
            with Store.open(self.db) as store:
                store.begin_session(start_of(job)).finish(ending)
        return Ended(session_id=job.session_id, cause=StopCause.WORKER_LOST, reason="Gone.")

    def release_idle(self):
        pass

    def close(self):
        self.running.clear()


def run(db, *endings, repeat=1, **settings):
    return run_batch(TASKS, db, Matrix(repeat=repeat), Settings(**settings), pool=ScriptedPool(db, *endings))


@pytest.mark.parametrize(
    ("endings", "retries", "verdict", "attempts"),
    [
        ([PASS], 3, "passed", 1),
        ([FAIL, PASS], 0, "failed", 1),
        ([FAIL, PASS], 1, "flaky", 2),
        ([FAIL], 2, "failed", 3),
        ([Judgement(verdict=Verdict.HALTED), PASS], 3, "halted", 1),
        ([Judgement(verdict=Verdict.ERROR, code="off_map"), PASS], 3, "off_map", 1),
        ([DIES_BEFORE_BEGINNING, PASS], 0, "passed", 2),
        ([DIES_BEFORE_BEGINNING], 0, "error", 3),
        ([Judgement(verdict=Verdict.ERROR, code="interrupted")], 0, "error", 3),
    ],
)
def test_what_is_tried_again(db, endings, retries, verdict, attempts):
    (job,) = run(db, *endings, retries=retries).jobs

    assert (job.verdict, len(job.attempts), job.finished) == (verdict, attempts, True)


@pytest.mark.fault("stale-lease")
def test_a_worker_that_stalled_before_its_session_can_never_begin_it(db):
    pool = ScriptedPool(db, DIES_BEFORE_BEGINNING, PASS)
    run_batch(TASKS, db, pool=pool)

    with Store.open(db) as store, pytest.raises(SessionClosed):
        store.begin_session(start_of(pool.started[0]))


@pytest.mark.fault("crash-resume")
def test_the_budget_spans_resumes(db, tmp_path, capsys):
    dollar = replace(PASS, cost=1.0)
    first = run(db, dollar, repeat=6, max_cost=2)
    unchanged = resume_batch(first.id, db, pool=ScriptedPool(db, dollar))
    raised = resume_batch(first.id, db, Settings(max_cost=5), pool=ScriptedPool(db, dollar))

    assert [(part.cost, part.unfinished) for part in (first, unchanged, raised)] == [(2, 4), (2, 4), (5, 1)]
    assert raised.counts == {"passed": 5, "not_run": 1}
    say_summary(raised, db)
    assert f"simlab run --resume {first.id} --db {db}" in capsys.readouterr().out
    write_junit(raised, tmp_path / "report.xml")
    (error,) = ElementTree.parse(tmp_path / "report.xml").iter("error")
    assert "cost limit" in error.get("message")


def test_a_cost_limit_says_once_that_it_cannot_see_an_outside_agent(db, capsys):
    matrix, pool = Matrix(agents=["command:mine"], repeat=3), ScriptedPool(db, PASS)
    with progress() as watcher:
        run_batch(TASKS, db, matrix, Settings(max_cost=1), watcher=watcher, pool=pool)

    assert capsys.readouterr().out.count("--max-cost does not cover a command: agent") == 1


def test_time_spent_before_a_resume_counts(db):
    first = run(db, replace(PASS, cost=1.0), repeat=2, max_cost=1)
    settings = Settings(max_cost=9, max_seconds=first.seconds)

    second = resume_batch("last", db, settings, pool=ScriptedPool(db, PASS))

    assert second.unfinished == 1
    assert "time limit" in second.stopped


def test_no_place_gets_more_sessions_than_it_can_hold(db):
    pool = ScriptedPool(db, PASS, most={"small": 1, "large": 9})

    batch = run_batch(TASKS, db, Matrix(on=["small", "large"], repeat=6), Settings(workers=4), pool=pool)

    assert batch.counts == {"passed": 12}
    assert (pool.peak["small"], pool.peak["total"]) == (1, 4)


def test_an_interrupted_attempt_uses_no_retry_and_makes_nothing_flaky(db):
    class Impatient(Watcher):
        def started(self, job):
            raise KeyboardInterrupt

    with pytest.raises(BatchInterrupted) as interrupt:
        run_batch(TASKS, db, watcher=Impatient(), pool=ScriptedPool(db, PASS))
    (job,) = resume_batch("last", db, pool=ScriptedPool(db, PASS)).jobs

    assert interrupt.value.result.counts == {"not_run": 1}
    assert (job.verdict, len(job.attempts)) == ("passed", 2)


def test_an_orchestrator_that_was_taken_over_can_change_nothing(store):
    batch_id = store.begin_batch("two", {})
    old, new = Queue(store, batch_id), Queue(store, batch_id)
    old.add([NewJob(label=label, device_spec="virtual", work={}) for label in "ab"])
    old.begin_part({}, {})
    job = old.lease(["virtual"])
    new.begin_part({}, {})

    with pytest.raises(LeaseLost):
        old.lease(["virtual"])
    with pytest.raises(LeaseLost):
        old.release(job, Verdict.PASSED, failed=False, lost=False, cost=0)
    assert new.lease(["virtual"]).label == "b"


def test_screen_text_stays_text_in_reports(db, tmp_path, capsys):
    hostile = replace(FAIL, reason="</failure>]]>\x1b[2J\x00\u202e\uffff[red]")
    batch = run(db, hostile, PASS, hostile, repeat=2, retries=1)

    write_junit(batch, tmp_path / "report.xml")
    say_summary(batch, db)

    flaky, failed = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    assert [child.tag for child in flaky] == ["flakyFailure", "system-out"]
    assert failed.find("failure").get("message").startswith("</failure>]]>\\x1b[2J")
    printed = capsys.readouterr().out
    assert "[red]" in printed
    assert not {"\x1b", "\u202e"} & set(printed)


def test_a_secret_that_the_agent_spells_out_is_not_stored(db, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASS", "correct-horse-battery")
    agents = ["command:mine --password correct-horse-battery", "script"]
    pool = ScriptedPool(db, PASS)

    run_batch([task_of("secrets: pass")], db, Matrix(agents=agents), pool=pool)

    assert [assignment_for(job).agent for job in pool.started] == agents
    assert not any(b"correct-horse" in file.read_bytes() for file in db.parent.glob("simlab.db*"))


def test_a_batch_whose_holder_cannot_be_read_can_be_resumed(db):
    run(db, PASS, max_seconds=1e-9)
    with Store.open(db) as store, store.transaction():
        store.database.run("UPDATE batch_parts SET holder = '{}', ended_at = NULL")

    assert resume_batch("last", db, Settings(max_seconds=60), pool=ScriptedPool(db, PASS)).unfinished == 0


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE jobs SET work = '{}'",
        "UPDATE jobs SET work = json_set(work, '$.task.steps', json('[{\"levitate\": 1}]'))",
        "UPDATE jobs SET work = json_set(work, '$.task.secrets', 7)",
        'UPDATE batch_parts SET settings = \'{"workers": "many"}\'',
    ],
)
def test_a_queue_that_cannot_be_read_is_refused_and_left_as_it_is(db, damage):
    run(db, PASS, max_seconds=1e-9)
    with Store.open(db) as store, store.transaction():
        store.database.run(damage)
    before = db.read_bytes()

    with pytest.raises(BadStore, match="in a new batch"):
        resume_batch("last", db)

    assert db.read_bytes() == before
