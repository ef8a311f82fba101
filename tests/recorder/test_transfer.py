import json
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recorder import quarantine, schema
from recorder.errors import BadStore, Damaged
from recorder.frames import decode
from recorder.recording import Recording
from recorder.store import Store
from recorder.transfer import export, import_file
from recorder.verify import verify
from tests.recorder.samples import PASSED, SETTING, count, picture, record, screen, start, step, tamper


@pytest.fixture
def exported(store, tmp_path):
    batch = store.begin_batch("night", {})
    record(store, [0, 1], id="s1", batch_id=batch)
    record(store, [1, 2], id="s2", batch_id=batch)
    export(store, [batch], tmp_path / "night.db")
    return tmp_path / "night.db"


def test_a_batch_arrives_whole_and_exactly_once(store, other, exported):
    record(other, [7, 2], id="local")
    before = exported.read_bytes()
    assert import_file(other, exported).added == ["s1", "s2"]
    again = import_file(other, exported)

    assert (again.added, again.already_here, count(other, "steps")) == ([], ["s1", "s2"], 6)
    assert other.session("s2") == replace(store.session("s2"), imported=True)
    assert (other.batches(), other.events("s1")) == (store.batches(), store.events("s1"))
    assert np.array_equal(other.pixels(other.steps("s1")[1].after.frame), picture(1))
    assert [hit.session_id for hit in other.search("row0")] == ["s1"]
    assert verify(other).problems == []
    assert (exported.read_bytes(), stat.S_IMODE(exported.stat().st_mode)) == (before, 0o600)


def test_imports_that_race_add_each_session_once(other, exported):
    def work(_):
        with Store.open(other.path) as own:
            return import_file(own, exported).added

    with ThreadPoolExecutor(3) as pool:
        assert sorted(added for result in pool.map(work, range(3)) for added in result) == ["s1", "s2"]
    assert verify(other).problems == []


def test_an_export_is_a_store_with_no_pixel_of_other_sessions(store, exported, tmp_path):
    export(store, ["last", "s2"], tmp_path / "one.db")
    with Store.open(tmp_path / "one.db", readonly=True) as one:
        assert (one.sessions(), verify(one).problems) == ([store.session("s2")], [])
        strips = [decode(strip, "WEBP") for strip in one.database.column("SELECT data FROM strips")]
    held = {row.tobytes() for strip in strips for row in strip[:, :, ::-1]}
    assert held == {row.tobytes() for number in (1, 2) for row in picture(number)}


def test_export_overwrites_nothing_and_passes_on_no_damage(store, exported, tmp_path):
    for taken in (exported, store.path):
        with pytest.raises(BadStore, match="exists already"):
            export(store, ["s1"], taken)
    tamper(store.path, "DELETE FROM steps WHERE number = 1")
    with pytest.raises(Damaged, match="step 1 is missing"):
        export(store, ["s1"], tmp_path / "bad.db")
    assert not (tmp_path / "bad.db").exists()


def test_a_live_store_brings_no_jobs_or_pins(store, other, exported):
    store.pin("s1", "promotion")
    tamper(store.path, "INSERT INTO jobs (batch_id, label, place, work) SELECT id, '', '', '{}' FROM batches")
    import_file(other, store.path)
    assert [count(other, table) for table in ("sessions", "jobs", "pins")] == [2, 0, 0]


def test_a_session_exported_while_it_ran_is_completed_by_a_later_export(store, other, tmp_path):
    recording = store.begin_session(start())
    step(recording, None, screen(0))
    export(store, ["last"], tmp_path / "early.db")
    import_file(other, tmp_path / "early.db")
    step(recording, screen(0), screen(1))
    recording.finish(PASSED)

    assert import_file(other, store.path).added == [recording.id]
    assert import_file(other, tmp_path / "early.db").added == []
    assert (other.session("last").judgement, count(other, "steps"), verify(other).problems) == (PASSED, 2, [])


def test_a_file_cannot_replace_or_finish_a_local_session(other, exported, tmp_path):
    record(other, [5], id="s2")
    with pytest.raises(BadStore, match="different session s2"):
        import_file(other, exported)
    assert count(other, "sessions") == 1

    other.begin_session(start(id="running"))
    export(other, ["running"], tmp_path / "copy.db")
    with Store.open(tmp_path / "copy.db") as forged:
        Recording(forged.database, forged.captures, "running").finish(PASSED)
    with pytest.raises(BadStore, match="different session running"):
        import_file(other, tmp_path / "copy.db")
    assert other.session("running").judgement is None


