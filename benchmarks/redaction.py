"""CPU time of redaction and masking.

    python -m benchmarks.redaction

Target: the strings of a 10,000-node tree in under 40 ms, with nothing cached.
"""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial

from benchmarks.support import shared
from lab.screens.privacy.masking import mask
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.secrets import Secrets
from lab.screens.privacy.trees import redact_tree
from lab.screens.tree import Tree, parse_source
from recorder.frames import size_of

WORDS = "General Display Invoice from Ada Park Yesterday Meeting at noon Notes Wi-Fi Don’t 12:30 $4.99 Photos"
SECRETS = Secrets({"password": "Tr0ub4dor&3", "pin": "482913"})
RULES: dict[str, Callable[[], Redactor]] = {
    "defaults": lambda: Redactor(b"key"),
    "two secrets": lambda: Redactor(b"key", SECRETS),
    "a preset and a pattern": lambda: Redactor(b"key", patterns=["phone", r"EMP-\d{6}"]),
}


def long_list(size: int) -> Tree:
    """Every label differs, and one in a hundred is an address."""
    chance = random.Random(1)
    rows = []
    for row in range(size):
        label = (
            f"{' '.join(chance.sample(WORDS.split(), 2))} {row}" if row % 100 else f"user{row}@example.com"
        )
        rect = {"x": 0, "y": 44 * row, "width": 402, "height": 44}
        rows.append({"type": "StaticText", "name": label, "label": label, "rect": rect})
    screen = {"x": 0, "y": 0, "width": 402, "height": 874}
    return parse_source({"type": "Application", "rect": screen, "children": rows})


def milliseconds(work: Callable[[], object], runs: int = 7) -> float:
    times = []
    for _ in range(runs):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return statistics.median(times) * 1000


def time_tree(tree: Tree, name: str, rules: Callable[[], Redactor]) -> None:
    labels = [node.label for node in tree.nodes]
    warm = rules()
    strings = milliseconds(lambda: list(map(rules().text, labels)))
    first = milliseconds(lambda: redact_tree(tree, rules()))
    again = milliseconds(lambda: redact_tree(tree, warm))
    print(f"| {len(labels) - 1:,} nodes, {name} | {strings:.1f} | {first:.1f} | {again:.1f} |")


def time_hostile(unit: str) -> None:
    small, large = (
        milliseconds(lambda size=size: Redactor(b"key", SECRETS).text(unit * (size // len(unit))), runs=1)
        for size in (10_000, 100_000)
    )
    print(f"{unit!r} repeated: {small:.0f} ms for 10 kB, {large:.0f} ms for 100 kB")


def time_masking() -> None:
    alone, in_a_step = [], []
    for path in sorted(shared("data/frames").glob("*.png"))[::5]:
        png = path.read_bytes()
        width, height = size_of(png)
        cover = partial(mask, png, screen_width_points=width / 3, screen_height_points=height / 3)
        alone.append(milliseconds(partial(cover, [(16, 100, 200, 22)]), runs=1))
        in_a_step.append(milliseconds(partial(cover, [(16, 200, 200, 22)]), runs=1))
    first, again = statistics.median(alone), statistics.median(in_a_step)
    print(f"Masking a real screenshot: {first:.0f} ms, or {again:.0f} ms once settling has decoded it")


def main() -> None:
    print("| ms | strings, uncached | tree, uncached | tree, seen before |")
    for tree in (long_list(200), long_list(10_000)):
        for name, rules in RULES.items():
            time_tree(tree, name, rules)
    for unit in ("4 ", "a@b.", "Tr0u", "%41", "•"):
        time_hostile(unit)
    time_masking()


if __name__ == "__main__":
    main()
