import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from recorder import database
from recorder.errors import StoreError, StoreFull
from recorder.records import Outcome, Status
from recorder.store import Store
from recorder.verify import verify
from tests.recorder.samples import PASSED, count, record, screen, spawn, start, step, tap


def test_processes_create_and_write_one_store_at_once(tmp_path):
    path = tmp_path / "simlab.db"
    code = """
        print(flush=True)
        sys.stdin.read()
        for round in range(6):
            Store.open(f"{sys.argv[1]}{round}", create=True).close()
        with Store.open(sys.argv[1], create=True) as store:
            for _ in range(5):
                record(store, range(10))"""
    writers = [spawn(code, path) for _ in range(4)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 4
    with Store.open(path) as store:
        report = verify(store)
    assert (report.problems, report.sessions, report.steps, report.screenshots) == ([], 20, 200, 10)


def test_threads_share_one_store(store):
    def work(number):
        store.warm(screen(number).png)
        return store.steps(record(store, [number, 0, 1]))[0].after.title

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(16))) == [f"Page {number}" for number in range(16)]
    assert verify(store).problems == []


def test_sigkill_at_any_moment_loses_no_committed_step(store):
    code = """
        import itertools, os
        store = Store.open(sys.argv[1])
        store.warm(screen(0).png)
        for session in range(12):
            store.close()
            if child := os.fork():
                os.wait()
                continue
            store = Store.open(sys.argv[1])
            recording = store.begin_session(start(id=f"s{session}"))
            for number in itertools.count():
                step(recording, None, screen(session * 1000 + number // 3))
                os.write(1, f"{os.getpid()} s{session} {number}\\n".encode())"""
    store.close()  # With no other connection, each writer recovers the log that the last one left.
    committed = {}
    with spawn(code, store.path) as writers:
        for line in writers.stdout:
            pid, session_id, number = line.split()
            if session_id not in committed:
                time.sleep(0.0017 * len(committed))
                os.kill(int(pid), signal.SIGKILL)
            committed[session_id] = int(number) + 1
    assert len(committed) == 12
    with Store.open(store.path) as reopened:
        for session_id, steps in committed.items():
            assert [found.status for found in reopened.steps(session_id)[:steps]] == [Status.OK] * steps
        assert verify(reopened).problems == []


def test_the_log_stays_short_and_is_folded_only_under_the_write_lock(store, monkeypatch):
    monkeypatch.setattr(database, "CHECKPOINT_PAUSE", 0)
    recording, longest = store.begin_session(start()), 0
    for _ in range(30):
        recording.attach("app.log", "x" * 500_000)
        longest = max(longest, database.log_of(store.path).stat().st_size)
    assert longest < database.LOG_BYTES + 1_000_000
    assert store.database.value("PRAGMA wal_autocheckpoint") == 0

    store.database.run("PRAGMA busy_timeout = 0")
    with Store.open(store.path) as rival, rival.transaction(), pytest.raises(StoreError, match="locked"):
        store.database.checkpoint()


def test_a_full_disk_is_named_and_recording_goes_on_once_there_is_room(store):
    recording = store.begin_session(start())
    store.database.run(f"PRAGMA max_page_count = {store.database.value('PRAGMA page_count') + 3}")
    with pytest.raises(StoreFull, match="simlab prune"):
        for number in range(1000):
            step(recording, None, screen(number))
    assert verify(store).problems == []
    assert count(store, "frames") == number > 0

    store.database.run("PRAGMA max_page_count = 1000000")
    step(recording, screen(number), screen(number + 1))
    recording.finish(PASSED)
    assert verify(store).problems == []


def test_a_nearly_full_disk_refuses_new_steps_but_takes_the_outcome_and_verdict(store, monkeypatch):
    recording = store.begin_session(start())
    number = recording.intent(tap())
    nearly_full = shutil.disk_usage(store.path)._replace(free=500_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    recording.outcome(number, Outcome(status=Status.OK, after=screen(0)))
    with pytest.raises(StoreFull):
        recording.intent(tap())
    assert recording.finish(PASSED).steps == 1
