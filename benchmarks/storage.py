"""How small and how quick the store is.

    python -m benchmarks.storage [FOLDER_OF_PNGS] [--sessions N]

Sizes are the growth of the closed file. Times are CPU time, so other work disturbs them little.
"""

import argparse
import hashlib
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.support import SHARED, report
from recorder.frames import frame_hash
from recorder.recording import Recording
from recorder.records import (
    Capture,
    Intent,
    Judgement,
    Outcome,
    Phase,
    ResolvedTarget,
    SessionStart,
    Status,
    Verdict,
    new_id,
)
from recorder.store import Store
from recorder.verify import verify

FRAMES = SHARED / "data" / "frames"
STEPS_PER_SESSION = 20
AIM = ResolvedTarget(
    selector="General", role="cell", label="General", rect=(20, 310, 353, 44), point=(196, 332)
)


def milliseconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return (time.process_time() - began) * 1000


def show(measure: str, figure: str) -> None:
    print(f"{measure:58} {figure}", flush=True)


def report_times(measure: str, times: list[float], target: float | None = None) -> None:
    """The target, in milliseconds, is for the median."""
    median = statistics.median(times)
    figure = f"median {median:.2f} ms, mean {statistics.mean(times):.2f} ms, worst {max(times):.1f} ms"
    if target is None:
        show(measure, figure)
    else:
        report(measure, figure, f"{target:g} ms", median <= target)


def begin(store: Store, name: str = "benchmark") -> Recording:
    start = SessionStart(
        id=new_id(), name=name, app="app", task={}, agent="script", on="virtual", seed=0, key_id=""
    )
    return store.begin_session(start)


def step(recording: Recording, before: Capture | None, after: Capture) -> None:
    summary = f"tap {after.title}"
    intent = Intent(phase=Phase.AGENT, action={"tap": after.title}, summary=summary, before=before, aim=AIM)
    outcome = Outcome(status=Status.OK, after=after, timings={"resolve": 0.001, "send": 0.02, "settle": 0.3})
    recording.outcome(recording.intent(intent), outcome)


def text_screen(number: int, nodes: int = 30) -> Capture:
    labels = [f"Contact {hashlib.sha256(f'{number} {row}'.encode()).hexdigest()[:5]}" for row in range(nodes)]
    return Capture(
        app="app",
        title=f"Page{number % 500}",
        fingerprint=str(number),
        digest="\n".join(f'e{row} cell "{label}"' for row, label in enumerate(labels[:30])),
        tree=json.dumps(
            [{"type": "XCUIElementTypeCell", "label": label, "isVisible": "1"} for label in labels]
        ),
        png=None,
    )


def screenshots(path: Path, folder: Path) -> None:
    pngs = [file.read_bytes() for file in sorted(folder.glob("*.png"))]
    captures = [Capture(app="app", title="", fingerprint="", digest="", tree="", png=png) for png in pngs]
    Store.open(path, create=True).close()
    empty = path.stat().st_size
    with Store.open(path) as store:
        recording = begin(store)
        writes = [milliseconds(partial(step, recording, None, capture)) for capture in captures]
    growth, original = path.stat().st_size - empty, sum(map(len, pngs))
    figure = f"{growth / 1e6:.2f} MB, {original / growth:.2f}x smaller"
    report(f"{len(pngs)} screenshots, {original / 1e6:.1f} MB as PNG", figure, "6x", original >= 6 * growth)
    report_times("Step with a new screenshot", writes)
    with Store.open(path, readonly=True) as store:
        show("Verify, for each screenshot", f"{milliseconds(lambda: verify(store)) / len(pngs):.1f} ms")
    with Store.open(path) as store:
        hashes = [frame_hash(png) for png in pngs]
        report_times(
            "Screenshot back as PNG", [milliseconds(partial(store.png, each)) for each in hashes], 100
        )
        assert [frame_hash(store.png(frame)) for frame in hashes] == hashes
        screens = [replace(text_screen(number, nodes=300), png=png) for number, png in enumerate(pngs)]
        recording = begin(store)
        # Fresh copies, as from a device: Python caches the hash of a bytes object.
        visits = [replace(screen, png=bytes(bytearray(screen.png or b""))) for screen in screens * 10]
        times = [milliseconds(partial(step, recording, *pair)) for pair in pairwise(visits)]
        report_times("Step to a known screen (intent and outcome)", times[len(screens) :], 1)


def large_store(path: Path, sessions: int) -> None:
    """A tenth of the steps reach a screen of their own."""
    common = [text_screen(number) for number in range(200)]
    with Store.open(path, create=True) as store:
        for number in range(sessions):
            with store.transaction():
                recording, before = begin(store, f"task-{number % 50}"), None
                for count in range(number * STEPS_PER_SESSION, (number + 1) * STEPS_PER_SESSION):
                    after = common[count % 200] if count % 10 else text_screen(count)
                    step(recording, before, after)
                    before = after
                recording.finish(Judgement(verdict=Verdict.PASSED if number % 20 else Verdict.FAILED))
    show(
        f"{sessions:,} sessions, {sessions * STEPS_PER_SESSION:,} steps",
        f"{path.stat().st_size / 1e6:.0f} MB",
    )
    with Store.open(path, readonly=True) as store:
        report_times("List every session", [milliseconds(store.sessions) for _ in range(3)])
        rare = common[7].digest.split('"')[1]
        reads: dict[str, Callable[[], object]] = {
            "Read the newest session": lambda: store.steps(store.session("last").start.id),
            "Search for words on every screen": lambda: store.search("cell contact"),
            "Search for rare words": lambda: store.search(rare),
            "Search by one letter": lambda: store.search("c"),
            "Search failed sessions": lambda: store.search("contact", verdict="failed"),
            "Search with a filter that nothing passes": lambda: store.search("contact", verdict="halted"),
        }
        for measure, read in reads.items():
            report_times(measure, [milliseconds(read) for _ in range(3)], 200)
        show("Verify", f"{milliseconds(lambda: verify(store)) / 1000:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=FRAMES)
    parser.add_argument("--sessions", type=int, default=10_000, help="size of the large store; 0 skips it")
    options = parser.parse_args()
    if not any(options.folder.glob("*.png")):
        parser.error(f"{options.folder} has no PNG files. Name a folder of screenshots.")
    with tempfile.TemporaryDirectory() as scratch:
        screenshots(Path(scratch, "frames.db"), options.folder)
        if options.sessions:
            large_store(Path(scratch, "large.db"), options.sessions)


if __name__ == "__main__":
    main()
