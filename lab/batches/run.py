"""Start a batch or resume one. Both block until it ends, and leave no process or device behind."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from lab.batches.attempts import interrupted, settle
from lab.batches.holder import refuse_if_held, this_process
from lab.batches.jobs import jobs_for, samples_of, without_secrets_of
from lab.batches.local import LocalPool
from lab.batches.matrix import Matrix
from lab.batches.orchestrator import Orchestrator
from lab.batches.pool import Pool
from lab.batches.results import BatchResult, read_result
from lab.batches.settings import Settings
from lab.batches.unknown_outcomes import unknown_outcome
from lab.batches.watcher import Watcher
from lab.devices.provider import Capacity
from lab.errors import BadInput
from lab.tasks.task import Task
from recorder.errors import StoreError
from recorder.queue import Job, LeaseLost, Queue, State
from recorder.records import Verdict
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
                queue.begin_part(this_process() | {"remote": pool.remote}, asdict(settings))
            del jobs  # The queue has them now, and the batch may run all night.
            return _orchestrate(queue, pool, capacities, settings, watcher)


def resume_batch(
    batch: str,
    db: Path,
    settings: Settings | None = None,
    *,
    rerun_unknown: bool = False,
    watcher: Watcher | None = None,
    pool: Pool | None = None,
) -> BatchResult:
    """Run what is unfinished in a batch, named by its id, a prefix of it, or "last".

    With `rerun_unknown`, each job whose last attempt has an unknown outcome gets one more.
    """
    with closing(pool or LocalPool(db)) as pool, Store.open(db) as store:
        queue = Queue(store, store.batch(batch).id)
        earlier = queue.latest_part()
        if earlier is None:
            raise BadInput(
                f"Batch {queue.batch_id} has no queue in {db}. Resume it in the store that ran it."
            )
        refuse_if_held(queue.batch_id, earlier)
        settings = (settings or Settings()).over(earlier.settings)
        again = _with_unknown_outcome(queue) if rerun_unknown else []
        capacities = pool.prepare(samples_of(chain(queue.jobs(State.QUEUED, State.LEASED), again)))
        with store.transaction():
            earlier = queue.latest_part() or earlier  # Preparing takes long enough for a rival.
            refuse_if_held(queue.batch_id, earlier)
            queue.begin_part(this_process() | {"remote": pool.remote}, asdict(settings))
            for job in queue.jobs(State.LEASED):
                reason = "The batch was killed while this session ran."
                orphan = interrupted(job, reason, delivered=earlier.holder.get("remote") is False)
                settle(queue, job, orphan, retries=settings.retries or 0)
            for job in _with_unknown_outcome(queue) if rerun_unknown else []:
                queue.requeue(job.id)
        return _orchestrate(queue, pool, capacities, settings, watcher)


def _with_unknown_outcome(queue: Queue) -> list[Job]:
    sessions = queue.store.sessions(batch=queue.batch_id, verdict=Verdict.ERROR)
    unknown = {session.start.id for session in sessions if unknown_outcome(queue.store, session)}
    return [job for job in queue.jobs(State.DONE) if job.session_id in unknown]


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
