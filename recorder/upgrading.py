"""Give rows of format 1 the facts that format 2 records. Stored rows, and so their hashes, never change."""

import re

from recorder.database import Row
from recorder.records import Json, KnownBy, Status

_SEND_NOTHING = {"visible", "value", "looks_like", "wait"}


def session(row: Row) -> Row:
    return row if row.get("rules") is not None else row | {"rules": 1}


def step(row: Row) -> Row:
    """Takes a row whose JSON is parsed. One of format 2 is returned as it is."""
    if row.get("step_id") is not None:
        return row
    action = row["action"] if isinstance(row["action"], dict) else {}
    timed = isinstance(row["timings"], dict) and "send" in row["timings"]
    sent = timed and row["status"] != Status.NOT_SENT and not _SEND_NOTHING & action.keys()
    result = _result(action, str(row["message"])) if row["status"] == Status.OK else {}
    known_by = (KnownBy.FRAME if row["by_frame"] else KnownBy.TREE) if row["after_id"] else None
    added = {"step_id": "", "origin": None, "sent": sent, "result": result, "waits": (), "known_by": known_by}
    return row | added


def _result(action: Json, message: str) -> Json:
    if "clipboard" in action:
        given = action["clipboard"]
        return {"text": message} if (given.get("text") if isinstance(given, dict) else given) is None else {}
    if found := re.match(r"Found after (\d{1,6}) page", message):
        return {"pages": int(found[1])}
    return {"read_list": True} if message == "The rest of the list was read too." else {}
