"""Finds the workers that fit a batch and acquires them, at its start and for as long as it runs."""

import asyncio
import random
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lab.batches.device_specs import host_of
from lab.batches.fleet import messages, network
from lab.batches.fleet.address import Address
from lab.batches.fleet.link import Delivered, Left, Link, Ready
from lab.batches.fleet.messages import Offer, OfferHeader
from lab.batches.fleet.network import Connection, Unreachable
from lab.batches.fleet.plan import Plan
from lab.batches.pool import Note, Stepped
from lab.errors import Refused
from lab.home import lab_home
from lab.screens.privacy.key import KEY_VARIABLE, key_id, redaction_key

REFRESH_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Acquired:
    links: list[Link]


Event = Acquired | Ready | Delivered | Left | Stepped | Note


class WorkerDiscovery:
    def __init__(
        self,
        connection: Connection,
        address: Address,
        plan: Plan,
        db: Path,
        emit: Callable[[Event], None],
        lease: float,
    ) -> None:
        self._connection, self._address, self._lease = connection, address, lease
        self._plan, self._db, self._emit = plan, db, emit
        self._key_id, self._version = key_id(redaction_key()), messages.own_version()
        self._working: dict[Link, asyncio.Task[None]] = {}
        self._unfit: set[str] = set()  # Ids of offers.
        self._warnings: dict[str, bool] = {}  # Whether each has been passed on.

    async def run(self) -> None:
        """Acquires workers as they appear, until it is cancelled."""
        self._start_links(await self._acquire_initial())
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(Unreachable):  # The links notice that too.
                await self._refresh()

    async def stop(self) -> None:
        """Returns once each worker has sent its last recordings and removed its devices."""
        for link in self._working:
            link.stop()
        await asyncio.gather(*self._working.values())

    async def _acquire_initial(self) -> list[Link]:
        """Acquires a worker for every device spec or for none, so that two batches cannot deadlock."""
        deadline, waiting = time.monotonic() + network.STARTING_SECONDS, False
        while True:
            offers = await self._fitting()
            if not (spec := self._uncovered(offers.values())):
                acquired, busy = await self._acquire(offers)
                if not (spec := self._uncovered(link.offer for link in acquired)):
                    return acquired
                await asyncio.gather(*(link.release() for link in acquired))
                if unanswered := self._uncovered(link.offer for link in acquired + busy):
                    raise self._nobody_for(unanswered)
                if not waiting:
                    waiting = True
                    self._emit(Note(text=f"Another batch has the workers for {spec}. Waiting for it to end."))
            elif time.monotonic() > deadline:
                raise self._nobody_for(spec)
            await asyncio.sleep(random.uniform(0.2, 1) * REFRESH_SECONDS)

    async def _refresh(self) -> None:
        offers = await self._fitting()
        present = {offer.id for offer in offers.values()}
        for link, task in list(self._working.items()):
            if task.done():
                del self._working[link]
                if link.unfit:
                    self._unfit.add(link.offer.id)
            elif link.offer.id not in present:
                link.lose("the scheduler no longer has it")
        taken = {link.offer.id for link in self._working} | self._unfit
        acquired, _ = await self._acquire(
            {at: offer for at, offer in offers.items() if offer.id not in taken}
        )
        self._start_links(acquired)

    async def _fitting(self) -> dict[str, Offer]:
        offers = {}
        for address, published in (await self._connection.offers()).items():
            try:
                if offer := self._fit(published):
                    offers[address] = offer
            except msgspec.DecodeError:
                self._warn(f"The worker at {address} is of another version. Install the same on both.")
        return offers

    def _fit(self, published: str) -> Offer | None:
        header = msgspec.json.decode(published, type=OfferHeader)
        if header.version != self._version:
            self._warn(
                f"Worker {header.name} runs simlab {header.version}, and this is {self._version}. "
                "Install the same version on both."
            )
            return None
        offer = msgspec.json.decode(published, type=Offer)
        if not any(map(offer.serves, self._plan.specs)):
            return None
        if offer.key_id != self._key_id:
            self._warn(
                f"Worker {offer.name} has another redaction key, so its hidden values would not compare. "
                f"Set {KEY_VARIABLE} there as it is here, or to that in {lab_home() / 'redaction.key'}."
            )
            return None
        return offer

    async def _acquire(self, offers: dict[str, Offer]) -> tuple[list[Link], list[Link]]:
        """Returns the links that were acquired, and those whose worker is busy."""
        links = [
            Link(self._connection, address, offer, lease=self._lease) for address, offer in offers.items()
        ]
        acquired: list[Link] = []
        busy: list[Link] = []
        answers = await asyncio.gather(*(link.acquire() for link in links), return_exceptions=True)
        for link, address, answer in zip(links, offers, answers, strict=True):
            if isinstance(answer, BaseException):
                self._warn(
                    f"Worker {link.offer.name} could not be acquired: {answer}. "
                    f"Check that it runs, and that the scheduler can connect to {address}."
                )
            else:
                (acquired if answer else busy).append(link)
        return acquired, busy

    def _warn(self, text: str) -> None:
        self._warnings.setdefault(text, False)

    def _start_links(self, links: list[Link]) -> None:
        for text in [text for text, told in self._warnings.items() if not told]:
            self._warnings[text] = True
            self._emit(Note(text=text))
        if links:
            self._emit(Acquired(links))
        for link in links:
            self._working[link] = asyncio.create_task(link.run(self._plan, self._db, self._emit))

    def _uncovered(self, offers: Iterable[Offer]) -> str:
        covered = {spec for offer in offers for spec in self._plan.specs if offer.serves(spec)}
        return min(self._plan.specs - covered, default="")

    def _nobody_for(self, spec: str) -> Refused:
        kind = spec if spec.startswith("http") else host_of(spec).partition(":")[0]
        remedy = f"Start one with `simlab worker {self._address} --on {kind}`."
        return Refused(f"No worker can run --on {spec}. {next(iter(self._warnings), remedy)}")
