"""The program in a container: the far end of the lab's tunnel and, if asked, a virtual phone behind it.

The lab sends one line of JSON and gets one back; the stream is a tunnel from then on. With no arguments the
stream is standard input and output, so the container ends when its owner does, however that dies. With
`--port N` it waits for labs on the network instead, and serves one at a time. Standard library only.
"""

import argparse
import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import IO
from urllib.parse import urlsplit

from lab.devices.docker.tunnel import CHUNK, Address, Tunnel

PORT = 8101
WDA = "wda"
ORDER_SECONDS = 10
_taken = threading.Lock()


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    listen: dict[str, Address]  # By the name of the lab's route that each leads to.
    phone: list[str] | None = None  # The options of `simlab phone`.
    nonce: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    ports: dict[str, int] = field(default_factory=dict)
    host: str = field(default_factory=socket.gethostname)
    error: str = ""
    busy: bool = False


def line_of(message: Order | Answer) -> bytes:
    return json.dumps(asdict(message)).encode() + b"\n"


def serve(order: Order, incoming: IO[bytes], write: Callable[[bytes], object]) -> None:
    """Returns when the lab has gone or the phone has died."""
    tunnel = Tunnel(incoming, write, first=1)
    with ExitStack() as stack:
        stack.callback(tunnel.close)
        try:
            ports = {name: tunnel.listen((host, port), name) for name, (host, port) in order.listen.items()}
            if order.phone is not None:
                tunnel.routes[WDA] = stack.enter_context(_phone(order.phone, order.nonce, tunnel.close))
        except OSError as error:
            write(line_of(Answer(error=str(error))))
            return
        write(line_of(Answer(ports=ports)))
        tunnel.start()
        tunnel.closed.wait()


@contextmanager
def _phone(options: list[str], nonce: str, on_death: Callable[[], None]) -> Iterator[Address]:
    def watch() -> None:
        process.wait()
        on_death()

    command = [sys.executable, "-m", "lab.virtual", *options]
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            [*command, "--exit-with-stdin", "--host=127.0.0.1", "--port=0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            env={**os.environ, "UPGRADE_TIMESTAMP": nonce},
            process_group=0,
        ) as process,
    ):
        try:
            assert process.stdout is not None
            url = process.stdout.readline().decode().strip()
            if not url.startswith("http://"):
                process.wait()
                complaints.seek(0)
                cause = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise ChildProcessError(cause or f"It exited with status {process.returncode}.")
            threading.Thread(target=watch, daemon=True).start()
            yield "127.0.0.1", urlsplit(url).port or 0
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _read_order(incoming: IO[bytes]) -> Order:
    return Order(**json.loads(incoming.readline(CHUNK)))


class _Lab(socketserver.StreamRequestHandler):
    timeout = ORDER_SECONDS
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError, ValueError, TypeError, AttributeError):  # A health check sends no order.
            order = _read_order(self.rfile)  # type: ignore[arg-type]
            if not _taken.acquire(blocking=False):
                self.wfile.write(line_of(Answer(busy=True)))
                return
            try:
                self.connection.settimeout(None)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
                serve(order, self.rfile, self.connection.sendall)  # type: ignore[arg-type]
            finally:
                _taken.release()
                self.connection.shutdown(socket.SHUT_RDWR)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64


def _write_out(data: bytes) -> None:
    while data:
        data = data[os.write(1, data) :]


def main() -> None:
    parser = argparse.ArgumentParser(description="The far end of the lab's tunnel.")
    parser.add_argument("--port", type=int, help=f"wait for labs on this port; they look on {PORT}")
    parser.add_argument("--host", default="127.0.0.1")
    given = parser.parse_args()
    if given.port is None:
        incoming = os.fdopen(0, "rb")  # Not sys.stdin, whose lock the interpreter wants as it exits.
        serve(_read_order(incoming), incoming, _write_out)
        return
    with _Server((given.host, given.port), _Lab) as server:
        print(f"Waiting for a lab on port {server.server_address[1]}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
