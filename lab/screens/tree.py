"""A WebDriverAgent page source, XML or JSON, as a flat list of nodes."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

from lab.errors import BadInput
from lab.screens.geometry import Rect

MAX_BYTES = 64_000_000
MAX_NODES = 50_000
MAX_DEPTH = 200

_FAR = 10_000_000  # iOS reports a missing frame as infinity or as the largest float.
_PREFIX = "XCUIElementType"
_SIDES = ("x", "y", "width", "height")
_FALSE = ("0", "false", False)
_TRUE = ("1", "true", True)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_REMEDY = "Give what WebDriverAgent answers to GET /source, as XML or JSON."
_TOO_DEEP = f"The page source nests deeper than {MAX_DEPTH} levels. Lower WebDriverAgent's snapshotMaxDepth."
_TOO_MANY = f"The page source has over {MAX_NODES:,} nodes. Lower WebDriverAgent's snapshotMaxChildren."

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

    def map_text(self, change: Callable[[str], str]) -> "Tree":
        """The same tree with every name, label, value and placeholder passed through `change`."""
        texts = dict.fromkeys(
            text for node in self.nodes for text in (node.name, node.label, node.value, node.placeholder)
        )
        changed = {text: new for text in texts if text and (new := change(text)) != text}
        if not changed:
            return self
        copies = self.nodes.copy()
        for node in reversed(self.nodes):
            children = tuple(copies[child.index] for child in node.children)
            old = (node.name, node.label, node.value, node.placeholder)
            if children != node.children or not changed.keys().isdisjoint(old):
                name, label, value, placeholder = (changed.get(text, text) for text in old)
                copies[node.index] = replace(
                    node, name=name, label=label, value=value, placeholder=placeholder, children=children
                )
        return Tree(copies, self.app)


def parse_source(source: str | bytes | Json, *, app: str = "") -> Tree:
    """Read a page source, with or without its response envelope. `app` is used if it names no bundle id."""
    root = _unwrap(_decode(source) if isinstance(source, str | bytes) else source)
    nodes: list[Node] = []
    try:
        _add(root, -1, 0, nodes)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        place = f"Node {len(nodes)} of the page source" if nodes else "The root of the page source"
        raise BadInput(
            f"{place} is malformed: a node has a type, a rect of four numbers, text attributes "
            f"and a list of children. {_REMEDY}"
        ) from None
    bundle_id = root.get("bundleId")
    return Tree(nodes, _text(bundle_id) if bundle_id and isinstance(bundle_id, str) else app)


def _unwrap(document: object) -> Json:
    if isinstance(document, dict) and "type" not in document:
        document = document.get("value", document)
    if isinstance(document, dict) and "type" not in document:
        if "error" in document:
            raise BadInput(
                f"This is a WebDriverAgent error, not a page source: {document['error']!r:.200}. {_REMEDY}"
            )
        document = document.get("tree")
    if isinstance(document, str) and document.lstrip().startswith("<"):
        document = _decode(document)
    if not isinstance(document, dict) or "type" not in document:
        raise BadInput(f'This JSON is not a page source: it has no root node with a "type". {_REMEDY}')
    return document


def _decode(source: str | bytes) -> object:
    if len(source) > MAX_BYTES:
        raise BadInput(f"The page source is over {MAX_BYTES // 1_000_000} MB. Read a smaller screen.")
    try:
        text = source if isinstance(source, str) else source.decode(json.detect_encoding(source))
        text = text.removeprefix("\ufeff")
        start = text.lstrip()[:1]
        if not start:
            raise BadInput(f"The page source is empty. {_REMEDY}")
        return _decode_xml(text.lstrip()) if start == "<" else json.loads(text, strict=False)
    except UnicodeDecodeError as error:
        raise BadInput(f"The page source is not UTF-8 text, at byte {error.start}. {_REMEDY}") from None
    except ElementTree.ParseError as error:
        raise BadInput(f"The page source is not valid XML: {error}. {_REMEDY}") from None
    except ValueError as error:
        raise BadInput(f"The page source is neither XML nor valid JSON: {error}. {_REMEDY}") from None
    except RecursionError:
        raise BadInput(_TOO_DEEP) from None


def _decode_xml(text: str) -> Json:
    if "<!DOCTYPE" in text:  # Entities can only be declared there.
        raise BadInput(f"The XML has a DOCTYPE, which a page source never has. {_REMEDY}")
    if text.count("<") > 2 * MAX_NODES + 3:
        raise BadInput(_TOO_MANY)
    root = ElementTree.fromstring(text if text.isascii() and "\0" not in text else _text(text))
    if not root.tag.startswith(_PREFIX) and len(root) == 1 and root[0].tag.startswith(_PREFIX):
        root = root[0]  # AppiumAUT, or whichever scope was asked for.
    if not root.tag.startswith(_PREFIX):
        raise BadInput(f"This XML is not an iOS page source: its root is {root.tag!r:.80}. {_REMEDY}")
    return _xml_as_json(root)


def _xml_as_json(element: ElementTree.Element) -> Json:
    node: Json = element.attrib
    get = node.get
    node["type"] = element.tag
    node["isEnabled"], node["isVisible"] = get("enabled"), get("visible")
    node["isAccessible"] = get("accessible")
    try:
        node["rect"] = {side: int(node[side]) for side in _SIDES}
    except (KeyError, ValueError):
        node["rect"] = {side: get(side) for side in _SIDES}
    node["children"] = [_xml_as_json(child) for child in element] if len(element) else None
    return node


def _add(source: Json, parent: int, depth: int, nodes: list[Node]) -> Node:
    """Runs once for every node of every screen, so the common case makes no further calls."""
    get = source.get
    box = source["rect"]
    x, y, width, height = sides = box["x"], box["y"], box["width"], box["height"]
    whole = type(x) is type(y) is type(width) is type(height) is int
    if not whole or abs(x) + abs(y) + abs(width) + abs(height) >= _FAR:
        sides = _coordinate(x), _coordinate(y), _coordinate(width), _coordinate(height)
    name, label, value = get("name"), get("label"), get("value")
    placeholder, traits, children = get("placeholderValue"), get("traits"), get("children")
    kind = source["type"].removeprefix(_PREFIX)
    if not kind.isidentifier() or (children and type(children) is not list):
        raise ValueError
    index = len(nodes)
    node = Node(
        index,
        parent,
        depth,
        kind,
        "" if name is None else _text(name),
        "" if label is None else _text(label),
        "" if value is None else _text(value),
        "" if placeholder is None else _text(placeholder),
        tuple.__new__(Rect, sides),
        get("isEnabled") not in _FALSE,
        get("isVisible") not in _FALSE,
        get("isAccessible") in _TRUE,
        _text(traits) if traits else "",
    )
    nodes.append(node)
    if children:
        if depth >= MAX_DEPTH:
            raise BadInput(_TOO_DEEP)
        node.children = tuple([_add(child, index, depth + 1, nodes) for child in children])
    if index >= MAX_NODES:
        raise BadInput(_TOO_MANY)
    node.end = len(nodes)
    return node


def _text(value: object) -> str:
    if type(value) is str:
        return value if value.isprintable() else _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, int | float):
        return str(int(value) if isinstance(value, bool) else value)
    raise TypeError


def _coordinate(value: str | float) -> float:
    number = float(value)
    if not -_FAR < number < _FAR:
        return 0
    return int(number) if number.is_integer() else number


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
