"""An HTTP proxy on loopback that passes on what its rules admit, and lets a session's traffic see it.

h11 reads and writes both sides. No request is passed on as raw bytes, so the two ends cannot disagree
about where one stops.
"""

import json
import selectors
import socket
import socketserver
import ssl
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain
from weakref import WeakSet

import h11

from lab.errors import Halted
from lab.network.exchanges import LARGEST_BODY, READS, TUNNEL, Message, NoAnswer, Reply, Sent
from lab.network.rules import Blocked, Dropped, Request, Rules
from lab.network.traffic import Traffic
from lab.network.upstream import CHUNK, Peer, Servers, decoded, encoded, end_to_end
from lab.tasks.origins import Origin, split_url

LOOPBACK = "127.0.0.1"  # Not imported: lab.loopback brings a web server with it.
FAILURE_HEADER = "Simlab-Failure"
_TLS_RECORD = b"\x16"
# No client accepts two lengths. A browser answers a bare hang-up by sending the request again.
_BROKEN = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 1\r\nContent-Length: 2\r\nConnection: close\r\n\r\n"


class Proxy(socketserver.ThreadingTCPServer):
    """Serves from the moment it is made, on `port` if that is free. A violation shuts it."""

    daemon_threads = allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, rules: Rules, traffic: Traffic | None = None, port: int = 0) -> None:
        super().__init__((LOOPBACK, port), _Connection)
        self.rules, self.traffic = rules, traffic
        self.port = self.socket.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.violation: Halted | None = None
        self.shut = False  # Once set, nothing more is forwarded.
        self.greeted = False  # A virtual phone has said that it sends everything this way.
        self.counts: Counter[str] = Counter()
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self._stopped = False
        self._writing = 0
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._serve, daemon=True, name="proxy")
        self._thread.start()

    def server_bind(self) -> None:
        try:
            super().server_bind()
        except OSError:
            self.socket.bind((LOOPBACK, 0))

    def count(self, what: str, violation: Halted | None = None) -> None:
        with self._changed:
            self.counts[what] += 1
            if violation:
                self.violation, self.shut = self.violation or violation, True

    def track(self, connection: socket.socket) -> None:
        """Has `stop` cut it off."""
        with self._changed:
            self._sockets.add(connection)
            if self._stopped:
                _cut_off(connection)

    @contextmanager
    def writing(self, request: Request) -> Iterator[None]:
        counts = request.method not in READS
        with self._changed:
            self._writing += counts
        try:
            yield
        finally:
            with self._changed:
                self._writing -= counts
                self._changed.notify_all()

    def wait_for_writes(self, seconds: float) -> bool:
        """Whether every write that was under way has been answered."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._writing, seconds)

    def stop(self) -> None:
        if self._stopped:
            return
        self._stopped = self.shut = True
        with suppress(OSError):  # Wakes the loop, which so never has to poll.
            socket.create_connection((LOOPBACK, self.port), timeout=1).close()
        self._thread.join(2)
        self.server_close()
        with self._changed:
            for connection in list(self._sockets):
                _cut_off(connection)

    def _serve(self) -> None:
        while not self._stopped:
            self.handle_request()


class _Connection(socketserver.BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.server.track(self.request)
        self._app, self._servers = Peer(self.request, h11.SERVER), Servers(self.server.track)
        self._within = ""  # The origin of the tunnel whose requests are being read.
        with closing(self._servers), suppress(OSError, h11.ProtocolError):
            while self._exchange():
                pass
        if self._app.socket is not self.request:
            self._app.socket.close()

    def _exchange(self) -> bool:
        """Serves one request, and says whether another may follow."""
        app, head = self._app, None
        try:
            if not isinstance(head := app.receive(), h11.Request):
                return False
            self._route(head)
        except (Halted, Dropped, Blocked) as refusal:
            assert isinstance(head, h11.Request)
            self._refuse(head, refusal)
        except NoAnswer as failure:
            assert isinstance(head, h11.Request)
            self._fail(head, str(failure))
        except h11.RemoteProtocolError:
            self._answer(400, "This is not valid HTTP/1.1.")
        return self._app is not app or app.go_on()

    def _route(self, head: h11.Request) -> None:
        rules, method, url = self.server.rules, head.method.decode(), self._url_of(head)
        if self.server.shut:
            raise Dropped
        if (method, url) == ("OPTIONS", "*"):
            return self._greet()
        if method == TUNNEL:
            return self._tunnel(rules.admit_tunnel(url, readable=self.server.greeted))
        if url.startswith("/"):  # Not from a proxy's client: a port scan, or a stray web page.
            return self._answer(400, "This is a proxy. Give the whole URL.")
        origin, rest = split_url(url) or (None, "")
        rest = rest.partition("#")[0]
        request = Request(
            method=method,
            origin=rules.admit(origin),
            target=rest if rest.startswith("/") else f"/{rest}",
            headers=decoded(head.headers),
        )
        with self.server.writing(request):
            return self._forward(request, head)

    def _url_of(self, head: h11.Request) -> str:
        target = head.target.decode("latin-1")
        return self._within + target if target.startswith("/") else target

    def _greet(self) -> None:
        self.server.greeted, traffic = True, self.server.traffic
        terms = {"scoped": self.server.rules.is_a_scope} | (traffic.greet() if traffic else {})
        self._answer(200, json.dumps({"simlab": terms}))

    def _forward(self, request: Request, head: h11.Request) -> None:
        rules, traffic = self.server.rules, self.server.traffic
        if request.header("transfer-encoding") and request.header("content-length"):
            raise h11.RemoteProtocolError("two lengths")
        headers, (start, body) = end_to_end(decoded(head.headers.raw_items())), self._body()
        if rules.reads_bodies and rules.check_write(request, start):
            self.server.count("writes")
        if self.server.shut:
            raise Dropped
        self.server.count("forwarded")
        ask = partial(self._servers.ask, request, headers, body)
        sent = Sent(request.method, f"{request.origin}{request.target}", Message(headers, start))
        with traffic.exchange(sent, ask) if traffic else ask() as reply:
            for name, value in reply.headers if 300 <= reply.status < 400 else ():
                if name.lower() == "location":
                    rules.check_redirect(request, value)
            self._pass_on(reply)

    def _pass_on(self, reply: Reply) -> None:
        kind = h11.InformationalResponse if reply.stream else h11.Response
        reason = reply.reason.encode("latin-1")
        self._app.send(kind(status_code=reply.status, headers=encoded(reply.headers), reason=reason))
        if reply.stream:
            self._app.socket.sendall(reply.stream.http.trailing_data[0])
            return self._pump(reply.stream.socket)
        for chunk in reply.chunks:
            self._app.send(h11.Data(chunk))
        return self._app.send(h11.EndOfMessage())

    def _body(self) -> tuple[bytes, Iterable[bytes]]:
        """Returns the body up to just past what can be kept, and all of it in pieces."""
        if self._app.http.they_are_waiting_for_100_continue:
            self._app.send(h11.InformationalResponse(status_code=100, headers=[]))
        start, rest = bytearray(), self._app.body()
        for chunk in rest:
            start += chunk
            if len(start) > LARGEST_BODY:
                return bytes(start), chain([bytes(start)], rest)
        return bytes(start), [bytes(start)] if start else []

    def _tunnel(self, origin: Origin) -> None:
        self._body()
        opened, traffic = h11.Response(status_code=200, headers=[]), self.server.traffic
        if self.server.greeted and not self._within:
            self._app.send(opened)
            return self._read_within(origin)
        connect = partial(self._servers.connect, origin, secure=False)
        with traffic.tunnel(str(origin), connect) if traffic else connect() as server:
            self.server.count("tunnels")
            self._app.send(opened)
            return self._pump(server)

    def _read_within(self, origin: Origin) -> None:
        """A virtual phone's browser accepts the proxy's certificate, and the proxy checks the server's."""
        from lab.network.certificates import browser_facing_context

        connection, secure = self._app.socket, self._app.socket.recv(1, socket.MSG_PEEK) == _TLS_RECORD
        if secure:
            connection = browser_facing_context().wrap_socket(connection, server_side=True)
            self.server.track(connection)
        self._app = Peer(connection, h11.SERVER)
        self._within = str(origin._replace(scheme="https" if secure else "http"))

    def _pump(self, server: socket.socket) -> None:
        app = self._app.socket
        server.sendall(self._app.http.trailing_data[0])
        with selectors.PollSelector() as ends:
            ends.register(app, selectors.EVENT_READ, (app, server))
            ends.register(server, selectors.EVENT_READ, (server, app))
            while True:
                for source, sink in (key.data for key, _ in ends.select()):
                    source.setblocking(False)  # What came may be TLS's own, with nothing in it to read.
                    try:
                        chunk = source.recv(CHUNK)
                    except ssl.SSLWantReadError:
                        continue
                    finally:
                        source.setblocking(True)
                    if not chunk or self.server.shut:
                        return
                    sink.sendall(chunk)

    def _refuse(self, head: h11.Request, refusal: Exception) -> None:
        if traffic := self.server.traffic:
            traffic.note_blocked(head.method.decode(), self._url_of(head))
        if isinstance(refusal, Halted):
            self.server.count("aborted", refusal)
            self._answer(403, "The session's scope does not allow this request.")
        elif isinstance(refusal, Dropped):
            self.server.count("dropped")
            self._answer(403, "The session's scope cuts this request off.")
        else:
            self._fail(head, "it was blocked")

    def _fail(self, head: h11.Request, cause: str) -> None:
        """A page that does not open is told why. Any other request fails as it does with no network."""
        if head.method == TUNNEL.encode() or b"upgrade-insecure-requests" in dict(head.headers):
            self._answer(502, "", (FAILURE_HEADER, cause.encode("ascii", "replace").decode().strip()))
        elif self._app.http.our_state is h11.SEND_RESPONSE:
            self._app.socket.sendall(_BROKEN)

    def _answer(self, status: int, text: str, *more: tuple[str, str]) -> None:
        """Does nothing once a response has begun: the closed connection then says that it failed."""
        if self._app.http.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(text))), *more]
            self._app.send(h11.Response(status_code=status, headers=[*headers, ("Connection", "close")]))
            self._app.send(h11.Data(text.encode()), h11.EndOfMessage())


def _cut_off(connection: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)  # Under TLS too, whose reader then just ends.
