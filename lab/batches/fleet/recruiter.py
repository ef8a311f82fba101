"""Finds the workers that fit a batch and hires them, at its start and for as long as it runs."""

import asyncio
import random
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lab.batches.fleet import messages, network
from lab.batches.fleet.address import Address
from lab.batches.fleet.link import Delivered, Left, Link, Ready
from lab.batches.fleet.messages import Badge, Offer
from lab.batches.fleet.network import Line, Unreachable
from lab.batches.fleet.plan import Plan
from lab.batches.places import host_of
from lab.batches.pool import Note, Stepped
from lab.errors import Refused
from lab.home import lab_home
from lab.screens.privacy.key import KEY_VARIABLE, key_id, redaction_key

LOOK_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Hired:
    links: list[Link]


Event = Hired | Ready | Delivered | Left | Stepped | Note


class Recruiter:
    def __init__(
        self, line: Line, address: Address, plan: Plan, db: Path, tell: Callable[[Event], None], lease: float
    ) -> None:
        self._line, self._address, self._lease = line, address, lease
        self._plan, self._db, self._tell = plan, db, tell
        self._key_id, self._version = key_id(redaction_key()), messages.own_version()
        self._working: dict[Link, asyncio.Task[None]] = {}
        self._unfit: set[str] = set()  # Ids of offers.
        self._complaints: dict[str, bool] = {}  # Whether each has been passed on.

    async def recruit(self) -> None:
        """Until it is cancelled."""
        self._employ(await self._muster())
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            with suppress(Unreachable):  # The links notice that too.
                await self._look_again()

    async def dismiss(self) -> None:
        """Returns once each worker has sent its last recordings and removed its devices."""
        for link in self._working:
            link.stop()
        await asyncio.gather(*self._working.values())

    async def _muster(self) -> list[Link]:
        """A worker for every place or none at all, so that two batches cannot wait for each other."""
        deadline, waiting = time.monotonic() + network.STARTING_SECONDS, False
        while True:
            offers = await self._fitting()
            if not (place := self._uncovered(offers.values())):
                hired, busy = await self._hire(offers)
                if not (place := self._uncovered(link.offer for link in hired)):
                    return hired
                await asyncio.gather(*(link.release() for link in hired))
                if unanswered := self._uncovered(link.offer for link in hired + busy):
                    raise self._nobody_for(unanswered)
                if not waiting:
                    waiting = True
                    self._tell(
                        Note(text=f"Another batch has the workers for {place}. Waiting for it to end.")
                    )
            elif time.monotonic() > deadline:
                raise self._nobody_for(place)
            await asyncio.sleep(random.uniform(0.2, 1) * LOOK_SECONDS)

    async def _look_again(self) -> None:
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
        hired, _ = await self._hire({at: offer for at, offer in offers.items() if offer.id not in taken})
        self._employ(hired)

    async def _fitting(self) -> dict[str, Offer]:
        offers = {}
        for address, published in (await self._line.offers()).items():
            try:
                if offer := self._fit(published):
                    offers[address] = offer
            except msgspec.DecodeError:
                self._complain(f"The worker at {address} is of another version. Install the same on both.")
        return offers

    def _fit(self, published: str) -> Offer | None:
        badge = msgspec.json.decode(published, type=Badge)
        if badge.version != self._version:
            self._complain(
                f"Worker {badge.name} runs simlab {badge.version}, and this is {self._version}. "
                "Install the same version on both."
            )
            return None
        offer = msgspec.json.decode(published, type=Offer)
        if not any(map(offer.serves, self._plan.places)):
            return None
        if offer.key_id != self._key_id:
            self._complain(
                f"Worker {offer.name} has another redaction key, so its hidden values would not compare. "
                f"Set {KEY_VARIABLE} there as it is here, or to that in {lab_home() / 'redaction.key'}."
            )
            return None
        return offer

    async def _hire(self, offers: dict[str, Offer]) -> tuple[list[Link], list[Link]]:
        """Those that were hired, and those that are busy."""
        links = [Link(self._line, address, offer, lease=self._lease) for address, offer in offers.items()]
        hired: list[Link] = []
        busy: list[Link] = []
        answers = await asyncio.gather(*(link.hire() for link in links), return_exceptions=True)
        for link, address, answer in zip(links, offers, answers, strict=True):
            if isinstance(answer, BaseException):
                self._complain(
                    f"Worker {link.offer.name} could not be hired: {answer}. "
                    f"Check that it runs, and that the scheduler can connect to {address}."
                )
            else:
                (hired if answer else busy).append(link)
        return hired, busy

    def _complain(self, text: str) -> None:
        self._complaints.setdefault(text, False)

    def _employ(self, links: list[Link]) -> None:
        for text in [text for text, told in self._complaints.items() if not told]:
            self._complaints[text] = True
            self._tell(Note(text=text))
        if links:
            self._tell(Hired(links))
        for link in links:
            self._working[link] = asyncio.create_task(link.run(self._plan, self._db, self._tell))

    def _uncovered(self, offers: Iterable[Offer]) -> str:
        covered = {place for offer in offers for place in self._plan.places if offer.serves(place)}
        return min(self._plan.places - covered, default="")

    def _nobody_for(self, place: str) -> Refused:
        kind = place if place.startswith("http") else host_of(place).partition(":")[0]
        remedy = f"Start one with `simlab worker {self._address} --on {kind}`."
        return Refused(f"No worker can run --on {place}. {next(iter(self._complaints), remedy)}")
