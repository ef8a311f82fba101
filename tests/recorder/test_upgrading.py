"""Stores that 0.2 wrote."""

import os
import signal
from contextlib import ExitStack

import pytest

from recorder.errors import BadStore
from recorder.store import Store
from recorder.transfer import export, import_file
from recorder.verify import verify
from tests.recorder.samples import record, spawn, tamper, unpacked


@pytest.fixture(params=["DELETE", "WAL"], ids=["export", "store"])
def old(request, tmp_path):
    path = unpacked("replay/release-0.2.db.gz", tmp_path / "old.db")
    tamper(path, f"PRAGMA journal_mode = {request.param}")
    return path


def contents(store):
    return {
        session.start.name: (session.chain_head, session.transcript, store.attachments(session.start.id))
        for session in store.sessions()
    }


def format_and_damage(path):
    with Store.open(path, readonly=True) as store:
        return store.database.value("PRAGMA user_version"), verify(store).problems


def test_an_upgrade_keeps_every_session_and_gives_the_schema_of_a_new_store(old, store):
    with Store.open(old, readonly=True) as reader:
        before = contents(reader), [reader.steps(each.start.id) for each in reader.sessions()]
    with Store.open(old) as upgraded:
        assert (contents(upgraded), [upgraded.steps(each.start.id) for each in upgraded.sessions()]) == before
        schema = "SELECT sql FROM sqlite_master ORDER BY name"
        assert upgraded.database.column(schema) == store.database.column(schema)
        record(upgraded)
    assert (len(before[0]), format_and_damage(old)) == (6, (3, []))


def test_the_facts_of_old_steps_are_derived(old):
    with Store.open(old, readonly=True) as store:
        assert {session.start.rules for session in store.sessions()} == {1}
        steps = {each.start.name: store.steps(each.start.id) for each in store.sessions()}
        assert store.commands(store.session("last").start.id) == []
    facts = {
        name: [(step.sent, step.result) for step in steps[name][1:]] for name in ("scrolling", "failure")
    }
    assert facts == {
        "scrolling": [(True, {"read_list": True}), (True, {"pages": 6}), (True, {}), (False, {})],
        "failure": [(True, {}), (True, {"text": "Tea"}), (True, {}), (False, {})],
    }
    assert {(step.step_id, step.origin, step.waits) for step in steps["typing"]} == {("", None, ())}


@pytest.mark.parametrize("protected", [False, True])
def test_reading_and_exporting_leave_an_old_file_as_it_is(old, other, monkeypatch, protected):
    before, again = old.read_bytes(), old.parent / "out" / "again.db"
    if protected:  # File modes do not bind root.
        monkeypatch.setattr(os, "access", lambda path, _: path not in (old, old.parent))
    with Store.open(old, readonly=True) as store:
        assert (verify(store).problems, len(store.search("Novak")) > 0) == ([], True)
        export(store, [store.batch("last").id], again)
        assert len(import_file(other, again).added) == 6
        assert (import_file(other, old).added, contents(other)) == ([], contents(store))
    assert (old.read_bytes(), list(old.parent.glob("old.db-*"))) == (before, [])


def test_a_reader_sees_what_is_recorded_after_another_process_upgrades(old):
    with Store.open(old, readonly=True) as reader:
        assert reader.commands("new") == []
        with Store.open(old) as writer:
            record(writer, id="new")
        assert [step.sent for step in reader.steps("new")] == [True] * 3
        assert (len(reader.commands("new")), verify(reader).problems) == (3, [])


def test_no_new_column_of_an_old_session_can_be_filled_in_unnoticed(old):
    def columns(store):
        tables = ("sessions", "steps", "attachments")
        return {
            (t, c)
            for t in tables
            for c in store.database.column(f"SELECT name FROM pragma_table_info('{t}')")
        }

    with Store.open(old, readonly=True) as reader:
        earlier = columns(reader)
    with Store.open(old) as store:
        [crash] = store.sessions(name="crash")
        added = columns(store) - earlier
        assert len(added) == 11
        for table, column in added:
            store.db.execute("BEGIN")
            store.db.execute(f"UPDATE {table} SET {column} = 1")
            assert verify(store, [crash.start.id], skip_frame=lambda _: True).problems, (table, column)
            store.db.rollback()


def test_processes_that_open_an_old_store_at_once_all_record(old):
    code = """
        import sqlite_utils
        print(flush=True)
        sys.stdin.read()
        with Store.open(sys.argv[1]) as store:
            record(store, screens=[])"""
    with ExitStack() as stack:
        racers = [stack.enter_context(spawn(code, old)) for _ in range(3)]
        for racer in racers:
            racer.stdout.readline()
        for racer in racers:
            racer.stdin.close()
    assert ([racer.returncode for racer in racers], format_and_damage(old)) == ([0] * 3, (3, []))


def test_a_kill_in_the_middle_of_an_upgrade_leaves_the_old_store(old):
    code = """
        import os, pathlib
        from recorder import opening
        database = opening.connect(pathlib.Path(sys.argv[1]), "rw")
        database.run("PRAGMA cache_size = 1")  # So that half of it has reached the disk.
        database.connection.set_trace_callback(lambda sql: "ADD waits" in sql and os.kill(os.getpid(), 9))
        opening.migrate(database, 2)"""
    with spawn(code, old) as killed:
        assert killed.wait() == -signal.SIGKILL
    assert format_and_damage(old) == (1, [])
    Store.open(old).close()
    assert format_and_damage(old) == (3, [])


def test_an_owners_names_that_the_new_format_needs_are_refused_with_the_remedy(old):
    tamper(old, "ALTER TABLE steps ADD Result TEXT; CREATE VIEW commands AS SELECT action FROM steps")
    for readonly in (True, False):
        with pytest.raises(BadStore, match=r"has commands, steps\.result, .* Rename"):
            Store.open(old, readonly=readonly)
