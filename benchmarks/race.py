"""simlab beside maestro-runner, on ../shared/data/races: `python -m benchmarks.race [PART...]`."""

import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

from benchmarks.support import reference_phone, shared
from lab.virtual.web.installation import find_chromium
from recorder.store import Store

METHOD = """\
None of these is an iOS figure. The peer is maestro-runner, unpatched, timed in this run by
../shared/tools/maestro_peer.py; it records nothing. simlab is `simlab run` with default settings, and records
each step with its tree and screenshot. Both drive the reference phone with --simulator, or one Chromium.
A tap is the mean over the flow; simlab's is timed from the end of the step before, so recording is included.
"First sight" is a run with an empty store, and for taps only those that lead to a screen it has not read.
"Seen" is the next run with that store. A whole process includes start-up, and the peer's 0.5 s wait for WDA.
"Low latency" has element queries and reads at 0.06 s. CPU is that of every process, Chromium included."""
SPELLINGS = {"task": "simlab", "Maestro flow": "maestro"}
LOW_LATENCY = [f"--latency={route}=0.06" for route in ("element", "elements", "attribute")]
WEB_FLOWS, PEER_TRIES = 10, 3
_SUBREAPER = 36  # Linux's PR_SET_CHILD_SUBREAPER.


def peer_binary() -> str:
    if "MAESTRO_PEER" not in os.environ:
        raise SystemExit("Set MAESTRO_PEER to the binary of maestro-runner 1.1.27, or use `make bench`.")
    return os.environ["MAESTRO_PEER"]


def row(measure: str, ours: float, peer: float, target: float | None = None) -> None:
    verdict = f"{target:g}x: {'met' if peer / ours >= target else 'MISSED'}" if target else ""
    print(
        f"| {measure:66} | {ours:6.2f} s | {peer:6.2f} s | {peer / ours:5.2f}x | {verdict:12} |", flush=True
    )


def run_peer(flow: Path, *where: str) -> dict:
    command = [sys.executable, shared("tools/maestro_peer.py"), flow, "--peer", peer_binary(), *where]
    for _ in range(PEER_TRIES):
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode == 0:
            return json.loads(done.stdout)
        print(f"The peer failed on {flow.name}. Only a run that passes is timed.", file=sys.stderr)
    raise SystemExit(done.stdout + done.stderr)


