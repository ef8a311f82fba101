import os
import re
import sqlite3
import stat
import struct
import subprocess
import sys
from contextlib import closing

import pytest
import sqlite_utils

from recorder import schema
from recorder.errors import BadStore, Damaged, StoreError
from recorder.store import Store
from recorder.transfer import import_file
from recorder.verify import verify
from tests.recorder.samples import record, spawn, tamper, unpacked
from tests.support.needs import ROOT


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if not file.name.endswith("-shm")}


def test_a_missing_store_says_how_to_make_one_and_makes_none(tmp_path):
    with pytest.raises(BadStore, match="simlab run"):
        Store.open(tmp_path / "none.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("touched", [False, True])
def test_the_file_and_its_log_are_private(tmp_path, touched):
    path = tmp_path / "what? 100% #1 é.db"
    umask = os.umask(0)
    try:
        if touched:
            path.touch()
        with Store.open(path, create=True) as store:
            record(store)
            modes = [stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()]
    finally:
        os.umask(umask)
    assert modes == [0o600] * 3
    assert list(tmp_path.iterdir()) == [path]


def newer(path):
    Store.open(path, create=True).close()
    tamper(path, "PRAGMA user_version = 99")


def foreign_and_killed(path):
    code = """
        import os
        connection = sqlite3.connect(sys.argv[1])
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        os._exit(0)"""
    spawn(code, path).communicate()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer, "format 99.*Upgrade simlab"),
        (lambda path: tamper(path, "CREATE TABLE sessions (id)"), "another program"),
        (foreign_and_killed, "another program"),
        (lambda path: path.write_text("name: bold-text\n" * 99), "not a simlab store"),
        (lambda path: path.write_text("\n"), "not a simlab store"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path, make, message):
    path = tmp_path / "theirs.db"
    make(path)
    before, mode = files_in(tmp_path), path.stat().st_mode
    for options in ({"create": True}, {"readonly": True}):
        with pytest.raises(BadStore, match=message):
            Store.open(path, **options)
    assert (files_in(tmp_path), path.stat().st_mode) == (before, mode)


def test_a_journal_that_came_with_a_file_deletes_nothing(store, other, tmp_path):
    store.database.run("PRAGMA journal_mode = DELETE")
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    mark, name = bytes.fromhex("d9d505f920a163d7"), bytes(notes)
    header = mark + struct.pack(">5I", 0, 0, store.database.value("PRAGMA page_count"), 512, 4096)
    pointer = struct.pack(">I", 262145) + name + struct.pack(">II", len(name), sum(name)) + mark
    (tmp_path / "simlab.db-journal").write_bytes(header.ljust(512, b"\0") + pointer)
    for use in (lambda: import_file(other, store.path), lambda: Store.open(store.path, readonly=True)):
        with pytest.raises(BadStore, match="journal was not made by simlab"):
            use()
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE events; CREATE VIEW EVENTS AS WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) "
        "SELECT * FROM n",
        "DROP TABLE events; CREATE VIRTUAL TABLE events USING fts5 (id)",
        "ALTER TABLE events ADD bomb BLOB AS (zeroblob(1e9))",
        "ALTER TABLE events DROP COLUMN data",
    ],
    ids=["view", "virtual", "computed", "missing"],
)
def test_a_table_that_is_not_plain_data_is_never_read(store, sql):
    tamper(store.path, sql)
    with pytest.raises(Damaged, match="table events is not as simlab makes it"):
        Store.open(store.path, readonly=True)


def test_its_owner_may_add_to_a_store_but_no_trigger_fires(store):
    tamper(store.path, "ALTER TABLE sessions ADD note TEXT; CREATE VIEW mine AS SELECT note FROM sessions")
    with Store.open(store.path) as reopened:
        record(reopened)
    tamper(store.path, "CREATE TRIGGER wipe AFTER INSERT ON Sessions BEGIN DELETE FROM steps; END")
    with pytest.raises(BadStore, match="trigger that simlab did not make, 'wipe'"):
        Store.open(store.path)
    with Store.open(store.path, readonly=True) as reader:
        assert reader.session("last").steps == 3


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(BadStore, match="not a file"):
        Store.open(tmp_path, create=True)


def test_reading_a_write_protected_store_leaves_no_files_that_would_block_its_writer(store, monkeypatch):
    record(store)
    store.close()
    monkeypatch.setattr(os, "access", lambda path, _: path.is_dir())  # File modes do not bind root.
    with Store.open(store.path, readonly=True) as reader:
        assert (reader.session("last").steps, list(store.path.parent.iterdir())) == (3, [store.path])


def test_a_reader_cannot_write(store):
    with Store.open(store.path, readonly=True) as reader, pytest.raises(StoreError):
        reader.begin_batch("night", {})
    assert store.batches() == []


def test_an_older_store_is_upgraded_with_its_sessions(store, monkeypatch):
    record(store)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "ALTER TABLE sessions ADD note TEXT;"])
    for _ in range(2):
        with Store.open(store.path) as upgraded:
            assert upgraded.database.column("SELECT note FROM sessions") == [None]
            assert verify(upgraded).problems == []


def test_a_store_of_the_first_format_still_imports_opens_and_verifies(other, tmp_path):
    path = unpacked("recorder/format-1.db.gz", tmp_path / "old.db")
    assert import_file(other, path).added == ["passed", "killed"]
    with Store.open(path) as old:
        record(old)
        report = verify(old)
        assert (report.problems, report.steps, len(old.search("row1"))) == ([], 7, 2)


def test_a_failed_upgrade_changes_nothing(store, monkeypatch):
    record(store)
    clash = "INSERT INTO ledger SELECT * FROM ledger;"
    before = list(store.db.iterdump()), store.database.value("PRAGMA user_version")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "DROP TABLE pins;", clash])
    with pytest.raises(StoreError):
        Store.open(store.path)
    assert (list(store.db.iterdump()), store.database.value("PRAGMA user_version")) == before


def test_reading_loads_no_heavy_library(store):
    record(store)
    code = """
import sys
from recorder.store import Store
store = Store.open(sys.argv[1], readonly=True)
store.tree(store.steps(store.sessions()[0].start.id)[0].after.id), store.search("row")
print(*{"numpy", "cv2", "PIL", "sqlite_utils"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code, store.path], cwd=ROOT, text=True) == "\n"


def test_the_views_read_as_plain_text_in_sqlite_utils(store):
    record(store, batch_id=store.begin_batch("night", {}))
    with closing(sqlite3.connect(store.path)) as connection:
        views = {view.name: list(view.rows) for view in sqlite_utils.Database(connection).views}
    assert views["batch_log"][0].items() >= {"name": "night", "sessions": 1, "passed": 1}.items()
    assert views["session_log"][0].items() >= {"device": "Phone", "verdict": "passed", "steps": 3}.items()
    assert views["step_log"][1]["action"] == '{"tap": "General"}'
    assert 'cell "Row1"' in views["step_log"][1]["digest"]


def test_every_table_and_view_is_documented():
    page = (ROOT / "docs/store.md").read_text()
    names = re.findall(r"CREATE (?:VIRTUAL )?(?:TABLE|VIEW) (\w+)", "".join(schema.MIGRATIONS))
    assert names
    assert [name for name in names if f"`{name}`" not in page] == []