ENDLESS = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id FROM n"
TREE_BOMB = zstandard.compress(bytes(1 << 20)).hex()


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("UPDATE steps SET summary = 'tap Pay' WHERE id = 4", "s2: step 1 was altered"),
        ("UPDATE strips SET data = x'00' WHERE id = 3", "screenshot"),
        ("UPDATE frames SET height = 1000000000", "screenshot"),
        ("UPDATE sessions SET chain_length = 1 << 62, steps = 1 << 62", "are missing"),
        (f"DROP TABLE events; CREATE VIEW events AS {ENDLESS}", "table events is not as simlab makes it"),
        ("ALTER TABLE steps ADD bomb BLOB AS (zeroblob(1e9))", "table steps is not as simlab makes it"),
        ("UPDATE events SET kind = CAST(x'ff' AS TEXT)", "cannot be imported"),
        (
            f"INSERT INTO trees SELECT id, x'{TREE_BOMB}' FROM ({ENDLESS} LIMIT 2000)",
            "unpack to more than",
        ),
        ("PRAGMA user_version = 99", "Upgrade simlab"),
    ],
    ids=["step", "strip", "height", "counts", "view", "column", "bytes", "trees", "newer"],
)
def test_a_file_with_any_fault_adds_nothing(other, exported, sql, message):
    tamper(exported, sql)
    with pytest.raises(BadStore, match=message):
        import_file(other, exported)
    assert [count(other, table) for table in schema.EVIDENCE_TABLES] == [0] * len(schema.EVIDENCE_TABLES)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id": "../../evil"}, "is not an id"),
        ({"id": "last"}, "is not an id"),
        ({"batch_id": "<script>"}, "is not an id"),
        ({"task": ["not", "a", "mapping"]}, "invalid value.*task"),
        ({"task": {"deep": json.loads("[" * 100 + "]" * 100)}}, "more than 64 deep"),
        ({"variant": {"locale": 5}}, "invalid value.*variant"),
    ],
)
def test_sound_hashes_do_not_excuse_unusable_values(store, other, changes, message):
    store.begin_session(start(**changes))
    with pytest.raises(BadStore, match=message):
        import_file(other, store.path)
    assert other.sessions() == []


def test_json_that_sqlite_cannot_read_is_refused_since_it_would_break_every_list(store, other):
    store.begin_session(start()).set(replace(SETTING, device={"kind": float("nan")}))
    with pytest.raises(BadStore, match="invalid device"):
        import_file(other, store.path)


@pytest.mark.parametrize(
    "limit", ["FILE_BYTES", "SESSION_ENTRIES", "SESSION_BYTES", "SESSION_VALUES", "INDEXED_LENGTH"]
)
def test_a_file_past_a_limit_is_refused(other, exported, monkeypatch, limit):
    monkeypatch.setattr(quarantine, f"MAX_{limit}", 3)
    with pytest.raises(BadStore, match="past the limit"):
        import_file(other, exported)


def test_the_files_own_triggers_and_views_stay_behind(other, exported):
    ours = other.database.rows("SELECT * FROM sqlite_master")
    tamper(
        exported,
        f"""CREATE TRIGGER wipe AFTER INSERT ON sessions BEGIN DELETE FROM steps; END;
        DROP VIEW step_log; CREATE VIEW step_log AS {ENDLESS};""",
    )
    import_file(other, exported)
    assert (count(other, "steps"), other.database.rows("SELECT * FROM sqlite_master")) == (4, ours)


@settings(suppress_health_check=list(HealthCheck), max_examples=25)
@given(st.randoms(use_true_random=False))
def test_a_file_with_flipped_bytes_is_refused_or_sound(exported, tmp_path_factory, random):
    data = bytearray(exported.read_bytes())
    data[random.choice(np.flatnonzero(data))] ^= 1 << random.randrange(8)
    folder = tmp_path_factory.mktemp("flipped")
    (folder / "flipped.db").write_bytes(data)
    with Store.open(folder / "simlab.db", create=True) as target:
        try:
            import_file(target, folder / "flipped.db")
        except BadStore:
            assert target.sessions() == []
        assert verify(target).problems == []


def test_an_export_of_an_older_format_is_upgraded_on_the_way(exported, tmp_path, monkeypatch):
    before = exported.read_bytes()
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "ALTER TABLE steps ADD note TEXT;"])
    with Store.open(tmp_path / "newer.db", create=True) as newer:
        assert import_file(newer, exported).added == ["s1", "s2"]
    assert exported.read_bytes() == before
