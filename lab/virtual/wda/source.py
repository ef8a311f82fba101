"""Page sources, in the three formats that WebDriverAgent has."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from lab.virtual.cache import ByteCache
from lab.virtual.elements import TEXT_INPUTS, Box, Element

PREFIX = "XCUIElementType"
NODE_BYTES = 300
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
)
OPTIONAL_JSON_KEYS = {
    **{name: name for name in ("frame", "nativeFrame", "traits", "placeholderValue", "minValue", "maxValue")},
    "visible": "isVisible",
    "accessible": "isAccessible",
    "enabled": "isEnabled",
    "focused": "isFocused",
    "nativeAccessibilityElement": "isNativeAccessibilityElement",
}


class Node(NamedTuple):
    """An element frozen, so that a whole tree can be a cache key."""

    kind: str
    box: Box
    label: str | None
    identifier: str | None
    value: str | None
    placeholder: str | None
    enabled: bool
    visible: bool
    accessible: bool
    traits: str
    children: tuple["Node", ...]


def snapshot(element: Element, depth: int) -> Node:
    """Freeze an element and `depth` levels below it."""
    below = [snapshot(child, depth - 1) for child in element.children] if depth > 0 else []
    return Node(
        element.kind,
        element.box,
        element.label,
        element.identifier,
        element.value,
        element.placeholder,
        element.enabled,
        element.visible,
        element.accessible,
        element.traits,
        tuple(below),
    )


def failed_snapshot(element: Element) -> Element:
    """What XCTest gives when it loses the app: the tree's shape and nothing else."""
    children = [failed_snapshot(child) for child in element.children]
    return Element("Any", Box(-1, -1, 0, 0), visible=False, children=children)


@dataclass(frozen=True, slots=True)
class Source:
    root: Node
    bundle_id: str
    pid: int
    format: str = "xml"
    excluded: frozenset[str] = frozenset()
    scope: str = ""

    def encoded(self, cache: ByteCache) -> bytes:
        """As the JSON value of a reply."""
        return cache.get(self, lambda: json.dumps(self._value()).encode(), NODE_BYTES * _count(self.root))

    def _value(self) -> object:
        if self.format == "json":
            return _json(self.root, [OPTIONAL_JSON_KEYS[k] for k in self.excluded if k in OPTIONAL_JSON_KEYS])
        return self.xml() if self.format == "xml" else "\n".join(_description(self.root, 0))

    def xml(self) -> str:
        lines: list[str] = []
        self._xml(self.root, 0, 1 if self.scope else 0, lines)
        if self.scope:
            lines = [f"<{self.scope}>", *lines, f"</{self.scope}>"]
        return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *lines, ""])

    def _xml(self, node: Node, index: int, depth: int, lines: list[str]) -> None:
        tag, indent = PREFIX + node.kind, "  " * depth
        attributes = {
            "type": tag,
            "value": _escaped(node.value),
            "name": _escaped(node.identifier or node.label),
            "label": _escaped(node.label),
            "enabled": str(node.enabled).lower(),
            "visible": str(node.visible).lower(),
            "accessible": str(node.accessible).lower(),
            **node.box._asdict(),
            "index": index,
            "placeholderValue": _escaped(node.placeholder),
            "traits": _escaped(node.traits),
        }
        if node.kind == "Application":
            attributes |= {"processId": self.pid, "bundleId": _escaped(self.bundle_id)}
        written = "".join(
            f' {key}="{value}"'
            for key, value in attributes.items()
            if value is not None and key not in self.excluded
        )
        lines.append(f"{indent}<{tag}{written}{'>' if node.children else '/>'}")
        for position, child in enumerate(node.children):
            self._xml(child, position, depth + 1, lines)
        if node.children:
            lines.append(f"{indent}</{tag}>")


def _escaped(text: str | None) -> str | None:
    return text and NOT_XML.sub("", text).translate(ESCAPES)


def _count(node: Node) -> int:
    return 1 + sum(map(_count, node.children))


def frame_text(box: Box) -> str:
    return f"{{{{{box.x}, {box.y}}}, {{{box.width}, {box.height}}}}}"


def _json(node: Node, without: Collection[str]) -> dict[str, object]:
    frame = frame_text(node.box)
    tree: dict[str, object] = {
        "type": node.kind,
        "name": node.identifier or node.label,
        "label": node.label,
        "value": node.value,
        "rawIdentifier": node.identifier,
        "customActions": None,
        "rect": node.box._asdict(),
        "frame": frame,
        "nativeFrame": frame,
        "isEnabled": "01"[node.enabled],
        "isVisible": "01"[node.visible],
        "isAccessible": "01"[node.accessible],
        "isNativeAccessibilityElement": "01"[node.accessible],
        "isFocused": "0",
        "traits": node.traits,
    }
    if node.kind in TEXT_INPUTS:
        tree["placeholderValue"] = node.placeholder
    elif node.kind == "Slider":
        tree |= {"minValue": 0, "maxValue": 1}
    for key in without:
        tree.pop(key, None)
    if node.children:
        tree["children"] = [_json(child, without) for child in node.children]
    return tree


def _description(node: Node, depth: int) -> list[str]:
    texts = {"identifier": node.identifier, "label": node.label, "value": node.value}
    parts = [node.kind, frame_text(node.box), *(f"{key}: '{text}'" for key, text in texts.items() if text)]
    lines = ["  " * depth + ", ".join(parts)]
    for child in node.children:
        lines += _description(child, depth + 1)
    return lines
