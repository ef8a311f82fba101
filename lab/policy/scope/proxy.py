"""The request guard: an HTTP proxy on loopback that forwards only what the rules admit.

h11 reads and writes the app's side, and httpx the server's. No request is passed on as raw bytes, so the
two ends cannot disagree about where one stops.
"""

import selectors
import socket
import socketserver
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

import h11
import httpx

from lab.loopback import LOOPBACK
from lab.policy.scope.requests import LARGEST_WRITE, Dropped, Request, RequestRules
from lab.policy.scope.violations import OutOfScope
from lab.tasks.origins import Origin, split_url

SERVER_SECONDS = 60.0
_TIMEOUTS = httpx.Timeout(SERVER_SECONDS).as_dict()
_CHUNK = 65536
_HOP_BY_HOP = frozenset(
    (
        *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"),
        *(b"te", b"trailer", b"transfer-encoding", b"upgrade", b"expect", b"host"),
    )
)


class Proxy(socketserver.ThreadingTCPServer):
    """Serves from the moment it is made. After the first violation it forwards nothing more."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, rules: RequestRules) -> None:
        super().__init__((LOOPBACK, 0), _Connection)
        self.rules = rules
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}"
        self.violation: OutOfScope | None = None
        self.shut = False  # Once set, nothing more is forwarded.
        self.greeted = False  # A virtual phone has said that it sends everything this way.
        self.counts: Counter[str] = Counter()
        self.clients: set[socket.socket] = set()
        self._stopped = False
        self._writing = 0
        self._changed = threading.Condition()
        self._transports: dict[str, httpx.HTTPTransport] = {}
        self._thread = threading.Thread(target=self._serve, daemon=True, name="request guard")
        self._thread.start()

    def count(self, what: str, violation: OutOfScope | None = None) -> None:
        with self._changed:
            self.counts[what] += 1
            if violation:
                self.violation, self.shut = self.violation or violation, True

    def transport(self, origin: Origin) -> httpx.HTTPTransport:
        with self._changed:
            if origin.scheme not in self._transports:
                # Loading certificates takes longer than a whole session on a virtual phone.
                self._transports[origin.scheme] = httpx.HTTPTransport(verify=origin.scheme == "https")
            return self._transports[origin.scheme]

    @contextmanager
    def writing(self, request: Request) -> Iterator[None]:
        counts = request.method not in ("GET", "HEAD", "OPTIONS")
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
            socket.create_connection((LOOPBACK, self.server_address[1]), timeout=1).close()
        self._thread.join(2)
        self.server_close()
        for client in list(self.clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        for transport in list(self._transports.values()):
            transport.close()

    def _serve(self) -> None:
        while not self._stopped:
            self.handle_request()


class _Connection(socketserver.BaseRequestHandler):
    server: Proxy
    request: socket.socket

    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._http = h11.Connection(h11.SERVER)
        self.server.clients.add(self.request)
        try:
            with suppress(OSError, h11.ProtocolError):
                while self._exchange():
                    self._http.start_next_cycle()
        finally:
            self.server.clients.discard(self.request)

    def _exchange(self) -> bool:
        """Serves one request, and says whether another may follow."""
        try:
            head = self._next()
            if not isinstance(head, h11.Request):
                return False
            self._route(head)
        except OutOfScope as violation:
            self.server.count("aborted", violation)
            self._answer(403, "The session's scope does not allow this request.")
        except Dropped:
            self.server.count("dropped")
            self._answer(403, "The session's scope cuts this request off.")
        except h11.RemoteProtocolError:
            self._answer(400, "This is not valid HTTP/1.1.")
        except (httpx.HTTPError, httpx.InvalidURL, OSError):
            self._answer(502, "The server did not answer.")
        return self._http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}

    def _route(self, head: h11.Request) -> None:
        rules, method, target = self.server.rules, head.method.decode(), head.target.decode("latin-1")
        if self.server.shut:
            raise Dropped
        if (method, target) == ("OPTIONS", "*"):
            self.server.greeted = True
            return self._answer(200, "")
        if method == "CONNECT":
            return self._tunnel(rules.admit_tunnel(target))
        if target.startswith("/"):  # Not from a proxy's client: a port scan, or a stray web page.
            return self._answer(400, "This is a proxy. Give the whole URL.")
        origin, rest = split_url(target) or (None, "")
        rest = rest.partition("#")[0]
        request = Request(
            method=method,
            origin=rules.admit(origin),
            target=rest if rest.startswith("/") else f"/{rest}",
            headers=[(name.decode(), value.decode("latin-1")) for name, value in head.headers],
        )
        with self.server.writing(request):
            self._forward(request, head)
        return None

    def _forward(self, request: Request, head: h11.Request) -> None:
        rules = self.server.rules
        headers = [(b"Host", request.origin.authority.encode()), *_end_to_end(head.headers.raw_items())]
        chunked = bool(request.header("transfer-encoding"))
        if chunked and request.header("content-length"):
            raise h11.RemoteProtocolError("two lengths")
        content: bytes | Iterable[bytes]
        if rules.reads_bodies or not (chunked or request.header("content-length")):
            content = self._whole_body()
            if rules.reads_bodies and rules.check_write(request, content):
                self.server.count("writes")
        else:
            content = self._body()
        if self.server.shut:
            raise Dropped
        self.server.count("forwarded")
        outgoing = httpx.Request(
            request.method,
            str(request.origin),
            headers=headers,
            content=content,
            # The target that was judged is the one that is sent; httpx would tidy it.
            extensions={"target": request.target.encode("latin-1"), "timeout": _TIMEOUTS},
        )
        with closing(self.server.transport(request.origin).handle_request(outgoing)) as response:
            if 300 <= response.status_code < 400:
                for location in response.headers.get_list("location"):
                    rules.check_redirect(request, location)
            self._send(
                h11.Response(status_code=response.status_code, headers=_end_to_end(response.headers.raw))
            )
            for chunk in response.iter_raw():
                self._send(h11.Data(chunk))
            self._send(h11.EndOfMessage())

    def _tunnel(self, origin: Origin) -> None:
        self._whole_body()
        with socket.create_connection((origin.host.strip("[]"), origin.port), SERVER_SECONDS) as server:
            self.server.count("tunnels")
            self._send(h11.Response(status_code=200, headers=[]))
            server.sendall(self._http.trailing_data[0])
            # Not select(), which fails on the high descriptors of a process that holds many phones.
            with selectors.DefaultSelector() as ends:
                ends.register(self.request, selectors.EVENT_READ, (self.request, server))
                ends.register(server, selectors.EVENT_READ, (server, self.request))
                while True:
                    for source, sink in (key.data for key, _ in ends.select()):
                        if not (chunk := source.recv(_CHUNK)) or self.server.shut:
                            return
                        sink.sendall(chunk)

    def _body(self) -> Iterator[bytes]:
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))
        while isinstance(event := self._next(), h11.Data):
            yield bytes(event.data)

    def _whole_body(self) -> bytes:
        """Reads the body, but stops just past the limit, which the rules then refuse."""
        body = bytearray()
        for chunk in self._body():
            body += chunk
            if len(body) > LARGEST_WRITE:
                break
        return bytes(body)

    def _next(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(self.request.recv(_CHUNK))
        return event

    def _send(self, event: h11.Event) -> None:
        self.request.sendall(self._http.send(event) or b"")

    def _answer(self, status: int, text: str) -> None:
        """Does nothing once a response has begun: the closed connection then says that it failed."""
        if self._http.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(text)))]
            self._send(h11.Response(status_code=status, headers=[*headers, ("Connection", "close")]))
            self._send(h11.Data(text.encode()))
            self._send(h11.EndOfMessage())


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers if name.lower() not in _HOP_BY_HOP]
