"""The HTTP transport: telling clients apart, and noticing when one has gone."""

import socket
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import psutil
from anyio import to_thread
from mcp.types import UNSUPPORTED_PROTOCOL_VERSION
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lab.agents.tools.over_mcp import http_app
from lab.loopback import LoopbackOnly, TokenRequired, server_token, serving
from simlab.mcp.host import Host
from simlab.mcp.server import build_server

PATH = "/mcp"


class Clients:
    """The newest protocol has no sessions, so nothing in it tells two clients apart. Such a client either
    names itself in the URL, or is sent back to a version with a handshake, as the protocol provides."""

    def __init__(self, app: ASGIApp, host: Host) -> None:
        self._app, self._host = app, host
        self._requests: Counter[str] = Counter()  # Under way, open event streams included.
        self._last_seen: dict[str, float] = {}
        self._lock = threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        version = request.headers.get("mcp-protocol-version", HANDSHAKE_PROTOCOL_VERSIONS[-1])
        if version not in HANDSHAKE_PROTOCOL_VERSIONS and not request.query_params.get("client"):
            return await _needs_a_handshake(version)(scope, receive, send)
        client = client_of(request)
        with self._counting_request(client):
            if request.method == "DELETE" and request.url.path == scope["root_path"] + PATH:
                await to_thread.run_sync(self._host.disconnect, client)
            return await self._app(scope, receive, send)

    def disconnect_idle(self, seconds: float) -> None:
        with self._lock:
            limit = time.monotonic() - seconds
            idle = [
                name for name, seen in self._last_seen.items() if seen < limit and not self._requests[name]
            ]
            for client in idle:
                del self._last_seen[client], self._requests[client]
        for client in idle:
            self._host.disconnect(client)

    @contextmanager
    def _counting_request(self, client: str) -> Iterator[None]:
        with self._lock:
            self._requests[client] += 1
        try:
            yield
        finally:
            with self._lock:
                self._requests[client] -= 1
                self._last_seen[client] = time.monotonic()


def client_of(request: Request) -> str:
    name = request.query_params.get("client")
    return f"named {name}" if name else f"session {request.headers.get('mcp-session-id', '')}"


@contextmanager
def serving_http(
    host: Host, *, address: str, port: int, allow: Collection[str], idle: float
) -> Iterator[tuple[str, Clients]]:
    clients = Clients(http_app(build_server(host, client_of), PATH, idle=idle), host)
    token = server_token("mcp")
    with serving(LoopbackOnly(TokenRequired(clients, token), allow), host=address, port=port) as url:
        yield f"{url}/{token}{PATH}", clients


def own_names() -> list[str]:
    """This machine's name and addresses, by which other machines would call it."""
    families = (socket.AF_INET, socket.AF_INET6)
    addresses = [each for interface in psutil.net_if_addrs().values() for each in interface]
    return [socket.gethostname(), *(each.address for each in addresses if each.family in families)]


def _needs_a_handshake(version: str) -> JSONResponse:
    error = {
        "code": UNSUPPORTED_PROTOCOL_VERSION,
        "message": "Each client gets its own simulator. Use a version with sessions, or add ?client=NAME.",
        "data": {"supported": list(HANDSHAKE_PROTOCOL_VERSIONS), "requested": version[:40]},
    }
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)
