"""On Linux, one process does a worker's imports, and further workers are forked from it.

That saves each of them over half a second of processor time, and they share most of their memory.
"""

import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import wait

from lab.batches import worker

COMMAND = [sys.executable, "-P", "-c", "from lab.batches.nursery import main; main()"]
NUMBER = struct.Struct("i")
REAP_SECONDS = 0.05
STATUS_SECONDS = 10


class Forked:
    """As much of a Popen as a pool needs."""

    def __init__(self, pid: int, status_fd: int) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self._status_fd = status_fd

    def wait(self) -> int:
        with os.fdopen(self._status_fd, "rb") as pipe:
            # The nursery reports it. One that is stalled or dead must not hold up the batch.
            status = pipe.read(NUMBER.size) if wait([self._status_fd], STATUS_SECONDS) else b""
        self.returncode = NUMBER.unpack(status)[0] if status else -signal.SIGKILL
        return self.returncode


class Nursery:
    def __init__(self, patience: float) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(patience)
        with theirs:
            self._process = worker.spawn(COMMAND, [theirs.fileno()])

    def fork(self, fds: Sequence[int]) -> Forked:
        """Raises OSError if the nursery has died or stalled. Close it then."""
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
        return Forked(NUMBER.unpack(answer)[0], status)

    def close(self) -> None:
        self._socket.close()
        self._process.kill()
        self._process.wait()


def main() -> None:
    with socket.socket(fileno=int(sys.argv[1])) as requests:
        worker.preload()
        fds = _fork_on_request(requests)
    if fds:
        worker.serve(*fds)


def _fork_on_request(requests: socket.socket) -> list[int]:
    """Returns in each child with its pipes, and in the nursery with none once the pool has gone."""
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
