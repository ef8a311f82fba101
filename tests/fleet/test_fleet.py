"""Batches on a real scheduler, real workers and virtual phones."""

import json
import plistlib
import shutil
import signal
import threading

import psutil
import pytest
from msgspec import msgpack

from lab.agents.choose import agent_for
from lab.batches.fleet import messages, network
from lab.batches.matrix import Matrix
from lab.batches.run import resume_batch, run_batch
from lab.batches.settings import Settings
from lab.batches.watcher import Watcher
from lab.errors import Refused
from lab.tasks.loading import load_tasks
from lab.virtual.server import serving
from recorder.recording import Recording
from recorder.store import Store
from recorder.verify import verify
from replayer.twins.building import build_twin
from tests.agents.stub_models import DONE, calls, stub_model
from tests.fleet.cluster import PASSWORD, eventually
from tests.support.phones import run_task, task_of

pytestmark = pytest.mark.slow

ABOUT = task_of("{name: about, steps: [tap: General], check: [visible: About]}")
COUNT = task_of("""
name: count
app: dev.simlab.counter
setup: [install: dev.simlab.counter]
steps: [tap: Increment, tap: Increment]
check: [value: {of: Count, is: "2"}]
""")
SIGN_IN = task_of("""
name: sign-in
app: dev.simlab.signin
secrets: pass
steps: [type: {into: Email, text: ada@example.org}, type: {into: Password, secret: pass}, tap: Sign In]
check: [visible: Sign Out]
""")


def worker_of(store, session_id):
    return next((event.data["name"] for event in store.events(session_id, "worker")), None)


def verdicts(batch):
    return [job.verdict for job in batch.jobs]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(network, "STARTING_SECONDS", 0.3)


@pytest.mark.fault("stale-lease")
def test_three_workers_survive_one_being_killed_with_every_job_recorded_once(cluster, db):
    doomed, third = cluster.worker("doomed"), cluster.worker("third")
    doomed.has_said("offers")
    third.has_said("offers")
    family = []

    class Assassin(Watcher):
        def stepped(self, job, number, summary):
            for path in doomed.home.glob("fleet/*/sessions.db") if not family else ():
                family.extend(psutil.Process(doomed.pid).children(recursive=True))
                doomed.send_signal(signal.SIGSTOP)
                with Store.open(path, readonly=True) as theirs:
                    busy = any(not session.judgement for session in theirs.sessions())
                doomed.send_signal(signal.SIGKILL if busy else signal.SIGCONT)
                if not busy:
                    family.clear()

    matrix = Matrix(on=["virtual:latency=tap=0.25"], repeat=9)
    batch = run_batch([COUNT], db, matrix, watcher=Assassin(), pool=cluster.pool(db))

    assert verdicts(batch) == ["passed"] * 9
    assert [each.judgement.code for job in batch.jobs for each in job.setbacks] == ["worker_lost"]
    with Store.open(db) as store:
        sessions = store.sessions(batch=batch.id)
        passed = [session for session in sessions if session.judgement.verdict == "passed"]
        assert sorted(session.start.job_id for session in passed) == list(range(1, 10))
        assert len(sessions) == len(store.sessions()) == 10
        assert {worker_of(store, session.start.id) for session in passed} >= {"steady", "third"}
        assert not any(session.imported for session in sessions)
        report = verify(store)
        assert report.problems == [] and report.screenshots >= 3
    eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in family))


def test_a_fleet_records_what_a_local_run_does_with_a_secret_that_only_the_worker_has(
    cluster, db, store, virtual, monkeypatch
):
    (job,) = run_batch([SIGN_IN], db, pool=cluster.pool(db)).jobs
    monkeypatch.setenv("SIMLAB_SECRET_PASS", PASSWORD)
    local = run_task(SIGN_IN, virtual.url, store)

    assert (job.verdict, job.last.transcript) == ("passed", local.transcript)
    assert not any(PASSWORD.encode() in file.read_bytes() for file in db.parent.glob("simlab.db*"))
    eventually(lambda: not list(cluster.steady.home.glob("fleet/*/sessions.db*")))


