"""A pool of the workers on a Dask cluster."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import Empty, SimpleQueue

from lab.batches.assignment import Assignment
from lab.batches.fleet.address import Address
from lab.batches.fleet.certificates import Certificates
from lab.batches.fleet.discovery import Acquired, Event, WorkerDiscovery
from lab.batches.fleet.link import Delivered, Left, Link, Ready
from lab.batches.fleet.messages import ReleaseIdle, Start
from lab.batches.fleet.network import NoScheduler, Unreachable, connect_to
from lab.batches.fleet.plan import Plan, plan_for
from lab.batches.fleet.scratch import Scratch
from lab.batches.local import LEASE_SECONDS
from lab.batches.pool import Ended, Note, NoWorkers, Report, Resized, Stepped
from lab.devices.provider import Capacity
from lab.errors import Refused
from recorder.queue import Job

PATIENCE_SECONDS = 120.0  # For a device spec whose workers have all gone.
STRAGGLER_SECONDS = 5.0  # The batch then starts, and slower workers join in when they are ready.
COOLDOWN_SECONDS = 60.0  # For a worker that could not give a job a device.


@dataclass(slots=True)
class Member:
    """An acquired worker, as the orchestrator's thread knows it."""

    link: Link
    room: dict[str, int] = field(default_factory=dict)  # By device spec; empty until it is ready.
    running: dict[str, Job] = field(default_factory=dict)
    cooldown_until: float | None = None
    has_idle_slot: bool = False

    def vacancies(self, spec: str) -> int:
        if self.cooldown_until:
            return 0
        here = sum(job.device_spec == spec for job in self.running.values())
        return min(self.room.get(spec, 0) - here, self.link.offer.slots - len(self.running))


