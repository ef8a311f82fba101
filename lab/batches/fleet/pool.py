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
from lab.batches.fleet.link import Delivered, Left, Link, Ready
from lab.batches.fleet.messages import Shed, Start
from lab.batches.fleet.network import NoScheduler, Unreachable, line_to
from lab.batches.fleet.plan import Plan, plan_for
from lab.batches.fleet.recruiter import Event, Hired, Recruiter
from lab.batches.fleet.scratch import Scratch
from lab.batches.local import LEASE_SECONDS
from lab.batches.pool import Deserted, Ended, Note, Report, Resized, Stepped
from lab.devices.provider import Capacity
from lab.errors import Refused
from recorder.queue import Job

PATIENCE_SECONDS = 120.0  # For a place whose workers have all gone.
STRAGGLER_SECONDS = 5.0  # The batch then starts, and slower workers join in when they are ready.
REST_SECONDS = 60.0  # For a worker that could not give a job a device.


@dataclass(slots=True)
class Member:
    """A hired worker, as the orchestrator's thread knows it."""

    link: Link
    room: dict[str, int] = field(default_factory=dict)  # By place; empty until it is ready.
    running: dict[str, Job] = field(default_factory=dict)
    rests_until: float | None = None
    has_idle_slot: bool = False

    def vacancies(self, place: str) -> int:
        if self.rests_until:
            return 0
        here = sum(job.place == place for job in self.running.values())
        return min(self.room.get(place, 0) - here, self.link.offer.slots - len(self.running))


class FleetPool:
    """`say` hears what happens before the batch begins."""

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
        self._staffed_at: dict[str, float] = {}  # When each place last had a worker.
        self._closing = threading.Event()
        self._opened = ExitStack()

    def prepare(self, samples: Iterable[Assignment]) -> Mapping[str, Capacity]:
        folder = self._opened.enter_context(closing(Scratch())).folder
        plan = plan_for(samples, self._db, folder)
        self._staffed_at = dict.fromkeys(plan.places, time.monotonic())
        if plan.places:
            network = threading.Thread(target=lambda: asyncio.run(self._keep_in_touch(plan)), daemon=True)
            network.start()
            self._opened.callback(network.join)
            self._await_workers()
        return self._capacities()

    def has_room(self, place: str) -> bool:
        return any(member.vacancies(place) > 0 for member in self._members.values())

    def start(self, job: Job) -> None:
        # A slot that has just come free has a device waiting.
        member = max(
            (member for member in self._members.values() if member.vacancies(job.place) > 0),
            key=lambda member: (member.has_idle_slot, -len(member.running) / member.link.offer.slots),
        )
        member.running[job.session_id], member.has_idle_slot = job, False
        member.link.send(Start(job=job))

    def poll(self, timeout: float) -> Report | None:
        if not self._reports:
            with suppress(Empty):
                self._take(self._inbox.get(timeout=timeout))
            self._end_rests()
            self._notice_deserted_places()
        return self._reports.popleft() if self._reports else None

    def shed(self) -> None:
        for member in self._members.values():
            if member.has_idle_slot:
                member.has_idle_slot = False
                member.link.send(Shed())

    def close(self) -> None:
        self._closing.set()
        self._opened.close()

    async def _keep_in_touch(self, plan: Plan) -> None:
        try:
            async with line_to(self._address, self._certificates) as line:
                recruiter = Recruiter(line, self._address, plan, self._db, self._inbox.put, self._lease)
                recruiting = asyncio.create_task(recruiter.recruit())
                while not (self._closing.is_set() or recruiting.done()):
                    await asyncio.sleep(0.05)
                recruiting.cancel()
                await recruiter.dismiss()
                with suppress(asyncio.CancelledError):
                    await recruiting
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
                    for place in sorted(self._staffed_at.keys() - self._staffed()):
                        raise Refused(
                            f"Worker {event.link.offer.name} cannot run --on {place}. {event.reason}"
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
            case Hired():
                self._members |= {link: Member(link) for link in event.links}
            case Ready(link=link):
                room = {place: min(each.most, link.offer.slots) for place, each in event.capacities.items()}
                self._members[link].room = room
                self._reports.append(Resized(capacities=self._capacities()))
            case Delivered():
                member = self._members[event.link]
                job = member.running.pop(event.ended.session_id)
                member.has_idle_slot = True
                blamed = event.false_start and self._rest(member, job.place)
                self._reports.append(replace(event.ended, worker_at_fault=blamed))
            case Left():
                self._bury(event)
            case Stepped() | Note():
                self._reports.append(event)

    def _rest(self, member: Member, place: str) -> bool:
        """Unless it is the last. A broken machine ends jobs fastest, and would draw most of the batch."""
        others = [other for other in self._members.values() if other is not member and not other.rests_until]
        if not any(other.link.offer.serves(place) for other in others):
            return False
        if not member.rests_until:
            member.rests_until = time.monotonic() + REST_SECONDS
            text = (
                f"A job could not start on worker {member.link.offer.name}. It rests for {REST_SECONDS:g} s."
            )
            self._reports.append(Note(text=text))
        return True

    def _end_rests(self) -> None:
        for member in self._members.values():
            if member.rests_until and member.rests_until < time.monotonic():
                member.rests_until = None
                self._reports.append(Resized(capacities=self._capacities()))

    def _bury(self, left: Left) -> None:
        member = self._members.pop(left.link)
        text = f"Worker {left.link.offer.name} left. {left.reason}"
        self._reports += [Note(text=text), Resized(capacities=self._capacities())]
        for session_id in member.running:
            self._reports.append(
                Ended(session_id=session_id, reason=text, cost=left.spent.get(session_id, 0))
            )

    def _staffed(self) -> set[str]:
        return {place for place in self._staffed_at for link in self._members if link.offer.serves(place)}

    def _notice_deserted_places(self) -> None:
        now = time.monotonic()
        self._staffed_at |= dict.fromkeys(self._staffed(), now)
        for place, staffed_at in self._staffed_at.items():
            if now - staffed_at > self._patience:
                self._staffed_at[place] = now
                reason = (
                    f"There has been no worker for --on {place} for {self._patience:g} s. "
                    f"Check the scheduler at {self._address}, and start one with `simlab worker`."
                )
                self._reports.append(Deserted(place=place, reason=reason))

    def _capacities(self) -> dict[str, Capacity]:
        ready = [member for member in self._members.values() if member.room]
        slots = sum(member.link.offer.slots for member in ready)
        return {
            place: Capacity(default=slots, most=sum(member.room.get(place, 0) for member in ready))
            for place in self._staffed_at
        }
