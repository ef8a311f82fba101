"""Twins: replay against the reference phone with a simulator's latencies, steps a second, and memory."""

import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import yaml

from benchmarks.support import SETTINGS, reference_phone, report
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.devices.provider import Needs, Slot
from lab.tasks.task import Task
from recorder.store import Store
from replayer.replay.live import replay_live
from replayer.twins.building import build_twin

TASKS = {
    "bold-text": """
        steps: [tap: Accessibility, tap: Display & Text Size, set: {target: Bold Text, to: on}]
        check: [value: {of: Bold Text, is: on}]""",
    "there-and-back": "{steps: [tap: General, press: back], check: [visible: General]}",
    "find": "{steps: [type: {into: Find, text: bold}], check: [value: {of: Find, is: bold}]}",
    "developer": "{steps: [scroll: {until: Developer}], check: [visible: Developer]}",
}
COMBINED = "steps: [" + "tap: General, press: back, " * 100 + "tap: Accessibility]"
REPLAYS = 9
EXPLORED_STEPS = 400


def task_of(name: str, text: str) -> Task:
    return Task.model_validate({"name": name, "app": SETTINGS} | yaml.load(text, yaml.BaseLoader))


def replay_seconds(store: Store, session_id: str, on: str, slot: Slot) -> float:
    started = time.perf_counter()
    replayed = replay_live(store, session_id, on, slot=slot)
    if replayed.divergence:
        raise SystemExit(replayed.divergence.text())
    return time.perf_counter() - started


def phone_megabytes() -> float:
    """Of this process's only child, which is the phone."""
    (phone,) = psutil.Process().children()
    return phone.memory_info().rss / 1e6


def against_the_reference(store: Store, twin: Path) -> None:
    with reference_phone("--simulator") as url, closing(provider_for(url).slot()) as slot:
        assignments = (Assignment(task=task_of(name, text), on=url) for name, text in TASKS.items())
        ids = [run_session(assignment, slot, store).start.id for assignment in assignments]
        slow = [replay_seconds(store, each, url, slot) for each in ids]
    build_twin(twin, store, ids)
    on = f"twin:{twin}"
    with closing(provider_for(on).slot()) as slot:
        started = time.perf_counter()
        slot.fresh(Needs(app=SETTINGS))
        print(f"Starting a phone with the twin, once a slot: {time.perf_counter() - started:.2f} s")
        for name, each, seconds in zip(TASKS, ids, slow, strict=True):
            first, *later = (replay_seconds(store, each, on, slot) for _ in range(REPLAYS))
            fast = statistics.median(later)
            figure = (
                f"{seconds / fast:.0f}x ({seconds:.2f} s, {fast * 1000:.0f} ms; first {first * 1000:.0f} ms)"
            )
            report(f"Replay of {name}: twin against --simulator", figure, "20x", seconds / fast >= 20)
        started = time.perf_counter()
        session = run_session(Assignment(task=task_of("combined", COMBINED), on=on), slot, store)
        rate = session.steps / (time.perf_counter() - started)
        print(f"Steps a second on one twin, all recorded: {rate:.0f} ({session.steps} steps)")


def at_a_larger_size(store: Store, twin: Path) -> None:
    task = task_of("explore", f"limits: {{steps: {EXPLORED_STEPS}}}")
    with closing(provider_for("virtual:model=pro").slot()) as slot:
        explored = run_session(Assignment(task=task, agent="explore"), slot, store)
    started = time.perf_counter()
    graph = build_twin(twin, store, [explored.start.id]).graph
    print(
        f"Building from {explored.steps} steps: {time.perf_counter() - started:.1f} s, "
        f"{len(graph.screens)} screens, {twin.stat().st_size / 1e6:.1f} MB"
    )
    with closing(provider_for(f"twin:{twin}").slot()) as slot:
        replay_seconds(store, explored.start.id, f"twin:{twin}", slot)
        rate = explored.steps / replay_seconds(store, explored.start.id, f"twin:{twin}", slot)
        megabytes = phone_megabytes()
    print(f"Steps a second in a replay on that twin: {rate:.0f}")
    report(
        "Memory of its phone afterwards", f"{megabytes:.0f} MB", "200 MB, as for web apps", megabytes <= 200
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Store.open(Path(folder, "simlab.db"), create=True) as store:
        os.environ["SIMLAB_HOME"] = folder
        against_the_reference(store, Path(folder, "reference.twin"))
        at_a_larger_size(store, Path(folder, "explored.twin"))


if __name__ == "__main__":
    main()
