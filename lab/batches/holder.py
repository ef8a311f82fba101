"""Which process holds a batch, so that a second one does not take it while the first lives."""

import os
import socket
import time
from typing import Annotated

import msgspec
import psutil
from msgspec.structs import asdict

from lab.errors import Refused
from lab.processes import is_alive
from recorder.queue import Part

SILENCE_SECONDS = 30  # After this, a holder that cannot be looked up is taken for dead.


class Holder(msgspec.Struct, frozen=True):
    host: str
    pid: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    started: float


def this_process() -> dict[str, object]:
    return asdict(Holder(socket.gethostname(), os.getpid(), psutil.Process().create_time()))


def refuse_if_held(batch_id: str, part: Part | None) -> None:
    if part is None or part.ended_at is not None:
        return
    try:
        holder = msgspec.convert(part.holder, Holder)
    except msgspec.ValidationError:
        return  # Taking a batch over is safe: its last holder can then write no more.
    # This very process may have left a part open, on a full disk, so its being alive proves nothing.
    if holder.host == socket.gethostname() and holder.pid != os.getpid():
        if is_alive(holder.pid, started=holder.started):
            raise Refused(
                f"Process {holder.pid} is still running batch {batch_id}. Let it finish, or stop it first."
            )
    elif time.time() - part.renewed_at < SILENCE_SECONDS:
        raise Refused(
            f"Process {holder.pid} on {holder.host} was running batch {batch_id} a moment ago. "
            f"If it has died, try again in {SILENCE_SECONDS} seconds."
        )
