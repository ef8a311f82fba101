"""The orchestrator's end of one worker's lease: it sends jobs and receives their recordings."""

import asyncio
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lab.batches.attempts import never_started
from lab.batches.fleet import messages
from lab.batches.fleet.messages import (
    Bulk,
    Envelope,
    Fetch,
    Finished,
    Offer,
    ReleaseIdle,
    Start,
    Stop,
    Updates,
)
from lab.batches.fleet.network import Connection, Unreachable
from lab.batches.fleet.plan import Plan
from lab.batches.fleet.transfer import BadTransfer, Receiver
from lab.batches.pool import Ended, Note, Stepped, StopCause
from lab.devices.provider import Capacity
from recorder.errors import StoreError
from recorder.queue import Job
from recorder.records import new_id
from recorder.store import Store

PIECE_BYTES = 1 << 20
PARTING_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Ready:
    link: "Link"
    capacities: Mapping[str, Capacity]


@dataclass(frozen=True, slots=True)
class Delivered:
    link: "Link"
    ended: Ended
    start_failed: bool


@dataclass(frozen=True, slots=True)
class Left:
    """The worker has gone. No event of this link follows."""

    link: "Link"
    reason: str
    spent: Mapping[str, float]  # By the sessions that it has not delivered.


Emit = Callable[[Ready | Delivered | Left | Stepped | Note], None]


class Link:
    """Only `send` may be called from outside the event loop."""

    def __init__(self, connection: Connection, address: str, offer: Offer, *, lease: float) -> None:
        self.offer = offer
        self.unfit = False  # This batch should not acquire the worker again.
        self._connection, self._address, self._lease = connection, address, lease
        self._loop = asyncio.get_running_loop()
        self._token = new_id()
        self._ready = self._lost = False
        self._jobs: dict[str, Job] = {}
        self._spent: dict[str, float] = {}
        self._orders: asyncio.Queue[Start | ReleaseIdle | Stop] = asyncio.Queue()
        self._finished: asyncio.Queue[Finished] = asyncio.Queue()
        self._aborted: asyncio.Future[str] = self._loop.create_future()

    async def acquire(self) -> bool:
        """Takes the worker for this batch. Returns False if another batch has it."""
        client = f"process {os.getpid()} on {socket.gethostname()}"
        answer = await self._call(messages.Acquire(client=client, lease=self._lease), self._lease / 2)
        return msgspec.msgpack.decode(answer, type=bool)

    async def release(self) -> None:
        with suppress(Unreachable):  # Its lease will run out.
            await self._call(messages.Release(), PARTING_SECONDS)

    def send(self, order: Start | ReleaseIdle) -> None:
        self._loop.call_soon_threadsafe(self._orders.put_nowait, order)

    def stop(self) -> None:
        if self._ready:
            self._orders.put_nowait(Stop())
        else:
            self._abort("It was not needed.")

    def lose(self, why: str) -> None:
        self._lost = True
        self._abort(f"It was lost: {why}.")

    def _abort(self, reason: str) -> None:
        if not self._aborted.done():
            self._aborted.set_result(reason)

    async def run(self, plan: Plan, db: Path, emit: Emit) -> None:
        parts = [self._listen(emit), self._send_orders(plan), self._deliver(db, emit)]
        tasks = [asyncio.create_task(part) for part in parts]
        try:
            done, _ = await asyncio.wait([self._aborted, *tasks], return_when=asyncio.FIRST_COMPLETED)
            reason = done.pop().result()
        except Unreachable as error:
            self.unfit, self._lost = not self._ready, True
            reason = f"It was lost: {error}."
        except Exception as error:  # Whatever one worker sends, the batch must hear that it has left.
            self.unfit = True
            reason = f"It was dropped: {error if isinstance(error, BadTransfer) else repr(error)}."
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        emit(Left(self, reason, self._spent))
        if not self._lost:
            await self.release()

    async def _listen(self, emit: Emit) -> str:
        while True:
            updates = msgspec.msgpack.decode(await self._call(messages.Poll()), type=Updates)
            if updates.ready is not None:
                self._ready = True
                emit(Ready(self, updates.ready))
            self._spent |= updates.spent
            for text in updates.notes:
                emit(Note(text=f"Worker {self.offer.name}: {text}"))
            for step in updates.steps:
                emit(step)
            for finished in updates.finished:
                self._finished.put_nowait(finished)
            if updates.over is not None:
                self.unfit |= updates.permanent
                await self._finished.join()
                return updates.over

    async def _send_orders(self, plan: Plan) -> str:
        with plan.archive.open("rb") as archive:
            while piece := archive.read(PIECE_BYTES):
                await self._call(messages.Upload(data=piece))
        await self._call(plan.order_for(self.offer))
        while True:
            order = await self._orders.get()
            if isinstance(order, Start):
                self._jobs[order.job.session_id] = order.job
            await self._call(order)

    async def _deliver(self, db: Path, emit: Emit) -> str:
        finished = await self._finished.get()  # By now there is a store.
        with ExitStack() as opened:
            store = receiver = None
            while True:
                ended, start_failed = finished.ended, finished.rows is None
                job = self._jobs.pop(ended.session_id)
                try:
                    store = store or opened.enter_context(Store.open(db))
                    receiver = receiver or Receiver(store, self._fetch)
                    if finished.rows:
                        await receiver.receive(job, finished.rows)
                        start_failed = never_started(store, store.session(job.session_id))
                except StoreError as error:
                    ended = Ended(session_id=job.session_id, cause=StopCause.STORE_FAILED, reason=str(error))
                self._spent.pop(ended.session_id, None)
                emit(Delivered(self, ended, start_failed))
                self._finished.task_done()
                finished = await self._finished.get()

    async def _fetch(self, wanted: Fetch) -> Bulk:
        return msgspec.msgpack.decode(await self._call(wanted), type=Bulk)

    async def _call(self, request: messages.AnyRequest, seconds: float | None = None) -> bytes:
        sent = msgspec.msgpack.encode(Envelope(self._token, request))
        return await self._connection.call(self._address, sent, seconds or self._lease)
