"""The dashboard over a large store while a batch writes to it, and the size of a long session's report.

The large store is synthetic. Its long sessions show real iOS trees and screenshots from ../shared.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.support import report, shared
from dashboards.report import session_report
from lab.screens.digest import render
from lab.screens.screen import read_screen
from lab.screens.tree import parse_source
from lab.screens.version import RULES
from recorder import frames, records
from recorder.queue import NewJob, Queue
from recorder.records import Capture, Judgement, Phase, Status, Verdict
from recorder.store import Store
from tests.support.browser import chromium, watched_page
from tests.support.needs import ROOT

BATCHES = [100] * 19 + [8100]
STEPS, LONG, REPORTED = 20, 1000, 200
AGENTS = ("script", "local:small", "local:large")
FAILED = Judgement(verdict=Verdict.FAILED, code="no_match", reason="Nothing matches.", step=STEPS - 1)
SETTING = records.Environment(device={"kind": "virtual"}, rule_of_two="AC", evidence={})
SHOWN = """async () => {
    while (!document.querySelector("[data-inspects=after] .line")) await new Promise(requestAnimationFrame);
    await Promise.all([...document.querySelectorAll(".glass img")].map((image) => image.decode()));
    return performance.now();
}"""


def real_screens() -> list[Capture]:
    captures = []
    for path in sorted(shared("data/trees").glob("*.[xj][ms]*")):
        screen = read_screen(parse_source(path.read_bytes()))
        texts = {"digest": render(screen), "tree": screen.tree.to_json(), "fingerprint": screen.fingerprint}
        captures.append(Capture(app=screen.app, title=screen.title, png=None, **texts))
    return captures


def distinct_pictures(count: int) -> Iterator[bytes]:
    """Real screenshots, each scrolled by another amount."""
    paths = sorted([*shared("data/frames").glob("*.png"), *shared("data/screenshots").glob("*.png")])
    for number in range(count):
        pixels = frames.decode(paths[number % len(paths)].read_bytes())
        yield frames.to_png(np.roll(pixels, 7 * number, axis=0))


def record(store: Store, screens: Sequence[Capture], judgement: Judgement, **start: object) -> None:
    given = {
        "name": "long",
        "agent": "script",
        "app": "app",
        "on": "virtual",
        "seed": 0,
        "key_id": "",
        "rules": RULES,
    } | start
    recording = store.begin_session(records.SessionStart(task={"name": given["name"], "app": "app"}, **given))
    recording.set(SETTING)
    for before, after in zip([None, *screens], screens, strict=False):
        label = after.title or "Next"
        intent = records.Intent(
            phase=Phase.AGENT, action={"tap": label}, summary=f"tap {label}", before=before
        )
        outcome = records.Outcome(status=Status.OK, after=after, timings={"send": 0.3, "settle": 1.2})
        recording.outcome(recording.intent(intent), outcome)
    recording.finish(judgement)


def record_batch(store: Store, size: int, screens: list[Capture], dice: random.Random) -> None:
    """A tenth of the steps reach a screen of their own, and a tenth of the sessions fail."""
    queue = Queue(store, store.begin_batch("nightly", {}))
    queue.add(NewJob(label="job", device_spec="virtual", work={}) for _ in range(size))
    queue.begin_part({}, {})
    small = sorted(screens, key=lambda screen: len(screen.tree))[:8]
    while job := queue.lease(["virtual"]):
        walk = dice.choices(small, k=STEPS)
        for place in (3, 13):
            walk[place] = replace(walk[place], digest=f"{walk[place].digest}\ntext order{job.id}x{place}")
        judgement = FAILED if dice.random() < 0.1 else Judgement(verdict=Verdict.PASSED)
        case = {"name": f"task-{job.id % 50}", "agent": AGENTS[job.id % 3]}
        with store.transaction():
            record(store, walk, judgement, id=job.session_id, batch_id=job.batch_id, job_id=job.id, **case)
            queue.release(job, judgement.verdict, failed=judgement is FAILED, lost=False, cost=0)
    queue.renew(3600, end=True)
    store.end_batch(queue.batch_id)


def build(db: Path) -> None:
    screens, dice = real_screens(), random.Random(0)
    pictured = [
        replace(screens[number % len(screens)], png=png)
        for number, png in enumerate(distinct_pictures(REPORTED))
    ]
    with Store.open(db, create=True) as store:
        for size in BATCHES:
            record_batch(store, size, screens, dice)
        record(store, pictured, replace(FAILED, step=REPORTED - 1), id="reported")
        walk = dice.choices(pictured, k=LONG)
        record(store, walk, replace(FAILED, step=LONG - 100), id="long-a")
        walk[::25] = dice.choices(pictured, k=len(walk[::25]))
        record(store, walk, Judgement(verdict=Verdict.PASSED), id="long-b")


@contextmanager
def running(*arguments: object) -> Iterator[subprocess.Popen]:
    command = [sys.executable, "-m", "simlab", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def pages(store: Store) -> dict[str, str]:
    largest = max(store.batches(), key=lambda batch: batch.sessions)
    failed, passed = (
        store.sessions(name="task-1", verdict=each, limit=1)[0].start.id for each in ("failed", "passed")
    )
    screen = store.database.value("SELECT id FROM screens ORDER BY length(digest) DESC")
    return {
        "Batches, with trends": "/",
        f"A batch of {largest.sessions:,} sessions": f"/batches/{largest.id}",
        "The running batch": "/batches/last",
        "Sessions, page 100": "/sessions?page=100",
        "Sessions that failed on one screen": f"/sessions?batch={largest.id}&verdict=failed&screen=Settings",
        "A session": f"/sessions/{failed}",
        "A 1,000-step session": "/sessions/long-a",
        "Another step of it": "/sessions/long-a/steps/500",
        "The largest screen's digest, tree and targets": f"/screens/{screen}",
        "Compare": f"/compare/{passed}/{failed}",
        "Compare 1,000 steps with 1,000": "/compare/long-a/long-b",
        "Search for a word on every screen": "/search?q=screen",
        "Search for a rare word": "/search?q=order77x3",
        "Search by one letter": "/search?q=o",
        "Search failed sessions of one agent": "/search?q=button&verdict=failed&agent=script",
        "Search with a filter that nothing passes": "/search?q=button&verdict=halted",
    }


def time_pages(url: str, paths: dict[str, str], server: psutil.Process) -> None:
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        for measure, path in paths.items():
            cpu = sum(server.cpu_times()[:2])
            times = [client.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(7)]
            cpu = (sum(server.cpu_times()[:2]) - cpu) * 1000 / len(times)
            spread = f"first {times[0]:.0f}, median {statistics.median(times):.0f}, worst {max(times):.0f} ms"
            figure = f"{spread}; CPU {cpu:.0f} ms"
            report(measure, figure, "200 ms", max(times) <= 200)


def time_opening(page, address: str, measure: str, target: float) -> None:
    """Until the failing step's screenshots are drawn and its digest is linked to them."""
    page.goto(address, wait_until="commit")
    seconds = page.evaluate(SHOWN) / 1000
    figure = "; ".join([f"{seconds:.2f} s", *page.problems])
    report(measure, figure, f"{target:g} s", seconds <= target and not page.problems)


