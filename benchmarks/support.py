"""What the benchmarks share: the reference phone, the peer, and how a figure is printed beside its target."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
SETTINGS = "com.apple.Preferences"


def shared(path: str) -> Path:
    if not (SHARED / path).exists():
        raise SystemExit(f"This benchmark needs ../shared/{path}.")
    return SHARED / path


def peer_python() -> str:
    if "SIMLAB_PEER_PYTHON" not in os.environ:
        raise SystemExit("Set SIMLAB_PEER_PYTHON to a Python with ios-mcp 0.6.0, or use `make bench`.")
    return os.environ["SIMLAB_PEER_PYTHON"]


@contextmanager
def reference_phone(*flags: str) -> Iterator[str]:
    command = [sys.executable, str(shared("tools/reference_phone.py")), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def peer_steps(url: str, labels: Sequence[str], repeat: int) -> dict:
    """ios-mcp's own timing of these taps: `median_ms`, and `actions` with each one's `ms`."""
    taps = [part for label in labels for part in ("--tap", label)]
    command = [peer_python(), shared("tools/peer_bench.py"), "steps", url, *taps]
    done = subprocess.run(
        [*command, "--repeat", str(repeat), "--app", SETTINGS], capture_output=True, check=True
    )
    return json.loads(done.stdout)


def report(measure: str, figure: str, target: str, met: bool) -> None:
    print(f"{measure:58} {figure:44} target {target}: {'met' if met else 'MISSED'}", flush=True)
