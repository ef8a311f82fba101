"""Reads a page and its frames into elements, in the phone's points."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

import msgspec
from playwright.async_api import Error, Frame

from lab.virtual.elements import TEXT_INPUTS, Box, Element, Point
from lab.virtual.web.tab import call_script, live_frames

DEEPEST = 30  # Levels. A client takes a tree of 50 for one that was cut.
MOST_FRAMES = 50
ERROR_PAGE = "ErrorPage"  # The trait of a window or frame whose page failed, or has a status of 400 or more.
Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
Position = tuple[Number, Number]
Kind = Literal[
    "ActivityIndicator", "Alert", "Button", "Cell", "Frame", "Image", "Link", "Other", "PickerWheel",
    "Popover", "ProgressIndicator", "ScrollView", "SearchField", "SecureTextField", "Slider", "StaticText",
    "Switch", "TextField", "TextView",
]  # fmt: skip
CONTAINERS = frozenset({"Alert", "Cell", "Frame", "Other", "Popover", "ScrollView"})


class Area(msgspec.Struct):
    left: Number
    top: Number
    right: Number
    bottom: Number

    def holds(self, position: Position) -> bool:
        return self.left <= position[0] < self.right and self.top <= position[1] < self.bottom


class Extent(msgspec.Struct):
    """How far something is scrolled along one axis, in CSS pixels."""

    vertical: bool
    shown: Number
    whole: Number
    passed: Number


class Node(msgspec.Struct, eq=False):
    kind: Kind
    area: Area
    key: int
    children: list[Node]
    label: str = ""
    identifier: str = ""
    value: str = ""
    hint: str = ""
    enabled: bool = True
    selected: bool = False
    focused: bool = False
    header: bool = False
    covered: bool = False
    hit: Position | None = None  # Where a touch would go, if any of it is in view.
    extents: tuple[Extent, ...] = ()
    failed: bool = False
    css: tuple[str, ...] = ()  # The site's selectors that it matches.


class Menu(msgspec.Struct):
    popover: Node
    above: list[Node]  # What shows in front of its backdrop, such as a toast.
    button: Position | None = None  # Where its button is, if it has no backdrop to take other touches.


class Document(msgspec.Struct):
    title: str
    view: Area
    content: list[Node]
    layers: list[Node]
    truncated: bool
    failed: bool
    extents: tuple[Extent, ...]
    menu: Menu | None = None

    @property
    def nodes(self) -> list[Node]:
        return [*self.content, *self.layers, *([self.menu.popover, *self.menu.above] if self.menu else [])]


class Transform(msgspec.Struct):
    """Maps one frame's coordinates to another's."""

    left: Number
    top: Number
    scale: Number
    key: int = 0

    def position(self, x: float, y: float) -> Position:
        return self.left + x * self.scale, self.top + y * self.scale

    def area(self, area: Area) -> Area:
        return Area(*self.position(area.left, area.top), *self.position(area.right, area.bottom))


class Handle(NamedTuple):
    """Names an element to the script of its frame."""

    frame: Frame
    key: int


@dataclass(slots=True)
class PageTree:
    title: str = ""
    scrolling: list[Element] = field(default_factory=list)
    floating: list[Element] = field(default_factory=list)
    menu: Element | None = None
    above_menu: list[Element] = field(default_factory=list)
    menu_button: Point | None = None
    failed: bool = False
    focus: Element | None = None
    handles: dict[Element, Handle] = field(default_factory=dict)
    truncated: bool = False
    zoom: float = 1.0  # Points for each CSS pixel. A page that is not made for phones is shrunk to fit.


async def read_page(main: Frame, box: Box) -> PageTree:
    reader = _Reader()
    document = await reader.document(main)
    view = document.view
    zoom = box.width / max(view.right - view.left, 1)
    contents = PageTree(document.title, failed=document.failed, truncated=reader.truncated, zoom=zoom)
    transform = Transform(box.x - view.left * zoom, box.y - view.top * zoom, zoom)
    builder = _Builder(contents, reader.frames, transform)
    contents.scrolling = builder.elements(document.content, 0)
    contents.scrolling += [_scroll_bar(box, extent, visible=True) for extent in document.extents]
    contents.floating = builder.elements(document.layers, 0)
    if menu := document.menu:
        contents.menu, *contents.above_menu = builder.elements([menu.popover, *menu.above], 0)
        contents.menu_button = Point(*transform.position(*menu.button)) if menu.button else None
    return contents


def _scroll_bar(box: Box, extent: Extent, *, visible: bool) -> Element:
    """Returns the bar as iOS has it. It reads 0% and 100% only at the very ends."""
    hidden = max(extent.whole - extent.shown, 1)
    percent = min(max(round(100 * extent.passed / hidden), 1), 99)
    percent = 0 if extent.passed < 1 else 100 if extent.passed > hidden - 1.5 else percent
    pages = max(2, math.ceil(extent.whole / max(extent.shown, 1)))
    if extent.vertical:
        name, frame = "Vertical", box.trailing(min(30, box.height - 1), box.height)
    else:
        name, frame = "Horizontal", Box(box.x, box.bottom - 3, box.width, 3)
    label = f"{name} scroll bar, {pages} pages"
    return Element("Other", frame, label, value=f"{percent}%", visible=visible, traits="Adjustable")


def _walk(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _walk(node.children)


class _Reader:
    def __init__(self) -> None:
        self.frames: dict[Node, Frame] = {}
        self.truncated = False
        self._count = 0

    async def document(self, frame: Frame) -> Document:
        """Reads a frame, and puts each child frame's nodes under the node that hosts it."""
        document = await call_script(frame, Document, "read")
        self.truncated |= document.truncated
        nodes = list(_walk(document.nodes))
        self.frames |= dict.fromkeys(nodes, frame)
        hosts = {node.key: node for node in nodes if node.kind == "Frame"}
        for child in live_frames(frame) if hosts else ():
            self._count += 1
            if self._count > MOST_FRAMES:
                self.truncated = True
                break
            try:
                await self._read_child(frame, child, hosts)
            except Error:  # It is changing its page, or going.
                self.truncated = True
        return document

    async def _read_child(self, parent: Frame, child: Frame, hosts: dict[int, Node]) -> None:
        element = await child.frame_element()
        written = await element.evaluate("element => __simlab.call('transformOf', [element])")
        await element.dispose()
        transform = msgspec.json.decode(written, type=Transform)
        if not (host := hosts.get(transform.key)):
            return  # A hidden frame.
        document = await self.document(child)
        host.children, host.extents, host.failed = document.nodes, document.extents, document.failed
        in_view: list[Node] = []
        for node in _walk(host.children):
            node.area = transform.area(node.area)
            node.focused &= host.focused
            hit = node.hit and transform.position(*node.hit)
            node.hit = hit if hit and host.hit and host.area.holds(hit) else None
            if node.hit and not node.covered and node.kind not in ("Frame", "ScrollView", "Other"):
                in_view.append(node)
        positions = [list(node.hit or ()) for node in in_view]
        for node, covered in zip(
            in_view,
            await call_script(parent, list[bool], "coveredInFrame", host.key, positions),
            strict=False,
        ):
            node.covered = covered


