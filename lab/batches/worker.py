"""A worker process: one device slot, and one session at a time. It ends when its orders' pipe closes.

The operating system closes that pipe however the orchestrator dies, on macOS as on Linux.
"""

import gc
import importlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from lab.batches.places import with_copy
from lab.batches.pool import Cut, Ended, Report, Stepped
from lab.devices.choose import provider_for
from lab.devices.provider import Slot
from recorder.errors import SessionClosed, StoreError

if TYPE_CHECKING:
    from recorder.queue import Job

# A fresh interpreter: multiprocessing would run the caller's script again, and fork is unsafe on macOS.
COMMAND = [sys.executable, "-P", "-c", "from lab.batches.worker import main; main()"]
STDERR = 2
BLAS_THREADS = "OPENBLAS_NUM_THREADS"
BEATS_PER_LEASE = 10
OVERTIME = 720  # A step may wait 600 s. One that outlasts the task's time limit by this much is hung.
CLEAN_UP_SECONDS = 150  # Deleting simulators is slow.


@dataclass(frozen=True, slots=True, kw_only=True)
class Briefing:
    db: Path
    lease: float
    import_path: list[str]  # So that an agent which the caller can import is found here too.
    machine: str  # On a fleet, this machine's name,
    files: Mapping[str, str]  # and its copies of the files that the batch names.


class Worker:
    def __init__(self, orders: Connection, reports: Connection) -> None:
        self._briefing: Briefing = orders.recv()
        self._orders = orders
        self._reports = reports
        self._reporting = threading.Lock()
        self._inbox: SimpleQueue[Job | None] = SimpleQueue()
        self._stopping = False
        self._in_session = False
        self._hung_at = math.inf
        self._slots: dict[str, Slot] = {}

    def serve(self) -> None:
        sys.path[:] = self._briefing.import_path
        signal.signal(signal.SIGINT, self._interrupt)
        signal.signal(signal.SIGHUP, self._interrupt)
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            self._take_orders()
        finally:
            self._close_slot()

    def _take_orders(self) -> None:
        preload()  # Slow imports come after the heartbeat has started.
        from lab.agents.choose import agent_for
        from lab.batches.work import assignment_for
        from lab.session.run import run_session
        from recorder.store import Store

        store = None
        while (job := self._inbox.get()) and not self._stopping:
            ended = Ended(session_id=job.session_id)
            try:
                store = store or Store.open(self._briefing.db)
                assignment = replace(
                    assignment_for(job), worker=self._briefing.machine, files=self._briefing.files
                )
                slot = self._slot_for(job.place)
                self._in_session = True
                if not self._stopping:
                    on_step = partial(self._stepped, job, assignment.task.limits.seconds)
                    agent = agent_for(with_copy(assignment.agent, assignment.files), store.path)
                    run_session(assignment, slot, store, on_step=on_step, agent=agent)
                self._in_session = False
            except KeyboardInterrupt:
                pass
            except SessionClosed:
                self._in_session = False
                self._close_slot()
            except StoreError as error:
                self._in_session = False
                ended = Ended(session_id=job.session_id, cut=Cut.STORE_FAILED, reason=str(error))
            self._hung_at = math.inf
            self._report(ended)
        if store:
            store.close()

    def _slot_for(self, place: str) -> Slot:
        if place not in self._slots:
            self._close_slot()
            self._slots[place] = provider_for(with_copy(place, self._briefing.files)).slot()
        return self._slots[place]

    def _close_slot(self) -> None:
        while self._slots:
            self._slots.popitem()[1].close()

    def _stepped(self, job: "Job", time_limit: float, number: int, summary: str) -> None:
        # The clock starts with the first step: waiting for a turn to boot is not hanging.
        self._hung_at = time.monotonic() + time_limit + OVERTIME
        self._report(Stepped(session_id=job.session_id, number=number, summary=summary))

    def _report(self, report: Report | None) -> None:
        with self._reporting, suppress(BrokenPipeError):
            self._reports.send(report)

    def _beat(self) -> None:
        """Keep the lease, unless the session is hung: then the orchestrator ends this process."""
        while time.monotonic() < self._hung_at:
            self._report(None)
            time.sleep(self._briefing.lease / BEATS_PER_LEASE)

    def _listen(self) -> None:
        with suppress(EOFError):
            while True:
                self._inbox.put(self._orders.recv())
        self._stopping = True
        self._inbox.put(None)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        time.sleep(CLEAN_UP_SECONDS)
        os.killpg(os.getpid(), signal.SIGKILL)

    def _interrupt(self, *_: object) -> None:
        """Break into a session, once, and never into the clean-up that follows it."""
        if self._in_session:
            self._in_session = False
            raise KeyboardInterrupt


def spawn(command: Sequence[str], fds: Sequence[int]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*command, *map(str, fds)],
        pass_fds=fds,
        stdin=subprocess.DEVNULL,
        stdout=STDERR,  # What an agent prints must not end up in --json.
        # Ctrl-C goes to the orchestrator alone. Not a new session: within this one, the kernel
        # wakes a stopped worker when the orchestrator dies, so that it can end.
        process_group=0,
    )


def preload() -> None:
    """Import what every session needs. It never becomes garbage, so the collector is kept off it."""
    gc.disable()
    threads = os.environ.pop(BLAS_THREADS, None)
    os.environ[BLAS_THREADS] = "1"  # Or numpy starts a spinning thread for each core, in each worker.
    for module in ("lab.batches.work", "lab.session.run", "recorder.pictures"):
        importlib.import_module(module)
    del os.environ[BLAS_THREADS]
    if threads is not None:
        os.environ[BLAS_THREADS] = threads
    gc.freeze()
    gc.enable()


def serve(orders: int, reports: int) -> None:
    for fd in (orders, reports):
        os.set_inheritable(fd, False)  # A device that held one would hide this worker's death.
    with suppress(EOFError):
        Worker(Connection(orders, writable=False), Connection(reports, readable=False)).serve()


def main() -> None:
    serve(*map(int, sys.argv[1:]))