def test_a_secret_that_a_task_spells_out_is_not_sent(cluster, db, monkeypatch):
    monkeypatch.setenv("SIMLAB_SECRET_PASS", "only-known-here")
    sent, call = [], network.Connection.call

    def tapped(self, worker, request, seconds):
        sent.append(request)
        return call(self, worker, request, seconds)

    monkeypatch.setattr(network.Connection, "call", tapped)
    task = task_of(
        **json.loads(json.dumps(SIGN_IN.to_json()).replace('"secret": "pass"', '"text": "only-known-here"'))
    )

    assert verdicts(run_batch([task], db, pool=cluster.pool(db))) == ["passed"]
    assert task.app.encode() in b"".join(sent)
    assert b"only-known-here" not in b"".join(sent)


def test_the_app_and_baselines_travel_and_the_recording_keeps_their_own_paths(cluster, db, tmp_path):
    (seen,) = run_batch([COUNT], db, pool=cluster.pool(db)).jobs
    project = tmp_path / "project"
    (project / "Counter.app").mkdir(parents=True)
    about = {"CFBundleIdentifier": "dev.simlab.counter", "CFBundleShortVersionString": "7.1"}
    (project / "Counter.app/Info.plist").write_bytes(plistlib.dumps(about))
    with Store.open(db) as store:
        (project / "two.png").write_bytes(store.png(store.steps(seen.last.session_id)[-2].after.frame))
    (project / "task.yaml").write_text(
        "{name: looks, app: dev.simlab.counter, install: Counter.app, inputs: {image: }, timeout: 0.1,"
        " steps: [tap: Increment, tap: Increment], check: [looks_like: '${image}.png']}"
    )

    class Remover(Watcher):  # The worker shares this machine's disk, and must not lean on that.
        def began(self, *_):
            shutil.rmtree(project)

    matrix = Matrix(rows=[{"image": "two"}, {"image": "none"}])
    batch = run_batch(load_tasks([project]), db, matrix, watcher=Remover(), pool=cluster.pool(db))

    assert [(job.verdict, job.last.judgement.code) for job in batch.jobs] == [
        ("passed", ""),
        ("failed", "no_baseline"),
    ]
    assert str(project / "none.png") in batch.jobs[1].reason
    with Store.open(db) as store:
        session = store.session(batch.jobs[0].last.session_id)
    assert session.start.task["install"] == str(project / "Counter.app")
    assert session.environment.device["app_version"] == "7.1"


def test_jobs_go_where_their_device_is_and_one_with_no_worker_waits_for_a_resume(cluster, db):
    with serving(faults=["dribble:route=tap,nth=2"]) as phone:
        near = cluster.worker("near", on=phone.url).has_said("offers")

        class Stopper(Watcher):
            def stepped(self, job, number, summary):
                if job.id == 2 and number == 1:
                    eventually(lambda: phone.dispatcher.runner.lasting_faults[0].seen == 2)
                    near.terminate()

        matrix = Matrix(on=[phone.url, "virtual"], repeat=2)
        stopped = run_batch([ABOUT], db, matrix, watcher=Stopper(), pool=cluster.pool(db, patience=1))
        assert near.wait(60) == 0
        resumed = resume_batch("last", db)

    assert verdicts(stopped) == ["passed", "not_run", "passed", "passed"]
    assert f"no worker for --on {phone.url}" in stopped.stopped
    assert stopped.jobs[1].attempts[0].steps == 2  # A worker that is told to stop still sends what it has.
    assert verdicts(resumed) == ["passed"] * 4
    with Store.open(db) as store:
        names = [worker_of(store, job.attempts[0].session_id) for job in stopped.jobs]
    assert names == ["near", "near", "steady", "steady"]


