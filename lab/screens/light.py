"""Light trees: page sources without `visible`, which cost a device a quarter of the time or less.

One has every id, label, value and off-screen row, but cannot say what is covered. It serves only to prove
that a screen is one that has been read in full.
"""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from lab.screens.geometry import Rect
from lab.screens.hosted import in_screen_points
from lab.screens.tree import Tree

Layout = Sequence[tuple[Rect, bool]]  # Each node's frame, and whether it is visible. It holds no text.


def content_of(tree: Tree) -> bytes:
    """Returns all that the tree says apart from its layout. It is not redacted."""
    nodes = [(n.parent, n.type, *n.texts, n.enabled, n.accessible, n.traits) for n in tree.nodes]
    return msgspec.json.encode([tree.app, nodes])


def layout_of(tree: Tree) -> Layout:
    return [(node.rect, node.visible) for node in tree.nodes]


def completed(light: Tree, layout: Layout, *, sliding: bool = False) -> Tree | None:
    """Returns the full tree, or None unless the light tree's nodes are where the layout has them.

    With `sliding`, most of them must instead be off by one and the same distance, as in a transition.
    """
    if len(light.nodes) != len(layout):
        return None
    pairs = list(zip(light.nodes, layout, strict=True))
    flagged = in_screen_points(Tree([replace(node, visible=seen) for node, (_, seen) in pairs], light.app))
    offsets = Counter(
        tuple(now - then for now, then in zip(node.rect, rect, strict=True))
        for node, (rect, _) in zip(flagged.nodes, layout, strict=True)
        if node.rect != rect
    )
    if not sliding:
        return None if offsets else flagged
    if len(offsets) != 1 or any(next(iter(offsets))[2:]) or 2 * offsets.total() <= len(layout):
        return None
    return Tree([replace(node, rect=rect, visible=seen) for node, (rect, seen) in pairs], light.app)


def agree(light: Tree, full: Tree) -> bool:
    """Says whether two reads are of the same screen at rest."""
    return content_of(light) == content_of(full) and completed(light, layout_of(full)) is not None
