"""What iOS lays over an app's content: bars, the keyboard and alerts."""

from dataclasses import dataclass
from itertools import takewhile

from lab.screens.geometry import Rect
from lab.screens.tree import Node, Tree

BARS = frozenset({"NavigationBar", "TabBar", "Toolbar"})
_CHROME = BARS | {"Keyboard", "Alert", "Sheet"}
_MOST_BARS = 16
_DOCK_HEIGHT = 100  # Under the keys, a strip holds the globe and the microphone.
_RETURN_KEYS = frozenset({"return", "go", "done", "search", "send", "next", "join", "route", "continue"})


@dataclass(frozen=True, slots=True)
class Bar:
    node: Node
    page: Node  # The bar lies over what scrolls inside this node.

    @property
    def at_top(self) -> bool:
        return self.node.type == "NavigationBar" or self.node.rect.center.y < self.page.rect.center.y


@dataclass(frozen=True, slots=True)
class Keyboard:
    host: Node  # Holds the keys, the suggestions above them and the strip below.
    keys: list[Node]
    rect: Rect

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

    def clear_of_bars(self, scroller: Node, area: Rect) -> Rect | None:
        """What is left of a scroller's area. Content beyond a bar counts as covered too."""
        top, bottom = area.y, area.bottom
        for bar in self.bars:
            over = bar.node.rect.intersect(area)
            if not over or over.width < area.width / 2:
                continue
            if bar.page.holds(scroller.index) and not bar.node.holds(scroller.index):
                if scroller.holds(bar.node.index) and bar.node.type == "Toolbar":
                    continue  # It scrolls with the content.
                top, bottom = (max(top, over.bottom), bottom) if bar.at_top else (top, min(bottom, over.y))
        return Rect(area.x, top, area.width, bottom - top) if top < bottom else None


def find_chrome(tree: Tree) -> Chrome:
    size = tree.root.rect
    bars: list[Bar] = []
    keyboard = alert = None
    for node in [node for node in tree.nodes if node.type in _CHROME]:
        if not is_showing(tree, node):
            continue
        if node.type in BARS:
            # Some toolbars report the frame of the whole screen.
            if 0 < node.rect.height < size.height * 0.4:
                bars.append(Bar(node, _page_around(tree, node)))
        elif node.type != "Keyboard":
            alert = node
        elif node.rect.intersect(size):
            keyboard = _keyboard(tree, node)
    return Chrome(bars[-_MOST_BARS:], keyboard, alert)


def is_showing(tree: Tree, node: Node) -> bool:
    """iOS marks some containers invisible while their content is in plain view."""
    return node.visible or any(inside.visible for inside in tree.inside(node))


def is_behind_a_modal(tree: Tree, node: Node) -> bool:
    """A web page calls its content visible whatever lies over it. The views around it know better."""
    around = list(takewhile(lambda outer: outer.type not in ("Window", "Application"), tree.around(node)))
    webs = [place for place, outer in enumerate(around) if outer.type == "WebView"]
    return bool(webs) and not any(outer.visible for outer in around[webs[0] :])


def _page_around(tree: Tree, bar: Node) -> Node:
    page = bar
    while page.parent >= 0 and page.rect.height < 2 * bar.rect.height:
        page = tree.nodes[page.parent]
    return page


def _keyboard(tree: Tree, keyboard: Node) -> Keyboard:
    size = tree.root.rect
    host = keyboard
    while host.parent > 0 and tree.nodes[host.parent].rect.y > size.height / 4:
        host = tree.nodes[host.parent]
    rect = host.rect if host.rect.area > keyboard.rect.area else keyboard.rect
    if size.bottom - rect.bottom < _DOCK_HEIGHT:
        rect = rect._replace(height=size.bottom - rect.y)
    keys = [node for node in tree.inside(keyboard) if node.type in ("Key", "Button")]
    return Keyboard(host, keys, rect)