def test_a_worker_whose_devices_do_not_start_costs_no_job(cluster, db):
    cluster.worker("broken", SIMLAB_WDA_TIMEOUT="0.000001").has_said("offers")

    batch = run_batch([ABOUT], db, Matrix(on=["virtual:latency=tap=0.3"], repeat=4), pool=cluster.pool(db))

    assert verdicts(batch) == ["passed"] * 4
    with Store.open(db) as store:
        assert [worker_of(store, each.session_id) for job in batch.jobs for each in job.setbacks] == [
            "broken"
        ]


@pytest.mark.fault("stale-lease")
def test_a_silent_worker_loses_its_job_and_is_acquired_again_when_it_wakes(cluster, db):
    class Sandman(Watcher):
        def started(self, job):
            if job.attempts == 1:
                cluster.steady.send_signal(signal.SIGSTOP)

        def ended(self, job, attempt, *, final):
            cluster.steady.send_signal(signal.SIGCONT)

    (job,) = run_batch([ABOUT], db, watcher=Sandman(), pool=cluster.pool(db, lease=3)).jobs

    assert job.verdict == "passed"
    assert "Worker steady left. It was lost: it gave no answer for 3 s." in job.attempts[0].cause


def test_a_job_on_a_simulator_is_not_repeated_when_its_worker_vanishes(cluster, db):
    class Killer(Watcher):
        def stepped(self, job, number, summary):
            near.kill()

    with serving(faults=["dribble:route=tap"]) as phone:
        near = cluster.worker("near", on=phone.url).has_said("offers")
        (job,) = run_batch([ABOUT], db, Matrix(on=[phone.url]), watcher=Killer(), pool=cluster.pool(db)).jobs

    assert (job.verdict, job.finished, job.outcome_unknown) == ("error", True, True)
    assert [each.judgement.code for each in job.attempts] == ["recording_lost"]


def test_what_a_lost_worker_had_spent_still_counts_against_the_limit(cluster, db, monkeypatch):
    call = network.Connection.call

    async def breaking(self, worker, request, seconds):
        if breaking.heard:
            raise network.Unreachable("the cable was pulled")
        answer = await call(self, worker, request, seconds)
        breaking.heard |= b"Poll" in request and any(msgpack.decode(answer)["spent"].values())
        return answer

    class Spender(Watcher):
        def stepped(self, job, number, summary):
            if number == 1:
                (path,) = cluster.steady.home.glob("fleet/*/sessions.db")
                with Store.open(path) as theirs:
                    Recording(theirs.database, theirs.captures, job.session_id).spend(100, 0.25)

    breaking.heard = False
    monkeypatch.setattr(network.Connection, "call", breaking)
    matrix, pool = Matrix(on=["virtual:fault=dribble:route=tap"]), cluster.pool(db, lease=4)

    batch = run_batch([ABOUT], db, matrix, Settings(max_cost=0.25), watcher=Spender(), pool=pool)

    assert (batch.cost, batch.unfinished) == (0.25, 1)
    assert "cost limit" in batch.stopped


def test_twins_and_recorded_replies_travel(cluster, db, store, virtual, tmp_path):
    task = task_of(**ABOUT.to_json(), goal="Open General", timeout=0.1)
    with stub_model([calls("tap", target="General"), DONE]) as model:
        agent = agent_for(f"local:small,url={model.url}")
        source = run_task(task, virtual.url, store, agent=agent).start.id
    twin = tmp_path / "settings.twin"
    build_twin(twin, store, [source], [])

    class Remover(Watcher):
        def began(self, *_):
            twin.unlink()

    matrix = Matrix(on=[f"twin:{twin}"], agents=["script", f"recorded:{source}"])
    batch = run_batch([task], db, matrix, watcher=Remover(), pool=cluster.pool(db))

    assert verdicts(batch) == ["passed"] * 2


