"""A click in the studio, until its picture shows, and what `simlab drive` adds to a step."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.support import SETTINGS, report
from recorder.store import Store
from tests.studio.hands import Hands, open_studio
from tests.support.browser import chromium, watched_page

PANES = ("General", "Accessibility", "Camera", "Wi-Fi", "Battery", "Sounds", "Focus", "Bluetooth")
STOPWATCH = """() => {
  addEventListener("pointerup", (event) => {
    const was = document.querySelector("#phone img").src;
    window.took = new Promise((done) => {
      const look = () => (document.querySelector("#phone img").src === was ? requestAnimationFrame(look)
        : done(performance.now() - event.timeStamp));
      look();
    });
  });
}"""


def studio(written: int) -> None:
    Path("task.yaml").write_text(
        f"name: long\napp: {SETTINGS}\nsteps:\n" + "  - visible: General\n" * written
    )
    times = []
    with (
        Store.open(f"studio-{written}.db", create=True) as store,
        open_studio(store, "virtual") as opened,
        chromium() as browser,
        watched_page(browser) as page,
    ):
        hands = Hands(page, opened)
        page.evaluate(STOPWATCH)
        for pane in PANES:
            for label in (pane, "Settings"):
                hands.click(label, role="button")
                times.append(page.evaluate("window.took"))
    median = statistics.median(times)
    figure = f"{median:.0f} ms, at most {max(times):.0f}"
    report(f"Studio: click to picture, in a task of {written} steps", figure, "150 ms", median <= 150)


def drive() -> None:
    def timed(*words: str) -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "simlab", "drive", *words], check=True, capture_output=True)
        return time.perf_counter() - began

    opening = timed("open", SETTINGS)
    times = [timed(*words) for pane in PANES for words in (("tap", pane), ("back",))]
    timed("close")
    with Store.open("simlab.db", readonly=True) as store:
        steps = [sum(step.timings.values()) for step in store.steps(store.session("last").start.id)[1:]]
    added = 1000 * statistics.median(whole - step for whole, step in zip(times, steps, strict=True))
    report(
        "drive: a command, beyond its step", f"{added:.0f} ms; open {opening:.2f} s", "150 ms", added <= 150
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SIMLAB_HOME"] = scratch
        os.chdir(scratch)
        studio(0)
        studio(200)
        drive()
