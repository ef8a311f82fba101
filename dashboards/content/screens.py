"""A stored screen made explorable: each line of its digest and node of its tree, with its rectangle."""

import json
from dataclasses import dataclass

from lab.errors import BadInput
from lab.screens.geometry import Rect
from lab.screens.matching import identify
from lab.screens.nodes import SCROLLERS
from lab.screens.screen import Element, Screen
from lab.screens.tree import Node, parse_source
from lab.tasks.placeholders import escape
from recorder import reading
from recorder.errors import Damaged
from recorder.records import Json, StoredScreen
from recorder.store import Store
from replayer.diff.screens import stored_screen

MOST_NODES = 1500
MOST_COMPARISONS = 60_000  # Finding one element's target compares it with every other.


@dataclass(frozen=True, slots=True)
class Line:
    ref: str
    role: str
    text: str
    rect: Rect | None = None
    target: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Inspection:
    lines: list[Line]
    nodes: list[Node]
    nodes_left_out: int
    targets: dict[int, str]  # By node index.


def size_of(store: Store, screen: StoredScreen | None) -> Rect | None:
    """Returns the screen's size in points, the unit of touches and elements."""
    if screen is None:
        return None
    try:
        size = parse_source(store.tree(screen.id)).root.rect
    except (BadInput, Damaged):
        return None
    return size if size.area else None


def inspect(store: Store, screen_id: int) -> Inspection:
    stored = reading.screen(store.database, screen_id)
    texts = stored.digest.split("\n") if stored.digest else []
    try:
        screen = stored_screen(store, stored)
    except (BadInput, Damaged):  # A withheld screen has no tree.
        return Inspection(
            lines=[Line("", "", text) for text in texts], nodes=[], nodes_left_out=0, targets={}
        )
    affordable = MOST_COMPARISONS // max(len(screen.elements) + len(screen.offscreen), 1)
    targets = {element.index: _target(screen, element) for element in screen.elements[:affordable]}
    # Another version of simlab may have numbered the elements differently.
    by_ref = {each.ref: each for each in screen.elements} if screen.fingerprint == stored.fingerprint else {}
    nodes = screen.tree.nodes
    for node in nodes[:MOST_NODES]:  # A label inside a button stands for that button.
        if node.index not in targets and node.parent in targets and nodes[node.parent].type not in SCROLLERS:
            targets[node.index] = targets[node.parent]
    return Inspection(
        lines=[_line(text, by_ref, targets) for text in texts],
        nodes=nodes[:MOST_NODES],
        nodes_left_out=max(len(nodes) - MOST_NODES, 0),
        targets=targets,
    )


def _line(text: str, by_ref: dict[str, Element], targets: dict[int, str]) -> Line:
    element = by_ref.get(text.partition(" ")[0])
    if element is None:
        return Line("", "", text)
    rest = text.removeprefix(f"{element.ref} {element.role}")
    return Line(element.ref, element.role, rest, element.area, targets.get(element.index, ""))


def _target(screen: Screen, element: Element) -> str:
    return as_yaml(identify(screen, element).model_dump(mode="json"))


def as_yaml(target: Json | str) -> str:
    """One line to paste into a task. Texts are always quoted, so no label can be read as structure."""
    if isinstance(target, str):
        return _value(target)
    return "{" + ", ".join(f"{name}: {_value(value)}" for name, value in target.items()) + "}"


def _value(value: object) -> str:
    return escape(json.dumps(value, ensure_ascii=False))
