"""`simlab worker`: offers this machine's slots to a fleet, and works for one batch at a time."""

import asyncio
import tarfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from lab.batches.fleet import messages
from lab.batches.fleet.address import Address
from lab.batches.fleet.certificates import Certificates
from lab.batches.fleet.lease import WorkerLease
from lab.batches.fleet.messages import Acquire, Envelope, Offer
from lab.batches.fleet.network import NoScheduler, worker_of
from lab.batches.settings import Settings
from lab.devices.choose import provider_for
from lab.errors import Refused
from lab.screens.privacy.key import key_id, redaction_key
from recorder.records import new_id

REJOIN_SECONDS = 1.0


def offer_of(name: str, specs: Sequence[str], slots: int | None) -> Offer:
    """Raises Refused if this machine cannot give devices for one of the specs."""
    if not hasattr(tarfile, "data_filter"):
        raise Refused("This Python cannot unpack a batch's files safely. Run workers on 3.11.4 or later.")
    capacities = [provider_for(spec).capacity() for spec in specs]
    wanted = Settings(workers=slots).workers or max(each.default for each in capacities)
    return Offer(
        id=new_id(),
        name=name,
        version=messages.own_version(),
        key_id=key_id(redaction_key()),
        specs=tuple(specs),
        slots=min(wanted, sum(each.most for each in capacities)),
    )


class FleetWorker:
    def __init__(self, offer: Offer, say: Callable[[str], None]) -> None:
        self._offer, self._say = offer, say
        self._token = ""
        self._lease: WorkerLease | None = None
        self._working = threading.Thread()
        self._leaving = False

    async def serve(self, address: Address, certificates: Certificates, port: int) -> None:
        """Serves until cancelled, and rejoins a scheduler that restarts. Raises if none answers at first."""
        await self._attend(address, certificates, port)
        while True:
            await asyncio.sleep(REJOIN_SECONDS)
            with suppress(NoScheduler):
                await self._attend(address, certificates, port)

    async def _attend(self, address: Address, certificates: Certificates, port: int) -> None:
        offer = msgspec.structs.replace(self._offer, id=new_id())
        published = msgspec.json.encode(offer).decode()
        async with worker_of(address, certificates, port=port, offer=published, answer=self._answer) as gone:
            self._leaving = False
            self._say(
                f"Worker {offer.name} offers {', '.join(offer.specs)} ({offer.slots} at a time) to {address}"
            )
            try:
                await gone()
                self._say("The scheduler has gone. Waiting for it to come back.")
                if self._lease:
                    self._lease.release()
            finally:
                await self._shut_down()  # Still connected, so that the last recordings get home.

    async def _shut_down(self) -> None:
        self._leaving = True
        if self._lease:
            self._lease.stop("It was stopped.")
        while self._working.is_alive():
            await asyncio.sleep(0.05)

    async def _answer(self, sent: bytes) -> bytes:
        envelope = msgspec.msgpack.decode(sent, type=Envelope)
        if isinstance(envelope.request, Acquire):
            return msgspec.msgpack.encode(self._acquire(envelope.token, envelope.request))
        if self._lease is None or envelope.token != self._token:
            raise LookupError("it works for another batch now")
        self._lease.renew()
        return msgspec.msgpack.encode(await asyncio.to_thread(_handle, self._lease, envelope.request))

    def _acquire(self, token: str, acquire: Acquire) -> bool:
        if self._leaving or self._working.is_alive():
            return False
        self._token, self._lease = token, WorkerLease(self._offer, acquire.lease)
        self._working = threading.Thread(target=self._work, args=(self._lease, acquire.client), daemon=True)
        self._working.start()
        return True

    def _work(self, lease: WorkerLease, client: str) -> None:
        self._say(f"Working for {client}")
        lease.run()
        self._say(f"Finished with {client}")


def _handle(lease: WorkerLease, request: messages.Request) -> object:
    match request:
        case messages.Poll():
            return lease.updates()
        case messages.Fetch():
            return lease.fetch(request)
        case messages.Upload():
            lease.upload(request.data)
        case messages.Prepare() | messages.Start() | messages.ReleaseIdle():
            lease.order(request)
        case messages.Stop():
            lease.stop("The batch let it go.")
        case messages.Release():
            lease.release()
    return None