def test_a_python_agent_travels_with_its_package(cluster, db, tmp_path, monkeypatch):
    (package := tmp_path / "project" / "policies").mkdir(parents=True)
    (package / "names.py").write_text("PANE = 'General'")
    (package / "mine.py").write_text("from policies.names import PANE\n\nact = lambda phone: phone.tap(PANE)")
    monkeypatch.chdir(package.parent)

    batch = run_batch([ABOUT], db, Matrix(agents=["python:policies.mine:act"]), pool=cluster.pool(db))

    assert verdicts(batch) == ["passed"]


@pytest.mark.fault("crash-resume")
def test_ctrl_c_brings_the_interrupted_session_home_and_a_resume_finishes_the_batch(cluster, db, tmp_path):
    (tmp_path / "task.yaml").write_text(json.dumps(ABOUT.to_json()))
    where = ["--cluster", cluster.address, "--db", db]
    run = cluster.simlab(
        "run", "run", tmp_path, "--on", "virtual:fault=hang:route=tap,nth=2", "--repeat", 2, *where
    )
    run.has_said("passed")
    (path,) = cluster.steady.home.glob("fleet/*/sessions.db")
    with Store.open(path, readonly=True) as theirs:
        eventually(lambda: theirs.database.value("SELECT count(*) FROM steps") == 5)
    run.send_signal(signal.SIGINT)

    assert run.wait(60) == 3
    assert f"--cluster {cluster.address}" in run.log.read_text().splitlines()[-1]
    assert psutil.Process(cluster.steady.pid).children() == []
    batch = resume_batch("last", db, pool=cluster.pool(db))
    assert [[each.steps for each in job.attempts] for job in batch.jobs] == [[3], [2, 3]]
    assert verdicts(batch) == ["passed"] * 2

    sockets = {tuple(line.split()[1:3]) for line in (cluster.folder / "sockets.txt").read_text().splitlines()}
    assert sockets <= {("SOCK_STREAM", "127.0.0.1"), ("SOCK_STREAM", "::1")}
    for process in (cluster.scheduler, cluster.steady):
        ports = [each for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]
        assert len(ports) == 1
        assert "Traceback" not in process.log.read_text()


def test_a_second_batch_waits_its_turn(cluster, db, tmp_path):
    other_db, results = tmp_path / "other.db", []
    second = threading.Thread(
        target=lambda: results.append(run_batch([ABOUT], other_db, pool=cluster.pool(other_db)))
    )

    class Rival(Watcher):
        def began(self, *_):
            cluster.said.clear()
            second.start()
            eventually(lambda: any("Another batch has the workers" in text for text in cluster.said))

    first = run_batch([ABOUT], db, settings=Settings(workers=4), watcher=Rival(), pool=cluster.pool(db))
    second.join()

    assert verdicts(first) == verdicts(results[0]) == ["passed"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (
            "place",
            r"No worker can run --on apple:iPhone 16\. Start one with `simlab worker tls://\S+ --on apple`",
        ),
        ("version", r"Worker steady runs simlab \S+, and this is 99\.0\. Install the same"),
        ("key", r"Worker steady has another redaction key.*SIMLAB_REDACTION_KEY"),
        ("secret", r"Worker steady cannot run --on virtual\. The secret 'other' is missing"),
    ],
)
def test_a_batch_that_no_worker_fits_is_refused_in_one_line(
    cluster, db, monkeypatch, impatient, change, complaint
):
    if change == "version":
        monkeypatch.setattr(messages, "own_version", lambda: "99.0")
    if change == "key":
        monkeypatch.setenv("SIMLAB_REDACTION_KEY", "another key, long enough")
    monkeypatch.setenv("SIMLAB_SECRET_OTHER", "known here only")
    task = task_of(**ABOUT.to_json(), secrets=["other"] if change == "secret" else [])
    matrix = Matrix(on=["apple:iPhone 16" if change == "place" else "virtual"])

    with pytest.raises(Refused, match=complaint) as refusal:
        run_batch([task], db, matrix, pool=cluster.pool(db))

    assert "\n" not in str(refusal.value)
    assert not db.exists()