def run_ours(flow: Path, db: Path, *options: str) -> float:
    """Returns the seconds of the whole process. Every session must pass, with every screen on record."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "simlab", "run", flow, "--db", db, *options]
    subprocess.run(command, capture_output=True, check=True)
    seconds = time.perf_counter() - began
    with Store.open(db, readonly=True) as store:
        for session in store.sessions():
            assert session.judgement.verdict == "passed"
            assert all(step.after.frame for step in store.steps(session.start.id) if step.after)
    return seconds


def our_taps(db: Path, known_by: str | None = None) -> float:
    with Store.open(db, readonly=True) as store:
        steps = store.steps(store.session("last").start.id)
    return statistics.mean(
        after.ended_at - before.ended_at
        for before, after in pairwise(steps)
        if "tap" in after.action and known_by in (None, after.known_by)
    )


def race(name: str, spelling: str) -> Path:
    return shared(f"data/races/{name}.{SPELLINGS[spelling]}.yaml")


def taps(folder: Path, *, low: bool = False) -> None:
    case = ", low latency" * low
    with reference_phone("--simulator", *LOW_LATENCY * low) as url:
        steps = run_peer(race("nav", "Maestro flow"), "--wda", url)["steps"]
        peer = statistics.mean(step["ms"] for step in steps if step["step"].startswith("tapOn")) / 1000
        for spelling in SPELLINGS:
            db = folder / f"taps {spelling}{case}.db"
            run_ours(race("nav", spelling), db, "--on", url)
            first, new_route = our_taps(db, "tree"), our_taps(db, "memory")
            run_ours(race("nav", spelling), db, "--on", url)
            row(f"Navigating tap, seen, {spelling}{case}", our_taps(db), peer, None if low else 2)
            row(f"Navigating tap, first sight, {spelling}{case}", first, peer, None if low else 1.2)
            if spelling == "task" and not low:
                row("Navigating tap, to a seen screen by a new route, task", new_route, peer)
                with phone_of_mixed_transitions() as other:
                    run_ours(race("nav", spelling), db, "--on", other)
                row("Navigating tap, seen, if mid-transition trees are of no use, task", our_taps(db), peer)


def mixed(folder: Path, *, low: bool = False) -> None:
    case = ", low latency" * low
    with reference_phone("--simulator", *LOW_LATENCY * low) as url:
        peer = run_peer(race("mixed", "Maestro flow"), "--wda", url)["wall_s"]
        for spelling in SPELLINGS:
            db = folder / f"mixed {spelling}{case}.db"
            first, seen = (run_ours(race("mixed", spelling), db, "--on", url) for _ in range(2))
            row(f"Mixed flow, whole process, seen, {spelling}{case}", seen, peer, None if low else 1.7)
            row(
                f"Mixed flow, whole process, first sight, {spelling}{case}", first, peer, None if low else 1.1
            )


def low(folder: Path) -> None:
    taps(folder, low=True)
    mixed(folder, low=True)


def web(folder: Path) -> None:
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    ctypes.CDLL(None).prctl(_SUBREAPER, 1, 0, 0, 0)  # So that the CPU time of orphans is counted too.
    pages = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=shared("data/races")))
    with serving(pages) as url:
        for spelling in SPELLINGS:
            (folder / spelling).mkdir()
            text = race("web", spelling).read_text().replace("http://127.0.0.1:8000", url)
            for number in range(WEB_FLOWS):
                named = text.replace("name: web", f"name: web{number}")
                (folder / spelling / f"web{number}.yaml").write_text(named)
        cpu = children_cpu()
        peer = run_peer(folder / "Maestro flow", "--browser", find_chromium())["wall_s"]
        peer_cpu = children_cpu() - cpu
        for spelling in SPELLINGS:
            cpu = children_cpu()
            ours = run_ours(folder / spelling, folder / f"web {spelling}.db", "-j", "1")
            row(f"Ten web flows, one at a time, empty store, {spelling}", ours, peer, 2)
            row(f"Their CPU, {spelling}", children_cpu() - cpu, peer_cpu, 0.5)


def mac(folder: Path) -> None:
    from benchmarks import mac_suite

    for each in mac_suite.rows(peer_binary()):
        row(*each)


def children_cpu() -> float:
    """Waits until every descendant has ended."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@contextmanager
def serving(server: ThreadingHTTPServer) -> Iterator[str]:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def phone_of_mixed_transitions() -> Iterator[str]:
    """The reference phone's tree is the new page's from the start. On iOS the old page may be in it too."""
    sys.path.insert(0, str(shared("tools")))
    from reference_phone import SIMULATOR, Node, Phone, listen

    class Mixing(Phone):
        def root(self) -> Node:
            page = super().root()
            if time.monotonic() - self.opened_at >= SIMULATOR["transition"]:
                return page
            return Node(page.kind, page.box, page.label, children=[Node("Other", page.box), *page.children])

    with serving(listen(Mixing(latency=SIMULATOR))) as url:
        yield url


PARTS = {part.__name__: part for part in (taps, mixed, web, low, mac)}


def main(names: Sequence[str]) -> None:
    if unknown := set(names) - set(PARTS):
        raise SystemExit(f"There is no part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}.")
    peer_binary()
    print(f"{METHOD}\nLoad average at the start: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.\n")
    print(f"| {'Measure':66} | {'simlab':8} | {'Peer':8} | Ratio  | {'Target':12} |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SIMLAB_HOME"] = folder
        for name in names or PARTS:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
