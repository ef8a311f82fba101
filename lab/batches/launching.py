"""Starting worker processes.

Each is a fresh interpreter, since multiprocessing would run the caller's script again. On Linux one such
process, the fork server, does the imports and the workers are forked from it: that saves each of them half a
second of processor time, and they share most of their memory. Forking is not safe on macOS.
"""

import os
import select
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import wait

from lab.batches import worker

STDERR = 2
NUMBER = struct.Struct("i")
REAP_SECONDS = 0.01
STATUS_SECONDS = 10


def spawn(main: Callable[..., None], fds: Sequence[int]) -> subprocess.Popen[bytes]:
    """Calls `main` in a new process, with these file descriptors as its arguments."""
    # With the caller's path, so that it runs the same simlab, whichever is installed.
    program = f"import sys; sys.path[:] = {list(map(str, sys.path))!a}\n"
    program += f"from {main.__module__} import {main.__name__} as main; main(*{list(fds)})"
    return subprocess.Popen(
        [sys.executable, "-c", program],
        pass_fds=fds,
        stdin=subprocess.DEVNULL,
        stdout=STDERR,  # What an agent prints must not end up in --json.
        env={"OPENBLAS_NUM_THREADS": "1", **os.environ},  # Or numpy starts a spinning thread for each core.
        # Ctrl-C goes to the orchestrator alone. Not a new session: within this one, the kernel
        # wakes a stopped worker when its parent dies, so that it can end.
        process_group=0,
    )


class ForkedProcess:
    """A child of the fork server, with the part of Popen's interface that a pool uses."""

    def __init__(self, pid: int, status_fd: int) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self._status_fd = status_fd

    def wait(self) -> int:
        with os.fdopen(self._status_fd, "rb") as pipe:
            # The fork server reports it. One that is stalled or dead must not hold up the batch.
            status = pipe.read(NUMBER.size) if wait([self._status_fd], STATUS_SECONDS) else b""
        self.returncode = NUMBER.unpack(status)[0] if status else -signal.SIGKILL
        return self.returncode


class ForkServer:
    def __init__(self, patience: float) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(patience)
        with theirs:
            self._process = spawn(serve_forks, [theirs.fileno()])

    def fork(self, fds: Sequence[int]) -> ForkedProcess:
        """Raises OSError if the fork server has died or stalled. Close it then."""
        status, their_status = os.pipe()
        try:
            socket.send_fds(self._socket, [b"fork"], [*fds, their_status])
            if not (answer := self._socket.recv(NUMBER.size)):
                raise ConnectionError
        except BaseException:
            os.close(status)
            raise
        finally:
            os.close(their_status)
        return ForkedProcess(NUMBER.unpack(answer)[0], status)

    def close(self) -> None:
        self._socket.close()
        self._process.kill()
        self._process.wait()


def serve_forks(requests_fd: int) -> None:
    with socket.socket(fileno=requests_fd) as requests:
        worker.preload()
        fds = _fork_on_request(requests)
    if fds:
        worker.serve(*fds)


def _fork_on_request(requests: socket.socket) -> list[int]:
    """Returns in each child with its pipes, and in the server with none once the pool has gone."""
    statuses: dict[int, int] = {}
    while True:
        while statuses and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with suppress(BrokenPipeError), os.fdopen(statuses.pop(ended[0]), "wb", buffering=0) as pipe:
                pipe.write(NUMBER.pack(os.waitstatus_to_exitcode(ended[1])))
        if not select.select([requests], [], [], REAP_SECONDS)[0]:
            continue
        try:
            *fds, status = socket.recv_fds(requests, 4, 3)[1]
        except (ValueError, ConnectionError):
            return []
        if not (pid := os.fork()):
            os.setpgid(0, 0)
            for other in (status, *statuses.values()):
                os.close(other)
            return fds
        os.setpgid(pid, pid)  # Here too, so that the pool can signal the group as soon as it has the pid.
        statuses[pid] = status
        for fd in fds:
            os.close(fd)
        with suppress(ConnectionError):
            requests.send(NUMBER.pack(pid))
