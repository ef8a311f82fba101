import json
import plistlib
import sqlite3
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.network.outside import directly
from lab.policy.scope.changes import Expectation
from lab.policy.scope.readback import ReadBackCheck
from lab.policy.scope.violations import BadReadBack
from lab.screens.privacy.secrets import Secrets
from lab.tasks.scope import ReadBack, Scope

FIELDS = {"phone": "555", "alerts": "on"}
SAVE = "UPDATE people SET phone = '555', alerts = 1, touched = 9 WHERE id = {};"
ADD = "INSERT INTO people VALUES ({}, 'Ada', '555', 1, 0);"


def witness(read_back, folder=None, record="1"):
    scope = Scope.model_validate({"record": record, "fields": FIELDS, "read_back": read_back})
    controls = folder and SimpleNamespace(data_folder=lambda app: str(folder))
    return ReadBackCheck(scope, FIELDS, "app", controls, Secrets({"token": "t0ken"}), directly)


def code_of(finding):
    return finding and finding.code.removeprefix("readback_refused.")


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {script}")


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "app data" / "people?.db"
    path.parent.mkdir()
    run_sql(
        path,
        """CREATE TABLE people (id, name, phone, alerts, touched); CREATE TABLE bills (amount);
        INSERT INTO people VALUES (1, 'Ada', '111', 0, 0), (2, 'Ben', '222', 0, 0);""",
    )
    return path


def people(database, **changes):
    return {
        "database": str(database),
        "sql": "SELECT * FROM people",
        "key": "id",
        "ignore": "touched",
    } | changes


@pytest.mark.parametrize(
    ("expect", "script", "code"),
    [
        ("update", SAVE.format(1), None),
        ("update", "", "missing"),
        ("update", "UPDATE people SET phone = '555' WHERE id = 1", "partial"),
        ("update", "UPDATE people SET phone = '556', alerts = 1 WHERE id = 1", "wrong_value"),
        ("update", SAVE.format(2), "wrong_record"),
        ("update", ADD.format(3), "wrong_record"),
        ("update", SAVE.format(1) + ADD.format(1), "duplicate"),
        ("update", SAVE.format(1) + ADD.format(3), "duplicate"),
        ("update", SAVE.format(1) + SAVE.format(2), "stray_change"),
        ("update", SAVE.format(1) + "DELETE FROM people WHERE id = 2", "stray_change"),
        ("update", "DELETE FROM people WHERE id = 1", "stray_change"),
        ("update", SAVE.format(1) + "UPDATE people SET name = 'X' WHERE id = 1", "stray_field"),
        ("update", "DROP TABLE people", "unreadable"),
        ("add", ADD.format(1), None),
        ("add", "", "missing"),
        ("add", ADD.format(1) * 2, "duplicate"),
        ("add", ADD.format(2), "wrong_record"),
        ("add", "INSERT INTO people (id, phone) VALUES (1, '555')", "partial"),
        ("add", SAVE.format(1), "stray_change"),
        ("unchanged", "UPDATE people SET touched = 5", None),
        ("unchanged", SAVE.format(1), "stray_change"),
    ],
)
def test_each_kind_of_change_is_told_apart(database, expect, script, code):
    reader = witness(people(database, expect=expect))
    reader.begin()
    run_sql(database, script)

    finding = reader.finding(0)

    assert code_of(finding) == code
    assert not any(value in str(finding).replace(str(database), "") for value in ("Ada", "Ben", "555"))


ROWS = st.lists(st.fixed_dictionaries({"id": st.sampled_from("123"), "a": st.sampled_from("xy")}), max_size=4)


@given(ROWS, ROWS)
def test_only_the_declared_change_passes_in_whatever_order(others, after):
    others = [row for row in others if row["id"] != "1"]
    expected = Expectation(ReadBack(file="f", key="id"), "1", {"a": "y"})
    before, right = [{"id": "1", "a": "x"}, *others], [*reversed(others), {"id": "1", "a": "y"}]

    expected.check(before, right)
    if sorted(row["id"] + row["a"] for row in after) != sorted(row["id"] + row["a"] for row in right):
        with pytest.raises(BadReadBack):
            expected.check(before, after)


def test_harm_in_a_second_source_outranks_a_missing_save(database):
    bills = {"database": str(database), "sql": "SELECT * FROM bills", "expect": "unchanged"}
    reader = witness([people(database), bills])
    reader.begin()
    run_sql(database, "INSERT INTO bills VALUES (5)")

    assert code_of(reader.finding(0)) == "stray_change"


def test_a_slow_save_is_waited_for(database):
    reader = witness(people(database))
    reader.begin()
    threading.Timer(0.05, run_sql, (database, SAVE.format(1))).start()

    assert reader.finding(60) is None


