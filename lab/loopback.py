"""Serving HTTP to this machine alone: the Host and Origin check, a token, and a server on a thread."""

import ipaddress
import re
import secrets
import socket
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lab.errors import BadInput, LabError
from lab.private_files import key_file

LOOPBACK = "127.0.0.1"
STOP_SECONDS = 2  # For open requests to end, once the server is told to stop.


class LoopbackOnly:
    """Answers 421 to a foreign Host (DNS rebinding) and 403 to any Origin but the server's own.

    `allow` lists further host names or addresses, without ports, by which clients may call it.
    """

    def __init__(self, app: ASGIApp, allow: Collection[str] = ()) -> None:
        self._app = app
        self._allowed = {name.strip("[]").lower() for name in allow}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> PlainTextResponse | None:
        hosts = [host.lower() for host in headers.getlist("host")]
        name = _name_in(hosts[0]) if len(hosts) == 1 else ""
        if not name or not (is_loopback(name) or name in self._allowed):
            return PlainTextResponse("This server does not answer to that Host.", 421)
        # A page on another port of this machine is as foreign as any other, a web app under test above all.
        own = (f"http://{hosts[0]}", f"https://{hosts[0]}")
        if any(origin.lower() not in own for origin in headers.getlist("origin")):
            return PlainTextResponse("This server does not answer pages of another Origin.", 403)
        return None


class TokenRequired:
    """Serves `app` under /TOKEN, and answers 403 to any other path.

    The token stays in the path, since a browser would send a cookie to every other port of the host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._root = app, f"/{token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        first, _, rest = scope["path"][1:].partition("/")
        if secrets.compare_digest(f"/{first}".encode(errors="replace"), self._root.encode()):
            inner = {"root_path": self._root, "path": f"{self._root}/{rest}"}
            return await self._app({**scope, **inner}, receive, send)
        text = "This address lacks the server's token. Use the whole address that it printed when it started."
        return await PlainTextResponse(text, 403)(scope, receive, send)


def server_token(server: str) -> str:
    """Returns this user's lasting token for one kind of server. Deleting its file gives a new one."""
    try:
        path = key_file(f"{server}.token")
        token = path.read_text("ascii", "replace").strip()
    except OSError as error:
        raise BadInput(
            f"The server's token cannot be read or made: {error}. "
            "Point SIMLAB_HOME at a folder you can write to."
        ) from None
    if not re.fullmatch(r"[\w-]{32,}", token):
        raise BadInput(f"{path} must hold 32 or more letters, digits, - or _. Delete it to get a new token.")
    return token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@contextmanager
def serving(app: ASGIApp, *, host: str = LOOPBACK, port: int = 0) -> Iterator[str]:
    """Serves `app` on a thread and gives its URL, with no final slash. Port 0 takes a free one."""
    import uvicorn  # Every session imports this module, and few serve anything.

    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="critical",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=STOP_SECONDS,
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True, name=f"serving {url}")
        thread.start()
        try:
            while not server.started:
                thread.join(0.005)
                if not thread.is_alive():
                    raise LabError(f"The server for {url} did not start.")
            yield url
        finally:
            server.should_exit = True
            thread.join(STOP_SECONDS + 3)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise BadInput(
            f"Cannot listen on {host} port {port}: {cause}. Choose another with --port; 0 takes a free one."
        ) from None
    # Connections inherit this. Without it, a reply sent in two writes waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _name_in(host: str) -> str:
    """The name in a Host header, or nothing if the header holds more than a name and a port."""
    try:
        parts = urlsplit(f"//{host}")
        whole = parts.netloc == host and "@" not in host and parts.port != 0
    except ValueError:
        return ""
    return (parts.hostname or "") if whole else ""
