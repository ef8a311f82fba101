"""A worker process: it takes orders, gives signs of life, and ends when its orders' pipe closes.

The operating system closes that pipe however the orchestrator dies, on macOS as on Linux.
"""

import gc
import importlib
import math
import os
import pickle
import signal
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from lab.batches.pool import Ended, Report, Stepped, StopCause
from recorder.errors import StoreError

if TYPE_CHECKING:
    from lab.batches.runner import Runner
    from recorder.queue import Job

HEARTBEATS_PER_LEASE = 10
OVERTIME = 720  # A step may wait 600 s. One that outlasts the task's time limit by this much is hung.
CLEAN_UP_SECONDS = 150  # Deleting simulators is slow.


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkerConfig:
    db: Path
    lease: float
    machine: str
    files: Mapping[str, str]


class Worker:
    def __init__(self, orders: Connection, reports: Connection) -> None:
        self._config: WorkerConfig = orders.recv()
        self._orders = orders
        self._reports = reports
        self._reporting = threading.Lock()
        self._inbox: SimpleQueue[bytes] = SimpleQueue()
        self._stopping = False
        self._in_session = False
        self._hung_at = math.inf

    def serve(self) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        signal.signal(signal.SIGHUP, self._interrupt)
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        preload()  # Slow imports come after the heartbeat has started.
        from lab.batches.runner import Runner

        with closing(Runner(self._config.db, self._config.machine, self._config.files)) as runner:
            while (order := self._inbox.get()) and not self._stopping:
                self._report(self._attempt(runner, pickle.loads(order)))

    def _attempt(self, runner: "Runner", job: "Job") -> Ended:
        from lab.batches.jobs import limits_of

        patience = limits_of(job).seconds + OVERTIME

        def stepped(number: int, summary: str) -> None:
            # The clock starts with the first step: waiting for a turn to boot is not hanging.
            self._hung_at = time.monotonic() + patience
            self._report(Stepped(session_id=job.session_id, number=number, summary=summary))

        with suppress(KeyboardInterrupt):
            try:
                self._in_session = True
                if not self._stopping:
                    runner.run(job, stepped)
            except StoreError as error:
                return Ended(session_id=job.session_id, cause=StopCause.STORE_FAILED, reason=str(error))
            finally:
                self._in_session, self._hung_at = False, math.inf
        return Ended(session_id=job.session_id)

    def _report(self, report: Report | None) -> None:
        with self._reporting, suppress(BrokenPipeError):
            self._reports.send(report)

    def _send_heartbeats(self) -> None:
        """Keep the lease, unless the session is hung: then the orchestrator ends this process."""
        while time.monotonic() < self._hung_at:
            self._report(None)
            time.sleep(self._config.lease / HEARTBEATS_PER_LEASE)

    def _listen(self) -> None:
        """Queues orders until the pipe closes. It does no more, since its death would go unnoticed."""
        with suppress(EOFError, OSError):  # The latter, if the orchestrator died in the middle of an order.
            while True:
                self._inbox.put(self._orders.recv_bytes())
        self._stopping = True
        self._inbox.put(b"")
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        time.sleep(CLEAN_UP_SECONDS)
        os.killpg(os.getpid(), signal.SIGKILL)

    def _interrupt(self, *_: object) -> None:
        """Break into a session, once, and never into the clean-up that follows it."""
        if self._in_session:
            self._in_session = False
            raise KeyboardInterrupt


def preload() -> None:
    """Import what every session needs. It never becomes garbage, so the collector is kept off it."""
    gc.disable()
    for module in ("lab.batches.runner", "lab.devices.virtual", "recorder.pictures"):
        importlib.import_module(module)
    gc.freeze()
    gc.enable()


def serve(orders: int, reports: int) -> None:
    for fd in (orders, reports):
        os.set_inheritable(fd, False)  # A device that held one would hide this worker's death.
    with suppress(EOFError):
        Worker(Connection(orders, writable=False), Connection(reports, readable=False)).serve()
