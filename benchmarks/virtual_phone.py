"""What a virtual phone costs: start-up, reset, memory, and CPU per step.

A step is one gesture, three screenshots and one JSON source.
"""

import contextlib
import http.client
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import psutil

from benchmarks.support import report

START_SECONDS, RESET_MS, MEMORY_MB = 0.5, 20, 60
STEPS = 300


class Phone:
    def __init__(self, pid: int, url: str) -> None:
        self.process = psutil.Process(pid)
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
        self.session = ""

    def call(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        if body is None:
            self.connection.request("GET", path)
        else:
            self.connection.request("POST", path, json.dumps(body).encode())
        reply = self.connection.getresponse()
        data = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path} answered {data!r}")
        return data

    def open(self, bundle_id: str) -> None:
        reply = self.call("/session", {"capabilities": {"alwaysMatch": {"bundleId": bundle_id}}})
        self.session = "/session/" + json.loads(reply)["sessionId"]

    def step(self, gesture: str, **body: int) -> None:
        self.call(f"{self.session}/wda/{gesture}", body)
        for _ in range(3):
            self.call("/screenshot")
        self.call("/source?format=json")

    def cpu_ms(self, work: Callable[[int], object]) -> float:
        """The phone's own CPU time for each piece of work."""
        before = sum(self.process.cpu_times()[:2])
        for index in range(STEPS):
            work(index)
        return (sum(self.process.cpu_times()[:2]) - before) * 1000 / STEPS


@contextlib.contextmanager
def started() -> Iterator[Phone]:
    command = [sys.executable, "-m", "lab.virtual", "--exit-with-stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        phone = Phone(process.pid, process.stdout.readline().strip())
        phone.call("/status")
        yield phone


def start_seconds() -> float:
    began = time.perf_counter()
    with started():
        return time.perf_counter() - began


def reset_ms(phone: Phone) -> float:
    phone.open("com.apple.MobileAddressBook")
    phone.step("tap", x=200, y=300)
    began = time.perf_counter()
    phone.call("/simlab/reset", {})
    return (time.perf_counter() - began) * 1000


def main() -> None:
    start = statistics.median(start_seconds() for _ in range(5))
    with started() as phone:
        reset = statistics.median(reset_ms(phone) for _ in range(50))
        phone.open("com.apple.Preferences")
        taps = ({"x": 200, "y": 230}, {"x": 30, "y": 76})  # Into General and back.
        seen = phone.cpu_ms(lambda index: phone.step("tap", **taps[index % 2]))
        phone.open("com.apple.MobileAddressBook")
        new = phone.cpu_ms(
            lambda _: phone.step("dragfromtoforduration", fromX=200, fromY=500, toX=200, toY=463)
        )
        memory = phone.process.memory_info().rss / 1e6
    report("Start to first answer", f"{start:.2f} s", f"{START_SECONDS} s", start <= START_SECONDS)
    report("Reset", f"{reset:.1f} ms", f"{RESET_MS} ms", reset <= RESET_MS)
    report("Memory with full caches", f"{memory:.0f} MB", f"{MEMORY_MB} MB", memory <= MEMORY_MB)
    print(f"CPU for a step: {seen:.1f} ms on a screen seen before, {new:.1f} ms on one that is all new")


if __name__ == "__main__":
    main()
