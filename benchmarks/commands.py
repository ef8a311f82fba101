"""Wall time of commands, start-up included, on a session and on one ten times as long."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.storage import begin
from benchmarks.support import SETTINGS, report
from recorder.records import Judgement, Verdict
from recorder.store import Store

SIMLAB = Path(sys.executable).with_name("simlab")
PANES = ("General", "Camera", "Wi-Fi", "Battery", "Sounds")


def seconds(*arguments: object, folder: Path, runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run([SIMLAB, *map(str, arguments)], cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def start_up(folder: Path) -> None:
    took = seconds("--help", folder=folder, runs=9)
    report("simlab --help", f"{took:.3f} s", "0.15 s", took <= 0.15)
    with Store.open(folder / "simlab.db", create=True) as store, store.transaction():
        for number in range(10_000):
            begin(store, f"task-{number % 50}").finish(Judgement(verdict=Verdict.PASSED))
    for flags in ([], ["--json"]):
        took = seconds("sessions", *flags, folder=folder, runs=5)
        report(" ".join(["simlab sessions", *flags, "on 10,000"]), f"{took:.3f} s", "0.7 s", took <= 0.7)


def every_command(folder: Path, steps: int) -> dict[str, float]:
    visits = [[{"tap": PANES[number % len(PANES)]}, {"press": "back"}] for number in range(steps // 2)]
    written = [step for visit in visits for step in visit] + [{"tap": "General"}]
    task = {"name": "walk", "app": SETTINGS, "steps": written, "check": [{"visible": "About"}]}
    (folder / "task.yaml").write_text(json.dumps(task))
    times = {"run": seconds("run", "task.yaml", folder=folder)}
    with Store.open(folder / "simlab.db", readonly=True) as store:
        one, other = (session.start.id for session in store.sessions(limit=2))
    repeatable = {
        "show": ["show", one],
        "show --screenshots": ["show", one, "--screenshots", "shots"],
        "replay": ["replay", one],
        "diff": ["diff", one, other],
        "verify": ["verify"],
        "replay --on virtual": ["replay", one, "--on", "virtual"],
    }
    once = {
        "report": ["report", one, "-o", "report.html"],
        "flow compile": ["flow", "compile", one],
        "twin build": ["twin", "build", one, "-o", "walk.twin"],
        "export": ["export", one, "--to", "out.db"],
        "import": ["import", "out.db", "--db", "other.db"],
    }
    times |= {name: seconds(*arguments, folder=folder) for name, arguments in repeatable.items()}
    return times | {name: seconds(*arguments, folder=folder, runs=1) for name, arguments in once.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in ("many", "small", "large")]
        for folder in folders:
            folder.mkdir()
        start_up(folders[0])
        small, large = every_command(folders[1], 20), every_command(folders[2], 200)
    for name in small:
        figure = f"{small[name]:.2f} s at 20 steps, {large[name]:.2f} s at 200"
        report(f"simlab {name} (virtual phone)", figure, "at most 10x", large[name] <= 10 * small[name])


if __name__ == "__main__":
    main()