class FleetPool:
    """Runs jobs on a cluster's workers. `say` is given the notes from before the batch begins."""

    remote = True

    def __init__(
        self,
        db: Path,
        address: Address,
        certificates: Certificates,
        *,
        say: Callable[[str], None],
        lease: float = LEASE_SECONDS,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        self._db, self._address, self._certificates = db.absolute(), address, certificates
        self._say, self._lease, self._patience = say, lease, patience
        self._inbox: SimpleQueue[Event | Exception] = SimpleQueue()
        self._reports: deque[Report] = deque()
        self._members: dict[Link, Member] = {}
        self._served_at: dict[str, float] = {}  # When each spec last had a worker.
        self._closing = threading.Event()
        self._opened = ExitStack()

    def prepare(self, samples: Iterable[Assignment]) -> Mapping[str, Capacity]:
        folder = self._opened.enter_context(closing(Scratch())).folder
        plan = plan_for(samples, self._db, folder)
        self._served_at = dict.fromkeys(plan.specs, time.monotonic())
        if plan.specs:
            network = threading.Thread(target=lambda: asyncio.run(self._keep_in_touch(plan)), daemon=True)
            network.start()
            self._opened.callback(network.join)
            self._await_workers()
        return self._capacities()

    def has_room(self, spec: str) -> bool:
        return any(member.vacancies(spec) > 0 for member in self._members.values())

    def start(self, job: Job) -> None:
        # A slot that has just come free has a device waiting.
        member = max(
            (member for member in self._members.values() if member.vacancies(job.device_spec) > 0),
            key=lambda member: (member.has_idle_slot, -len(member.running) / member.link.offer.slots),
        )
        member.running[job.session_id], member.has_idle_slot = job, False
        member.link.send(Start(job=job))

    def poll(self, timeout: float) -> Report | None:
        if not self._reports:
            with suppress(Empty):
                self._take(self._inbox.get(timeout=timeout))
            self._end_cooldowns()
            self._report_missing_workers()
        return self._reports.popleft() if self._reports else None

    def release_idle(self) -> None:
        for member in self._members.values():
            if member.has_idle_slot:
                member.has_idle_slot = False
                member.link.send(ReleaseIdle())

    def close(self) -> None:
        self._closing.set()
        self._opened.close()

    async def _keep_in_touch(self, plan: Plan) -> None:
        try:
            async with connect_to(self._address, self._certificates) as connection:
                discovery = WorkerDiscovery(
                    connection, self._address, plan, self._db, self._inbox.put, self._lease
                )
                discovering = asyncio.create_task(discovery.run())
                while not (self._closing.is_set() or discovering.done()):
                    await asyncio.sleep(0.05)
                discovering.cancel()
                await discovery.stop()
                with suppress(asyncio.CancelledError):
                    await discovering
        except Unreachable as error:
            self._inbox.put(NoScheduler(f"The scheduler at {self._address} was lost: {error}. Restart it."))
        except Exception as error:
            self._inbox.put(error)  # To be raised in the orchestrator's thread, which would wait for ever.

    def _await_workers(self) -> None:
        start_at = None
        while start_at is None or (self._stragglers() and time.monotonic() < start_at):
            with suppress(Empty):
                event = self._inbox.get(timeout=0.1)
                self._take(event)
                if isinstance(event, Left):
                    for spec in sorted(self._served_at.keys() - self._served()):
                        raise Refused(
                            f"Worker {event.link.offer.name} cannot run --on {spec}. {event.reason}"
                        )
            while self._reports:
                if isinstance(report := self._reports.popleft(), Note):
                    self._say(report.text)
            if start_at is None and all(each.most for each in self._capacities().values()):
                start_at = time.monotonic() + STRAGGLER_SECONDS

    def _stragglers(self) -> bool:
        return not all(member.room for member in self._members.values())

    def _take(self, event: Event | Exception) -> None:
        match event:
            case Exception():
                raise event
            case Acquired():
                self._members |= {link: Member(link) for link in event.links}
            case Ready(link=link):
                room = {spec: min(each.most, link.offer.slots) for spec, each in event.capacities.items()}
                self._members[link].room = room
                self._reports.append(Resized(capacities=self._capacities()))
            case Delivered():
                member = self._members[event.link]
                job = member.running.pop(event.ended.session_id)
                member.has_idle_slot = True
                blamed = event.start_failed and self._cool_down(member, job.device_spec)
                self._reports.append(replace(event.ended, worker_at_fault=blamed))
            case Left():
                self._remove_worker(event)
            case Stepped() | Note():
                self._reports.append(event)

    def _cool_down(self, member: Member, spec: str) -> bool:
        """Pauses a worker unless it is the last. A broken one ends jobs fastest, and would draw the most."""
        others = [
            other for other in self._members.values() if other is not member and not other.cooldown_until
        ]
        if not any(other.link.offer.serves(spec) for other in others):
            return False
        if not member.cooldown_until:
            member.cooldown_until = time.monotonic() + COOLDOWN_SECONDS
            name = member.link.offer.name
            text = f"A job could not start on worker {name}. It rests for {COOLDOWN_SECONDS:g} s."
            self._reports.append(Note(text=text))
        return True

    def _end_cooldowns(self) -> None:
        for member in self._members.values():
            if member.cooldown_until and member.cooldown_until < time.monotonic():
                member.cooldown_until = None
                self._reports.append(Resized(capacities=self._capacities()))

    def _remove_worker(self, left: Left) -> None:
        member = self._members.pop(left.link)
        text = f"Worker {left.link.offer.name} left. {left.reason}"
        self._reports += [Note(text=text), Resized(capacities=self._capacities())]
        for session_id in member.running:
            cost = left.spent.get(session_id, 0)
            self._reports.append(Ended(session_id=session_id, reason=text, cost=cost, delivered=False))

    def _served(self) -> set[str]:
        return {spec for spec in self._served_at for link in self._members if link.offer.serves(spec)}

    def _report_missing_workers(self) -> None:
        now = time.monotonic()
        self._served_at |= dict.fromkeys(self._served(), now)
        for spec, served_at in self._served_at.items():
            if now - served_at > self._patience:
                self._served_at[spec] = now
                reason = (
                    f"There has been no worker for --on {spec} for {self._patience:g} s. "
                    f"Check the scheduler at {self._address}, and start one with `simlab worker`."
                )
                self._reports.append(NoWorkers(spec=spec, reason=reason))

    def _capacities(self) -> dict[str, Capacity]:
        ready = [member for member in self._members.values() if member.room]
        slots = sum(member.link.offer.slots for member in ready)
        return {
            spec: Capacity(default=slots, most=sum(member.room.get(spec, 0) for member in ready))
            for spec in self._served_at
        }
