"""Writing a session: every call commits one link of its chain before it returns."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from recorder import blobs, chain, reading, rows, schema, search
from recorder.captures import Captures, Prepared, Pruned
from recorder.database import Database, Row
from recorder.errors import SessionClosed, StoreError
from recorder.records import Capture, Environment, Intent, Json, Judgement, Outcome, Session, SessionStart

T = TypeVar("T")


def begin_session(database: Database, start: SessionStart) -> None:
    if not -(2**63) <= start.seed < 2**63:
        raise StoreError(f"The seed {start.seed} does not fit in 64 bits. Choose a smaller one.")
    row = rows.row_of(start)
    row["place"] = row.pop("on")
    with database.transaction():
        if database.value("SELECT 1 FROM ledger WHERE session_id = ?", [start.id]):
            raise SessionClosed(f"Session {start.id} has been begun before, so it cannot begin again.")
        row["started_at"] = time.time()
        link = chain.hash_of("start", row)
        add_session(database, {**row, "start_link": link, "chain_length": 1, "chain_head": link})


def add_session(database: Database, row: Row) -> None:
    """Insert a session, and enter it in the ledger and its batch's count."""
    database.insert("sessions", row)
    counted_by = database.value(
        "UPDATE batches SET sessions = sessions + 1 WHERE id = ? RETURNING id", [row["batch_id"]]
    )
    database.insert("ledger", {"session_id": row["id"], "batch_id": counted_by})
    if row.get("imported"):
        database.run("DELETE FROM pruned_sessions WHERE batch_id = ? AND id = ?", [counted_by, row["id"]])


def remove_session(database: Database, session_id: str) -> None:
    """The reverse of `add_session`, with everything that is the session's alone."""
    search.unindex_logs(database, session_id)
    for table in schema.SESSION_PARTS:
        database.run(f"DELETE FROM {table} WHERE session_id = ?", [session_id])
    database.run("DELETE FROM sessions WHERE id = ?", [session_id])
    counted_by = database.value("DELETE FROM ledger WHERE session_id = ? RETURNING batch_id", [session_id])
    database.run("UPDATE batches SET sessions = sessions - 1 WHERE id = ?", [counted_by])