def measure(db: Path, scratch: Path) -> None:
    with Store.open(db, readonly=True) as store:
        paths, earlier = pages(store), store.batch("last").id
        counts = store.database.row("SELECT count(*) AS sessions, sum(steps) AS steps FROM sessions")
        print("The store holds {sessions:,} sessions and {steps:,} steps.".format(**counts))
        started = time.monotonic()
        size = (scratch / "report.html").write_text(session_report(store, "reported").html, "utf-8") / 1e6
        figure = f"{size:.1f} MB, written in {time.monotonic() - started:.0f} s"
        report(f"Report of {REPORTED} steps, every screenshot different", figure, "10 MB", size < 10)
        with (
            running("dashboard", "--db", db, "--port", 0) as dashboard,
            running("run", ROOT / "simlab/demo", "--db", db, "-j", 1, "--repeat", 200) as batch,
            chromium() as browser,
            watched_page(browser) as page,
        ):
            url, server = dashboard.stdout.readline().strip(), psutil.Process(dashboard.pid)
            while batch.poll() is None and (
                store.batch("last").id == earlier or store.batch("last").sessions < 2
            ):
                time.sleep(0.2)
            time_pages(url, paths, server)
            page.goto(f"{url}/sessions?page=2")  # A session is opened from a list, in a running browser.
            time_opening(page, f"{url}/sessions/long-a", "A 1,000-step session opens in Chromium", 1)
            memory = server.memory_info().rss
            for _ in range(40):
                page.keyboard.press("k")
                page.wait_for_timeout(100)
                memory = max(memory, server.memory_info().rss)
            report("The server's memory, at most", f"{memory / 1e6:.0f} MB", "300 MB", memory < 300e6)
            with watched_page(browser) as tab:  # The first one's requests may still be on their way.
                time_opening(tab, (scratch / "report.html").as_uri(), "The report opens in Chromium", 2)
            if batch.poll() is not None:
                raise SystemExit("The batch ended early, so these figures are not those of a store in use.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", type=Path, help="keep the large store here, and use it again if it exists")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        db = options.db or Path(scratch, "large.db")
        if not db.exists():
            build(db)
        measure(db, Path(scratch))


if __name__ == "__main__":
    main()
