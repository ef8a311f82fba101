"""Finds the menu, popover or dialog that keeps touches from the page behind it."""

from dataclasses import dataclass
from typing import Literal

from lab.screens.chrome import BARS
from lab.screens.geometry import Rect, bounds
from lab.screens.nodes import SCROLLERS, content_of, is_content, is_showing
from lab.screens.tree import Node, Tree

ModalKind = Literal["menu", "popover", "dialog"]

_DISMISS_REGION = "PopoverDismissRegion"  # UIKit's id for it, in every language.
_MOST_TRIED = 32
_SAFE_AREA = 0.8  # Of the screen's height. An app's own backdrop may leave out the bars.
_SMALL = 100  # Points. A floating button is narrower than this, and a toast or tab bar is lower.


@dataclass(frozen=True, slots=True)
class Modal:
    kind: ModalKind
    backdrop: Node  # Takes the touches outside the panel.
    panel: Rect
    behind: range  # The indexes of the nodes that it lies over.


def find_modal(tree: Tree) -> Modal | None:
    """Returns the topmost view of the screen's size that stands between a page and a panel."""
    size = tree.root.rect
    lowest = _SAFE_AREA * size.height
    tall = [node for node in tree.nodes if node.rect[3] >= lowest or node.name == _DISMISS_REGION]
    candidates = [node for node in tall if _is_region(node) or _may_be_a_backdrop(node, size)]
    return next(filter(None, (_modal(tree, node) for node in candidates[::-1][:_MOST_TRIED])), None)


def _is_region(node: Node) -> bool:
    return node.name == _DISMISS_REGION and node.visible


def _may_be_a_backdrop(node: Node, size: Rect) -> bool:
    if node.type not in ("Other", "Button"):
        return False
    if node.is_leaf:
        return node.rect.width >= size.width - 1 and node.rect.contains(size.center)
    return node.rect.encloses(size) and node.index > node.parent + 1


def _modal(tree: Tree, backdrop: Node) -> Modal | None:
    is_region = _is_region(backdrop)
    hosts = [outer for outer in tree.around(backdrop) if outer.type in SCROLLERS or outer.type in BARS]
    if hosts and not is_region:
        return None
    layer = backdrop
    while layer.index == layer.parent + 1 > 1 and tree.nodes[layer.parent].type == "Other":
        layer = tree.nodes[layer.parent]
    page = tree.nodes[layer.parent]
    covered = hosts[-1] if hosts else tree.root if is_region else page  # A web page's covers only that page.
    behind = range(covered.index + (not hosts), layer.index)
    earlier = [node for node in tree.children(page) if node.index in behind and node.type not in BARS]
    # An empty backdrop is followed by its panel. A menu's holds it.
    around = tree.nodes[backdrop.parent] if backdrop.is_leaf else backdrop
    panels = _panels(tree, around, backdrop) if is_region or earlier else []
    if not panels:
        return None
    panel = bounds(node.rect for node in panels)
    kind: ModalKind = "popover" if any(node.type == "Popover" for node in panels) else "dialog"
    if any(_is_menu(tree, node) for node in panels):
        kind = "menu"
    elif kind == "dialog" and not (is_region or (backdrop.is_leaf and _is_dialog(panel, tree.root.rect))):
        return None
    # After a page that iOS has hidden, a plain empty view may be only the next page's background.
    certain = is_region or kind != "dialog" or backdrop.accessible
    for node in earlier:
        if node.rect.intersect(panel):
            content = filter(is_content, tree.nodes[node.index : node.end])
            if any(certain or each.visible for each in content):
                return Modal(kind, backdrop, panel, behind)
    return Modal(kind, backdrop, panel, behind) if is_region else None


def _panels(tree: Tree, parent: Node, backdrop: Node) -> list[Node]:
    """Returns the outermost views with content that are smaller than the backdrop; none if a page follows."""
    size, found = tree.root.rect.intersect(backdrop.rect) or tree.root.rect, []
    index = backdrop.index + 1
    while index < parent.end:
        node = tree.nodes[index]
        index = node.end
        if node.type == "Popover" and node.visible:
            found.append(node)
        elif node.type in BARS or node.rect.encloses(size) or not node.rect.area:
            if (node.type in BARS or node.type in SCROLLERS) and is_showing(tree, node):
                return []
            index = node.index + 1
        elif next(content_of(tree, node), None):
            found.append(node)
    return found


def _is_dialog(panel: Rect, size: Rect) -> bool:
    in_the_middle = 0.15 * size.height < panel.center.y < 0.85 * size.height
    return panel.width >= _SMALL and (panel.height > _SMALL or in_the_middle)


def _is_menu(tree: Tree, panel: Node) -> bool:
    """Says whether a panel is a narrow collection view of buttons, as UIKit's menus are."""
    size = tree.root.rect
    if panel.rect.width > 0.8 * size.width or panel.rect.height > _SAFE_AREA * size.height:  # A sidebar.
        return False
    nodes = tree.nodes[panel.index : panel.end]
    menus = [
        node for node in nodes if node.type == "CollectionView" and node.rect.width >= panel.rect.width / 2
    ]
    return any(node.type == "Button" for menu in menus[:1] for node in tree.inside(menu))
