"""What `simlab record` adds to a client's reads and taps, on the reference phone."""

import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from benchmarks.support import SETTINGS, reference_phone, report


@contextmanager
def recording(url: str) -> Iterator[str]:
    command = [sys.executable, "-m", "simlab", "record", "--on", url]
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, cwd=folder, **quiet) as process:
        try:
            yield process.stdout.readline().decode().strip()
        finally:
            process.terminate()
            process.communicate()


def medians(url: str, reads: int, rounds: int, pause: float) -> dict[str, float]:
    """Median milliseconds for each kind of command. `pause` lets a screen arrive, and is not counted."""
    times: dict[str, list[float]] = {}
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:

        def call(kind: str, path: str, body: object = None):
            started = time.perf_counter()
            connection.request("GET" if body is None else "POST", path, body and json.dumps(body))
            response = connection.getresponse()
            content = response.read()
            times.setdefault(kind, []).append(1000 * (time.perf_counter() - started))
            assert response.status == 200, content
            return json.loads(content)["value"]

        opened = call("session", "/session", {"capabilities": {"alwaysMatch": {"bundleId": SETTINGS}}})
        root = f"/session/{opened['sessionId']}"
        for _ in range(reads):
            call("source", f"{root}/source")
            call("screenshot", f"{root}/screenshot")
        for name in ["Accessibility", "BackButton"] * rounds:
            time.sleep(pause)
            handle = call("find", f"{root}/element", {"using": "name", "value": name})["ELEMENT"]
            rect = call("rect", f"{root}/element/{handle}/rect")
            centre = {"x": rect["x"] + rect["width"] // 2, "y": rect["y"] + rect["height"] // 2}
            call("tap", f"{root}/wda/tap", centre)
    return {kind: statistics.median(each) for kind, each in times.items()}


def compare(
    title: str, flags: list[str], reads: int, rounds: int, pause: float, most: tuple[int, int]
) -> None:
    with reference_phone(*flags) as url:
        direct = medians(url, reads, rounds, pause)
    with reference_phone(*flags) as url, recording(url) as proxy:
        recorded = medians(proxy, reads, rounds, pause)
    for kind in ("find", "source", "screenshot", "tap"):
        added, limit = recorded[kind] - direct[kind], most[kind == "tap"]
        figure = f"{added:+.1f} ms ({direct[kind]:.1f} direct, {recorded[kind]:.1f} recorded)"
        report(f"simlab record, {kind}, {title}", figure, f"at most +{limit} ms", added <= limit)


if __name__ == "__main__":
    compare("no latency", [], reads=100, rounds=20, pause=0, most=(5, 150))
    compare("--simulator", ["--simulator"], reads=3, rounds=3, pause=1, most=(150, 2000))
