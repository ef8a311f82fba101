"""How quickly a recording replays, offline and live, and how quickly two are compared.

    python -m benchmarks.replay [offline|live]

Offline figures are CPU time. Live figures are wall time on the reference phone, beside ios-mcp's.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from msgspec import structs

from benchmarks.support import SETTINGS, peer_steps, reference_phone, report, shared
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.choose import prepared_slot
from lab.screens.privacy.redaction import Redactor
from lab.screens.tree import Tree, parse_source
from lab.session.observing.view import View
from lab.tasks.task import Task
from recorder.records import Intent, Judgement, Outcome, Phase, Status, Verdict, new_id
from recorder.store import Store
from replayer.diff.sessions import diff_sessions
from replayer.replay.live import replay_live
from replayer.replay.offline import replay_offline

STEPS = 1000
TAPS = ("General", "Settings", "Accessibility", "Settings")
ROUNDS = 3


def record(store: Store, on: str, steps: list) -> str:
    task = Task.model_validate({"name": "bench", "app": SETTINGS, "steps": steps})
    assignment = Assignment(task=task, on=on)
    with prepared_slot(on, assignment.needs) as slot:
        session = run_session(assignment, slot, store)
    if session.judgement.code:
        raise SystemExit(session.judgement.reason)
    return session.start.id


def renamed_app(tree: Tree, number: int) -> Tree:
    return tree.with_nodes({0: structs.replace(tree.root, label=f"App {number}")})


def renamed_texts(tree: Tree, number: int) -> Tree:
    """No cache can help with this one."""
    words = {node.label: f"{node.label} {number}" for node in tree.nodes if node.label}
    return tree.with_nodes({node.index: node.reworded(words) for node in tree.nodes})


def made_up_session(
    store: Store, like: str, trees: Sequence[Tree], vary: Callable[[Tree, int], Tree] | None = None
) -> str:
    """STEPS taps over these trees in turn. With `vary`, no tree is stored twice."""
    recording = store.begin_session(replace(store.session(like).start, id=new_id()))
    redactor, earlier = Redactor(b"a key for the benchmark"), None
    for number in range(STEPS + 1):
        tree = trees[number % len(trees)]
        view = View(vary(tree, number) if vary else tree, b"", redactor)
        view.masks = []
        capture = replace(view.observation.capture, png=None)
        if earlier:
            controls = [
                element for element in earlier[0].screen.elements if element.is_control and element.hit
            ]
            aim = earlier[0].aim(controls[-1], controls[-1].hit)
            action = {"tap": aim.selector}
            step = recording.intent(
                Intent(phase=Phase.AGENT, action=action, summary="tap", before=earlier[1], aim=aim)
            )
            recording.outcome(step, Outcome(status=Status.OK, after=capture))
        earlier = view, capture
    return recording.finish(Judgement(verdict=Verdict.UNCHECKED)).start.id


def real_trees() -> list[Tree]:
    paths = sorted(path for path in shared("data/trees").iterdir() if path.suffix in (".xml", ".json"))
    views = [View(parse_source(path.read_bytes()), b"", Redactor(b"any key will do here")) for path in paths]
    return [view.screen.tree for view in views if any(e.is_control and e.hit for e in view.screen.elements)]


def time_offline(store: Store, session_id: str, name: str) -> None:
    seconds = []
    for _ in range(3):
        started = time.process_time()
        result = replay_offline(store, session_id)
        seconds.append(time.process_time() - started)
        if result.diverged:
            raise SystemExit(result.text())
    screens = {
        screen.id for step in store.steps(session_id) for screen in (step.before, step.after) if screen
    }
    rate = result.steps / min(seconds)
    figure = f"{rate:,.0f} steps/s ({result.steps} steps, {len(screens)} screens)"
    report(f"Offline replay, {name}", figure, "1,000 steps/s", rate >= 1000)


def offline(store: Store) -> None:
    walk = [{"tap": "General"}, {"press": "back"}, {"tap": "Accessibility"}, {"press": "back"}]
    recorded = record(store, "virtual", walk * (STEPS // len(walk)))
    time_offline(store, recorded, "a session on the virtual phone")
    own = [parse_source(store.tree(step.after.id)) for step in store.steps(recorded)[:4]]
    time_offline(store, made_up_session(store, recorded, own, renamed_app), "virtual trees, all distinct")
    real = real_trees()
    repeating = made_up_session(store, recorded, real)
    distinct = made_up_session(store, recorded, real, renamed_app)
    time_offline(store, repeating, "real iOS trees")
    time_offline(store, distinct, "real iOS trees, all distinct")
    time_offline(
        store, made_up_session(store, recorded, real, renamed_texts), "real iOS trees, no label seen twice"
    )
    started = time.process_time()
    diff_sessions(store, repeating, distinct)
    seconds = time.process_time() - started
    print(f"diff of two {STEPS}-step sessions on real trees, every screen different: {seconds:.2f} s")


def live(store: Store) -> None:
    with reference_phone("--simulator") as url:
        peer = peer_steps(url, TAPS, ROUNDS)["median_ms"] / 1000
        result = replay_live(store, record(store, url, [{"tap": label} for label in TAPS] * ROUNDS), url)
    if result.diverged:
        raise SystemExit(result.text())
    # From the end of one step to the end of the next, so that comparing and recording count too.
    ours = statistics.median(
        b.ended_at - a.ended_at for a, b in pairwise(store.steps(result.replay.start.id))
    )
    figure = f"{ours:.2f} s against {peer:.2f} s: {peer / ours:.1f}x"
    report(
        f"Live replay step ({result.by_frame} of {len(TAPS) * ROUNDS} by frame)",
        figure,
        "5x",
        peer / ours >= 5,
    )


def main() -> None:
    parts = {"offline": offline, "live": live}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    with tempfile.TemporaryDirectory() as folder, Store.open(Path(folder) / "bench.db", create=True) as store:
        for name, part in parts.items():
            if chosen in (None, name):
                part(store)


if __name__ == "__main__":
    main()
