"""Serves a virtual phone over HTTP."""

import contextlib
import ipaddress
import socket
import socketserver
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

from lab.virtual.app import App
from lab.virtual.apps.catalogue import built_in_apps
from lab.virtual.arguments import Arguments
from lab.virtual.errors import InvalidArgument
from lab.virtual.options import SIMULATOR_ANIMATION, SIMULATOR_LATENCY, Setup
from lab.virtual.phone import Phone
from lab.virtual.wda.dispatch import ROUTE_NAMES, Dispatcher, Dropped, Exited, Reply
from lab.virtual.wda.runner import Identity, Runner

LARGEST_BODY = 1_000_000
DRIBBLE_PAUSE = 0.05


class Server(socketserver.ThreadingTCPServer):
    """One phone on one port. Raises InvalidArgument for a bad option and OSError for a bad address.

    `apps` are added to the built-in ones, and replace any with the same bundle id. `conditions` are
    those of POST /simlab/reset: seed, model, appearance, locale, animation, latency and drift.
    """

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(
        self,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        as_device: bool = False,
        simulator: bool = False,
        faults: Sequence[str | Mapping[str, object]] = (),
        apps: Sequence[App] = (),
        upgraded_at: str | None = None,
        **conditions: object,
    ) -> None:
        base = Setup(latency=SIMULATOR_LATENCY, animation=SIMULATOR_ANIMATION) if simulator else Setup()
        setup = base.changed(Arguments(conditions, "The phone"))
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), Handler)
        address, port = self.socket.getsockname()[:2]
        self.loopback = _is_loopback(address)
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        self.url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
        # The same machine and port give the same phone again, as a real one keeps its UDID.
        udid = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{socket.gethostname()}/{self.url}")).upper()
        identity = Identity(udid, reachable, port, as_device, upgraded_at)
        try:
            runner = Runner(identity, setup, [*built_in_apps(), *apps], faults, ROUTE_NAMES)
        except InvalidArgument:
            self.server_close()
            raise
        self.dispatcher = Dispatcher(runner)
        self.connections: set[socket.socket] = set()
        self.stopped = threading.Event()
        self.died = False

    @property
    def phone(self) -> Phone:
        return self.dispatcher.runner.phone

    def run(self) -> None:
        """Serve until `stop` is called."""
        try:
            while not self.stopped.is_set():
                self.handle_request()
        finally:
            self.server_close()
            self.dispatcher.runner.abandoned.set()
            for connection in list(self.connections):
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            with self.dispatcher.lock:
                self.dispatcher.runner.close()

    def stop(self) -> None:
        if self.stopped.is_set():
            return
        self.stopped.set()
        url = urlsplit(self.url)
        with contextlib.suppress(OSError):  # Wakes the loop, which so never has to poll.
            socket.create_connection((url.hostname, url.port or 0), timeout=1).close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with contextlib.suppress(OSError, Dropped):
                super().handle()
        except Exited:
            self.server.died = True
            self.server.stop()
        finally:
            self.server.connections.discard(self.connection)

    def respond(self) -> None:
        if self.server.stopped.is_set():
            raise Dropped
        if refusal := self._refusal():
            self.close_connection = True
            error = InvalidArgument(refusal[1])
            error.status = refusal[0]
            self._send(self.server.dispatcher.refusal(error))
            return
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise Dropped  # Half a tap would read as one with no point, which lands in the centre.
        if (self.command, self.path) == ("GET", "/health"):
            self._send(Reply(200, b"I-AM-ALIVE"), "text/plain")
        elif (self.command, self.path) == ("GET", "/wda/shutdown"):
            self._send(Reply(200, b"Shutting down"), "text/plain")
            self.server.stop()
        else:
            self._send(self.server.dispatcher.serve(self.command, self.path, body))

    do_GET = do_POST = do_DELETE = do_PUT = do_OPTIONS = respond

    def _refusal(self) -> tuple[int, str] | None:
        host = self.headers.get("Host", "localhost")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        length = self.headers.get("Content-Length", "0")
        if "Origin" in self.headers:
            return 403, "Requests from web pages are refused. Send no Origin header."
        if self.server.loopback and not _is_loopback(name):
            return 421, f"This phone answers only to a loopback Host. Use {self.server.url}."
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            return 411, "Send the body with a Content-Length."
        if len(length) > 20 or int(length) > LARGEST_BODY:
            return 413, f"A request body may have at most {LARGEST_BODY} bytes."
        return None

    def _send(self, reply: Reply, content_type: str = "application/json;charset=UTF-8") -> None:
        head = (
            f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}\r\n"
            f"Content-Type: {content_type}\r\nContent-Length: {len(reply.body)}\r\n"
            f"Connection: {'close' if self.close_connection else 'keep-alive'}\r\n\r\n"
        ).encode()
        if not reply.dribble:
            self.wfile.write(head + reply.body)
            return
        self.wfile.write(head)
        size = len(reply.body)
        pieces = min(size, max(1, round(reply.dribble / DRIBBLE_PAUSE)))
        for index in range(pieces):
            # The gaps stay short whatever the total, so that only a total deadline catches it.
            self.server.stopped.wait(min(reply.dribble / pieces, 0.5))
            self.wfile.write(reply.body[size * index // pieces : size * (index + 1) // pieces])

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: a path can hold what a client typed."""


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@contextlib.contextmanager
def serving(**options: Any) -> Iterator[Server]:
    """Serve a phone from a thread. Takes the options of `Server`, and yields it for `.url` and `.phone`."""
    server = Server(**options)
    thread = threading.Thread(target=server.run, name="virtual-phone", daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()
