"""Many TCP connections over one byte stream. The same code runs in the lab and in a container.

An end names the route that it wants, never an address, and the other end looks that name up in its own
table. So a container reaches what the lab has listed, whatever runs inside it. Standard library only.
"""

import itertools
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from queue import SimpleQueue
from typing import IO

Address = tuple[str, int]

HEADER = struct.Struct("!BII")  # Kind, connection, length.
CHUNK = 65536
WINDOW = 16  # Chunks in flight on one connection: a slow reader holds up only its own.
BATCH = WINDOW // 2  # Chunks acknowledged at a time.
MOST_CONNECTIONS = 64  # That one end may have open. Further clients wait.
CONNECT_SECONDS = 10
RETRY_SECONDS = 0.05


class Kind(IntEnum):
    OPEN = 1
    DATA = 2
    ACKNOWLEDGE = 3
    END = 4
    ABORT = 5


class Tunnel:
    """One end. `first` is 0 at one end and 1 at the other, so that they never pick the same number."""

    def __init__(self, incoming: IO[bytes], write: Callable[[bytes], object], *, first: int) -> None:
        self.routes: dict[str, Address] = {}
        self.closed = threading.Event()
        self._incoming, self._write, self._first = incoming, write, first
        self._numbers = itertools.count(first, 2)
        self._connections: dict[int, _Connection] = {}
        self._listeners: list[socket.socket] = []
        self._room = threading.Semaphore(MOST_CONNECTIONS)
        self._writing = threading.Lock()

    def start(self) -> None:
        _spawn(self._receive)

    def listen(self, address: Address, route: str) -> int:
        """Carries each connection made to `address` to the other end's `route`. Gives the port."""
        listener = socket.create_server(address)
        self._listeners.append(listener)
        _spawn(lambda: self._accept(listener, route))
        return int(listener.getsockname()[1])

    def close(self) -> None:
        """Ends every connection. The stream itself is the caller's to close."""
        self.closed.set()
        for listener in self._listeners:
            _shut(listener)
            listener.close()
        for connection in list(self._connections.values()):
            connection.abort()

    def send(self, kind: Kind, number: int, payload: bytes = b"") -> None:
        try:
            with self._writing:
                self._write(HEADER.pack(kind, number, len(payload)) + payload)
        except (OSError, ValueError):
            self.close()

    def forget(self, number: int) -> None:
        del self._connections[number]
        if number % 2 == self._first:
            self._room.release()

    def _accept(self, listener: socket.socket, route: str) -> None:
        while not self.closed.is_set():
            try:
                client, _ = listener.accept()
            except OSError:  # As on macOS when a client gave up, or with no file descriptor to spare.
                self.closed.wait(RETRY_SECONDS)
                continue
            self._room.acquire()
            number = next(self._numbers)
            self._connections[number] = connection = _Connection(self, number)
            self.send(Kind.OPEN, number, route.encode())
            connection.carry(client)

    def _receive(self) -> None:
        """Reads frames until one breaks a rule. It never writes, so the two ends cannot deadlock."""
        try:
            with suppress(OSError, ValueError, struct.error):
                while not self.closed.is_set():
                    kind, number, length = HEADER.unpack(self._incoming.read(HEADER.size))
                    if length > CHUNK or len(payload := self._incoming.read(length)) < length:
                        return
                    if kind == Kind.OPEN:
                        self._open(number, payload.decode())
                    elif connection := self._connections.get(number):
                        connection.take(Kind(kind), payload)
        finally:
            self.close()

    def _open(self, number: int, route: str) -> None:
        # The two ends forget a connection at slightly different moments, hence the slack.
        crowded = len(self._connections) >= 3 * MOST_CONNECTIONS
        if crowded or number % 2 == self._first or number in self._connections:
            raise ValueError("the other end broke the rules")
        self._connections[number] = connection = _Connection(self, number)
        connection.dial(self.routes.get(route))


class _Connection:
    def __init__(self, tunnel: Tunnel, number: int) -> None:
        self._tunnel, self._number = tunnel, number
        self._socket: socket.socket | None = None
        self._arrived: SimpleQueue[bytes] = SimpleQueue()  # An empty chunk is the end.
        self._credit = threading.Semaphore(WINDOW)
        self._aborted = self._delivered = False

    def carry(self, client: socket.socket) -> None:
        _spawn(lambda: self._run(lambda: client))

    def dial(self, address: Address | None) -> None:
        def connect() -> socket.socket:
            if address is None:
                raise ConnectionRefusedError
            return socket.create_connection(address, CONNECT_SECONDS)

        _spawn(lambda: self._run(connect))

    def take(self, kind: Kind, payload: bytes) -> None:
        if kind is Kind.ACKNOWLEDGE:
            self._credit.release(BATCH)
        elif kind is Kind.ABORT:
            self._stop()  # What has arrived is still delivered: it may be the reply that says why.
            if self._socket and self._delivered:
                _shut(self._socket)
        elif self._arrived.qsize() > WINDOW + 1:
            raise ValueError("the other end overran its window")
        else:
            self._arrived.put(payload)

    def abort(self) -> None:
        self._stop()
        if self._socket:
            _shut(self._socket)

    def _stop(self) -> None:
        if not self._aborted:
            self._aborted = True
            self._arrived.put(b"")
            self._credit.release()

    def _run(self, connect: Callable[[], socket.socket]) -> None:
        try:
            with connect() as end:
                self._socket = end
                end.settimeout(None)
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if not self._tunnel.closed.is_set():
                    sender = _spawn(lambda: self._send_from(end))
                    self._deliver_to(end)
                    sender.join()
        except (OSError, UnicodeError):
            self._fail()
        finally:
            self._tunnel.forget(self._number)

    def _send_from(self, end: socket.socket) -> None:
        try:
            while (chunk := end.recv(CHUNK)) and self._credit.acquire() and not self._aborted:
                self._tunnel.send(Kind.DATA, self._number, chunk)
        except OSError:
            self._fail()
        if not self._aborted:
            self._tunnel.send(Kind.END, self._number)

    def _deliver_to(self, end: socket.socket) -> None:
        try:
            for count, chunk in enumerate(iter(self._arrived.get, b""), start=1):
                end.sendall(chunk)
                if count % BATCH == 0:
                    self._tunnel.send(Kind.ACKNOWLEDGE, self._number)
            self._delivered = True
            end.shutdown(socket.SHUT_RDWR if self._aborted else socket.SHUT_WR)
        except OSError:
            self._fail()

    def _fail(self) -> None:
        known = self._aborted
        self.abort()
        if not known:
            self._tunnel.send(Kind.ABORT, self._number)


def _spawn(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True, name="tunnel")
    thread.start()
    return thread


def _shut(end: socket.socket) -> None:
    """Wakes any thread that waits on it, which closing alone does not."""
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
