"""A session's requests as people and agents read them. Everything here is redacted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from lab.errors import BadInput
from lab.network.archive import Archive
from lab.network.exchanges import LARGEST_BODY, Exchange, Headers, Message

_SOURCES = {"mock": "mocked", "recording": "from the recording"}


@dataclass(frozen=True, slots=True)
class Side:
    title: str
    headers: Headers
    body: str


@dataclass(frozen=True, slots=True)
class ListedRequest:
    archive: Archive
    exchange: Exchange

    @property
    def url(self) -> str:
        return self.archive.censor.url(self.exchange.url) if self.archive.is_open else self.exchange.url

    @property
    def source(self) -> str:
        return _SOURCES.get(self.exchange.source, "")

    @property
    def sides(self) -> list[Side]:
        """The request and its answer. There are none without the key that sealed them."""
        archive, each = self.archive, self.exchange
        if not archive.is_open:
            return []
        asked = self._side("Request", archive.request_of(each).message, each.request_body is not None)
        if not each.status:
            return [asked]
        return [asked, self._side("Answer", archive.answer_of(each), each.body is not None)]

    def line(self) -> str:
        each = self.exchange
        notes = ", ".join(filter(None, (f"step {each.step}", f"{each.seconds * 1000:.0f} ms", self.source)))
        return f"{each.number:3} {each.method} {self.url[:300]} {each.outcome}  ({notes})"

    def text(self) -> str:
        lines = [self.line().strip()]
        for side in self.sides:
            lines += ["", side.title, *(f"  {name}: {value}" for name, value in side.headers)]
            lines += ["", side.body] if side.body else []
        return "\n".join(lines if self.archive.is_open else [*lines, "The rest is sealed under another key."])

    def to_json(self, *, in_full: bool = False) -> dict[str, Any]:
        names = ("number", "step", "method", "status", "failure", "seconds", "size", "source")
        outline = {name: getattr(self.exchange, name) for name in names} | {"url": self.url}
        sides = self.sides if in_full else ()
        return outline | {side.title.lower(): {"headers": side.headers, "body": side.body} for side in sides}

    def _side(self, title: str, message: Message, kept: bool) -> Side:
        body = self.archive.censor.body(message) if kept else f"[Not kept: past {LARGEST_BODY >> 20} MB]"
        shown = f"[{len(message.body):,} bytes, not shown]" if body is None else body
        return Side(title, self.archive.censor.headers(message.headers), shown)


def listed(archive: Archive, steps: Iterable[int] | None = None) -> list[ListedRequest]:
    wanted = None if steps is None else set(steps)
    return [ListedRequest(archive, e) for e in archive.exchanges if wanted is None or e.step in wanted]


def listed_one(archive: Archive, number: int) -> ListedRequest:
    for each in archive.exchanges:
        if each.number == number:
            return ListedRequest(archive, each)
    raise BadInput(f"The session has no request {number}. It has {len(archive.exchanges)}, numbered from 1.")


def listing(archive: Archive, requests: Iterable[ListedRequest]) -> str:
    nothing = "No request was made." if archive.exists else "The app's requests did not pass the lab's proxy."
    more = f"\nAnd {archive.left_out:,} more, past the limit." if archive.left_out else ""
    return ("\n".join(each.line() for each in requests) or nothing) + more
