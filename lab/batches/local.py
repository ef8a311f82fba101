"""A pool of worker processes on this machine."""

import os
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Pipe
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from lab.batches.launching import Nursery, spawn
from lab.batches.places import with_copy
from lab.batches.pool import Cut, Ended, Note, Report
from lab.batches.worker import BEATS_PER_LEASE, Briefing, serve
from lab.devices.choose import provider_for
from lab.devices.provider import Capacity, Needs, Provider
from lab.errors import LabError

if TYPE_CHECKING:
    from lab.batches.assignment import Assignment
    from recorder.queue import Job

LEASE_SECONDS = 20.0
FORKS = sys.platform == "linux"


class WorkerProcess:
    """One worker, and the thread that hears its reports and ends it if they stop."""

    def __init__(self, briefing: Briefing, inbox: "Inbox", nursery: Nursery | None) -> None:
        self.place = ""  # Where its slot is; empty until its first job.
        self.session_id = ""  # Empty while it is idle.
        their_orders, self._orders = Pipe(duplex=False)
        self._reports, their_reports = Pipe(duplex=False)
        with their_orders, their_reports:
            fds = [their_orders.fileno(), their_reports.fileno()]
            self._process = nursery.fork(fds) if nursery else spawn(serve, fds)
        self._send(briefing)
        self._listener = threading.Thread(target=self._listen, args=(briefing.lease, inbox), daemon=True)
        self._listener.start()

    @property
    def idle(self) -> bool:
        return not (self.session_id or self._orders.closed)

    def give(self, job: "Job") -> None:
        self.place, self.session_id = job.place, job.session_id
        self._send(job)

    def dismiss(self) -> None:
        self._orders.close()
        if not self.place:
            self.kill()  # It holds nothing, and may still be importing.

    def wait(self) -> bool:
        """Whether it removed its own devices before it ended."""
        self._listener.join()
        return self._process.returncode == 0 or not self.place

    def kill(self) -> None:
        if self._process.returncode is None:
            # macOS refuses to signal a group that has only zombies left.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _send(self, message: "Briefing | Job") -> None:
        with suppress(BrokenPipeError):  # The listener reports its death.
            self._orders.send(message)

    def _listen(self, lease: float, inbox: "Inbox") -> None:
        # Missed beats are counted, not timed, so that a machine which slept loses no worker.
        missed = 0
        with self._reports, suppress(EOFError, OSError):
            while missed < BEATS_PER_LEASE:
                missed += 1
                if self._reports.poll(lease / BEATS_PER_LEASE):
                    missed = 0
                    if report := self._reports.recv():
                        inbox.put((self, report))
        self.kill()
        status = self._process.wait()
        if missed:
            inbox.put((self, f"The worker gave no sign of progress for {lease:g} s and was ended."))
        elif status < 0:
            inbox.put((self, f"The worker was ended by a signal: {signal.strsignal(-status)}."))
        else:
            inbox.put((self, f"The worker exited with status {status}."))


Inbox = SimpleQueue[tuple[WorkerProcess, Report | str] | None]  # A string says how the worker ended.


class LocalPool:
    def __init__(
        self,
        db: Path,
        *,
        lease: float = LEASE_SECONDS,
        machine: str = "",
        files: Mapping[str, str] | None = None,
    ) -> None:
        self._briefing = Briefing(db=db.absolute(), lease=lease, machine=machine, files=files or {})
        self._inbox: Inbox = SimpleQueue()
        self._providers: dict[str, Provider] = {}
        self._notes: list[str] = []
        self._workers: list[WorkerProcess] = []
        self._nursery: Nursery | None = None

    def warm_up(self) -> None:
        """Begin a worker's imports now, while the caller reads and checks tasks."""
        if FORKS:
            self._nursery = Nursery(self._briefing.lease)
        else:
            self._spawn()

    def prepare(self, samples: Iterable["Assignment"]) -> Mapping[str, Capacity]:
        from lab.batches.jobs import kind_of
        from lab.batches.session_run import check_ready
        from lab.policy.scope.coverage import check_scope

        files, checked = self._briefing.files, set()
        needs: dict[str, set[Needs]] = defaultdict(set)
        for sample in samples:
            if (kind := kind_of(sample)) in checked:
                check_scope(sample.task)  # The rest asks keyrings and engines, and is the same for each row.
            else:
                check_ready(sample.task, with_copy(sample.agent, files), self._briefing.db)
                checked.add(kind)
            needs[sample.on].add(replace(sample, files=files).needs)
        self._providers = {place: provider_for(with_copy(place, files)) for place in needs}
        for place, provider in self._providers.items():
            provider.prepare(sorted(needs[place], key=repr))
            self._sweep(place)
        return {place: provider.capacity() for place, provider in self._providers.items()}

    def has_room(self, place: str) -> bool:
        return True

    def start(self, job: "Job") -> None:
        idle = [worker for worker in self._workers if worker.idle]
        # Reusing a slot at this place first is what keeps the place within its capacity.
        idle.sort(key=lambda worker: worker.place != job.place)
        worker = idle[0] if idle else self._spawn()
        worker.give(job)

    def poll(self, timeout: float) -> Report | None:
        if self._notes:
            return Note(text=self._notes.pop(0))
        try:
            heard = self._inbox.get(timeout=timeout)
        except Empty:
            return None
        if heard is None:
            return None
        worker, report = heard
        if isinstance(report, str):
            return self._bury(worker, report)
        if isinstance(report, Ended):
            worker.session_id = ""
        return report

    def wake(self) -> None:
        """Make `poll` return now. Unlike the rest, this is for other threads."""
        self._inbox.put(None)

    def shed(self) -> None:
        for worker in self._workers:
            if worker.idle:
                worker.dismiss()

    def close(self) -> None:
        workers, self._workers = self._workers, []
        try:
            for worker in workers:
                worker.dismiss()
            for place in {worker.place for worker in workers if not worker.wait()}:
                self._sweep(place)
        finally:
            for worker in workers:
                worker.kill()  # Only after a second Ctrl-C is any left.
            self._close_nursery()
            while self._providers:
                with suppress(LabError):  # The next run sweeps up, and this one must still report.
                    self._providers.popitem()[1].close()

    def _sweep(self, place: str) -> None:
        try:
            removed = self._providers[place].sweep()
        except LabError as error:  # Leftovers are no reason to lose a night's batch.
            self._notes.append(f"Leftovers on {place} could not be removed: {error}")
        else:
            self._notes += [f"Removed {leftover}, left by a killed process." for leftover in removed]

    def _spawn(self) -> WorkerProcess:
        if FORKS:
            self._nursery = self._nursery or Nursery(self._briefing.lease)
        try:
            worker = WorkerProcess(self._briefing, self._inbox, self._nursery)
        except OSError:
            self._close_nursery()
            worker = WorkerProcess(self._briefing, self._inbox, None)
        self._workers.append(worker)
        return worker

    def _close_nursery(self) -> None:
        nursery, self._nursery = self._nursery, None
        if nursery:
            nursery.close()

    def _bury(self, worker: WorkerProcess, reason: str) -> Ended | None:
        self._workers.remove(worker)
        worker.dismiss()
        if not worker.wait():
            self._sweep(worker.place)
        if not worker.session_id:
            return None
        return Ended(session_id=worker.session_id, cut=Cut.WORKER_LOST, reason=reason)
