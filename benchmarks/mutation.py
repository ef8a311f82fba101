"""False passes on apps with a seeded fault, and false failures on the same apps when they are healthy.

    python -m benchmarks.mutation [--busy] [--seed N] [--only TEXT]

Faults are put in from outside: see benchmarks/mutations. One counts only if the app reports that it struck.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.mutations import built_in, web
from benchmarks.mutations.cases import FAULTS, HEALTHY, Case, Result, draw
from benchmarks.support import report
from lab.virtual.server import serving
from recorder.store import Store
from tests.third_party import apps as third_party

BUILT_IN_FAULTS, BUILT_IN_HEALTHY, WEB_FAULTS, WEB_HEALTHY = 168, 189, 48, 24
BUILT_IN_WORKERS, WEB_WORKERS = 6, 3  # A session mostly waits.
FEWEST_FAULTS, MOST_FALSE_FAILURES = 200, 0.01


def run_share(cases: Sequence[Case]) -> list[Result]:
    """Runs cases of one kind of app in turn, with a store, a browser and servers of their own."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(third_party.SECRETS, SIMLAB_HOME=str(folder))
        store = stack.enter_context(Store.open(folder / "mutation.db", create=True))
        if not isinstance(cases[0].job, web.WebJob):
            return [built_in.run_built_in(case, store) for case in cases]
        apps, phone = stack.enter_context(third_party.serving(folder)), stack.enter_context(serving())
        return [web.run_web(case, store, apps, phone.url) for case in cases]


def shares(seed: int, only: str) -> Iterator[list[Case]]:
    for jobs, faults, healthy, workers in (
        (built_in.JOBS, BUILT_IN_FAULTS, BUILT_IN_HEALTHY, BUILT_IN_WORKERS),
        (web.JOBS, WEB_FAULTS, WEB_HEALTHY, WEB_WORKERS),
    ):
        cases = [*draw(jobs, FAULTS, faults, seed), *draw(jobs, HEALTHY, healthy, seed)]
        cases = [case for case in cases if only in f"{case.job.name} {case.behaviour} {case.style}"]
        yield from filter(None, (cases[worker::workers] for worker in range(workers)))


def spin() -> None:
    parent = multiprocessing.parent_process()
    while parent and parent.is_alive():
        sum(range(10**6))


@contextmanager
def keeping_busy(cores: int) -> Iterator[None]:
    spinners = [multiprocessing.Process(target=spin, daemon=True) for _ in range(cores)]
    for spinner in spinners:
        spinner.start()
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.terminate()


def summarise(results: Sequence[Result]) -> None:
    faulty = [each for each in results if each.case.faulty and each.struck]
    healthy = [each for each in results if not each.case.faulty]
    false_passes = [each for each in faulty if each.judgement.verdict == "passed"]
    false_failures = [each for each in healthy if each.judgement.verdict != "passed"]
    report("Faults that struck", str(len(faulty)), f"at least {FEWEST_FAULTS}", len(faulty) >= FEWEST_FAULTS)
    report("False passes", f"{len(false_passes)} of {len(faulty)}", "0", not false_passes)
    met = len(false_failures) < MOST_FALSE_FAILURES * len(healthy)
    report("False failures on healthy apps", f"{len(false_failures)} of {len(healthy)}", "under 1%", met)
    for fault in FAULTS:
        ends = Counter(
            f"{e.judgement.verdict} {e.judgement.code}" for e in faulty if e.case.behaviour == fault
        )
        print(f"  {fault}:", ", ".join(f"{end} {count}" for end, count in ends.most_common()))
    for heading, listed in (
        ("False pass", false_passes),
        ("False failure", false_failures),
        ("Never struck", [each for each in results if not each.struck]),
    ):
        for each in listed:
            print(f"  {heading}: {each.case.job.name} {each.case} {each.judgement.reason!r:.300}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--busy", action="store_true", help="keep every core busy meanwhile")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="TEXT", help='part of "JOB BEHAVIOUR STYLE"')
    arguments = parser.parse_args()
    if not third_party.are_installed():
        raise SystemExit("This benchmark needs the third-party apps: run tests/third_party/install-apps.")
    work, started = list(shares(arguments.seed, arguments.only)), time.monotonic()
    if not work:
        parser.error(f"no case fits {arguments.only!r}")
    with keeping_busy((os.cpu_count() or 1) * arguments.busy), ProcessPoolExecutor(len(work)) as pool:
        summarise([result for share in pool.map(run_share, work) for result in share])
    print(f"  {time.monotonic() - started:.0f} s, at a load of {os.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    main()
