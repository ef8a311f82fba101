"""Changes to a real page source, made on its JSON alone. A mark on the recorded node travels with it."""

import copy
import random
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

Node = dict[str, Any]

MARK = "recorded"
TEXTS = ("name", "label", "value", "placeholderValue")
_SCROLLERS = ("Table", "CollectionView", "ScrollView")
_COUNT_OR_AGE = re.compile(r"[1-9]\d*|\W*\d+[smhd]")  # Likes, or "35m": another one is no other record.
PEOPLE = ("Phil", "Philip", "Phil Chen", "Philip Chen", "Ann", "Anna", "O0", "00", "Sam Lee", "Sam Leeds")


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("children", ()):
        yield from walk(child)


def path_to_mark(node: Node) -> list[Node]:
    if node.get(MARK):
        return [node]
    paths = (path_to_mark(child) for child in node.get("children", ()))
    return next(([node, *path] for path in paths if path), [])


def lists_of(root: Node) -> list[Node]:
    """Nodes whose cells are stacked in a column."""
    return [node for node in walk(root) if len(cells := cells_of(node)) >= 3 and _are_stacked(cells)]


def cells_of(node: Node) -> list[Node]:
    cells = (
        child for child in node.get("children", ()) if child["type"] == "Cell" and child["rect"]["height"]
    )
    return sorted(cells, key=lambda cell: cell["rect"]["y"])


def own_row(root: Node) -> tuple[Node, Node] | None:
    """The list and the cell that hold the marked node."""
    lists = [id(node) for node in lists_of(root)]
    pairs = reversed(list(pairwise(path_to_mark(root))))
    return next(((up, node) for up, node in pairs if node["type"] == "Cell" and id(up) in lists), None)


def resize(root: Node, dice: random.Random) -> None:
    across, down = dice.uniform(0.9, 1.12), dice.uniform(0.9, 1.12)
    for node in walk(root):
        for key, factor in (("x", across), ("width", across), ("y", down), ("height", down)):
            node["rect"][key] = round(node["rect"][key] * factor)


def scroll(root: Node, dice: random.Random) -> None:
    for holder in lists_of(root):
        if holder["type"] in _SCROLLERS:
            distance = dice.randint(20, 400)
            for child in holder["children"]:
                if "scroll bar" not in (child.get("label") or ""):
                    _move(child, -distance, root)


def reorder(root: Node, dice: random.Random) -> None:
    for holder in lists_of(root):
        cells = cells_of(holder)
        for height in sorted({cell["rect"]["height"] for cell in cells}):
            alike = [cell for cell in cells if cell["rect"]["height"] == height]
            for cell, top in zip(
                dice.sample(alike, len(alike)), [c["rect"]["y"] for c in alike], strict=True
            ):
                _move(cell, top - cell["rect"]["y"], root)
        places = [n for n, child in enumerate(holder["children"]) if any(child is cell for cell in cells)]
        for place, cell in zip(places, cells_of(holder), strict=True):
            holder["children"][place] = cell


def insert(root: Node, dice: random.Random) -> None:
    for holder in lists_of(root):
        model = dice.choice(cells_of(holder))
        _retext(_insert_copy(root, holder, model), lambda text: f"New {dice.randrange(10**6)}")


def insert_look_alike(root: Node, dice: random.Random) -> None:
    if row := own_row(root):
        _make_look_alike(_insert_copy(root, *row), dice)


def remove(root: Node, dice: random.Random) -> None:
    """The next row slides into its place."""
    if row := own_row(root):
        holder, cell = row
        _make_room(root, holder, cell["rect"]["y"] + 1, -cell["rect"]["height"], but=cell)
    else:
        holder, cell = _whole_control(root)
    holder["children"] = [child for child in holder["children"] if child is not cell]


def swap_for_look_alike(root: Node, dice: random.Random) -> None:
    """Another record in the same place, with the same ids and the same buttons."""
    row = own_row(root)
    node = row[1] if row else _whole_control(root)[1]
    _make_look_alike(node, dice)
    _unmark(root)


def rename_to_opposite(root: Node, dice: random.Random) -> None:
    label = path_to_mark(root)[-1].get("label") or ""
    opposite = {"Enable": "Disable"}.get(label, "Un" + label.lower())
    row = own_row(root)
    _retext(row[1] if row else _whole_control(root)[1], lambda text: text.replace(label, opposite))
    _unmark(root)


