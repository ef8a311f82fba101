"""One kept-alive HTTP connection on which a request has a total deadline and is sent at most once."""

import io
import json
import select
import socket
import time
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any

from wda.usbmux import HTTPResponseWrapper, http_create

from lab.errors import NotSent, OutcomeUnknown

MAX_REPLY_BYTES = 64 * 2**20
CONNECT_SECONDS = 5.0
IDLE_SECONDS = 20.0  # WDA up to 16.6 closes a connection after 30.

Connect = Callable[[float], socket.socket]  # Given a timeout. Raises OSError.


class _DeadlineReader(io.RawIOBase):
    """A socket timeout restarts with every byte, so it alone cannot end a dribbling reply."""

    def __init__(self, sock: socket.socket, deadline: float) -> None:
        self._sock, self._deadline = sock, deadline
        self._raw = sock.makefile("rb", buffering=0)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._sock.settimeout(left)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class Transport:
    def __init__(self, url: str, connect: Connect | None = None) -> None:
        self._url, self._tunnel = url, connect
        self._connection: HTTPConnection | None = None
        self._used_at = 0.0

    def fetch(self, url: str, method: str, data: object, timeout: float) -> HTTPResponseWrapper:
        """Raises NotSent if no byte left this machine, and OutcomeUnknown after that."""
        deadline = time.monotonic() + timeout
        connection = self._connect(min(timeout, CONNECT_SECONDS))

        def timed_response(sock: socket.socket, **options: Any) -> HTTPResponse:
            return HTTPResponse(_DeadlineReader(sock, deadline), **options)  # type: ignore[arg-type]

        connection.response_class = timed_response  # type: ignore[assignment]
        path = "/" + url.split("/", 3)[3]
        body = None if data is None else json.dumps(data).encode()
        try:
            connection.sock.settimeout(timeout)
            connection.request(method, path, body, {"Content-Type": "application/json"})
            with connection.getresponse() as response:
                content = _read(response)
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                message = f"WDA at {self._url} did not answer within {timeout:g} s."
                raise OutcomeUnknown(message, code="timed_out") from None
            if isinstance(error, OSError | HTTPException):
                raise OutcomeUnknown(f"The connection to WDA at {self._url} broke: {error}.") from None
            raise
        self._used_at = time.monotonic()
        return HTTPResponseWrapper(content, response.status)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self, timeout: float) -> HTTPConnection:
        if self._connection and self._still_open(self._connection):
            return self._connection
        self.close()
        try:
            connection = self._open(timeout)
        except (OSError, HTTPException, ValueError) as error:
            raise NotSent(
                f"Cannot reach WDA at {self._url}: {error}. Nothing was sent. Is it running?"
            ) from None
        self._connection = connection
        return connection

    def _open(self, timeout: float) -> HTTPConnection:
        if self._tunnel:
            connection = HTTPConnection("localhost")
            connection.auto_open, connection.sock = 0, self._tunnel(timeout)
        elif self._url.startswith(("http://", "https://")):
            connection = http_create(self._url)
            connection.timeout = timeout
            connection.connect()
        else:  # facebook-wda's own usbmux client has no timeouts.
            raise OSError("only `simlab device run` has a route to it")
        return connection

    def _still_open(self, connection: HTTPConnection) -> bool:
        """Writing to a connection that the server has closed would turn "not sent" into "unknown"."""
        if connection.sock is None or time.monotonic() - self._used_at > IDLE_SECONDS:
            return False
        poll = select.poll()
        poll.register(connection.sock, select.POLLIN)
        return not poll.poll(0)


def _read(response: HTTPResponse) -> bytes:
    too_long = HTTPException(f"the reply is larger than {MAX_REPLY_BYTES // 2**20} MB")
    if response.length is not None:
        if response.length > MAX_REPLY_BYTES:
            raise too_long
        return response.read()
    content = response.read(MAX_REPLY_BYTES + 1)
    if len(content) > MAX_REPLY_BYTES:
        raise too_long
    return content
