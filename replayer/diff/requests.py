"""The first of two sessions' requests that differ: in being made, in what they sent, or in their answers."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import indent

from lab.network.archive import Archive
from lab.network.exchanges import READS, Exchange
from lab.network.listing import ListedRequest
from lab.network.matching import Fields, body_fields, differing, fields_of, fresh_values, shape_of, spelled
from recorder.store import Store
from replayer.diff.screens import Rules

_SIDES = ("in A", "in B")


@dataclass(frozen=True, slots=True, kw_only=True)
class RequestChange:
    a: int | None  # The request's number in each session.
    b: int | None
    step: int  # In B, if B made it.
    method: str
    url: str
    notes: tuple[str, ...]
    in_outcome: bool = False  # One failed, or had another status.

    def text(self) -> str:
        which = f"request {self.b} of B" if self.b else f"request {self.a} of A"
        heading = f"{self.method} {self.url} ({which}, step {self.step})"
        return heading + "\n" + indent("\n".join(self.notes), "  ")


def request_changes(store: Store, a: str, b: str, rules: Rules) -> list[RequestChange]:
    """Returns the first change and, if it is a later one, the first in an outcome. Both are redacted."""
    one, other = Archive(store, a), Archive(store, b)
    if not (one.is_open and other.is_open):
        return []
    found: list[RequestChange] = []
    for x, y in _pairs(one, other, rules):
        in_outcome = bool(
            x and y and x.outcome != y.outcome and (x.ended or x.status) and (y.ended or y.status)
        )
        if found and not in_outcome:
            continue
        if notes := tuple(_notes(one, x, other, y, rules, in_outcome)):
            made = ListedRequest(other, y) if y else ListedRequest(one, x) if x else None
            assert made is not None
            found.append(
                RequestChange(
                    a=x.number if x else None,
                    b=y.number if y else None,
                    step=made.exchange.step,
                    method=made.exchange.method,
                    url=made.url[:300],
                    notes=notes,
                    in_outcome=in_outcome,
                )
            )
        if in_outcome:
            break
    return found


def _pairs(one: Archive, other: Archive, rules: Rules) -> list[tuple[Exchange | None, Exchange | None]]:
    """Pairs requests for one path in their order. A read that is only repeated more often is left out."""

    def key(archive: Archive, exchange: Exchange) -> object:
        fields = fields_of(archive.request_of(exchange))
        path = {name: rules.comparable(text) for name, text in fields.items() if name.startswith("path")}
        return exchange.method, shape_of(path)

    waiting: dict[object, deque[Exchange]] = defaultdict(deque)
    for each in one.exchanges:
        waiting[key(one, each)].append(each)
    pairs: list[tuple[Exchange | None, Exchange | None]] = []
    last: dict[object, Exchange] = {}
    for each in other.exchanges:
        if waiting[its_key := key(other, each)]:
            last[its_key] = waiting[its_key].popleft()
            pairs.append((last[its_key], each))
        else:
            pairs.append((last.get(its_key) if each.method in READS else None, each))
    for its_key, rest in waiting.items():
        pairs += [(each, None) for each in rest if each.method not in READS or its_key not in last]
    # One that B lacks comes after those of its step, which may be why.
    return sorted(pairs, key=lambda pair: (next(each.step for each in pair[::-1] if each), pair[1] is None))


def _notes(
    one: Archive, x: Exchange | None, other: Archive, y: Exchange | None, rules: Rules, in_outcome: bool
) -> Iterator[str]:
    if not (x and y):
        yield f"Only {'A' if x else 'B'} made it."
        return

    def changed(was: Fields, now: Fields) -> Iterator[str]:
        was, now = ({name: rules.comparable(text) for name, text in each.items()} for each in (was, now))
        moves = (0, y.began - x.began)
        names = [
            name
            for name in differing(was, now)
            if name != "origin"
            and not (name in was and name in now and fresh_values(name, was[name], now[name], moves))
        ]
        yield from spelled(names, was, now, _SIDES, one.censor.together_with(other.censor))

    if in_outcome:
        yield f"Its outcome is {x.outcome} in A and {y.outcome} in B."
    yield from (
        f"Sent {line}" for line in changed(fields_of(one.request_of(x)), fields_of(other.request_of(y)))
    )
    if x.body != y.body and x.ended and y.ended and not in_outcome:
        answers = (one.answer_of(x), other.answer_of(y))
        yield from (
            f"Answered {line}" for line in changed(*(body_fields(m.document(), m.content()) for m in answers))
        )
