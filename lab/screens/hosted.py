"""Puts the views that another process draws, such as a share sheet or a photo picker, where they are.

iOS gives their frames from the corner of the view that hosts them, not from the corner of the screen.
"""

from msgspec.structs import replace

from lab.screens.nodes import SCROLLERS
from lab.screens.tree import Node, Tree


def in_screen_points(tree: Tree) -> Tree:
    """Returns a device's tree with hosted views moved into place, or the same tree if it has none."""
    moved: dict[int, Node] = {}
    for guest in possible_guests(tree):
        if guest.index not in moved and _content_fits(tree, guest):
            left, top, _, _ = tree.nodes[guest.parent].rect
            for node in (guest, *tree.inside(guest)):
                rect = node.rect._replace(x=node.rect.x + left, y=node.rect.y + top)
                moved[node.index] = replace(node, rect=rect)
    return tree.with_nodes(moved)


def possible_guests(tree: Tree) -> list[Node]:
    """Returns the views that are framed as hosted ones are. Even a light tree tells that much."""
    at_corner = [node for node in tree.nodes if not (node.rect.x or node.rect.y or node.is_leaf)]
    return [node for node in at_corner if node.parent >= 0 and _is_framed_as_guest(tree, node)]


def _is_framed_as_guest(tree: Tree, guest: Node) -> bool:
    """Says whether a view has its parent's size but the screen's corner."""
    host = tree.nodes[guest.parent].rect
    same_size = abs(guest.rect.width - host.width) <= 1 and abs(guest.rect.height - host.height) <= 1
    on_screen = host.intersect(tree.root.rect)
    if not ((host.x or host.y) and same_size and on_screen and on_screen.area > 0.99 * host.area):
        return False
    # A web view wraps its page the same way, and yet places the page's own nodes rightly.
    in_web_view = any(outer.type == "WebView" for outer in tree.around(guest))
    return not in_web_view and tree.nodes[guest.parent].type not in SCROLLERS


def _content_fits(tree: Tree, guest: Node) -> bool:
    host, inside = tree.nodes[guest.parent].rect, tree.inside(guest)
    showing = [node for node in inside if node.visible and node.accessible]
    fits = all(guest.rect.intersect(node.rect) for node in showing if node.rect.area)
    return bool(showing) and fits and not any(node.rect == host for node in inside)
