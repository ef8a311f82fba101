"""Finds what iOS lays over an app's content: bars, the keyboard and alerts."""

from collections.abc import Iterator
from dataclasses import dataclass

from lab.screens.geometry import Rect
from lab.screens.nodes import DIALOGS, is_showing
from lab.screens.tree import Node, Tree

BARS = frozenset({"NavigationBar", "TabBar", "Toolbar"})
_CHROME = BARS | DIALOGS | {"Keyboard"}
_MOST_BARS = 16
_TALLEST_BAR = 0.4  # Of the screen's height.
_DOCK_HEIGHT = 100  # Under the keys, a strip holds the globe and the microphone.
_RETURN_KEYS = frozenset({"return", "go", "done", "search", "send", "next", "join", "route", "continue"})


@dataclass(frozen=True, slots=True)
class Bar:
    node: Node
    body: Node  # The part that is drawn. A floating toolbar reports the frame of the whole screen.
    page: Node  # The bar lies over what is inside this node.

    @property
    def at_top(self) -> bool:
        return self.node.type == "NavigationBar" or self.body.rect.center.y < self.page.rect.center.y


@dataclass(frozen=True, slots=True)
class Keyboard:
    host: Node  # Holds the keys, the suggestions above them and the strip below.
    accessories: list[Node]  # The app's own views that ride on the keyboard.
    keys: list[Node]
    rect: Rect  # All of it, the accessories too.

    def holds(self, index: int) -> bool:
        return any(part.holds(index) for part in (self.host, *self.accessories))

    @property
    def return_key(self) -> str:
        named = [key for key in self.keys if key.name.lower().removesuffix(":") in _RETURN_KEYS]
        buttons = [key for key in self.keys if key.type == "Button" and key.rect.x > self.rect.center.x]
        found = max(named or buttons, key=lambda key: (key.rect.bottom, key.rect.right), default=None)
        return found.label or found.name if found else ""


@dataclass(frozen=True, slots=True)
class Chrome:
    bars: list[Bar]
    keyboard: Keyboard | None
    alert: Node | None


def find_chrome(tree: Tree) -> Chrome:
    bars: list[Bar] = []
    keys = alert = None
    for node in [node for node in tree.nodes if node.type in _CHROME]:
        if not is_showing(tree, node):
            continue
        if node.type in BARS:
            bars += [Bar(node, body, _page_around(tree, node, body)) for body in _bodies(tree, node)]
        elif node.type != "Keyboard":
            alert = node
        elif node.rect.intersect(tree.root.rect):
            keys = node
    bars = bars[-_MOST_BARS:]
    return Chrome(bars, _keyboard(tree, keys, bars) if keys else None, alert)


def _bodies(tree: Tree, node: Node) -> Iterator[Node]:
    """Yields the outermost showing views in a bar that are no taller than a bar can be."""
    if node.rect.area and node.rect.height < tree.root.rect.height * _TALLEST_BAR:
        if is_showing(tree, node) and (node.type in BARS or node.accessible or not node.is_leaf):
            yield node
    else:
        for child in tree.children(node):
            yield from _bodies(tree, child)


def _page_around(tree: Tree, bar: Node, body: Node) -> Node:
    return next((page for page in tree.around(bar) if page.rect.height >= 2 * body.rect.height), tree.root)


def _keyboard(tree: Tree, keyboard: Node, bars: list[Bar]) -> Keyboard:
    size = tree.root.rect
    host = _docked(tree, keyboard)
    rect = host.rect if host.rect.area > keyboard.rect.area else keyboard.rect
    # The accessory has a window of its own, where it stands on an empty view that keeps room for the keys.
    later = tree.nodes[tree.nodes[1].end :]
    slots = (node for node in later if node.is_leaf and node.rect.encloses(keyboard.rect))
    holders = {_docked(tree, slot) for slot in slots if not host.holds(slot.index)}
    accessories = [holder for holder in holders if not holder.is_leaf]
    for holder in accessories:
        rect = rect.union(holder.rect)
    above_keys = rect._replace(height=keyboard.rect.y - rect.y)
    accessories += [
        bar.node for bar in bars if above_keys.encloses(bar.body.rect) and bar.node.type == "Toolbar"
    ]
    if size.bottom - rect.bottom < _DOCK_HEIGHT:
        rect = rect._replace(height=size.bottom - rect.y)
    keys = [node for node in tree.inside(keyboard) if node.type in ("Key", "Button")]
    return Keyboard(host, accessories, keys, rect)


def _docked(tree: Tree, node: Node) -> Node:
    """Returns the outermost view around a node that keeps to the lower part of the screen."""
    while node.parent > 0 and tree.nodes[node.parent].rect.y > tree.root.rect.height / 4:
        node = tree.nodes[node.parent]
    return node
