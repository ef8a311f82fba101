import pytest

from recorder import schema
from recorder.verify import verify
from tests.recorder.samples import record, screen, start, tamper, tap

SECOND = "session_id = 's1' AND number = 1"
UNJUDGED = ", ".join(
    f"{column} = NULL"
    for column in ("verdict", "reason", "code", "claim", "claim_note", "vacuous", "ended_at")
)


@pytest.fixture
def recorded(store):
    batch = store.begin_batch("night", {})
    record(store, [0, 1, 2], id="s1", batch_id=batch)
    record(store, [0, 3], id="s2", batch_id=batch)
    store.begin_session(start(id="killed")).intent(tap(screen(0)))
    return store


def test_a_killed_sessions_open_intent_is_not_damage(recorded):
    report = verify(recorded)
    assert (report.problems, report.sessions, report.steps, report.screenshots) == ([], 3, 6, 4)


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        (
            f"""UPDATE steps SET action = '{{"tap": "Pay"}}' WHERE {SECOND}""",
            "Session s1: step 1 was altered",
        ),
        (f"UPDATE steps SET status = 'failed' WHERE {SECOND}", "s1: the outcome of step 1 was altered"),
        (
            "UPDATE steps SET status = 'ok' WHERE session_id = 'killed'",
            "killed: the outcome of step 0 was added",
        ),
        (f"DELETE FROM steps WHERE {SECOND}", "Session s1: step 1 is missing"),
        ("DELETE FROM steps WHERE session_id = 's1' AND number = 2", "Session s1: step 2 is missing"),
        ("DELETE FROM steps WHERE session_id = 's1'", "Session s1: steps 0 to 2 are missing"),
        ("DELETE FROM steps WHERE session_id = 'killed'", "Session killed: step 0 is missing"),
        ("UPDATE screens SET digest = 'Paid' WHERE id = 3", "were altered (session s1 step 2)"),
        ("DELETE FROM screens WHERE id = 3", "Session s1: the screen after step 2 is missing"),
        ("DELETE FROM trees WHERE rowid = 3", "tree is missing (session s1 step 2)"),
        ("UPDATE trees SET data = (SELECT data FROM trees LIMIT 1) WHERE rowid = 3", "tree was altered"),
        ("DELETE FROM frames WHERE rowid = 3", "is missing (session s1 step 2)"),
        (
            "UPDATE strips SET data = (SELECT data FROM strips WHERE id = 2) WHERE id = 3",
            "was altered (session s1",
        ),
        ("DELETE FROM strips WHERE id = 3", "a part of it is missing (session s1 step 2)"),
        ("DELETE FROM events WHERE session_id = 's2'", 'is missing after the attachment "film.mp4"'),
        ("DELETE FROM commands WHERE session_id = 's2' AND step = 1", "is missing after step 1"),
        ("DELETE FROM sealed WHERE session_id = 's2'", "is missing after the outcome of step 1"),
        ("DELETE FROM blobs WHERE rowid = 2", 's1: the bytes of the attachment "film.mp4" are missing'),
        ("UPDATE sessions SET rules = NULL WHERE id = 's2'", "s2: its start was altered"),
        (f"UPDATE steps SET step_id = NULL, origin = NULL WHERE {SECOND}", "s1: step 1 was altered"),
        ("UPDATE steps SET sent = 0 WHERE session_id = 'killed'", "the outcome of step 0 was added"),
        (
            "DELETE FROM attachments WHERE session_id = 's2' AND text != ''",
            'is missing after the event "model"',
        ),
        ("UPDATE sessions SET verdict = 'failed' WHERE id = 's2'", "Session s2: its verdict was altered"),
        (f"UPDATE sessions SET {UNJUDGED} WHERE id = 's2'", "verdict is missing after the attachment"),
        ("DELETE FROM sessions WHERE id = 's2'", "Session s2: the whole session is missing from batch"),
        ("DELETE FROM batches", "it is missing"),
        ("DROP TABLE events", "the table events is missing"),
    ],
)
def test_damage_is_named_once_and_where_it_is(recorded, sql, problem):
    tamper(recorded.path, sql)
    [found] = verify(recorded).problems
    assert problem in found


def test_a_session_removed_without_trace_is_missed_by_its_batch(recorded):
    for table in ("ledger", *schema.SESSION_PARTS):
        tamper(recorded.path, f"DELETE FROM {table} WHERE session_id = 's2'")
    tamper(recorded.path, "DELETE FROM sessions WHERE id = 's2'")
    [found] = verify(recorded).problems
    assert "should have 2 sessions and has 1" in found


@pytest.mark.parametrize("table", [table for table in schema.EVIDENCE_TABLES if table != "ledger"])
def test_no_column_of_the_evidence_can_change_unnoticed(recorded, table):
    changes = {"TEXT": "ifnull({0}, '') || 'x'", "BLOB": "ifnull(substr({0}, 2, 12), x'')"}
    unnoticed = set()
    first = f"session_id = 's1' AND seq = (SELECT min(seq) FROM {table} WHERE session_id = 's1')"
    row = first if table in schema.LINKS else "rowid = 1"
    for column in recorded.database.rows(f"PRAGMA table_info({table})"):
        change = changes.get(column["type"], "ifnull({0}, 0) + 100").format(column["name"])
        recorded.db.execute("BEGIN")
        recorded.db.execute(f"UPDATE {table} SET {column['name']} = {change} WHERE {row}")
        if not verify(recorded).problems:
            unnoticed.add(f"{table}.{column['name']}")
        recorded.db.rollback()
    bookkeeping = {"batches.ended_at", "sessions.imported", "steps.id", "events.id", "attachments.id"}
    assert unnoticed <= bookkeeping
