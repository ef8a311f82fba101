"""A session's traffic in the store: an outline of each request in clear, and all else sealed."""

import hmac
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from urllib.parse import unquote

import msgspec
import zstandard

from lab.network.censor import Censor, Hidden
from lab.network.exchanges import Exchange, Message, Reading, Sent
from lab.screens.privacy.cipher import Cipher
from lab.screens.privacy.key import key_id, redaction_key
from recorder.errors import Damaged
from recorder.recording import Recording
from recorder.records import REQUESTS
from recorder.store import Store

_PAGE = "requests/"
_BODY = "body/"
_IN_CLEAR = ("number", "step", "method", "began", "seconds", "status", "size", "ended", "source")


class Page(msgspec.Struct, omit_defaults=True):
    """What was sealed at one time. A later page's `hidden` replaces an earlier one's."""

    exchanges: list[Exchange] = []
    readings: list[Reading] = []
    hidden: Hidden | None = None
    entropy: str = ""  # What the page's random values were drawn from.
    clock_shift: float = 0  # Seconds by which the page's clock was ahead.


class ArchiveWriter:
    def __init__(self, store: Store, recording: Recording, scrub: Callable[[str], str]) -> None:
        self._store, self._recording, self._scrub = store, recording, scrub
        self._key, self._pages = redaction_key(), 0
        self._cipher = Cipher(self._key)
        self._censor = Censor(self._key, Hidden())

    def name_for(self, body: bytes) -> str:
        return hmac.digest(self._key, b"simlab body\0" + body, "sha256").hex()[:32]

    def sealed(self, body: bytes) -> bytes:
        """Equal bodies give equal bytes, which the store keeps once. Any thread may call it."""
        return self._cipher.seal_bytes(zstandard.compress(body, 1))

    def write(self, page: Page, sealed_bodies: Mapping[str, bytes], *, left_out: int = 0) -> None:
        outlines = [
            {name: getattr(each, name) for name in _IN_CLEAR}
            | {"url": self._address(each.url), "failure": self._scrub(each.failure)}
            for each in page.exchanges
        ]
        sealed_page = self.sealed(msgspec.msgpack.encode(page))
        with self._store.transaction():
            for name, sealed in sealed_bodies.items():
                self._recording.seal(_BODY + name, sealed)
            self._recording.seal(f"{_PAGE}{self._pages}", sealed_page)
            self._recording.event(
                REQUESTS, {"requests": outlines} | ({"left_out": left_out} if left_out else {})
            )
        self._pages += 1

    def _address(self, url: str) -> str:
        return self._censor.text(self._scrub(unquote(url.partition("?")[0])))[:2000]


class _Outlines(msgspec.Struct):
    requests: list[Exchange] = []
    left_out: int = 0


class Archive:
    """Without the key that sealed it, it gives the outlines alone."""

    def __init__(self, store: Store, session_id: str) -> None:
        self._store, self.session = store, store.session(session_id)
        self._events = store.events(self.session.start.id, REQUESTS)
        self.exists = bool(self._events)  # False if the session's traffic did not pass the lab.
        self._open = lru_cache(256)(self._opened)

    @cached_property
    def is_open(self) -> bool:
        return self.exists and key_id(redaction_key()) == self.session.start.key_id

    @cached_property
    def censor(self) -> Censor:
        hidden = next((page.hidden for page in reversed(self._pages) if page.hidden), Hidden())
        return Censor(redaction_key(), hidden)

    @property
    def written(self) -> bytes:
        """All the text that the session's task and agent supplied."""
        steps = [step.action for step in self._store.steps(self.session.start.id)]
        text = json.dumps([self.session.start.task, steps], ensure_ascii=False)
        return self._cipher.open(text).encode(errors="replace")

    @cached_property
    def exchanges(self) -> list[Exchange]:
        found = [each for page in self._pages for each in page.exchanges]
        found = found or [each for outlines in self._outlines for each in outlines.requests]
        return sorted(found, key=lambda each: each.number)

    @property
    def left_out(self) -> int:
        """How many requests came after the limit."""
        return sum(outlines.left_out for outlines in self._outlines)

    @property
    def readings(self) -> list[Reading]:
        return [each for page in self._pages for each in page.readings]

    @property
    def first_page(self) -> Page:
        return self._pages[0] if self._pages else Page()

    def body(self, name: str | None) -> bytes:
        return self._open(_BODY + name) if name else b""

    def request_of(self, exchange: Exchange) -> Sent:
        message = Message(exchange.request_headers, self.body(exchange.request_body))
        return Sent(exchange.method, exchange.url, message)

    def answer_of(self, exchange: Exchange) -> Message:
        return Message(exchange.headers, self.body(exchange.body))

    @cached_property
    def _outlines(self) -> Sequence[_Outlines]:
        try:
            return [msgspec.convert(event.data, _Outlines) for event in self._events]
        except msgspec.ValidationError:
            raise self._damaged() from None

    @cached_property
    def _pages(self) -> list[Page]:
        if not self.is_open:
            return []
        try:
            return [
                msgspec.msgpack.decode(self._opened(f"{_PAGE}{at}"), type=Page)
                for at in range(len(self._events))
            ]
        except msgspec.DecodeError:
            raise self._damaged() from None

    @cached_property
    def _cipher(self) -> Cipher:
        return Cipher(redaction_key())

    @cached_property
    def _blobs(self) -> dict[str, str]:
        query = "SELECT name, blob FROM sealed WHERE session_id = ?"
        return {row["name"]: row["blob"] for row in self._store.database.rows(query, [self.session.start.id])}

    def _opened(self, name: str) -> bytes:
        blob = self._blobs.get(name)
        packed = self._cipher.open_bytes(self._store.blob(blob)) if blob else None
        if packed is None:
            raise self._damaged()
        return zstandard.decompress(packed)

    def _damaged(self) -> Damaged:
        return Damaged(
            f"The requests of session {self.session.start.id} cannot be read. "
            "`simlab verify` lists any damage."
        )
