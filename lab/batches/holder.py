"""Which process holds a batch, so that a second one does not take it while the first lives."""

import os
import socket
import time

import psutil

from lab.errors import Refused
from recorder.queue import Part
from recorder.records import Json

SILENCE_SECONDS = 30  # After this, a holder that cannot be looked up is taken for dead.


def this_process() -> Json:
    return {"host": socket.gethostname(), "pid": os.getpid(), "started": psutil.Process().create_time()}


def refuse_if_held(batch_id: str, part: Part | None) -> None:
    if part is None or part.ended_at is not None:
        return
    host, pid = part.holder["host"], part.holder["pid"]
    # This very process may have left a part open, on a full disk, so its being alive proves nothing.
    if host == socket.gethostname() and pid != os.getpid():
        if _alive(pid, part.holder["started"]):
            raise Refused(
                f"Process {pid} is still running batch {batch_id}. Let it finish, or stop it first."
            )
    elif time.time() - part.renewed_at < SILENCE_SECONDS:
        raise Refused(
            f"Process {pid} on {host} was running batch {batch_id} a moment ago. "
            f"If it has died, try again in {SILENCE_SECONDS} seconds."
        )


def _alive(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 1 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