class Recording:
    """Every method raises SessionClosed once the session is judged, by this process or another."""

    def __init__(self, database: Database, captures: Captures, session_id: str) -> None:
        self.id = session_id
        self._database = database
        self._captures = captures
        self._latest: tuple[Capture, Prepared] | None = None  # One step's "after" is the next's "before".

    def set(self, setting: Environment) -> None:
        row = rows.row_of(setting)
        if setting.rule_of_two == "ABC" and not self._database.held_here():
            # What was sent to a real phone must outlast a power cut too, at the price of a disk flush.
            self._database.run("PRAGMA synchronous = FULL")
            self._database.run("PRAGMA fullfsync = ON")  # On macOS, a plain flush stops at the disk's cache.
        with self._database.transaction():
            tip = self._tip()
            if tip["setting_seq"] is not None:
                raise StoreError(f"Session {self.id} has its setting already.")
            seq, link = self._extend(tip, "setting", row)
            self._database.update("sessions", self.id, {**row, "setting_seq": seq, "setting_link": link})

    def intent(self, intent: Intent) -> int:
        """The step's number. Only when this has returned may the action be sent."""
        self._database.require_room()
        row = rows.row_of(intent, without="before")

        def write(tip: Row, screen_id: int | None, screen_hash: str | None) -> int:
            number: int = tip["steps"]
            row.update(session_id=self.id, number=number, before_id=screen_id, started_at=time.time())
            seq, link = self._extend(tip, "intent", {**row, "before": screen_hash}, steps=number + 1)
            self._database.insert("steps", {**row, "intent_seq": seq, "intent_link": link})
            search.index_summary(self._database, row["summary"])
            return number

        return self._commit_with(intent.before, write)

    def command(self, number: int, name: str, arguments: Json) -> None:
        """Only when this has returned may the command be sent. Its step must still await its outcome."""
        row = {"step": number, "name": rows.text(name), "arguments": rows.to_json(arguments)}
        with self._database.transaction():
            tip = self._tip()
            self._open_step(number)
            self._append(tip, "commands", row)

    def outcome(self, number: int, outcome: Outcome) -> None:
        timings = {name: round(seconds, 6) for name, seconds in outcome.timings.items()}
        row = rows.row_of(replace(outcome, timings=timings), without="after")

        def write(tip: Row, screen_id: int | None, screen_hash: str | None) -> None:
            step_id = self._open_step(number)
            row.update(after_id=screen_id, ended_at=time.time())
            seq, link = self._extend(tip, "outcome", {**row, "number": number, "after": screen_hash})
            self._database.update("steps", step_id, {**row, "outcome_seq": seq, "outcome_link": link})

        self._commit_with(outcome.after, write)

    def event(self, kind: str, data: Json) -> None:
        row: Row = {"kind": rows.text(kind), "data": rows.to_json(data)}
        with self._database.transaction():
            tip = self._tip()
            self._append(tip, "events", {**row, "step": _last_step(tip), "at": time.time()})

    def attach(self, name: str, body: str | bytes, media_type: str = "", *, step: int | None = None) -> None:
        """Keep a file of at most 64 MB, under the last step or the given one.

        Text stays readable in SQL, and equal bytes are stored once. Texts of one name are parts of one file.
        """
        text, usual = (body, "text/plain") if isinstance(body, str) else ("", "application/octet-stream")
        row: Row = {
            "name": rows.text(name),
            "text": rows.text(text),
            "media_type": rows.text(media_type or usual),
        }
        with self._database.transaction():
            tip = self._tip()
            blob = None if isinstance(body, str) else blobs.write(self._database, body)
            row |= {"step": _last_step(tip) if step is None else step, "blob": blob}
            search.index_log(self._database, self._append(tip, "attachments", row), row["text"])

    def seal(self, name: str, ciphertext: bytes) -> None:
        """Keep a value that the caller has encrypted. The name is stored in clear."""
        with self._database.transaction():
            tip = self._tip()
            self._append(
                tip, "sealed", {"name": rows.text(name), "blob": blobs.write(self._database, ciphertext)}
            )

    def spend(self, tokens: int, cost: float) -> None:
        """Add one model call to the session's running totals."""
        with self._database.transaction():
            tip = self._tip()
            totals = {"tokens": tip["tokens"] + tokens, "cost": tip["cost"] + cost}
            self._database.update("sessions", self.id, totals)

    def finish(self, judgement: Judgement) -> Session:
        """The verdict's tokens and cost are raised to the running totals, if those are higher."""
        row = rows.row_of(judgement)
        with self._database.transaction():
            tip = self._tip()
            row.update(
                tokens=max(tip["tokens"], int(judgement.tokens)),
                cost=max(tip["cost"], float(judgement.cost)),
                steps=tip["steps"],
                transcript=chain.transcript(chain.steps_of(self._database, self.id), row["verdict"]),
                ended_at=time.time(),
            )
            self._extend(tip, "judgement", row, **row)
            search.index_summary(self._database, row["reason"])
            return reading.session(self._database, self.id)

    def _commit_with(self, capture: Capture | None, write: Callable[[Row, int | None, str | None], T]) -> T:
        """Encode the screen outside the write lock, then commit it together with what `write` adds."""
        while True:
            latest, self._latest = self._latest, None
            screen = None
            if capture:
                screen = latest[1] if latest and latest[0] is capture else self._captures.prepare(capture)
            try:
                with self._database.transaction():
                    tip = self._tip()
                    if not (capture and screen):
                        return write(tip, None, None)
                    result = write(tip, self._captures.write(screen), screen.row["hash"])
            except Pruned:
                continue
            self._latest = capture, Prepared(screen.row)
            return result

    def _tip(self) -> Row:
        tip = self._database.row(
            """SELECT verdict, steps, tokens, cost, setting_seq, chain_length, chain_head
            FROM sessions WHERE id = ?""",
            [self.id],
        )
        if tip is None or tip["verdict"] is not None:
            raise SessionClosed(f"Session {self.id} has ended, so nothing more is recorded or sent for it.")
        return tip

    def _open_step(self, number: int) -> int:
        """The id of the step's row."""
        row_id: int | None = self._database.value(
            "SELECT id FROM steps WHERE session_id = ? AND number = ? AND outcome_seq IS NULL",
            [self.id, number],
        )
        if row_id is None:
            raise StoreError(f"Session {self.id} has no step {number} that awaits its outcome.")
        return row_id

    def _append(self, tip: Row, table: str, row: Row) -> int:
        seq, link = self._extend(tip, schema.LINKS[table], row)
        return self._database.insert(table, {**row, "session_id": self.id, "seq": seq, "link": link})

    def _extend(self, tip: Row, kind: str, entry: Row, /, **changes: object) -> tuple[int, str]:
        """Add a link to the chain. Returns its place and its hash."""
        seq, link = tip["chain_length"], chain.hash_of(kind, entry, tip["chain_head"])
        self._database.update("sessions", self.id, {**changes, "chain_length": seq + 1, "chain_head": link})
        return seq, link


def _last_step(tip: Row) -> int | None:
    return tip["steps"] - 1 if tip["steps"] else None
