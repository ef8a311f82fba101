"""Start a batch or resume one. Both block until it ends, and leave no process or device behind."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from lab.batches.attempts import settle
from lab.batches.holder import refuse_if_held, this_process
from lab.batches.jobs import jobs_for, samples_of, without_secrets_of
from lab.batches.local import LocalPool
from lab.batches.matrix import Matrix
from lab.batches.orchestrator import Orchestrator
from lab.batches.pool import Cut, Ended, Pool
from lab.batches.results import BatchResult, read_result
from lab.batches.settings import Settings
from lab.batches.watcher import Watcher
from lab.devices.provider import Capacity
from lab.errors import BadInput
from lab.tasks.task import Task
from recorder.errors import StoreError
from recorder.queue import LeaseLost, Queue, State
from recorder.store import Store


class BatchInterrupted(KeyboardInterrupt):
    """Ctrl-C, raised on once the batch has stopped in good order."""

    def __init__(self, result: BatchResult) -> None:
        super().__init__(f"Batch {result.id} was interrupted.")
        self.result = result


def run_batch(
    tasks: Sequence[Task],
    db: Path,
    matrix: Matrix | None = None,
    settings: Settings | None = None,
    *,
    name: str = "",
    watcher: Watcher | None = None,
    pool: Pool | None = None,
) -> BatchResult:
    """Run every task in every cell of the matrix. Bad input is raised before anything is written."""
    matrix, settings = matrix or Matrix(), settings or Settings()
    with closing(pool or LocalPool(db)) as pool:
        jobs = list(jobs_for(matrix.expand(tasks)))
        capacities = pool.prepare(samples_of(jobs))
        spec = without_secrets_of(tasks, matrix.to_json())
        with Store.open(db, create=True) as store:
            with store.transaction():
                queue = Queue(store, store.begin_batch(name or _name_for(tasks), spec))
                queue.add(jobs)
                queue.begin_part(this_process(), asdict(settings))
            del jobs  # The queue has them now, and the batch may run all night.
            return _orchestrate(queue, pool, capacities, settings, watcher)


def resume_batch(
    batch: str,
    db: Path,
    settings: Settings | None = None,
    *,
    watcher: Watcher | None = None,
    pool: Pool | None = None,
) -> BatchResult:
    """Run what is unfinished in a batch, named by its id, a prefix of it, or "last"."""
    with closing(pool or LocalPool(db)) as pool, Store.open(db) as store:
        queue = Queue(store, store.batch(batch).id)
        earlier = queue.latest_part()
        if earlier is None:
            raise BadInput(
                f"Batch {queue.batch_id} has no queue in {db}. Resume it in the store that ran it."
            )
        refuse_if_held(queue.batch_id, earlier)
        settings = (settings or Settings()).over(earlier.settings)
        capacities = pool.prepare(samples_of(queue.jobs(State.QUEUED, State.LEASED)))
        with store.transaction():
            refuse_if_held(queue.batch_id, queue.latest_part())  # Preparing takes long enough for a rival.
            queue.begin_part(this_process(), asdict(settings))
            for job in queue.jobs(State.LEASED):
                reason = "The batch was killed while this session ran."
                orphan = Ended(session_id=job.session_id, cut=Cut.INTERRUPTED, reason=reason)
                settle(queue, job, orphan, retries=settings.retries or 0)
        return _orchestrate(queue, pool, capacities, settings, watcher)


def _orchestrate(
    queue: Queue, pool: Pool, capacities: Mapping[str, Capacity], settings: Settings, watcher: Watcher | None
) -> BatchResult:
    orchestrator = Orchestrator(queue, pool, capacities, settings, watcher or Watcher())
    try:
        orchestrator.run()
    except KeyboardInterrupt:
        stopped = "The batch was interrupted."
        raise BatchInterrupted(read_result(queue.store, queue.batch_id, stopped=stopped)) from None
    except LeaseLost:
        raise
    except StoreError as error:
        return read_result(queue.store, queue.batch_id, stopped=str(error))
    result = read_result(queue.store, queue.batch_id)
    return replace(result, stopped=orchestrator.stopped) if result.unfinished else result


def _name_for(tasks: Sequence[Task]) -> str:
    return tasks[0].name if len(tasks) == 1 else f"{len(tasks)} tasks"