class _Builder:
    def __init__(self, contents: PageTree, frames: dict[Node, Frame], transform: Transform) -> None:
        self._contents, self._frames, self._transform = contents, frames, transform

    def elements(self, nodes: list[Node], depth: int) -> list[Element]:
        if depth > DEEPEST:
            self._contents.truncated |= bool(nodes)
            return []
        return [self._element(node, depth) for node in nodes]

    def _element(self, node: Node, depth: int) -> Element:
        area = self._transform.area(node.area)
        left, top = round(area.left), round(area.top)
        traits = {
            "Selected": node.selected,
            "Header": node.header,
            "Covered": node.covered,
            ERROR_PAGE: node.failed,
        }
        element = Element(
            "ScrollView" if node.kind == "Frame" else node.kind,
            Box(left, top, max(1, round(area.right) - left), max(1, round(area.bottom) - top)),
            node.label or None,
            node.identifier or None,
            # As on iOS, a text's value is its label and an empty field's is its placeholder.
            node.label if node.kind == "StaticText" else node.value or node.hint or None,
            node.hint or None,
            enabled=node.enabled,
            visible=node.hit is not None and not node.covered,
            accessible=node.kind not in CONTAINERS,
            traits=", ".join(
                [*(trait for trait, holds in traits.items() if holds), *map(_css_trait, node.css)]
            ),
            key=str(node.key) if node.key else None,
            children=self.elements(node.children, depth + 1),
        )
        element.children += [_scroll_bar(element.box, each, visible=element.visible) for each in node.extents]
        self._contents.handles[element] = Handle(self._frames[node], node.key)
        if node.focused and node.kind in TEXT_INPUTS:
            self._contents.focus = element
        return element


def _css_trait(selector: str) -> str:
    """In hex, since a selector may hold a comma or the name of another trait."""
    return f"css-{selector.encode(errors='replace').hex()}"
