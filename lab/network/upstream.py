"""The proxy's side of its connections to servers."""

import selectors
import socket
import ssl
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import h11

from lab.network.exchanges import READS, UPGRADED, Headers, NoAnswer, Reply
from lab.network.rules import Request
from lab.tasks.origins import Origin

CONNECT_SECONDS = 60
CHUNK = 65536
LARGEST_HEAD = 256 * 1024
_HOP_BY_HOP = frozenset(
    (
        *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"),
        *("te", "trailer", "transfer-encoding", "upgrade", "expect", "host"),
    )
)


class Peer:
    """One HTTP/1.1 connection, in either role."""

    def __init__(self, connection: socket.socket, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.socket, self.http = connection, h11.Connection(role, LARGEST_HEAD)

    def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self.socket.recv(CHUNK))
        return event

    def send(self, *events: h11.Event) -> None:
        if data := b"".join(self.http.send(event) or b"" for event in events):
            self.socket.sendall(data)

    def body(self) -> Iterator[bytes]:
        while isinstance(event := self.receive(), h11.Data):
            yield bytes(event.data)

    def go_on(self) -> bool:
        """Readies it for another request, and says whether it can take one."""
        if done := self.http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            self.http.start_next_cycle()
        return done


class Servers:
    """The connections that one of the app's connections has needed. `track` is told of each socket."""

    def __init__(self, track: Callable[[socket.socket], None]) -> None:
        self._track = track
        self._idle: dict[Origin, Peer] = {}

    def connect(self, origin: Origin, *, secure: bool) -> socket.socket:
        name = origin.host.strip("[]")
        host = "localhost" if name.endswith(".localhost") else name  # As browsers resolve it.
        with _translated():
            connection = socket.create_connection((host, origin.port), CONNECT_SECONDS)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if secure:
                connection = _trusting_this_machine().wrap_socket(connection, server_hostname=name)
        connection.settimeout(None)  # How long to wait for an answer is up to the app.
        self._track(connection)
        return connection

    @contextmanager
    def ask(self, request: Request, headers: Headers, body: Iterable[bytes]) -> Iterator[Reply]:
        """Sends a write once. Raises NoAnswer, as the reply's chunks may."""
        server, head = self._idle.pop(request.origin, None), None
        if server and _has_closed(server.socket):
            server.socket.close()
        elif server and request.method in READS and isinstance(body, list):
            with suppress(NoAnswer):  # A server may close an idle connection just as it is used.
                head = _send(server, request, headers, body)
        elif server:
            head = _send(server, request, headers, body)
        if server is None or head is None:
            server = Peer(self.connect(request.origin, secure=request.origin.scheme == "https"), h11.CLIENT)
            head = _send(server, request, headers, body)
        try:
            reason, answer = head.reason.decode("latin-1"), decoded(head.headers.raw_items())
            if head.status_code == UPGRADED:
                yield Reply(UPGRADED, answer, reason=reason, stream=server)
            else:
                yield Reply(head.status_code, end_to_end(answer), _chunks(server), reason)
        finally:
            if server.go_on():
                self._idle[request.origin] = server
            else:
                server.socket.close()

    def close(self) -> None:
        for server in self._idle.values():
            server.socket.close()


def decoded(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


def end_to_end(headers: Headers) -> Headers:
    chunked = any(name.lower() == "transfer-encoding" for name, _ in headers)
    left_out = _HOP_BY_HOP | {"content-length"} if chunked else _HOP_BY_HOP
    return [(name, value) for name, value in headers if name.lower() not in left_out]


def _send(
    server: Peer, request: Request, headers: Headers, body: Iterable[bytes]
) -> h11.Response | h11.InformationalResponse:
    own = [("Host", request.origin.authority)]
    if request.header("transfer-encoding") and isinstance(body, list):
        own += [("Content-Length", str(sum(map(len, body))))]
    elif request.header("transfer-encoding"):
        own += [("Transfer-Encoding", "chunked")]
    if request.header("upgrade").lower() == "websocket":
        own += [("Connection", "Upgrade"), ("Upgrade", "websocket")]
    try:
        with _translated():
            target = request.target.encode("latin-1")
            server.send(h11.Request(method=request.method, target=target, headers=encoded(own + headers)))
            for chunk in body:
                server.send(h11.Data(chunk))
            server.send(h11.EndOfMessage())
            while isinstance(head := server.receive(), h11.InformationalResponse):
                if head.status_code == UPGRADED:
                    break
        assert isinstance(head, h11.Response | h11.InformationalResponse)  # h11 raises for anything else.
        return head
    except NoAnswer:
        server.socket.close()
        raise


def _chunks(server: Peer) -> Iterator[bytes]:
    with _translated():
        yield from server.body()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise NoAnswer(f"this machine does not trust its certificate: {error.verify_message}") from None
    except (OSError, UnicodeError) as error:
        raise NoAnswer((getattr(error, "strerror", None) or str(error)).lower()) from None
    except h11.ProtocolError:
        raise NoAnswer("the server broke off, or does not speak HTTP") from None


def _has_closed(idle: socket.socket) -> bool:
    # Not select(), which fails on the high descriptors of a process that holds many phones.
    with selectors.PollSelector() as selector:
        selector.register(idle, selectors.EVENT_READ)
        return bool(selector.select(0))


def _trusting_this_machine() -> ssl.SSLContext:
    """As a browser does, it trusts the roots of the system, such as those that mkcert adds."""
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
