"""The third-party suite with its servers stopped, and what recording traffic, logs and film costs."""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.support import report
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.batches.traces import Traces
from lab.devices.virtual import VirtualProvider
from lab.tasks.loading import load_tasks
from recorder.store import Store
from replayer.replay.live import Course, replay_live
from tests.third_party import apps as third_party

AT_ONCE = 3


def record(folder: Path) -> list[str]:
    """Runs the suite with and without the recording, each on a phone of its own. Returns the former."""
    seconds, recorded = {True: 0.0, False: 0.0}, []
    with (
        third_party.serving(folder) as apps,
        Store.open(folder / "simlab.db", create=True) as store,
        closing(VirtualProvider().slot()) as one,
        closing(VirtualProvider().slot()) as other,
    ):
        inputs = {"static": apps.static, "money": apps.money}
        tasks = [task.with_inputs(inputs) for task in load_tasks([third_party.TASKS])]
        for at, task in enumerate([tasks[0], *tasks]):  # The first starts the browsers.
            for records in (True, False) if at % 2 else (False, True):
                apps.reset()
                bare = patch.multiple(Traces, follow_log=lambda *_: None, film=lambda *_: None)
                chosen = task if records else task.model_copy(update={"network": "direct"})
                with (
                    nullcontext() if records else bare,
                    Store.open(folder / f"{records}.db", create=True) as own,
                ):
                    began = time.monotonic()
                    session = run_session(
                        Assignment(task=chosen), one if records else other, store if records else own
                    )
                    seconds[records] += (time.monotonic() - began) * bool(at)
                if session.judgement.verdict != "passed":
                    raise SystemExit(f"{task.name}: {session.judgement.reason}")
                recorded += [session.start.id] if records and at else []
    more = seconds[True] / seconds[False] - 1
    figure = f"{more:+.1%} ({seconds[True]:.1f} s against {seconds[False]:.1f} s)"
    report(f"Traffic, log and film, over {len(tasks)} sessions", figure, "10%", more <= 0.1)
    return recorded


def replay(db: Path, times: int, sessions: list[str]) -> list[str]:
    faults = []
    with Store.open(db) as store, closing(VirtualProvider().slot()) as slot:
        for session in sessions:
            for _ in range(times):
                found = replay_live(store, session, "virtual", Course(recorded_network=True), slot=slot)
                faults += [f"{found.source.start.name}: {found.text()}"] if found.diverged else []
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replays", type=int, default=20)
    times = parser.parse_args().replays
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(third_party.SECRETS, SIMLAB_HOME=scratch)
        recorded = record(Path(scratch))
        shares = [recorded[at::AT_ONCE] for at in range(AT_ONCE)]
        with ProcessPoolExecutor(AT_ONCE) as pool:
            found = pool.map(partial(replay, Path(scratch, "simlab.db"), times), shares)
            faults = [fault for each in found for fault in each]
    print(*faults[:10], sep="\n")
    total = times * len(recorded)
    report("Replays with the servers stopped", f"{total - len(faults)} of {total}", "all", not faults)


if __name__ == "__main__":
    main()
