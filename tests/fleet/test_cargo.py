"""What travels: files on the way out, recordings on the way home."""

import asyncio
import io
import os
import tarfile

import pytest

from lab.batches.assignment import Assignment
from lab.batches.attempts import settle
from lab.batches.fleet import files
from lab.batches.fleet.plan import plan_for
from lab.batches.fleet.transfer import BadTransfer, Receiver, bulk_for
from lab.batches.jobs import assignment_for, jobs_for
from lab.batches.pool import Ended
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.errors import BadInput
from recorder.prune import prune
from recorder.queue import Queue
from recorder.recording import remove_session
from recorder.store import Store
from recorder.transfer import rows_of
from recorder.verify import verify
from tests.recorder.samples import record
from tests.support.phones import run_task, task_of


def test_recorded_replies_travel_whatever_the_agent_observes(virtual, store, tmp_path):
    source = run_task("{}", virtual.url, store).start.id

    plan_for([Assignment(task=task_of(), agent=f"recorded:{source},observe=both")], store.path, tmp_path)

    with Store.open(tmp_path / "recordings.db", readonly=True) as packed:
        assert [each.start.id for each in packed.sessions()] == [source]


def test_an_app_arrives_with_its_programs_and_links(tmp_path):
    app = tmp_path / "My App.app"
    (app / "Frameworks/A").mkdir(parents=True)
    (app / "Frameworks/A/run").write_text("code")
    (app / "Frameworks/A/run").chmod(0o4755)
    (app / "Frameworks/Current").symlink_to("A")

    specs = files.pack([str(app)], tmp_path / "files.tar")
    files.unpack(tmp_path / "files.tar", tmp_path / "there")

    copy = tmp_path / "there" / specs[str(app)]
    assert copy.name == app.name
    assert (copy / "Frameworks/Current/run").stat().st_mode & 0o7777 == 0o755


def test_a_link_out_of_an_app_and_too_large_an_app_are_refused_before_sending(tmp_path, monkeypatch):
    (app := tmp_path / "App.app").mkdir()
    (app / "big").write_bytes(bytes(100))
    (app / "keys").symlink_to(tmp_path)
    with pytest.raises(BadInput, match="keys is a link that leads out"):
        files.pack([str(app)], tmp_path / "files.tar")
    monkeypatch.setattr(files, "MOST_BYTES", 99)
    with pytest.raises(BadInput, match="a batch may name"):
        files.pack([str(app)], tmp_path / "files.tar")


@pytest.mark.parametrize(
    ("name", "kind", "target"),
    [
        ("../outside", tarfile.REGTYPE, ""),
        ("0/link", tarfile.SYMTYPE, "../../outside"),
        ("0/link", tarfile.LNKTYPE, "../outside"),
        ("0/link", tarfile.LNKTYPE, "0/nothing"),
        ("0/pipe", tarfile.FIFOTYPE, ""),
    ],
)
def test_nothing_in_an_archive_reaches_outside_its_folder(tmp_path, name, kind, target):
    (tmp_path / "outside").write_text("mine")
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, target
    with tarfile.open(tmp_path / "files.tar", "w") as tar:
        tar.addfile(member, io.BytesIO())

    with pytest.raises(BadInput, match="refused"):
        files.unpack(tmp_path / "files.tar", tmp_path / "there")

    assert (tmp_path / "outside").read_text() == "mine"
    assert [name for _, _, names in os.walk(tmp_path / "there") for name in names] == []


class Courier:
    """Two jobs, leased from `home` and recorded in a worker's store."""

    def __init__(self, home, theirs, url):
        self.theirs, self.fetched, self.before_fetch = theirs, [], lambda wanted: None
        self.queue = Queue(home, home.begin_batch("test", {}))
        tasks = [task_of("steps: [tap: General]"), task_of("steps: [tap: General, tap: About]")]
        self.queue.add(jobs_for([("job", Assignment(task=task, on=url)) for task in tasks]))
        self.queue.begin_part({}, {})
        self.jobs = [self.queue.lease([url]) for _ in tasks]
        slot = provider_for(url).slot()
        for job in self.jobs:
            run_session(assignment_for(job), slot, theirs)
        slot.close()
        self._receiver = Receiver(home, self._fetch)

    def rows(self, job):
        return rows_of(self.theirs.database, job.session_id)

    def deliver(self, job, rows=None):
        asyncio.run(self._receiver.receive(job, rows or self.rows(job)))

    async def _fetch(self, wanted):
        self.before_fetch(wanted)
        self.fetched += wanted.frames
        return bulk_for(wanted, self.theirs.database)


@pytest.fixture
def courier(store, virtual, tmp_path):
    with Store.open(tmp_path / "worker.db", create=True) as theirs:
        yield Courier(store, theirs, virtual.url)


def test_each_session_and_each_picture_arrives_once(courier, store):
    for job in [*courier.jobs, *courier.jobs]:
        courier.deliver(job)

    assert verify(store) == verify(courier.theirs)
    assert len(courier.fetched) == verify(store).screenshots == 3
    assert store.search("About")


@pytest.mark.fault("stale-lease")
def test_a_recording_that_comes_after_its_worker_was_given_up_is_not_taken(courier, store):
    job = courier.jobs[0]
    settle(courier.queue, job, Ended(session_id=job.session_id), retries=0)

    courier.deliver(job)

    assert store.session(job.session_id).judgement.code == "worker_lost"
    assert verify(store).problems == []


def test_an_altered_recording_or_that_of_another_job_is_not_taken(courier, store):
    first, second = courier.jobs
    altered, malformed = courier.rows(first), courier.rows(first)
    altered.session["verdict"], malformed.session["agent"] = "passed", None

    for rows in (altered, malformed, courier.rows(second)):
        with pytest.raises(BadTransfer):
            courier.deliver(first, rows)

    assert store.sessions() == []


def test_a_prune_in_the_middle_of_a_delivery_loses_nothing(courier, store):

    def prune_once(wanted):
        if wanted.strips:
            courier.before_fetch = lambda wanted: None
            prune(store, verdicts=["failed"])

    courier.before_fetch = prune_once
    courier.deliver(courier.jobs[1])

    report = verify(store)
    assert (report.problems, report.sessions, report.screenshots) == ([], 1, 3)


def test_commands_bytes_and_sealed_values_arrive(courier, store):
    job = courier.jobs[0]
    with courier.theirs.transaction():
        remove_session(courier.theirs.database, job.session_id)
    record(courier.theirs, id=job.session_id, batch_id=job.batch_id, job_id=job.id, attempt=job.attempts)

    courier.deliver(job)

    assert (store.sealed(job.session_id), len(store.commands(job.session_id))) == ({"pin": b"\x00sealed"}, 3)
    assert store.blob(store.files(job.session_id)[0].blob) == b"\xff" + job.session_id.encode()
