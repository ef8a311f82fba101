"""One session's traffic. Each request is noted, and answered by a mock, a recording or its server."""

import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import msgspec

from lab.errors import LabError, StepFailed
from lab.network.archive import ArchiveWriter, Page
from lab.network.censor import Censor, Hidden
from lab.network.exchanges import (
    LARGEST_BODY,
    MOST_BYTES,
    MOST_REQUESTS,
    TUNNEL,
    Exchange,
    Message,
    NoAnswer,
    Part,
    Reading,
    Reply,
    Sent,
)
from lab.network.expectations import ActiveMock, preflight_reply, reply_of, require_requested
from lab.screens.privacy.key import redaction_key
from lab.tasks.network import Mock, Requested

if TYPE_CHECKING:
    from lab.network.playback import Playback

T = TypeVar("T")

PAUSE = 0.05  # Seconds. What arrives after a longer one is another part of its answer.


class Traffic:
    """The proxy's threads call `exchange`, and the session's thread the rest."""

    def __init__(
        self, writer: ArchiveWriter, hidden: Callable[[], Hidden], playback: "Playback | None"
    ) -> None:
        self.playback, self._writer, self._hidden = playback, writer, hidden
        self.is_heard = False  # The app, or its phone, is known to use the proxy.
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._step, self._step_began = 0, time.monotonic()
        self._made: list[tuple[Exchange, Sent]] = []
        self._arriving: dict[int, tuple[Exchange, bytearray]] = {}
        self._mocks: list[ActiveMock] = []
        self._page = Page()
        self._terms: dict[str, object] = {}
        self._unwritten: dict[str, bytes] = {}
        self._bodies: set[str] = set()
        self._bytes = self._left_out = 0
        self._last_hidden: Hidden | None = None

    def greet(self) -> dict[str, object]:
        """Returns what a virtual phone needs to give a page the randomness and clock of a recording."""
        with self._lock:
            if not self._terms:
                self.is_heard, page, playback = True, self._page, self.playback
                page.entropy = playback.entropy if playback else secrets.token_hex(16)
                page.clock_shift = playback.set_clock_back() if playback else 0
                self._terms = {"entropy": page.entropy, "clockShift": page.clock_shift}
        return self._terms

    @contextmanager
    def exchange(
        self, sent: Sent, from_server: Callable[[], AbstractContextManager[Reply]]
    ) -> Iterator[Reply]:
        """Yields the answer to pass on, which is recorded as it is read. Raises NoAnswer if there is none."""
        began, (exchange, body) = time.monotonic(), self._begin(sent)
        try:
            with ExitStack() as stack:
                reply = self._instead_of_the_server(sent, exchange, began)
                reply = reply or stack.enter_context(from_server())
                exchange.status, exchange.reason, exchange.headers = reply.status, reply.reason, reply.headers
                self._note_part(exchange, began, 0)
                yield replace(reply, chunks=self._noted(reply.chunks, exchange, body, began))
        except NoAnswer as error:
            self._note_part(exchange, began, 0)
            exchange.failure, exchange.ended = str(error), True
            raise
        finally:
            self._end(exchange)

    def tunnel(self, origin: str, connect: Callable[[], socket.socket]) -> socket.socket:
        """Records that the app opened a connection which the lab cannot read. A playback opens none."""
        with self.exchange(
            Sent(TUNNEL, origin, Message([], b"")), lambda: nullcontext(Reply(200, []))
        ) as reply:
            connection = connect()
            list(reply.chunks)
        return connection

    def note_blocked(self, method: str, url: str) -> None:
        exchange, _ = self._begin(Sent(method, url, Message([], b"")))
        exchange.source, exchange.failure, exchange.ended = "blocked", "blocked", True
        self._end(exchange)

    def read_for_the_lab(self, source: str, read: Callable[[], T], kind: type[T]) -> T:
        """Returns what `read` gets from outside, and records it. A playback gives the recorded result."""
        value = msgspec.msgpack.decode(self.playback.reading(source), type=kind) if self.playback else read()
        with self._lock:
            self._page.readings.append(Reading(self._step, source, self._keep(msgspec.msgpack.encode(value))))
        return value

    def add_mock(self, mock: Mock) -> None:
        """A later mock comes before an earlier one."""
        with self._lock:
            if not mock.clear:
                return self._mocks.insert(0, ActiveMock(mock))
            same = [e for e in self._mocks if (e.mock.method, e.mock.address) == (mock.method, mock.address)]
            if not same:
                raise StepFailed(
                    f"No mock of {mock.requests} has been set, so none was cleared.", code="declined"
                )
            for each in same:
                each.cleared = True
        return None

    def unused_mocks(self) -> list[Mock]:
        return [each.mock for each in reversed(self._mocks) if not (each.used or each.mock.optional)]

    def require(self, check: Requested) -> None:
        """Raises StepFailed unless the check holds, and LabError if that cannot be told."""
        if not self.is_heard:
            raise LabError(
                "No request has passed the lab's proxy, so nothing is proved. The app has to send its "
                "requests through the proxy that SIMLAB_PROXY names.",
                code="unreadable",
            )
        with self._lock:
            made = list(self._made)
        if self._left_out or (check.reads_bodies and any(each.request_body is None for each, _ in made)):
            raise LabError(
                "The session is past its limits on traffic, so nothing is proved.", code="unreadable"
            )
        require_requested(check, made, Censor(redaction_key(), self._hidden()))

    def begin_step(self, step_id: str, number: int) -> None:
        self._step, self._step_began = number, time.monotonic()
        if self.playback:
            self.playback.begin_step(step_id)

    def end_step(self) -> None:
        if self.playback:
            self.playback.end_step()
        self.flush()

    def close(self) -> None:
        """Records the answers that are still arriving as far as they have come, and then nothing more."""
        if not self._closed.is_set():
            for exchange, _ in list(self._arriving.values()):
                self._end(exchange)
            self.abandon()
            self.flush(last=True)

    def abandon(self) -> None:
        self._closed.set()
        if self.playback:
            self.playback.stop()

    def _instead_of_the_server(self, sent: Sent, exchange: Exchange, began: float) -> Reply | None:
        with self._lock:
            if preflight := preflight_reply(self._mocks, sent):
                exchange.source = "mock"
                return preflight
            if active := next((each for each in self._mocks if each.applies_to(sent)), None):
                active.used += 1
        if active:
            mock = active.mock
            exchange.source = "mock" if mock.answers or mock.fail else "server"
            if self._closed.wait(mock.delay) or mock.fail:
                raise NoAnswer("failed by a mock")
            if mock.answers:
                return reply_of(mock, sent)
        if self.playback:
            exchange.source = "recording"
            return self.playback.answer(sent, began)
        return None

    def _begin(self, sent: Sent) -> tuple[Exchange, bytearray]:
        exchange = Exchange(number=0, step=self._step, method=sent.method, url=sent.url, began=time.time())
        exchange.request_headers, body = sent.message.headers, bytearray()
        with self._lock:
            self.is_heard = True
            if len(self._made) == MOST_REQUESTS:
                self._left_out += 1
                return exchange, body
            exchange.number, exchange.request_body = len(self._made) + 1, self._keep(sent.message.body)
            if exchange.request_body is None:
                sent = replace(sent, message=sent.message._replace(body=b""))
            self._bytes += len(sent.message.body)  # It stays in memory, for checks.
            self._made.append((exchange, sent))
            self._arriving[exchange.number] = exchange, body
        return exchange, body

    def _noted(
        self, chunks: Iterable[bytes], exchange: Exchange, body: bytearray, began: float
    ) -> Iterator[bytes]:
        for chunk in chunks:
            with self._lock:
                exchange.size += len(chunk)
                if len(body) <= LARGEST_BODY:
                    body += chunk
                    self._note_part(exchange, began, len(chunk))
            yield chunk
        exchange.ended = True

    def _note_part(self, exchange: Exchange, began: float, size: int) -> None:
        now, last = time.monotonic(), exchange.parts[-1] if exchange.parts else None
        if last and now - began - last.after_request < PAUSE:
            exchange.parts[-1] = last._replace(size=last.size + size)
        else:
            exchange.parts.append(Part(self._step, now - began, now - self._step_began, size))

    def _end(self, exchange: Exchange) -> None:
        with self._lock:
            _, body = self._arriving.pop(exchange.number, (None, None))
            if body is not None:
                exchange.seconds = round(time.time() - exchange.began, 4)
                exchange.body = self._keep(bytes(body))
                # A copy, since the connection's thread may go on with one that has not ended.
                self._page.exchanges.append(msgspec.structs.replace(exchange, parts=list(exchange.parts)))

    def _keep(self, body: bytes) -> str | None:
        """Returns the name under which the body will be stored, or None if it is past a limit."""
        if not body or len(body) > LARGEST_BODY:
            return None if body else ""
        name = self._writer.name_for(body)
        with self._lock:
            if name not in self._bodies:
                if self._bytes + len(body) > MOST_BYTES:
                    return None
                self._bytes += len(body)
                self._bodies.add(name)
                self._unwritten[name] = self._writer.sealed(body)
        return name

    def flush(self, *, last: bool = False) -> None:
        """Stores the requests that have ended, and what the session now hides, which holds for all."""
        if not self.is_heard or (self._closed.is_set() and not last):
            return
        hidden = self._hidden() if self._made else None
        with self._lock:
            page, bodies, left_out = self._page, self._unwritten, self._left_out if last else 0
            page.hidden, self._last_hidden = None if hidden == self._last_hidden else hidden, hidden
            self._page, self._unwritten = Page(), {}
        if page != Page() or left_out:
            self._writer.write(page, bodies, left_out=left_out)
