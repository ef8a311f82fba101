"""Find what has been altered in a store or lost from it, and name it."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from recorder import blobs, chain, reading, schema
from recorder.captures import unpack_tree
from recorder.database import Database, Row
from recorder.errors import StoreError
from recorder.store import Store

_SETTING_COLUMNS = ("rule_of_two", "device", "evidence", "setting_seq", "setting_link")
_OUTCOME_COLUMNS = (
    *("status", "code", "message", "after_id", "by_frame", "timings", "ended_at", "outcome_seq"),
    *("sent", "result", "waits", "commands", "known_by"),
)
_JUDGEMENT_COLUMNS = ("verdict", "reason", "code", "step", "claim", "claim_note", "vacuous", "ended_at")


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    problems: list[str]
    sessions: int = 0
    steps: int = 0
    screens: int = 0
    screenshots: int = 0


class _Entry(NamedTuple):
    """One link of a session's chain, as found."""

    seq: int
    kind: str
    name: str
    row: Row
    link: str


def verify(
    store: Store,
    session_ids: Sequence[str] | None = None,
    *,
    skip_frame: Callable[[str], bool] = lambda _: False,
    trees: bool = True,
) -> Report:
    """Check the whole store, or only the given sessions and what they show.

    A caller that reads every tree anyway can leave them out, since `Store.tree` checks each.
    """
    database = store.database
    problems: list[str] = []

    def check(subject: str, findings: Iterable[str]) -> None:
        try:
            for finding in findings:
                problems.append(f"{subject}: {finding}")
        except StoreError as error:
            problems.append(f"{subject}: cannot be read. {error}")

    with database.snapshot():
        if session_ids is None:
            check("The file", _file_problems(database))
            if problems:
                return Report(problems=problems)
            problems += _roster_problems(database)
            session_ids = database.column("SELECT id FROM sessions ORDER BY started_at")
            screen_ids = database.column("SELECT id FROM screens")
        else:
            shown = (reading.screens_of(database, session_id, "id") for session_id in session_ids)
            screen_ids = sorted({screen["id"] for screens in shown for screen in screens})
        screens = _ScreenCheck(store, skip_frame, trees)
        for screen_id in screen_ids:
            check(f"Screen {screen_id}", screens.problems(screen_id))
        steps = 0
        for session_id in session_ids:
            check(f"Session {session_id}", _session_problems(database, session_id, screens.all_sound))
            steps += database.value("SELECT count(*) FROM steps WHERE session_id = ?", [session_id])
    return Report(
        problems=problems,
        sessions=len(session_ids),
        steps=steps,
        screens=len(screen_ids),
        screenshots=len(screens.frames),
    )


def _file_problems(database: Database) -> Iterator[str]:
    for line in database.column("PRAGMA integrity_check(7)"):
        # SQLite 3.44.0 to 3.45.0 cannot check a search index without writing.
        if line != "ok" and not line.endswith("attempt to write a readonly database"):
            yield line
    tables = database.column("SELECT name FROM pragma_table_list")
    yield from (f"the table {table} is missing" for table in schema.EVIDENCE_TABLES if table not in tables)


def _roster_problems(database: Database) -> Iterator[str]:
    named = " UNION ".join(f"SELECT session_id FROM {table}" for table in ("ledger", *schema.SESSION_PARTS))
    for lost in database.rows(
        f"""SELECT session_id, batch_id FROM ({named})
        LEFT JOIN ledger USING (session_id) WHERE session_id NOT IN (SELECT id FROM sessions)"""
    ):
        home = f" from batch {lost['batch_id']}" if lost["batch_id"] else ""
        yield f"Session {lost['session_id']}: the whole session is missing{home}"
    for added in database.column("SELECT id FROM sessions WHERE id NOT IN (SELECT session_id FROM ledger)"):
        yield f"Session {added}: it is not in the ledger"
    entered = database.rows("SELECT batch_id, count(*) AS n FROM ledger WHERE batch_id NOTNULL GROUP BY 1")
    counts = {row["batch_id"]: row["n"] for row in entered}
    for batch in database.rows("SELECT * FROM batches"):
        if chain.hash_of("batch", batch) != batch["hash"]:
            yield f"Batch {batch['id']}: it was altered"
        if (count := counts.pop(batch["id"], 0)) != batch["sessions"]:
            yield f"Batch {batch['id']}: it should have {batch['sessions']} sessions and has {count}"
    yield from (f"Batch {batch_id}: it is missing" for batch_id in counts)


