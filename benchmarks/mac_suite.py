"""A suite on a stand-in Mac, beside maestro-runner: `python -m benchmarks.mac_suite [FLOWS]`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.support import SETTINGS, report, shared
from recorder.store import Store
from tests.apple.mac import Mac, make_app

METHOD = """\
The Mac is the stand-in of tests/apple, with published times. Its WDA is the reference phone with --simulator.
The flows are nav and mixed in turn, each from a newly reset app. simlab has a template from an earlier run,
an empty store and room for one simulator. The peer's xcrun sleeps at the same rates. It is handed a booted
simulator, so one boot, first call, app, runner and start of WDA are added to its time. These runs, which
mostly sleep, all go on at once."""
APP = "com.example.Settings"  # Apple's own apps cannot be reset.
# Seconds, from ../shared/reference/maestro.md. Where it gives a range, this is the middle.
SECONDS = {
    "create": 0.3,
    "clone": 0.3,
    "first boot": 30,
    "boot": 9,
    "first call": 8,
    "WDA": 6,
    "install": 3.5,
    "uninstall": 1,
    "other": 0.075,
}
CASES = (  # Measure, spelling, SIMLAB_APPLE_RESET, target.
    ("task", "simlab", "wipe", 2),
    ("Maestro flow", "maestro", "wipe", 2),
    ("task, app always reinstalled", "simlab", "reinstall", None),
)
sys.path.insert(0, str(shared("tools")))


def serve_wda(delay: float) -> None:
    """The reference phone, started as the lab starts a runner."""
    import reference_phone

    class Runner(reference_phone.Phone):
        def answer(self, route: str, path: list[str], body: dict) -> object:
            answer = super().answer(route, path, body)
            if route == "status":
                answer["build"]["upgradedAt"] = os.environ.get("UPGRADE_TIMESTAMP", "")
            return answer

    reference_phone.APP = APP
    time.sleep(max(0, delay - time.process_time()))
    port = int(os.environ.get("USE_PORT", 0))
    server = reference_phone.listen(Runner(latency=reference_phone.SIMULATOR), port)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


def wda_command(delay: float) -> list[str]:
    return [sys.executable, "-c", f"from benchmarks.mac_suite import serve_wda; serve_wda({delay})"]


def write_flows(folder: Path, spelling: str, count: int) -> Path:
    folder.mkdir(parents=True)
    for number in range(count):
        name = ("nav", "mixed")[number % 2]
        text = shared(f"data/races/{name}.{spelling}.yaml").read_text().replace(SETTINGS, APP)
        text = text.replace(f"name: {name}", f"name: {name}{number}")
        (folder / f"{number:02}.yaml").write_text(
            text.replace("- launchApp", "- launchApp: {clearState: true}")
        )
    return folder


def time_ours(folder: Path, spelling: str, reset: str, count: int) -> float:
    mac, app, db = Mac(folder / "mac"), make_app(folder / "Settings.app", APP), folder / "simlab.db"
    variables = {**os.environ, **mac.environment(), "SIMLAB_APPLE_DEVICES": "1", "SIMLAB_APPLE_RESET": reset}

    def run(flows: Path, store: Path) -> None:
        command = [sys.executable, "-m", "simlab", "run", flows, "--on", "apple", "--install", app]
        done = subprocess.run([*command, "--db", store], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    try:
        mac.configure(wda_command=wda_command(0))
        run(write_flows(folder / "earlier", spelling, 1), folder / "earlier.db")
        mac.configure(wda_command=wda_command(SECONDS["WDA"]), seconds=SECONDS, rush_samples=0)
        flows, began = write_flows(folder / "flows", spelling, count), time.perf_counter()
        run(flows, db)
        seconds = time.perf_counter() - began
    finally:
        mac.switch_off()
    with Store.open(db, readonly=True) as store:
        resets = Counter(session.environment.evidence["reset"] for session in store.sessions())
    assert resets == {"clone": 1, reset: count - 1}, resets
    return seconds


def time_peer(folder: Path, peer: str, count: int) -> float:
    import maestro_peer  # It gives the peer no tool, home folder or port but its own.

    rates = " ".join(f"{verb}) sleep {SECONDS[verb]} ;;" for verb in ("install", "uninstall"))
    charge = f'case "$2" in {rates} *) sleep {SECONDS["other"]} ;; esac'
    maestro_peer.STAND_INS["xcrun"] = charge + maestro_peer.STAND_INS["xcrun"]
    with subprocess.Popen(wda_command(0), stdout=subprocess.PIPE, text=True) as phone:
        try:
            where = {"wda": phone.stdout.readline().strip(), "browser": None, "lint": False}
            flows = write_flows(folder, "maestro", count)
            result = maestro_peer.measure(argparse.Namespace(flow=flows, peer=peer, timeout=3600, **where))
        finally:
            phone.terminate()
    assert result["passed"] and result["tools"]["simctl install"] == count, result
    print(f"The peer's calls: {dict(result['tools'])}", file=sys.stderr)
    return result["wall_s"] + sum(
        SECONDS[each] for each in ("boot", "first call", "install", "install", "WDA")
    )


def rows(peer: str, count: int = 40) -> list[tuple[str, float, float, float | None]]:
    """Returns each measure with simlab's seconds, the peer's, and the ratio that is the target."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(CASES) + 1) as pool:
        theirs = pool.submit(time_peer, Path(folder, "peer"), peer, count)
        ours = [
            pool.submit(time_ours, Path(folder, str(number)), spelling, reset, count)
            for number, (_, spelling, reset, _) in enumerate(CASES)
        ]
        return [
            (f"{count} flows on one stand-in simulator, {name}", seconds.result(), theirs.result(), target)
            for (name, _, _, target), seconds in zip(CASES, ours, strict=True)
        ]


if __name__ == "__main__":
    print(METHOD)
    for measure, seconds, peers, target in rows(os.environ["MAESTRO_PEER"], *map(int, sys.argv[1:])):
        figure = f"{seconds:.0f} s against {peers:.0f} s: {peers / seconds:.2f}x"
        if target:
            report(measure, figure, f"{target}x", peers / seconds >= target)
        else:
            print(f"{measure:58} {figure}")
