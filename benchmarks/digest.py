"""How small and how quick digests are, beside ios-mcp's.

    SIMLAB_PEER_PYTHON=/path/to/python python -m benchmarks.digest [FOLDER_OF_SOURCES]

That interpreter must have ios-mcp installed; without it the comparison is left out. A time is the median
from JSON text to the rendered digest. ios-mcp's includes its redaction, and ours does not. Recent texts
are cached, as they are in a session.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from benchmarks.support import SHARED, report
from lab.screens.digest import render
from lab.screens.privacy.redaction import Redactor
from lab.screens.screen import read_screen
from lab.screens.tree import Tree, parse_source
from lab.session.observing.view import View

REPEATS = 50


class Measure(NamedTuple):
    characters: int
    milliseconds: float


def ours(source: str, repeats: int = REPEATS) -> Measure:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        digest = render(read_screen(parse_source(source)))
        times.append((time.perf_counter() - began) * 1000)
    return Measure(len(digest), statistics.median(times))


def peers(python: str, paths: list[Path]) -> list[Measure]:
    script = str(SHARED / "tools" / "peer_bench.py")
    command = [python, script, "digest", *map(str, paths), "--repeat", str(REPEATS)]
    result = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=300).stdout)
    return [Measure(entry["chars"], entry["median_ms"]) for entry in result["files"]]


def node(kind: str, y: int, height: int, label: str = "", *children: object) -> dict[str, Any]:
    rect = {"x": 0, "y": y, "width": 402, "height": height}
    return {
        "type": kind,
        "rect": rect,
        "label": label,
        "name": label,
        "isVisible": y < 874,
        "children": children,
    }


def redacted(nodes: int, *, emails: bool) -> float:
    """CPU milliseconds for what a step does: the raw screen, then the digest of the redacted one.

    It is the mean over 80,000 nodes in all, so that a small tree pays its share of garbage collection.
    """
    sources = [long_list(nodes, first, emails=emails) for first in range(0, 80_000, nodes)]
    began = time.process_time()
    for source in sources:
        render(View(parse_source(source), b"", Redactor(b"key")).shown)
    return (time.process_time() - began) * 1000 / len(sources)


def long_list(nodes: int, first: int = 0, *, emails: bool = False) -> str:
    """Rows of a name, a detail and a button: four nodes each. With `emails`, every tenth detail is one."""
    rows = []
    for place in range(nodes // 4):
        number, y = first + place, 60 * place
        text = f"name{number}@example.com" if emails and number % 10 == 0 else "mobile"
        name, detail = node("StaticText", y, 20, f"Name {number}"), node("StaticText", y + 20, 20, text)
        rows.append(node("Cell", y, 60, "", name, detail, node("Button", y + 40, 20, "Delete")))
    return json.dumps(node("Application", 0, 874, "List", node("Table", 0, 874, "", *rows)))


def without_visibility() -> str:
    """What would come of acting on a light tree alone."""
    folders = (SHARED / "data" / name for name in ("trees", "captures"))
    paths = [path for folder in folders for path in folder.glob("*") if path.suffix in (".xml", ".json")]
    trees = [parse_source(path.read_bytes()) for path in paths]

    def reachable(tree: Tree) -> set[int]:
        return {element.index for element in read_screen(tree).elements if element.hit}

    misled = sum(
        bool(
            reachable(Tree([replace(each, visible=True) for each in tree.nodes], tree.app)) - reachable(tree)
        )
        for tree in trees
    )
    return f"Without `visible`, {misled} of {len(trees)} real trees offer an element that is out of reach."


def show(name: str, *measures: Measure) -> None:
    figures = "".join(f"{each.characters:>10,}{each.milliseconds:>9.2f}" for each in measures)
    print(f"{name:<46}{figures}", flush=True)


def summary(measures: list[Measure]) -> Measure:
    characters, times = zip(*measures, strict=True)
    return Measure(sum(characters), statistics.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the size and speed of digests")
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED / "data" / "trees")
    folder = parser.parse_args().folder
    paths = sorted([*folder.glob("*.xml"), *folder.glob("*.json")])
    if not paths:
        parser.error(f"{folder} holds no .xml or .json page source")
    columns = [[ours(parse_source(path.read_bytes()).to_json()) for path in paths]]
    if python := os.environ.get("SIMLAB_PEER_PYTHON"):
        columns.append(peers(python, paths))

    print(f"{'':<46}" + "".join(f"{name:>19}" for name in ("simlab", "ios-mcp")[: len(columns)]))
    print(f"{'':<46}" + f"{'chars':>10}{'ms':>9}" * len(columns))
    for path, *measures in zip(paths, *columns, strict=True):
        show(path.name, *measures)
    totals = [summary(column) for column in columns]
    show("total size, median time (target: under 0.6 ms)", *totals)
    if python:
        mine, theirs = totals
        print(f"\nSize: {mine.characters / theirs.characters:.1%} of ios-mcp's (target: at most 60%)")
        print(f"Speed: {theirs.milliseconds / mine.milliseconds:.1f}x ios-mcp's")
    print(f"\n{without_visibility()}\n")
    for emails in (False, True):
        small, medium, large = (redacted(nodes, emails=emails) for nodes in (1_000, 10_000, 40_000))
        name = "Digest and redaction, " + ("every tenth row an email" if emails else "nothing to hide")
        figure = f"{small:.1f}, {medium:.0f}, {large:.0f} ms for 1, 10, 40 thousand nodes"
        report(name, figure, "150 ms for 10,000, linear", medium <= 150 and large <= 1.25 * 40 * small)


if __name__ == "__main__":
    main()
