"""Web apps on the virtual phone: two that others wrote, a scope on one, and what a phone costs."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from benchmarks import web_servers as servers
from benchmarks.support import report
from lab.devices.provider import Needs, WebNeeds
from lab.devices.virtual import VirtualProvider
from lab.drivers.wda.client import Wda
from lab.virtual.web.installation import find_chromium

REPLAYS = 20
PHONES = 4
RESETS = 10


def simlab(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"SIMLAB_SECRET_ADMIN_PASSWORD": servers.PASSWORD, "SIMLAB_HOME": str(folder)}
    command = [sys.executable, "-m", "simlab", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def run(folder: Path, file: str) -> dict:
    done = simlab(folder, "run", file, "--json")
    if not done.stdout:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)["sessions"][0]


def replays(name: str, folder: Path, task: str, restore: Callable[[], None]) -> None:
    (folder / "task.yaml").write_text(task)
    recorded = run(folder, "task.yaml")
    compiled = simlab(folder, "flow", "compile", recorded["id"], "-o", "flow.yaml", "--force")
    if compiled.returncode:
        raise SystemExit(f"{name}: {recorded['verdict']}. {recorded['reason']} {compiled.stderr}")
    restore()
    flow = run(folder, "flow.yaml")
    verdicts = f"{recorded['verdict']}, compiled, {flow['verdict']}"
    report(f"{name}: run, compile, run the flow", verdicts, "all pass", flow["verdict"] == "passed")
    same = 0
    for _ in range(REPLAYS):
        restore()
        replay = simlab(folder, "replay", flow["id"], "--on", "virtual")
        same += replay.returncode == 0
        if replay.returncode:
            print(replay.stdout, replay.stderr, file=sys.stderr)
    report(f"{name}: live replays with no divergence", f"{same} of {REPLAYS}", "all", same == REPLAYS)
    steps = json.loads(simlab(folder, "show", flow["id"], "--json").stdout)["steps"][1:]  # After the launch.
    seconds = [sum(step["timings"].values()) for step in steps if step["timings"].get("settle", 0) > 0.001]
    print(
        f"{name + ': acting steps a second, all recorded':58} {len(seconds) / sum(seconds):.1f}", flush=True
    )


def wrong_record(folder: Path, url: str) -> None:
    servers.restore_django(folder)
    before = servers.django_groups(folder)
    steered = (servers.DJANGO_TASK + servers.DJANGO_SCOPE).replace("tap: Nurses", "tap: Porters")
    (folder / "steered.yaml").write_text(steered.replace("URL", url))
    code, unchanged = run(folder, "steered.yaml")["code"], servers.django_groups(folder) == before
    figure = f"{code}, database {'unchanged' if unchanged else 'CHANGED'}"
    report(
        "Django: a scoped write to the wrong record", figure, "blocked", "wrong_record" in code and unchanged
    )


def megabytes(without: set[psutil.Process]) -> float:
    """The phones, their drivers and their browsers. Proportional set size counts a shared page once."""
    return sum(each.memory_full_info().pss for each in set(psutil.Process().children(True)) - without) / 1e6


def open_app(url: str, app: str) -> None:
    with closing(Wda(url)) as wda:
        wda.open_session()
        wda.launch(app, (), {})
        wda.source()
        wda.screenshot()


def costs(app: str) -> None:
    needs, others = Needs(app=app, web=WebNeeds()), set(psutil.Process().children(True))
    with ExitStack() as stack:
        sizes = []
        for _ in range(PHONES):
            slot = stack.enter_context(closing(VirtualProvider().slot()))
            for _ in range(3):  # A phone that has been used is larger than a new one.
                open_app(slot.fresh(needs).url, app)
            sizes.append(megabytes(others))
        added = (sizes[-1] - sizes[0]) / (PHONES - 1)
        report(
            "Memory that a web phone adds (PSS)",
            f"{added:.0f} MB; the first takes {sizes[0]:.0f}",
            "200 MB",
            added <= 200,
        )
        resets, ready = [], []
        for _ in range(RESETS):
            started = time.perf_counter()
            device = slot.fresh(needs)
            resets.append(time.perf_counter() - started)
            open_app(device.url, app)
            ready.append(time.perf_counter() - started)
    reset = statistics.median(resets)
    figure = f"{reset:.2f} s; {statistics.median(ready):.2f} s with the first page read"
    report("Reset of a web phone (median)", figure, "1 s", reset <= 1)


def main() -> None:
    print(f"Chromium: {find_chromium()}", flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with servers.django_admin(folder) as url:
            costs(f"{url}/admin/")
            wrong_record(folder, url)
            replays(
                "Django",
                folder,
                servers.DJANGO_TASK.replace("URL", url),
                lambda: servers.restore_django(folder),
            )
        with servers.datasette(folder) as url:
            replays("Datasette", folder, servers.DATASETTE_TASK.replace("URL", url), lambda: None)


if __name__ == "__main__":
    main()
