"""The loop that leases jobs to a pool until the queue is empty or something says stop."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping

from lab.batches.attempts import Settled, interrupted, never_started, settle
from lab.batches.budget import Budget
from lab.batches.pool import Ended, Note, NoWorkers, Pool, Resized, Stepped, StopCause
from lab.batches.results import attempt_of
from lab.batches.settings import Settings
from lab.batches.watcher import Watcher
from lab.devices.provider import Capacity
from recorder.errors import StoreError
from recorder.queue import Job, Queue, State

TICK_SECONDS = 0.25
RENEW_SECONDS = 1.0
EXTRA_START_FAILURES = 4  # In a row, beyond one for each worker, before a device spec is given up.


class Orchestrator:
    """Runs one part of a batch, which `queue` must already hold."""

    def __init__(
        self,
        queue: Queue,
        pool: Pool,
        capacities: Mapping[str, Capacity],
        settings: Settings,
        watcher: Watcher,
    ) -> None:
        self.stopped = ""  # Why it ended early.
        self._queue = queue
        self._pool = pool
        self._settings = settings
        self._watcher = watcher
        self._specs = set(capacities)  # Less those that have been given up.
        self._resize(capacities)
        self._running: dict[str, Job] = {}
        self._start_failures: dict[str, list[int]] = defaultdict(list)
        self._earlier = queue.totals()
        self._budget = Budget(settings.max_cost, self._earlier.cost, watcher.note)
        self._began = self._renewed = time.monotonic()

    def run(self) -> None:
        left = self._earlier.jobs - self._earlier.done
        self._watcher.began(self._queue.batch_id, self._earlier, min(self._workers, left))
        if self._workers < min(self._settings.workers or 0, left):
            self._watcher.note(f"There is room for only {self._workers} at a time; the rest will queue.")
        try:
            self._work()
        finally:
            self._shut_down()

    def _work(self) -> None:
        if self._out_of_time():
            return
        self._fill()
        while (self._running or self._awaits_workers()) and not self._out_of_time():
            match self._pool.poll(TICK_SECONDS):
                case Stepped() as step if step.session_id in self._running:
                    self._watcher.stepped(self._running[step.session_id], step.number, step.summary)
                case Ended(cause=StopCause.STORE_FAILED) as ended:
                    raise StoreError(ended.reason)
                case Ended() as ended:
                    job = self._running.pop(ended.session_id)
                    self._track_start_failures(job, self._settle(job, ended))
                    self._fill()
                case Resized() as resized:
                    self._resize(resized.capacities)
                    self._fill()
                case NoWorkers() as missing if self._queue.first_queued([missing.spec]):
                    self._specs.discard(missing.spec)
                    self.stopped = missing.reason
                case Note() as note:
                    self._watcher.note(note.text)
            if time.monotonic() - self._renewed > RENEW_SECONDS:
                self._renewed = time.monotonic()
                self._queue.renew(self._renewed - self._began)

    def _resize(self, capacities: Mapping[str, Capacity]) -> None:
        wanted = self._settings.workers or max((each.default for each in capacities.values()), default=1)
        self._room = {spec: min(wanted, each.most) for spec, each in capacities.items()}
        self._workers = min(wanted, sum(self._room.values()))

    def _awaits_workers(self) -> bool:
        return bool(self._queue.first_queued(self._specs)) and not self._out_of_money()

    def _fill(self) -> None:
        while len(self._running) < self._workers and not self._out_of_money():
            busy = Counter(job.device_spec for job in self._running.values())
            vacant = [spec for spec in self._specs if busy[spec] < self._room[spec]]
            job = self._next_job(list(filter(self._pool.has_room, vacant)))
            if job is None:
                self._pool.release_idle()
                return
            self._running[job.session_id] = job
            self._pool.start(job)
            self._watcher.started(job)

    def _next_job(self, specs: list[str]) -> Job | None:
        first = self._queue.first_queued(specs)
        if first and self._budget.admits(self._queue.job(first)) and (job := self._queue.lease(specs)):
            return self._budget.grant(job)
        return None

    def _settle(self, job: Job, ended: Ended) -> Settled:
        settled = settle(self._queue, job, ended, retries=self._settings.retries or 0)
        self._budget.book(job, settled.judgement)
        attempt = attempt_of(self._queue.store, settled.session, settled.judgement)
        self._watcher.ended(job, attempt, final=settled.final)
        return settled

    def _track_start_failures(self, job: Job, settled: Settled) -> None:
        """Gives up a device spec whose devices keep failing to start, and queues those jobs again."""
        spec = job.device_spec
        streak = self._start_failures[spec]
        if settled.unknown or not never_started(self._queue.store, settled.session):
            streak.clear()
            return
        if settled.failed:
            streak.append(job.id)
        # One job that cannot start, however often it is retried, says little about the devices.
        if len(set(streak)) >= self._room[spec] + EXTRA_START_FAILURES and spec in self._specs:
            self._specs.remove(spec)
            self.stopped = (
                f"{len(streak)} sessions in a row could not start on {spec}. "
                f"The last said: {settled.judgement.reason}"
            )
        while streak and spec not in self._specs:
            self._queue.forgive(streak.pop())

    def _out_of_time(self) -> bool:
        limit = self._settings.max_seconds
        if limit is None or self._earlier.seconds + time.monotonic() - self._began < limit:
            return False
        self.stopped = f"The batch reached its time limit of {limit:g} s. Resume it with a higher --max-time."
        return True

    def _out_of_money(self) -> bool:
        if self._budget.used_up:
            limit = self._settings.max_cost
            self.stopped = (
                f"The batch reached its cost limit of ${limit:g}. Resume it with a higher --max-cost."
            )
        return self._budget.used_up

    def _shut_down(self) -> None:
        if self._running:
            self._watcher.note("Stopping the running sessions and removing their devices.")
        self._pool.close()
        # From the store, not from memory: Ctrl-C may have fallen between the two.
        for job in self._queue.jobs(State.LEASED):
            reason = "The batch was stopped while this session ran."
            self._settle(job, interrupted(job, reason, delivered=not self._pool.remote))
        totals = self._queue.totals()
        with self._queue.held():
            self._queue.renew(time.monotonic() - self._began, end=True)
            if totals.done == totals.jobs:
                self._queue.store.end_batch(self._queue.batch_id)