class _ScreenCheck:
    """Checks each tree and screenshot once, however many screens share it."""

    def __init__(self, store: Store, skip_frame: Callable[[str], bool], trees: bool) -> None:
        self._store = store
        self._skip_frame, self._checks_trees = skip_frame, trees
        self._trees: dict[str, str] = {}  # Hash: what is wrong, if anything.
        self.frames: dict[str, str] = {}
        self.all_sound = True

    def problems(self, screen_id: int) -> Iterator[str]:
        [screen] = self._store.database.rows("SELECT * FROM screens WHERE id = ?", [screen_id])
        tree, frame = screen["tree"], screen["frame"]
        if tree not in self._trees:
            self._trees[tree] = self._tree_problem(tree) if self._checks_trees else ""
        if frame is not None and frame not in self.frames:
            self.frames[frame] = "" if self._skip_frame(frame) else self._frame_problem(frame)
        altered = (
            "" if chain.hash_of("screen", screen) == screen["hash"] else "its digest or details were altered"
        )
        for problem in filter(None, (altered, self._trees[tree], self.frames.get(frame))):
            self.all_sound = False
            yield problem + self._where(screen_id)

    def _tree_problem(self, tree_hash: str) -> str:
        data = self._store.database.value("SELECT data FROM trees WHERE hash = ?", [tree_hash])
        if data is None:
            return "its tree is missing"
        return "its tree was altered" if unpack_tree(data, tree_hash) is None else ""

    def _frame_problem(self, frame_hash: str) -> str:
        name = f"its screenshot {frame_hash[:12]}"
        pictures = self._store.captures.pictures
        if not pictures.has(frame_hash):
            return f"{name} is missing"
        try:
            return "" if pictures.is_sound(frame_hash) else f"{name} was altered"
        except StoreError:
            return f"{name} was altered, or a part of it is missing"

    def _where(self, screen_id: int) -> str:
        uses = self._store.database.rows(
            """SELECT session_id, number FROM steps
            WHERE after_id = :id OR before_id = :id ORDER BY id LIMIT 4""",
            {"id": screen_id},
        )
        places = [f"session {use['session_id']} step {use['number']}" for use in uses[:3]]
        return f" ({', '.join(places)}{', ...' if uses[3:] else ''})" if uses else ""


def _session_problems(database: Database, session_id: str, screens_sound: bool) -> Iterator[str]:
    session = database.row("SELECT * FROM sessions WHERE id = ?", [session_id])
    if session is None:
        yield "the whole session is missing"
        return
    steps = chain.steps_of(database, session_id)
    entries = sorted(_entries(database, session, steps), key=lambda entry: entry.seq)
    problems = list(_step_count_problems(session["steps"], [step["number"] for step in steps]))
    problems += _chain_problems(session, entries, name_gaps=not problems)
    yield from dict.fromkeys(problems)
    for entry in entries:
        if (
            entry.kind in schema.LINKS.values()
            and (blob := entry.row.get("blob"))
            and blobs.find(database, blob) is None
        ):
            yield f"the bytes of {entry.name} are missing or were altered"
    if screens_sound and not problems:
        verdict = session["verdict"]
        if session["transcript"] != ("" if verdict is None else chain.transcript(steps, verdict)):
            yield "its transcript hash does not match its steps"


def _step_count_problems(count: int, numbers: list[int]) -> Iterator[str]:
    expected = 0
    for number in [*(number for number in numbers if 0 <= number < count), count]:
        if number == expected + 1:
            yield f"step {expected} is missing"
        elif number > expected:
            yield f"steps {expected} to {number - 1} are missing"
        expected = number + 1
    if count < 0:
        yield "its count of steps was altered"
    yield from (f"step {number} was added" for number in numbers if not 0 <= number < count)


def _entries(database: Database, session: Row, steps: list[Row]) -> Iterator[_Entry]:
    """An entry counts as present if any of its columns is, so that none can be filled in unnoticed."""

    def has(row: Row, columns: Sequence[str]) -> bool:
        return any(row.get(column) is not None for column in columns)

    yield _Entry(0, "start", "its start", session, session["start_link"])
    if has(session, _SETTING_COLUMNS):
        yield _Entry(session["setting_seq"] or -1, "setting", "its setting", session, session["setting_link"])
    for step in steps:
        name = f"step {step['number']}"
        yield _Entry(step["intent_seq"], "intent", name, step, step["intent_link"])
        if has(step, _OUTCOME_COLUMNS):
            yield _Entry(
                step["outcome_seq"] or -1, "outcome", f"the outcome of {name}", step, step["outcome_link"]
            )
    for table, kind in schema.LINKS.items():
        for row in reading.links(database, table, session["id"]):
            name = json.dumps(row["kind" if kind == "event" else "name"])
            yield _Entry(row["seq"], kind, f"the {kind} {name}", row, row["link"])
    if has(session, _JUDGEMENT_COLUMNS):
        yield _Entry(session["chain_length"] - 1, "judgement", "its verdict", session, session["chain_head"])


def _chain_problems(session: Row, entries: list[_Entry], *, name_gaps: bool) -> Iterator[str]:
    """Each link is checked against the stored one before it, so damage is named where it is."""
    last = _Entry(-1, "", "", {}, "")
    for entry in entries:
        side = {"intent": "before", "outcome": "after"}.get(entry.kind)
        if not last.seq < entry.seq < session["chain_length"]:
            yield f"{entry.name} was added or moved"
            continue
        if side and entry.row[f"{side}_id"] is not None and entry.row[side] is None:
            yield f"the screen {side} step {entry.row['number']} is missing"
        elif entry.seq > last.seq + 1:
            if name_gaps:
                yield _gap_after(last)
        elif chain.hash_of(entry.kind, entry.row, last.link) != entry.link:
            yield f"{entry.name} was altered"
        last = entry
    if name_gaps and (last.seq + 1, last.link) != (session["chain_length"], session["chain_head"]):
        yield _gap_after(last)


def _gap_after(entry: _Entry) -> str:
    return f"a command, outcome, event, attachment, sealed value or verdict is missing after {entry.name}"
