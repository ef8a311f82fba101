"""What the hashes cover. Writing and verifying both work from the rows as they are stored."""

import hashlib
import json
from operator import itemgetter

from recorder.database import Database, Row

# "before" and "after" are the hashes of a step's screens, whose ids differ from store to store.
COVERED = {
    "start": "id batch_id job_id attempt source_id name app agent place seed key_id variant task started_at",
    "setting": "rule_of_two device evidence",
    "intent": "number phase action summary aim risk risk_reason before started_at",
    "outcome": "number status code message after by_frame timings ended_at",
    "event": "step kind at data",
    "attachment": "name text",
    "command": "step name arguments",
    "sealed value": "name blob",
    "judgement": "verdict reason code step claim claim_note vacuous tokens cost steps transcript ended_at",
    "screen": "app title fingerprint tree frame withheld digest",
    "batch": "id name spec started_at",
}
_VALUES = {kind: itemgetter(*columns.split()) for kind, columns in COVERED.items()}

# Format 2's columns count unless all are NULL. So old links stand, and filling one in breaks them.
_ADDED = {
    "start": ("rules",),
    "intent": ("step_id", "origin"),
    "outcome": ("sent", "result", "waits", "commands", "known_by"),
    "attachment": ("step", "media_type", "blob"),
}

# Only a damaged file holds bytes in these columns. They are spelled out, so that the hash differs.
_dumps = json.JSONEncoder(check_circular=False, default=lambda value: [repr(value)]).encode


def hash_of(kind: str, row: Row, previous: str = "") -> str:
    """The link that follows `previous` in a session's chain or, without one, the hash of a lone row."""
    added = [row.get(column) for column in _ADDED.get(kind, ())]
    if added.count(None) == len(added):
        added = []
    return hashlib.sha256(_dumps((previous, kind, *_VALUES[kind](row), *added)).encode()).hexdigest()


def steps_of(database: Database, session_id: str) -> list[Row]:
    """With what the hashes cover of their screens."""
    return database.rows(
        """SELECT steps.*, earlier.hash AS before, later.hash AS after,
            earlier.digest AS digest_before, later.digest AS digest_after
        FROM steps LEFT JOIN screens AS earlier ON earlier.id = before_id
        LEFT JOIN screens AS later ON later.id = after_id
        WHERE session_id = ? ORDER BY number""",
        [session_id],
    )


def transcript(steps: list[Row], verdict: str) -> str:
    """A hash of what happened, equal for equal runs: no times, ids or pixels."""
    happened = [
        {
            "action": step["action"],
            "status": step["status"],
            "code": step["code"],
            "aim": step["aim"],
            "before": step["digest_before"],
            "after": step["digest_after"],
        }
        for step in steps
    ]
    return hashlib.sha256(_dumps([happened, verdict]).encode()).hexdigest()
