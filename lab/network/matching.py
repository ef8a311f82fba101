"""Whether two requests are the same, but for what an app makes afresh each time: time stamps and nonces."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote

from lab.network.censor import Censor
from lab.network.exchanges import Sent, form_of, leaves, text_of

Fields = Mapping[str, str]

CLOCK_SLACK = 120  # Seconds by which a time stamp may miss what the clock would have made of it.
_INSTANT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?")
_WORD = re.compile(rf"({_INSTANT.pattern}|\d{{1,10}}\.\d+|[A-Za-z0-9-]+)")
_EPOCH = re.compile(r"(\d{10})(?:\.?(\d{1,9}))?")
_RANDOM = re.compile(r"0\.\d{8,}|(?=.*[A-Za-z]\d)(?=.*\d[A-Za-z])[\w+/=.-]{8,}", re.ASCII)
_NAMED_AS_FRESH = re.compile(
    r"^query (?:_|cb)$|(?:nonce|signature|cache[_-]?bust(?:er)?|(?:request|trace|correlation)[_-]?id"
    r"|idempotency[_-]?key)$",
    re.IGNORECASE,
)
_LONGEST_SHOWN, _MOST_SHOWN = 120, 5


def fields_of(sent: Sent) -> dict[str, str]:
    """Returns what makes the request the one that it is. Of its headers, only `Range` counts."""
    address, _, query = sent.url.partition("?")
    parts = address.split("/")
    fields = {"method": sent.method, "origin": "/".join(parts[:3])}
    fields |= {f"path segment {at}": unquote(segment) for at, segment in enumerate(parts[3:], 1)}
    for name, value in leaves(form_of(query)) if query else ():
        fields |= {f"query {name}": value} if value else {"query": fields.get("query", "") + f"{name}&"}
    fields |= body_fields(sent.message.document(), sent.message.content())
    return fields | ({"range": asked} if (asked := sent.message.header("range")) else {})


def body_fields(document: object, content: bytes) -> dict[str, str]:
    if document is None:
        return {"body": text_of(content)} if content else {}
    return {f"body {name}".rstrip(): value for name, value in leaves(document)}


def shape_of(fields: Fields) -> frozenset[tuple[str, str]]:
    """Requests that differ only in fresh values have one shape."""

    def may_be_fresh(name: str, value: str) -> bool:
        words = (value, *_WORD.findall(value))
        return bool(_NAMED_AS_FRESH.search(name[-64:])) or any(
            _RANDOM.fullmatch(word) or _seconds(word) for word in words
        )

    return frozenset((name, "" if may_be_fresh(name, value) else value) for name, value in fields.items())


def fresh_values(
    name: str,
    was: str,
    now: str,
    moves: Collection[float],
    is_given: Callable[[str, str], bool] = lambda was, now: False,
) -> dict[str, str] | None:
    """Maps the time stamps and nonces in one value to those in the other, or returns None if more differs.

    The app's clock has moved by one of `moves` between the two. `is_given` says whether a server or the
    task supplied either word, which makes it an id and no nonce.
    """
    if name in ("method", "origin"):
        return None
    old, new = _WORD.split(was), _WORD.split(now)
    named = _NAMED_AS_FRESH.search(name[-64:])
    if named or len(old) != len(new) or old[::2] != new[::2]:
        old, new = [was], [now]  # Base64 holds signs that part words.
    changed = [(one, other) for one, other in zip(old, new, strict=True) if one != other]
    for one, other in changed:
        if not (named or _are_stamps(one, other, moves) or _are_nonces(one, other)):
            return None
        if len(one) >= 8 and is_given(one, other):
            return None
    return dict(changed)


def _are_nonces(one: str, other: str) -> bool:
    if abs(len(one) - len(other)) > 4 or not (_RANDOM.fullmatch(one) and _RANDOM.fullmatch(other)):
        return False
    # Words with a common beginning or end, such as order-17 and order-18, were not drawn by chance.
    shared = _shared_start(one, other) + _shared_start(one[::-1], other[::-1])
    return min(len(one), len(other)) - shared >= 6


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (x, y) in pairs if x != y), min(len(one), len(other)))


def _are_stamps(one: str, other: str, moves: Collection[float]) -> bool:
    """A time stamp moves with the clock. A time that somebody chose is a round one."""
    was, now = _seconds(one), _seconds(other)
    if was is None or now is None or was % 60 == now % 60 == 0:
        return False
    return any(abs(now - was - move) <= CLOCK_SLACK for move in moves)


def _seconds(word: str) -> float | None:
    if epoch := _EPOCH.fullmatch(word):
        seconds = float(f"{epoch[1]}.{epoch[2] or 0}")
        return seconds if 1e9 < seconds < 2.5e9 else None  # Other ten digits are a telephone number.
    if _INSTANT.fullmatch(word):
        with suppress(ValueError, OverflowError):
            instant = datetime.fromisoformat(word)
            return (instant if instant.tzinfo else instant.replace(tzinfo=UTC)).timestamp()
    return None


def differing(one: Fields, other: Fields) -> list[str]:
    return [name for name in {**one, **other} if one.get(name) != other.get(name)]


def spelled(
    names: list[str], one: Fields, other: Fields, sides: tuple[str, str], censor: Censor
) -> Iterator[str]:
    """Yields a redacted line for each of the first fields that differ."""
    for name in names[:_MOST_SHOWN]:
        was, now = (None if name not in each else censor.field(name, each[name]) for each in (one, other))
        start = max(0, _shared_start(was, now) - 40) if was and now else 0
        yield f"{censor.text(name)}: {_excerpt(was, start)} {sides[0]}, {_excerpt(now, start)} {sides[1]}"
    if len(names) > _MOST_SHOWN:
        yield f"and {len(names) - _MOST_SHOWN} more"


def _excerpt(value: str | None, start: int) -> str:
    if value is None:
        return "not there"
    start = start if len(value) > _LONGEST_SHOWN else 0
    end = start + _LONGEST_SHOWN
    return repr("…" * (start > 0) + value[start:end] + "…" * (end < len(value)))
