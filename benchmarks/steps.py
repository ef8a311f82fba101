"""Recorded steps through `simlab run`, beside ios-mcp's unrecorded ones, on the reference phone."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.support import SETTINGS, peer_python, peer_steps, reference_phone, report, shared
from recorder.store import Store

NAVIGATION = ["Accessibility", "Display & Text Size", "Accessibility", "Settings", "General", "Settings"]
MIXED = [
    {"type": {"into": "Find", "text": "bold"}},
    {"tap": "Camera"},  # It leads nowhere on the reference phone.
    {"tap": "Accessibility"},
    {"tap": "Display & Text Size"},
    {"set": {"target": "Bold Text", "to": "on"}},
    {"tap": {"label": "Accessibility", "role": "button"}},
    {"tap": {"label": "Settings", "role": "button"}},
    {"scroll": {"until": "Developer"}},
]


def our_steps(url: str, steps: list[dict], repeat: int = 1) -> list[float]:
    """Seconds from the end of each step to the end of the next, so that recording is included."""
    with tempfile.TemporaryDirectory() as folder:
        task, db = Path(folder, "task.yaml"), Path(folder, "bench.db")
        task.write_text(json.dumps({"name": "bench", "app": SETTINGS, "steps": steps}))
        command = [
            sys.executable,
            "-m",
            "simlab",
            "run",
            task,
            "--on",
            url,
            "--db",
            db,
            "--repeat",
            str(repeat),
        ]
        subprocess.run(command, check=True, capture_output=True)
        with Store.open(db, readonly=True) as store:
            sessions = [store.steps(session.start.id) for session in store.sessions()]
    assert all(step.status == "ok" and step.after.frame for steps in sessions for step in steps)
    return [
        after.ended_at - before.ended_at for steps in sessions for before, after in itertools.pairwise(steps)
    ]


def compare(measure: str, ours: float, peer: float, target: float) -> None:
    figure = f"{ours:.3f} s against {peer:.3f} s: {peer / ours:.2f}x"
    report(measure, figure, f"{target:g}x", peer / ours >= target)


def taps(measure: str, flags: list[str], labels: list[str], target: float, repeat: int = 1) -> None:
    with reference_phone(*flags) as url:
        peer = peer_steps(url, labels, repeat)["median_ms"] / 1000
        ours = statistics.median(our_steps(url, [{"tap": label} for label in labels], repeat))
    compare(measure, ours, peer, target)


def mixed() -> None:
    with reference_phone("--simulator") as url:
        command = [peer_python(), Path(__file__).with_name("peer_mixed.py"), shared("tools"), url]
        done = subprocess.run(command, input=json.dumps(MIXED), capture_output=True, text=True, check=True)
        compare("Mixed task of 8 steps, --simulator", sum(our_steps(url, MIXED)), float(done.stdout), 3)


def main() -> None:
    taps("Navigating tap, --simulator", ["--simulator"], NAVIGATION, 2.2)
    taps("Tap that changes nothing, --simulator", ["--simulator"], ["Camera", "Battery"], 5)
    taps("Navigating tap, source=0.25", ["--simulator", "--latency", "source=0.25"], NAVIGATION, 1.4)
    taps("Navigating tap, no latency", [], NAVIGATION, 5, repeat=5)
    mixed()


if __name__ == "__main__":
    main()
