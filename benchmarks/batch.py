"""Batches on virtual phones with everything recorded. These are not iOS figures.

python -m benchmarks.batch [start] [same] [rate] [memory] [night]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.support import report
from recorder.store import Store

TASK = """
name: text-size
app: com.apple.Preferences
steps:
  - tap: Accessibility
  - tap: Display & Text Size
  - set: {target: Bold Text, to: on}
  - tap: Accessibility
  - tap: Settings
  - tap: General
  - tap: About
  - tap: General
check:
  - absent: Accessibility
"""
STEPS = 10  # With the launch and the check.


@dataclass
class Run:
    seconds: float
    sessions: list[dict]
    steps: int
    screens: int
    steady_rate: float  # Steps a second while every worker was up and had work.
    cpu_seconds: float  # The orchestrator's own.
    memory: list[int]  # The orchestrator's, sampled through the run.


def run(repeat: int, workers: int, *flags: str) -> Run:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        Path(folder, "task.yaml").write_text(TASK)
        command = [sys.executable, "-m", "simlab", "run", "task.yaml", "--json", *flags]
        command += ["--repeat", str(repeat), "-j", str(workers)]
        began, memory, cpu = time.monotonic(), [], 0.0
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                memory.append(process.memory_info().rss)
                cpu = sum(process.cpu_times()[:2])
                process.wait(0.25)
        seconds = time.monotonic() - began
        output.seek(0)
        sessions = json.load(output)["sessions"]
        if bad := [session for session in sessions if session["verdict"] != "passed"]:
            raise SystemExit(f"{len(bad)} jobs did not pass: {bad[0]['reason']}")
        with Store.open(Path(folder, "simlab.db")) as store:
            value = store.database.value
            steps, screens = value("SELECT count(*) FROM steps"), value("SELECT count(*) FROM screens")
            return Run(seconds, sessions, steps, screens, steady_rate(store, workers), cpu, memory)


def steady_rate(store: Store, workers: int) -> float:
    """From the end of the first round of sessions to the start of the last session."""
    value = store.database.value
    first = value(
        "SELECT max(ended_at) FROM (SELECT ended_at FROM sessions ORDER BY job_id LIMIT ?)", [workers]
    )
    last = value("SELECT max(started_at) FROM sessions")
    if last <= first:
        return 0
    return value("SELECT count(*) FROM steps WHERE ended_at BETWEEN ? AND ?", [first, last]) / (last - first)


def start() -> None:
    seconds = statistics.median(run(1, 1).seconds for _ in range(5))
    report("One 10-step task, from command to exit", f"{seconds:.2f} s", "2 s", seconds <= 2)


def same() -> None:
    hashes = {session["transcript"] for session in run(100, 4).sessions}
    report("Transcripts of one task and seed, 100 times at -j 4", str(len(hashes)), "1", len(hashes) == 1)


def rate() -> None:
    for name, repeat, flags in (("one seed", 300, []), ("a seed each", 100, ["--vary-seed"])):
        done = run(repeat, 4, *flags)
        overall = done.steps / done.seconds
        figure = f"{overall:.0f} steps/s, {done.screens} distinct screens"
        report(f"{done.steps} steps at -j 4, {name}, start-up included", figure, "100", overall >= 100)


def memory(steps: int = 10_000) -> None:
    done = run(steps // STEPS, 4)
    samples = [rss / 1e6 for rss in done.memory]
    early, late = samples[len(samples) // 10], samples[len(samples) * 9 // 10]
    figure = f"{early:.0f} MB at 10%, {late:.0f} at 90%, peak {max(samples):.0f}"
    report(f"Orchestrator's memory over {done.steps:,} steps", figure, "400 MB", max(samples) < 400)


def night() -> None:
    """Not run unless it is named: it takes about ten times as long as `memory`."""
    memory(100_000)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (start, same, rate, memory, night)}
    for name in sys.argv[1:] or ("start", "same", "rate", "memory"):
        measures[name]()
