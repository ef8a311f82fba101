"""A WebDriverAgent page source as a flat list of nodes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lab.errors import BadInput
from lab.screens.geometry import Rect
from lab.screens.sources import (
    MAX_DEPTH,
    MAX_NODES,
    REMEDY,
    TOO_DEEP,
    TOO_MANY,
    TYPE_PREFIX,
    Source,
    read_source,
    storable,
)

_FAR = 10_000_000  # iOS reports a missing frame as infinity or as the largest float.
_FALSE = frozenset({"0", "false", False})
_TRUE = frozenset({"1", "true", True})

Json = dict[str, Any]


@dataclass(slots=True, eq=False, repr=False)
class Node:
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
    children: tuple["Node", ...] = ()
    end: int = 0  # The descendants are `tree.nodes[index + 1 : end]`.

    def holds(self, index: int) -> bool:
        """Whether that node is this one or a descendant."""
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
        """A WDA JSON source that is the same text for the same screen, whatever format it came in."""
        source = _as_json(self.root)
        if self.app:
            source = {"bundleId": self.app} | source
        return json.dumps(source, ensure_ascii=False, separators=(",", ":"), check_circular=False)

    def map_text(
        self, change: Callable[[str], str], overrides: Mapping[int, Mapping[str, str]] | None = None
    ) -> "Tree":
        """The same tree with every name, label, value and placeholder passed through `change`.

        `overrides` gives, by node index, replacements that apply to that node alone and come first.
        """
        texts = dict.fromkeys(
            text for node in self.nodes for text in (node.name, node.label, node.value, node.placeholder)
        )
        changed = {text: new for text in texts if text and (new := change(text)) != text}
        if not (changed or overrides):
            return self
        copies = self.nodes.copy()
        for node in reversed(self.nodes):
            children = tuple([copies[child.index] for child in node.children])
            own = overrides.get(node.index, {}) if overrides else {}
            old = [node.name, node.label, node.value, node.placeholder]
            new_texts = [own.get(text, changed.get(text, text)) for text in old]
            if children != node.children or new_texts != old:
                name, label, value, placeholder = new_texts
                copies[node.index] = replace(
                    node, name=name, label=label, value=value, placeholder=placeholder, children=children
                )
        return self if copies[0] is self.root else Tree(copies, self.app)


def parse_source(source: str | bytes | Json, *, app: str = "") -> Tree:
    """Read a page source, with or without its response envelope. `app` is used if it names no bundle id."""
    root = read_source(source)
    nodes: list[Node] = []
    _add(root, -1, 0, nodes)
    if len(nodes) > MAX_NODES:
        raise BadInput(TOO_MANY)
    return Tree(nodes, _text(root.bundle_id) or app)


def _add(source: Source, parent: int, depth: int, nodes: list[Node]) -> Node:
    """Runs once for every node of every screen, so the common case makes few calls."""
    index, box, kind = len(nodes), source.rect, source.type.removeprefix(TYPE_PREFIX)
    if box is None or not kind.isidentifier():
        lacks = "a rect of four numbers" if box is None else "a type"
        name = _text(source.label or source.name) or kind
        raise BadInput(f"Node {index} of the page source ({name!r:.80}) lacks {lacks}. {REMEDY}")
    x, y, width, height = sides = box.x, box.y, box.width, box.height
    whole = type(x) is type(y) is type(width) is type(height) is int
    if not whole or abs(x) + abs(y) + abs(width) + abs(height) >= _FAR:
        sides = _coordinate(x), _coordinate(y), _coordinate(width), _coordinate(height)
    node = Node(
        index,
        parent,
        depth,
        kind,
        "" if source.name is None else _text(source.name),
        "" if source.label is None else _text(source.label),
        "" if source.value is None else _text(source.value),
        "" if source.placeholder_value is None else _text(source.placeholder_value),
        tuple.__new__(Rect, sides),
        source.is_enabled not in _FALSE,
        source.is_visible not in _FALSE,
        source.is_accessible in _TRUE,
        _text(source.traits) if source.traits else "",
        (),
        index + 1,
    )
    nodes.append(node)
    if source.children:
        if depth >= MAX_DEPTH or index + len(source.children) >= MAX_NODES:
            raise BadInput(TOO_DEEP if depth >= MAX_DEPTH else TOO_MANY)
        children = []
        for child in source.children:
            children.append(_add(child, index, depth + 1, nodes))
        node.children, node.end = tuple(children), len(nodes)
    return node


def _text(value: object) -> str:
    if type(value) is str:
        return value if value.isprintable() else storable(value)
    if isinstance(value, int | float):
        return str(int(value) if isinstance(value, bool) else value)
    return ""


def _coordinate(number: float) -> float:
    if not -_FAR < number < _FAR:
        return 0
    return int(number) if number == int(number) else number


def _as_json(node: Node) -> Json:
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
    if node.children:
        source["children"] = [_as_json(child) for child in node.children]
    return source
