import time

import numpy as np
import pytest

from recorder.errors import BadStore
from recorder.prune import prune
from recorder.records import Judgement, Verdict
from recorder.store import Store
from recorder.verify import verify
from tests.recorder.samples import count, encode, picture, record, screen, start, step, tamper

DAY = 86_400
FAILED = Judgement(verdict=Verdict.FAILED)


def ids(store):
    return sorted(session.start.id for session in store.sessions())


def test_every_filter_must_hold_and_a_dry_run_removes_nothing(store, monkeypatch):
    with monkeypatch.context() as patch:
        long_ago = time.time() - 40 * DAY
        patch.setattr(time, "time", lambda: long_ago)
        record(store, id="old-pass")
        record(store, judgement=FAILED, id="old-fail")
    record(store, id="new-pass")

    with pytest.raises(BadStore, match="Nothing was removed"):
        prune(store)
    assert prune(store, older_than=30 * DAY, dry_run=True).removed == ["old-pass", "old-fail"]
    assert prune(store, older_than=30 * DAY, verdicts=["passed"]).removed == ["old-pass"]
    assert (ids(store), verify(store).problems) == (["new-pass", "old-fail"], [])


def test_running_and_pinned_sessions_stay(store):
    record(store, judgement=None, id="running")
    store.pin(record(store, id="vetted"), "flow a")
    store.pin("vetted", "flow b")
    record(store, id="plain")
    result = prune(store, older_than=0)
    assert (result.removed, result.pinned, result.running) == (["plain"], ["vetted"], ["running"])


def test_a_batch_keeps_what_it_needs_to_run_or_resume(store):
    batch = store.begin_batch("night", {})
    record(store, id="done", batch_id=batch)
    record(store, id="leased", batch_id=batch)
    tamper(
        store.path,
        f"""INSERT INTO batch_parts (batch_id, holder, settings, renewed_at)
        VALUES ('{batch}', '{{}}', '{{}}', {time.time()});
        INSERT INTO jobs (batch_id, label, place, work, state, session_id)
        VALUES ('{batch}', '', '', '{{}}', 'leased', 'leased')""",
    )
    assert prune(store, older_than=0).removed == []
    tamper(store.path, "UPDATE batch_parts SET renewed_at = 0")
    assert (prune(store, older_than=0).removed, verify(store).problems) == (["done"], [])
    tamper(store.path, "UPDATE jobs SET state = 'done'")
    store.end_batch(batch)
    prune(store, older_than=0)
    assert [count(store, table) for table in ("sessions", "batches", "jobs", "batch_parts")] == [0] * 4


def test_the_file_shrinks_and_shared_rows_survive(store):
    def on_disk():
        return sum(file.stat().st_size for file in store.path.parent.iterdir())

    noise = np.random.default_rng(0).integers(0, 256, (30, 200, 200, 3), np.uint8)
    record(store, [0, *(screen(1, digest="zebrafish", png=encode(pixels)) for pixels in noise)])
    kept = record(store, [2], FAILED)
    before = on_disk()
    result = prune(store, verdicts=["passed"])

    assert on_disk() < before / 10
    assert result.freed_bytes > noise.size
    assert np.array_equal(store.pixels(store.steps(kept)[0].after.frame), picture(2))
    assert (verify(store).problems, store.search("zebrafish"), len(store.search("row2"))) == ([], [], 1)
    assert b"zebrafish" not in store.path.read_bytes()


def test_a_writer_survives_the_pruning_of_what_it_remembers(store):
    record(store, [0, 1])
    recording = store.begin_session(start())
    for number in (0, 2):
        store.warm(screen(number).png)
    with Store.open(store.path) as housekeeper:
        prune(housekeeper, verdicts=["passed"])
        assert count(housekeeper, "strips") == 0
    step(recording, screen(2), screen(0))
    report = verify(store)
    assert (report.problems, report.screenshots) == ([], 2)
