"""`${unique}` and `${today}`: values that each session makes for itself as it starts."""

import hashlib
import re
from datetime import date, timedelta

UNIQUE = "unique"
_TODAY = re.compile(r"today(?:([+-]\d{1,5}))?(?::((?:%-?[aAbBdejmyY]|[^%])*%-?[aAbBdejmyY][^%]*))?")
_LETTERS = "bcdfghjkmnpqrstvwxz"  # They spell no word, and look like no number, date or code.
_LENGTH = 8


def is_made(name: str) -> bool:
    return name == UNIQUE or (len(name) < 100 and bool(_TODAY.fullmatch(name)))


def make_value(name: str, *, seed: int, now: float, session_id: str) -> str:
    """Returns the value for a session that starts at `now`, in Unix seconds."""
    if name != UNIQUE:
        return _day(name, date.fromtimestamp(now))
    digest = hashlib.sha256(f"{seed} {now!r} {session_id}".encode()).digest()
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:_LENGTH])


def _day(name: str, today: date) -> str:
    found = _TODAY.fullmatch(name)
    assert found is not None
    return (today + timedelta(days=int(found[1] or 0))).strftime(found[2] or "%Y-%m-%d")
