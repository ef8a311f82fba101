"""The tunnel, with both ends in this process."""

import hashlib
import random
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.devices.docker.tunnel import CHUNK, HEADER, MOST_CONNECTIONS, Kind, Tunnel
from tests.mcp.clients import eventually


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.visits += 1
        with suppress(OSError):
            while chunk := self.request.recv(CHUNK):
                self.request.sendall(chunk)


@pytest.fixture(scope="module")
def echo():
    class Server(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size, visits = True, 256, 0

    with Server(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def end_of(stream, first):
    tunnel = Tunnel(stream.makefile("rb"), stream.sendall, first=first)
    tunnel.start()
    with stream:
        yield tunnel
        tunnel.close()
        with suppress(OSError):
            stream.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def ends(echo):
    one, other = socket.socketpair()
    with end_of(one, 0) as near, end_of(other, 1) as far:
        far.routes["echo"] = echo.server_address
        yield near, far


def exchange(port, data):
    with socket.create_connection(("127.0.0.1", port), 60) as connection:

        def send():
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)

        threading.Thread(target=send).start()
        return connection.makefile("rb").read()


def test_more_clients_than_it_has_room_for_each_get_their_own_bytes_back(ends):
    port = ends[0].listen(("127.0.0.1", 0), "echo")
    sizes = [0, 1, CHUNK, 5_000_000, *[3000] * 4 * MOST_CONNECTIONS]
    sent = [random.Random(number).randbytes(size) for number, size in enumerate(sizes)]

    with ThreadPoolExecutor(MOST_CONNECTIONS + 20) as pool:
        received = list(pool.map(lambda data: exchange(port, data), sent))

    assert [hashlib.md5(each).digest() for each in received] == [hashlib.md5(each).digest() for each in sent]


def test_a_client_that_never_reads_is_held_back_and_holds_up_nobody(ends):
    port = ends[0].listen(("127.0.0.1", 0), "echo")
    with socket.create_connection(("127.0.0.1", port), 0.5) as stuck:
        with pytest.raises(TimeoutError):
            stuck.sendall(bytes(200 * 2**20))

        assert exchange(port, b"hello") == b"hello"


def test_clients_that_vanish_leave_their_room(ends):
    port = ends[0].listen(("127.0.0.1", 0), "echo")
    for _ in range(2 * MOST_CONNECTIONS):
        with socket.create_connection(("127.0.0.1", port), 60) as connection:
            connection.sendall(bytes(3 * CHUNK))

    assert exchange(port, b"hello") == b"hello"


def test_one_failed_accept_does_not_leave_the_port_deaf(ends, monkeypatch):
    accept, failures = socket.socket.accept, [ConnectionAbortedError()]

    def accept_badly(listener):
        if threading.current_thread().name == "tunnel" and failures:
            raise failures.pop()
        return accept(listener)

    monkeypatch.setattr(socket.socket, "accept", accept_badly)

    assert exchange(ends[0].listen(("127.0.0.1", 0), "echo"), b"hello") == b"hello"
    assert not failures


def test_an_address_is_not_a_route(ends, echo):
    port = ends[0].listen(("127.0.0.1", 0), f"127.0.0.1:{echo.server_address[1]}")
    visits = echo.visits

    with socket.create_connection(("127.0.0.1", port), 60) as connection:
        assert connection.recv(1) == b""
    assert echo.visits == visits


def test_a_closed_tunnel_ends_its_connections_and_refuses_new_ones(ends):
    port = ends[0].listen(("127.0.0.1", 0), "echo")
    with socket.create_connection(("127.0.0.1", port), 60) as connection:
        connection.sendall(b"x")
        assert connection.recv(1) == b"x"
        ends[0].close()
        assert connection.recv(1) == b""
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def frame(kind, number, payload=b""):
    return HEADER.pack(kind, number, len(payload)) + payload


@pytest.mark.parametrize(
    "flood",
    [
        HEADER.pack(Kind.DATA, 1, 2**31),
        b"".join(frame(Kind.OPEN, 2 * number + 1, b"echo") for number in range(4 * MOST_CONNECTIONS)),
        frame(Kind.OPEN, 1, b"echo") + frame(Kind.DATA, 1, bytes(CHUNK)) * 1000,
        frame(Kind.OPEN, 1, b"echo") + frame(Kind.ACKNOWLEDGE, 1)[:-1] + b"\x00" + frame(9, 1),
    ],
    ids=["huge frame", "too many connections", "past the window", "unknown kind"],
)
def test_an_end_that_breaks_the_rules_is_cut_off(echo, flood):
    ours, theirs = socket.socketpair()
    with theirs, end_of(ours, 0) as tunnel:
        tunnel.routes["echo"] = echo.server_address
        threading.Thread(target=lambda: _send_quietly(theirs, flood), daemon=True).start()

        eventually(tunnel.closed.is_set)


def _send_quietly(end, data):
    with suppress(OSError):
        end.sendall(data)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@given(
    st.lists(st.builds(frame, st.integers(0, 6), st.integers(0, 3), st.binary(max_size=4))),
    st.binary(max_size=12),
)
def test_any_bytes_end_in_a_closed_tunnel_and_no_crash(frames, tail):
    ours, theirs = socket.socketpair()
    with theirs, end_of(ours, 0) as tunnel:
        theirs.sendall(b"".join(frames) + tail)
        theirs.shutdown(socket.SHUT_WR)

        assert tunnel.closed.wait(60)
