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

from lab.batches.device_specs import with_copy
from lab.batches.launching import ForkServer, spawn
from lab.batches.pool import Ended, Note, Report, StopCause
from lab.batches.worker import HEARTBEATS_PER_LEASE, WorkerConfig, serve
from lab.devices.choose import provider_for
from lab.devices.provider import Capacity, Needs, Provider
from lab.errors import LabError

if TYPE_CHECKING:
    from lab.batches.assignment import Assignment
    from recorder.queue import Job

LEASE_SECONDS = 20.0
FORKS = sys.platform == "linux"


class WorkerProcess:
    """One worker, and the thread that reads its reports and ends it if they stop."""

    def __init__(self, config: WorkerConfig, inbox: "Inbox", fork_server: ForkServer | None) -> None:
        self.spec = ""  # The `--on` value of its slot; empty until its first job.
        self.session_id = ""  # Empty while it is idle.
        their_orders, self._orders = Pipe(duplex=False)
        self._reports, their_reports = Pipe(duplex=False)
        with their_orders, their_reports:
            fds = [their_orders.fileno(), their_reports.fileno()]
            self._process = fork_server.fork(fds) if fork_server else spawn(serve, fds)
        self._send(config)
        self._listener = threading.Thread(target=self._listen, args=(config.lease, inbox), daemon=True)
        self._listener.start()

    @property
    def idle(self) -> bool:
        return not (self.session_id or self._orders.closed)

    def give(self, job: "Job") -> None:
        self.spec, self.session_id = job.device_spec, job.session_id
        self._send(job)

    def stop(self) -> None:
        self._orders.close()
        if not self.spec:
            self.kill()  # It holds nothing, and may still be importing.

    def wait(self) -> bool:
        """Waits for it to end, and returns whether it removed its own devices."""
        self._listener.join()
        return self._process.returncode == 0 or not self.spec

    def kill(self) -> None:
        if self._process.returncode is None:
            # macOS refuses to signal a group that has only zombies left.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _send(self, message: "WorkerConfig | Job") -> None:
        with suppress(BrokenPipeError):  # The listener reports its death.
            self._orders.send(message)

    def _listen(self, lease: float, inbox: "Inbox") -> None:
        # Missed beats are counted, not timed, so that a machine which slept loses no worker.
        missed = 0
        with self._reports, suppress(EOFError, OSError):
            while missed < HEARTBEATS_PER_LEASE:
                missed += 1
                if self._reports.poll(lease / HEARTBEATS_PER_LEASE):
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
    remote = False

    def __init__(
        self,
        db: Path,
        *,
        lease: float = LEASE_SECONDS,
        machine: str = "",
        files: Mapping[str, str] | None = None,
    ) -> None:
        self._config = WorkerConfig(db=db.absolute(), lease=lease, machine=machine, files=files or {})
        self._inbox: Inbox = SimpleQueue()
        self._providers: dict[str, Provider] = {}
        self._notes: list[str] = []
        self._workers: list[WorkerProcess] = []
        self._fork_server: ForkServer | None = None

    def warm_up(self) -> None:
        """Begin a worker's imports now, while the caller reads and checks tasks."""
        if FORKS:
            self._fork_server = ForkServer(self._config.lease)
        else:
            self._spawn()

    def prepare(self, samples: Iterable["Assignment"]) -> Mapping[str, Capacity]:
        from lab.batches.jobs import kind_of
        from lab.batches.preflight import check_ready
        from lab.policy.scope.coverage import check_scope

        files, checked = self._config.files, set()
        needs: dict[str, set[Needs]] = defaultdict(set)
        for sample in samples:
            if (kind := kind_of(sample)) in checked:
                check_scope(sample.task)  # The rest asks keyrings and engines, and is the same for each row.
            else:
                check_ready(sample.task, with_copy(sample.agent, files), self._config.db)
                checked.add(kind)
            needs[sample.on].add(replace(sample, files=files).needs)
        self._providers = {spec: provider_for(with_copy(spec, files)) for spec in needs}
        for spec, provider in self._providers.items():
            provider.prepare(sorted(needs[spec], key=repr))
            self._sweep(spec)
        return {spec: provider.capacity() for spec, provider in self._providers.items()}

    def has_room(self, spec: str) -> bool:
        return True

    def start(self, job: "Job") -> None:
        idle = [worker for worker in self._workers if worker.idle]
        # Reusing a slot of this spec first is what keeps the spec within its capacity.
        idle.sort(key=lambda worker: worker.spec != job.device_spec)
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
            return self._remove_worker(worker, report)
        if isinstance(report, Ended):
            worker.session_id = ""
        return report

    def wake(self) -> None:
        """Make `poll` return now. Unlike the rest, this is for other threads."""
        self._inbox.put(None)

    def release_idle(self) -> None:
        for worker in self._workers:
            if worker.idle:
                worker.stop()

    def close(self) -> None:
        workers, self._workers = self._workers, []
        try:
            for worker in workers:
                worker.stop()
            for spec in {worker.spec for worker in workers if not worker.wait()}:
                self._sweep(spec)
        finally:
            for worker in workers:
                worker.kill()  # Only after a second Ctrl-C is any left.
            self._close_fork_server()
            while self._providers:
                with suppress(LabError):  # The next run sweeps up, and this one must still report.
                    self._providers.popitem()[1].close()

    def _sweep(self, spec: str) -> None:
        try:
            removed = self._providers[spec].sweep()
        except LabError as error:  # Leftovers are no reason to lose a night's batch.
            self._notes.append(f"Leftovers on {spec} could not be removed: {error}")
        else:
            self._notes += [f"Removed {leftover}, left by a killed process." for leftover in removed]

    def _spawn(self) -> WorkerProcess:
        if FORKS:
            self._fork_server = self._fork_server or ForkServer(self._config.lease)
        try:
            worker = WorkerProcess(self._config, self._inbox, self._fork_server)
        except OSError:
            self._close_fork_server()
            worker = WorkerProcess(self._config, self._inbox, None)
        self._workers.append(worker)
        return worker

    def _close_fork_server(self) -> None:
        fork_server, self._fork_server = self._fork_server, None
        if fork_server:
            fork_server.close()

    def _remove_worker(self, worker: WorkerProcess, reason: str) -> Ended | None:
        self._workers.remove(worker)
        worker.stop()
        if not worker.wait():
            self._sweep(worker.spec)
        if not worker.session_id:
            return None
        return Ended(session_id=worker.session_id, cause=StopCause.WORKER_LOST, reason=reason)
