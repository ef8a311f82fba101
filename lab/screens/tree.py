"""A WebDriverAgent page source as a flat list of nodes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from lab.errors import BadInput
from lab.screens.geometry import Rect
from lab.screens.sources import (
    MAX_DEPTH,
    MAX_NODES,
    REMEDY,
    TOO_DEEP,
    TOO_MANY,
    TYPE_PREFIX,
    Box,
    Source,
    read_source,
)

_FAR = 10_000_000  # iOS reports a missing frame as infinity or as the largest float.

Json = dict[str, Any]


class Node(msgspec.Struct, eq=False, gc=False):
    """One accessibility element. Text that the source leaves out is the empty string."""

    index: int
    parent: int  # -1 for the root.
    depth: int
    type: str
    name: str
    label: str
    value: str
    placeholder: str
    rect: Rect
    enabled: bool
    visible: bool
    accessible: bool
    traits: str  # Comma-joined, as WebDriverAgent gives them.
    end: int  # The descendants are `tree.nodes[index + 1 : end]`.

    @property
    def is_leaf(self) -> bool:
        return self.end == self.index + 1

    @property
    def texts(self) -> tuple[str, str, str, str]:
        return self.name, self.label, self.value, self.placeholder

    def reworded(self, words: Mapping[str, str]) -> "Node":
        name, label, value, placeholder = (words.get(text, text) for text in self.texts)
        return replace(self, name=name, label=label, value=value, placeholder=placeholder)

    def holds(self, index: int) -> bool:
        """Says whether that node is this one or a descendant."""
        return self.index <= index < self.end

    def __repr__(self) -> str:
        return f"<Node {self.index} {self.type} {self.label or self.name!r}>"


@dataclass(frozen=True, slots=True, eq=False)
class Tree:
    nodes: list[Node]  # In preorder, so `nodes[n].index == n`.
    app: str = ""

    @property
    def root(self) -> Node:
        return self.nodes[0]

    def to_json(self) -> str:
        """Returns a WDA JSON source, which is the same for the same screen whatever format it came in."""
        sources = [_as_json(node) for node in self.nodes]
        for node in self.nodes[1:]:
            sources[node.parent]["children"].append(sources[node.index])
        root = {"bundleId": self.app} | sources[0] if self.app else sources[0]
        return msgspec.json.encode(root).decode()

    def inside(self, node: Node) -> list[Node]:
        """Returns its descendants."""
        return self.nodes[node.index + 1 : node.end]

    def children(self, node: Node) -> Iterator[Node]:
        index = node.index + 1
        while index < node.end:
            yield self.nodes[index]
            index = self.nodes[index].end

    def children_from_last(self, node: Node, start: int, end: int) -> Iterator[Node]:
        """Yields its children whose indexes are from `start` up to `end`, the last first."""
        index = end - 1
        while index >= start:
            while self.nodes[index].parent != node.index:
                index = self.nodes[index].parent
            yield self.nodes[index]
            index -= 1

    def around(self, node: Node) -> Iterator[Node]:
        """Yields its ancestors, the nearest first."""
        while node.parent >= 0:
            node = self.nodes[node.parent]
            yield node

    def texts(self) -> set[str]:
        """Returns every name, label, value and placeholder."""
        return {text for n in self.nodes for text in (n.name, n.label, n.value, n.placeholder) if text}

    def with_nodes(self, copies: Mapping[int, Node]) -> "Tree":
        """Returns the tree with these nodes, by index, in place of its own. All others are shared."""
        return Tree([copies.get(node.index, node) for node in self.nodes], self.app) if copies else self


def parse_source(source: str | bytes | Json, *, app: str = "") -> Tree:
    """Reads a page source, with or without its envelope. `app` is used if it names no bundle id."""
    root = read_source(source)
    nodes: list[Node] = []
    _add([root], -1, 0, nodes, None, Rect(0, 0, 0, 0))
    if len(nodes) > MAX_NODES:
        raise BadInput(TOO_MANY)
    return Tree(nodes, root.bundle_id or app)


def _add(
    sources: list[Source], parent: int, depth: int, nodes: list[Node], last_box: Box | None, rect: Rect
) -> None:
    """`rect` is what `last_box` came to. The loop's common case calls no Python function."""
    if depth > MAX_DEPTH or parent + len(sources) >= MAX_NODES:
        raise BadInput(TOO_DEEP if depth > MAX_DEPTH else TOO_MANY)
    for source in sources:
        index, box, kind, value = len(nodes), source.rect, _short_type(source.type), source.value
        if box is None or not kind:
            lacks = "a rect of four numbers" if box is None else "a type"
            name = source.label or source.name or source.type
            raise BadInput(f"Node {index} of the page source ({name!r:.80}) lacks {lacks}. {REMEDY}")
        if box != last_box:  # Half of all nodes are wrappers of their parent's size.
            x, y, width, height = sides = box.x, box.y, box.width, box.height
            if not (
                type(x) is int
                and type(y) is int
                and type(width) is int
                and type(height) is int
                and abs(x) + abs(y) + abs(width) + abs(height) < _FAR
            ):
                sides = _coordinate(x), _coordinate(y), _coordinate(width), _coordinate(height)
            last_box, rect = box, tuple.__new__(Rect, sides)
        node = Node(
            index,
            parent,
            depth,
            kind,
            source.name or "",
            source.label or "",
            "" if value is None else value if type(value) is str else _as_text(value),
            source.placeholder_value or "",
            rect,
            source.is_enabled is not False,
            source.is_visible is not False,
            source.is_accessible is True,
            source.traits or "",
            index + 1,
        )
        nodes.append(node)
        if source.children:
            _add(source.children, index, depth + 1, nodes, box, rect)
            node.end = len(nodes)


@lru_cache(maxsize=256)
def _short_type(name: str) -> str:
    """Returns the type without its prefix, or "" if that is no type."""
    kind = name.removeprefix(TYPE_PREFIX)
    return kind if kind.isidentifier() else ""


def _as_text(value: object) -> str:
    """Returns a value as text. Old runners give a switch's as a boolean, and a slider's as a number."""
    if isinstance(value, int | float):
        return str(int(value) if isinstance(value, bool) else value)
    return ""


def _coordinate(number: float | None) -> float:
    if number is None or not -_FAR < number < _FAR:
        return 0
    return int(number) if number == int(number) else number


def _as_json(node: Node) -> Json:
    """Returns a node as a JSON source, with its children left to fill in."""
    x, y, width, height = node.rect
    source: Json = {
        "type": node.type,
        "rect": {"x": x, "y": y, "width": width, "height": height},
        "isEnabled": "1" if node.enabled else "0",
        "isVisible": "1" if node.visible else "0",
        "isAccessible": "1" if node.accessible else "0",
    }
    if node.name:
        source["name"] = node.name
    if node.label:
        source["label"] = node.label
    if node.value:
        source["value"] = node.value
    if node.placeholder:
        source["placeholderValue"] = node.placeholder
    if node.traits:
        source["traits"] = node.traits
    if not node.is_leaf:
        source["children"] = []
    return source
