"""One worker's part in one batch: a local pool that records into a store of its own."""

import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from lab.batches.fleet.files import unpack
from lab.batches.fleet.messages import Bulk, Fetch, Finished, Offer, Prepare, ReleaseIdle, Start, Updates
from lab.batches.fleet.scratch import Scratch
from lab.batches.fleet.transfer import bulk_for
from lab.batches.jobs import planned_assignment
from lab.batches.local import LocalPool
from lab.batches.pool import Ended, Note, Stepped, StopCause
from lab.devices.provider import Capacity
from lab.errors import LabError, Refused
from recorder.errors import StoreError
from recorder.store import Store
from recorder.transfer import import_file, rows_of

TICK_SECONDS = 0.25
UPDATE_SECONDS = 0.4  # Steps are passed on this often; all else at once.


class WorkerLease:
    """Its public methods may be called from any thread. It ends by itself if nobody calls."""

    def __init__(self, offer: Offer, lease: float) -> None:
        self._offer, self._lease = offer, lease
        self._scratch = Scratch()
        self._archive = self._scratch.folder / "files.tar"
        self._store = Store.open(self._scratch.folder / "sessions.db", create=True)
        self._orders: SimpleQueue[Prepare | Start | ReleaseIdle] = SimpleQueue()
        self._pool: LocalPool | None = None
        self._running: set[str] = set()
        self._updates, self._updates_lock, self._urgent = Updates(), threading.Lock(), threading.Event()
        self._renewed_at = time.monotonic()
        self._stopping = ""
        self._released = threading.Event()

    def run(self) -> None:
        """Returns once the devices and the store are gone."""
        try:
            self._end(self._work(), permanent=False)
        except (LabError, StoreError, OSError) as error:
            self._end(str(error), permanent=True)
        except Exception as error:  # Such as from the code of an agent. The next batch may be fine.
            self._end(f"{type(error).__name__}: {error}", permanent=True)
        while not (self._released.wait(TICK_SECONDS) or self._expired()):
            pass  # The last recordings are still to be fetched.
        self._store.close()
        self._scratch.close()

    def renew(self) -> None:
        self._renewed_at = time.monotonic()

    def upload(self, data: bytes) -> None:
        with self._archive.open("ab") as archive:
            archive.write(data)

    def order(self, order: Prepare | Start | ReleaseIdle) -> None:
        self._orders.put(order)
        if self._pool:
            self._pool.wake()

    def updates(self) -> Updates:
        self._urgent.wait(UPDATE_SECONDS)
        with self._updates_lock:
            self._urgent.clear()
            updates, self._updates = self._updates, Updates()
        # If this machine dies, its recordings go with it, but the batch's cost limit must still count them.
        with suppress(StoreError):
            updates.spent = {each: self._cost_of(each) for each in self._running.copy()}
        return updates

    def fetch(self, wanted: Fetch) -> Bulk:
        return bulk_for(wanted, self._store.database)

    def stop(self, reason: str) -> None:
        self._stopping = self._stopping or reason
        self.order(ReleaseIdle())

    def release(self) -> None:
        self.stop("It was released.")
        self._released.set()

    def _cost_of(self, session_id: str) -> float:
        return self._store.database.value("SELECT cost FROM sessions WHERE id = ?", [session_id]) or 0.0

    def _expired(self) -> bool:
        return time.monotonic() - self._renewed_at > self._lease

    def _active(self) -> bool:
        if self._expired():
            self.stop(f"It heard nothing from the batch for {self._lease:g} s.")
        return not self._stopping

    def _work(self) -> str:
        while self._active():
            with suppress(Empty):
                if isinstance(order := self._orders.get(timeout=TICK_SECONDS), Prepare):
                    self._serve(order)
        return self._stopping

    def _serve(self, batch: Prepare) -> None:
        folder = self._scratch.folder / "files"
        unpack(self._archive, folder)
        self._archive.unlink()
        if batch.recordings:
            import_file(self._store, _inside(folder, batch.recordings))
        files = {named: str(_inside(folder, packed)) for named, packed in batch.files.items()}
        for sample in batch.samples:
            self._require_offered(sample.device_spec)
        with closing(LocalPool(self._store.path, machine=self._offer.name, files=files)) as pool:
            self._pool = pool
            pool.warm_up()
            self._announce(dict(pool.prepare(map(planned_assignment, batch.samples))))
            try:
                while self._active():
                    self._handle(pool)
                    self._pass_on(pool)
            finally:
                self._announce({})  # Or the jobs that are cut short here would be sent straight back.

    def _announce(self, capacities: dict[str, Capacity]) -> None:
        with self._updates_lock:
            self._updates.ready = capacities
            self._urgent.set()

    def _require_offered(self, spec: str) -> None:
        if not self._offer.serves(spec):
            raise Refused(f"It does not offer --on {spec}.")

    def _handle(self, pool: LocalPool) -> None:
        while not self._orders.empty():
            match self._orders.get():
                case Start(job=job):
                    self._require_offered(job.device_spec)
                    self._running.add(job.session_id)
                    pool.start(job)
                case ReleaseIdle():
                    pool.release_idle()

    def _pass_on(self, pool: LocalPool) -> None:
        match pool.poll(TICK_SECONDS):
            case Ended(cause=StopCause.STORE_FAILED) as ended:
                raise StoreError(ended.reason)  # This machine's disk is no reason to stop the batch.
            case Ended() as ended:
                self._finish(ended)
            case Stepped() as step:
                with self._updates_lock:
                    self._updates.steps.append(step)
            case Note() as note:
                with self._updates_lock:
                    self._updates.notes.append(note.text)

    def _finish(self, ended: Ended) -> None:
        self._running.remove(ended.session_id)
        finished = Finished(ended, rows_of(self._store.database, ended.session_id))
        with self._updates_lock:
            self._updates.finished.append(finished)
            self._urgent.set()

    def _end(self, reason: str, *, permanent: bool) -> None:
        for session_id in list(self._running):
            with suppress(StoreError):
                self._finish(Ended(session_id=session_id, reason=f"Worker {self._offer.name} left. {reason}"))
        with self._updates_lock:
            self._updates.over, self._updates.permanent = reason, permanent
            self._urgent.set()


def _inside(folder: Path, packed: str) -> Path:
    path = (folder / packed).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise Refused(f"{packed!r} is not among the batch's files.")
    return path
