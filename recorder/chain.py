"""What the hashes cover. Writing and verifying both work from the rows as they are stored."""

import hashlib
import json

from recorder.database import Database, Row

# "before" and "after" are the hashes of a step's screens, whose ids differ from store to store.
COVERED = {
    "start": "id batch_id job_id attempt source_id name app agent place seed key_id variant task started_at",
    "setting": "rule_of_two device evidence",
    "intent": "number phase action summary aim risk risk_reason before started_at",
    "outcome": "number status code message after by_frame timings ended_at",
    "event": "step kind at data",
    "attachment": "name text",
    "judgement": "verdict reason code step claim claim_note vacuous tokens cost steps transcript ended_at",
    "screen": "app title fingerprint tree frame withheld digest",
    "batch": "id name spec started_at",
}


def hash_of(kind: str, row: Row, previous: str = "") -> str:
    """The link that follows `previous` in a session's chain or, without one, the hash of a lone row."""
    values = [previous, kind, *(row[column] for column in COVERED[kind].split())]
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def transcript(database: Database, session_id: str, verdict: str) -> str:
    """A hash of what happened, equal for equal runs: no times, ids or pixels."""
    steps = database.rows(
        """SELECT action, status, code, aim, earlier.digest AS before, later.digest AS after FROM steps
        LEFT JOIN screens AS earlier ON earlier.id = before_id
        LEFT JOIN screens AS later ON later.id = after_id
        WHERE session_id = ? ORDER BY number""",
        [session_id],
    )
    return hashlib.sha256(json.dumps([steps, verdict]).encode()).hexdigest()