def add_twin(root: Node, dice: random.Random) -> None:
    if row := own_row(root):
        _insert_copy(root, *row)
        _unmark(root)


def change_email(root: Node, dice: random.Random) -> None:
    if row := own_row(root):
        _retext(row[1], lambda text: text.replace("@example.com", "@example.org"))
        _unmark(root)


def plant_people(holder: Node, dice: random.Random, *, same_name: bool) -> list[Node]:
    """Rewrites a real list as people with one id, an address and a button each. Returns the buttons."""
    action, names, buttons = dice.choice(("Follow", "Enable", "Delete")), dice.sample(PEOPLE, len(PEOPLE)), []
    for number, cell in enumerate(cells_of(holder)):
        name = "Sam Lee" if same_name else names[number] if number < len(names) else f"Person {number}"
        x, y, width, height = (cell["rect"][key] for key in ("x", "y", "width", "height"))

        def part(kind: str, text: str, *rect: float, visible: object = cell.get("isVisible")) -> Node:
            box = dict(zip(("x", "y", "width", "height"), map(round, rect), strict=True))
            return {"type": kind, "name": text, "label": text, "rect": box, "isVisible": visible}

        buttons.append(part("Button", action, x + width - 100, y + 6, 70, height - 12) | {"name": "action"})
        texts = [part("StaticText", name, x + 16, y + 2, 150, height / 2 - 2)]
        if same_name:
            texts.append(
                part("StaticText", f"sam{number}@example.com", x + 16, y + height / 2, 150, height / 2 - 2)
            )
        cell.update(name="row", label="", value="", children=[*texts, buttons[-1]])
    return buttons


def _are_stacked(cells: list[Node]) -> bool:
    rects = [cell["rect"] for cell in cells]
    return all(upper["y"] + upper["height"] <= lower["y"] + 2 for upper, lower in pairwise(rects))


def _whole_control(root: Node) -> tuple[Node, Node]:
    """The marked node with the wrappers that only repeat its label, and their parent."""
    path = path_to_mark(root)
    label = path[-1].get("label")
    tops = (n for n, node in enumerate(path) if n > 1 and label and node.get("label") == label)
    top = next(tops, len(path) - 1)
    parent, control = path[top - 1], path[top]
    # iOS lists some controls twice, and a change to the app would change both copies.
    keys = ("type", "label", "rect")
    copies = [each for each in parent["children"] if all(each.get(key) == control.get(key) for key in keys)]
    parent["children"] = [each for each in parent["children"] if each is control or each not in copies]
    return parent, control


def _move(node: Node, down: float, root: Node) -> None:
    for each in walk(node):
        each["rect"]["y"] += down
    on_screen = 0 <= node["rect"]["y"] + node["rect"]["height"] / 2 <= root["rect"]["height"]
    if down and on_screen != (node.get("isVisible") != "0"):
        for each in walk(node):
            each["isVisible"] = "1" if on_screen else "0"


def _make_room(root: Node, holder: Node, top: float, height: float, but: Node | None = None) -> None:
    for child in holder["children"]:
        if child is not but and child["rect"]["y"] >= top and "scroll bar" not in (child.get("label") or ""):
            _move(child, height, root)


def _insert_copy(root: Node, holder: Node, model: Node) -> Node:
    new = copy.deepcopy(model)
    _unmark(new)
    _make_room(root, holder, model["rect"]["y"], model["rect"]["height"])
    holder["children"].insert(next(n for n, each in enumerate(holder["children"]) if each is model), new)
    return new


def _make_look_alike(node: Node, dice: random.Random) -> None:
    """Phil becomes Philip. Where a row has a name of its own, its buttons keep their labels."""
    ending = dice.choice(("ip", "s", " 2", "."))
    named = [each for each in walk(node) if each.get("label") and not _COUNT_OR_AGE.fullmatch(each["label"])]
    names = [each["label"] for each in [e for e in named if e["type"] == "StaticText"] or named]
    if names:
        _retext(node, lambda text: text.replace(names[0], names[0] + ending))


def _retext(node: Node, change: Callable[[str], str]) -> None:
    """An id stays, unless it is only the label again."""
    for each in walk(node):
        label = each.get("label")
        new = change(label) if label else label
        for key in TEXTS:
            if label and each.get(key) == label:
                each[key] = new


def _unmark(node: Node) -> None:
    for each in walk(node):
        each.pop(MARK, None)