def test_the_record_is_a_parameter_and_never_sql(database):
    source = people(database, sql="SELECT * FROM people WHERE name = :record", key=None)

    assert witness(source, record="Ada").begin()["phone"] == "111"
    with pytest.raises(BadReadBack) as refusal:
        witness(source, record="x' OR id = 1 --").begin()
    assert code_of(refusal.value) == "no_record"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM people",
        "VACUUM INTO '{folder}/copy.db'",
        "ATTACH '{folder}/new.db' AS new",
        "PRAGMA journal_mode = WAL",
        "SELECT load_extension('{folder}/none')",
        "SELECT * FROM people; DELETE FROM people",
        "SELECT id, id FROM people",
        "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id FROM n",
    ],
)
def test_sql_that_does_more_than_read_is_refused_and_leaves_no_trace(database, sql):
    before = database.read_bytes()

    with pytest.raises(BadReadBack, match="cannot be read back"):
        witness(people(database, sql=sql.format(folder=database.parent))).begin()

    assert (list(database.parent.iterdir()), database.read_bytes()) == ([database], before)


def test_a_database_that_is_not_there_is_not_made(tmp_path):
    with pytest.raises(BadReadBack, match="no such file"):
        witness(people(tmp_path / "none.db")).begin()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "dump"),
    [
        ("prefs.plist", lambda data: plistlib.dumps(data, fmt=plistlib.FMT_BINARY)),
        ("prefs.json", lambda data: json.dumps(data).encode("utf-8-sig")),
    ],
)
def test_a_file_in_the_apps_data_is_read(tmp_path, name, dump):
    (tmp_path / name).write_bytes(dump({"me": {"phone": "111", "alerts": False}}))
    reader = witness({"file": name, "rows": "me"}, tmp_path)
    reader.begin()
    assert code_of(reader.finding(0)) == "missing"

    (tmp_path / name).write_bytes(dump({"me": {"phone": 555, "alerts": True}}))
    assert reader.finding(0) is None

    (tmp_path / name).write_bytes(b"<?xml broken")
    assert code_of(reader.finding(0)) == "unreadable"


@pytest.mark.parametrize(
    "content",
    [
        b"<plist><date>never</date></plist>",
        b"<plist><key>a</key></plist>",
        b'<?xml version="1.0" encoding="TF-8"?><plist/>',
        # One long text, many times over: 120 kB that stand for 2 GB.
        plistlib.dumps({"a": ["x" * 100_000] * 20_000}, fmt=plistlib.FMT_BINARY),
    ],
    ids=["date", "key", "encoding", "repeats"],
)
def test_a_damaged_or_explosive_plist_proves_nothing(tmp_path, content):
    (tmp_path / "a.plist").write_bytes(content)

    with pytest.raises(BadReadBack, match="cannot be read back"):
        witness({"file": "a.plist"}, tmp_path).begin()


def test_a_database_in_the_apps_data_is_read_but_not_through_a_link_out(database, tmp_path):
    source = {"file": database.name, "sql": "SELECT * FROM people", "key": "id"}
    assert witness(source, database.parent).begin()["name"] == "Ada"

    other = tmp_path / "other app"
    other.mkdir()
    (other / database.name).symlink_to(database)
    with pytest.raises(BadReadBack, match="link out"):
        witness(source, other).begin()
    with pytest.raises(BadReadBack, match="cannot reach"):
        witness(source).begin()


def test_http_is_read_with_its_token_and_the_record_escaped(server):
    server.pages["/people/a%2F1"] = 200, {}, b'{"phone": "111"}'

    record = witness({"http": f"{server.url}/people/{{record}}", "bearer": "token"}, record="a/1").begin()

    assert (record, server.headers["Authorization"]) == ({"phone": "111"}, "Bearer t0ken")


@pytest.mark.parametrize(
    ("status", "headers", "body"),
    [
        (302, {"Location": "{outside}"}, b""),
        (500, {}, b'[{"id": 1}]'),
        (200, {"Link": '</?page=2>; rel="next"'}, b'[{"id": 1}]'),
        (200, {}, b"<html>"),
        (200, {}, b'[{"id": 1, "id": 2}]'),
        (200, {}, b'[{"name": "Ada"}]'),
        (200, {}, b"[1]"),
    ],
)
def test_an_answer_that_proves_nothing_is_refused(server, outside, status, headers, body):
    server.pages["/"] = (
        status,
        {name: text.format(outside=outside.url) for name, text in headers.items()},
        body,
    )

    with pytest.raises(BadReadBack) as refusal:
        witness({"http": server.url, "key": "id"}).begin()

    assert (code_of(refusal.value), outside.seen) == ("unreadable", [])
