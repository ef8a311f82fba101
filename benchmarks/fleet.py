"""How far a batch scales, on virtual phones. These are not iOS figures.

python -m benchmarks.fleet [phones] [cluster] [store]
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import yaml

from benchmarks.batch import TASK, run
from benchmarks.support import report
from lab.batches.attempts import settle
from lab.batches.fleet.messages import Bulk, Fetch
from lab.batches.fleet.transfer import Receiver, bulk_for
from lab.batches.jobs import assignment_for, jobs_for
from lab.batches.matrix import Matrix
from lab.batches.pool import Ended
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.tasks.task import Task
from recorder.queue import Queue
from recorder.store import Store
from recorder.transfer import rows_of
from recorder.verify import verify

JOBS_EACH = 4
SIMULATOR_RATE = 0.6  # Steps a second of one phone with simulator latencies, as `phones` prints it.


def phones() -> None:
    one, many = (run(count * JOBS_EACH, count, "--on", "virtual:simulator") for count in (1, 32))
    steady = many.steady_rate / one.steady_rate
    overall = (many.steps / many.seconds) / (one.steps / one.seconds)
    figure = f"{steady:.1f}x once started, {overall:.1f}x with start-up"
    name = f"32 phones against one ({one.steady_rate:.2f} steps/s), simulator latencies"
    report(name, figure, "28x", steady >= 28)


def cluster() -> None:
    """Two workers behind TLS on this machine, against a local batch of the same size."""
    with tempfile.TemporaryDirectory() as home, ExitStack() as running:

        def started(*arguments: str) -> str:
            process = subprocess.Popen(
                [sys.executable, "-m", "simlab", *arguments],
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            running.enter_context(process)
            running.callback(process.terminate)
            return process.stdout.readline().strip()

        os.environ["SIMLAB_HOME"] = home
        running.callback(os.environ.pop, "SIMLAB_HOME")
        address = started("scheduler", "tls://127.0.0.1:0")
        for _ in range(2):
            started("worker", address, "--on", "virtual", "-j", "2")
        local, fleet = run(80, 4), run(80, 4, "--cluster", address)
    figure = f"{fleet.steady_rate:.0f} steps/s against {local.steady_rate:.0f}"
    report("Two workers of two slots against a local -j 4", figure, "100", fleet.steady_rate >= 100)
    limit("Orchestrator's CPU, network and start-up included", fleet.steps / fleet.cpu_seconds)


def store() -> None:
    """Real recordings, taken in as fast as one process can. Each seed has its own pictures."""
    planned = Matrix(repeat=30, vary_seed=True).expand(
        [Task.model_validate(yaml.load(TASK, yaml.BaseLoader))]
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        Store.open(Path(folder, "home.db"), create=True) as home,
        Store.open(Path(folder, "worker.db"), create=True) as theirs,
        closing(provider_for("virtual").slot()) as slot,
    ):
        queue = Queue(home, home.begin_batch("benchmark", {}))
        queue.add(jobs_for(planned))
        queue.begin_part({}, {})
        jobs = [queue.lease(["virtual"]) for _ in planned]
        steps = sum(run_session(assignment_for(job), slot, theirs).steps for job in jobs)
        sent = 0

        def over_the_wire(value):
            nonlocal sent
            sent += len(data := msgspec.msgpack.encode(value))
            return msgspec.msgpack.decode(data, type=type(value))

        async def fetch(wanted: Fetch) -> Bulk:
            return over_the_wire(bulk_for(wanted, theirs.database))

        async def take_in() -> None:
            receiver = Receiver(home, fetch)
            for job in jobs:
                await receiver.receive(job, over_the_wire(rows_of(theirs.database, job.session_id)))
                settle(queue, job, Ended(session_id=job.session_id), retries=0)

        began = time.monotonic()
        asyncio.run(take_in())
        seconds = time.monotonic() - began
        checked = verify(home)
        if checked.problems or checked.steps != steps:
            raise SystemExit(f"The recordings did not arrive whole: {checked}")
    name = f"One store: {steps} steps, {checked.screenshots} pictures, {sent / steps / 1e3:.0f} kB a step"
    limit(name, steps / seconds)


def limit(measure: str, rate: float) -> None:
    figure = f"{rate:.0f} steps/s, or {rate / SIMULATOR_RATE:.0f} such phones"
    report(measure, figure, "32 phones", rate / SIMULATOR_RATE >= 32)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (phones, cluster, store)}
    for name in sys.argv[1:] or measures:
        measures[name]()
