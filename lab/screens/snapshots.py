"""Whether a tree is all of the screen. WebDriverAgent does not say when it is not."""

from typing import Literal

from lab.screens.tree import Node, Tree

Problem = Literal["failed", "truncated"]

SNAPSHOT_DEPTH = 62  # The snapshotMaxDepth that the lab asks for.
_WDA_DEPTH = 50  # WebDriverAgent's default, at which trees from elsewhere are cut.
_LOWEST_LIMIT = 10
_LEAVES = ("StaticText", "Image", "Key")
_NEVER_EMPTY = ("NavigationBar", "TabBar", "Alert", "Sheet", "Keyboard", "Picker")


def find_problem(tree: Tree) -> Problem | None:
    root = tree.root
    if root.type == "Any" or not root.rect.area or root.is_leaf:
        return "failed"
    if [node for node in tree.nodes if node.type == "Any" and not node.rect.area]:
        return "truncated"
    depth = max([node.depth for node in tree.nodes])
    if depth < _LOWEST_LIMIT:
        return None
    deepest = [node for node in tree.nodes if node.depth == depth]
    # The limit may or may not count the root, so both depths are taken for a cut.
    if {depth, depth + 1} & {SNAPSHOT_DEPTH, _WDA_DEPTH}:
        return "truncated" if any(node.type not in _LEAVES for node in deepest) else None
    # Under another limit, only a view that cannot be empty gives the cut away.
    if any(_needs_content(node) for node in deepest) or not any(node.label for node in tree.nodes[1:]):
        return "truncated"
    return None


def _needs_content(node: Node) -> bool:
    return node.visible and (node.type in _NEVER_EMPTY or (node.type == "Cell" and not node.name))
