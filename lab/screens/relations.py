"""Whether something stands above, below, beside or within another element."""

from lab.screens.geometry import Rect
from lab.screens.screen import Element, Screen

_OVERLAP = 2  # Points by which neighbours' frames may run into each other.


def stands(screen: Screen, index: int, rect: Rect, relation: str, anchor: Element) -> bool:
    """Returns whether the node at that index, with that frame, is in that relation to the anchor."""
    to = anchor.rect
    if index == anchor.index:
        return False
    if relation == "within":
        node = screen.tree.nodes[anchor.cell if anchor.role == "text" and anchor.cell >= 0 else anchor.index]
        return node.rect.contains(rect.center) if node.is_leaf else node.holds(index)
    level = rect.y < to.bottom - _OVERLAP and to.y < rect.bottom - _OVERLAP
    return {
        "above": rect.bottom <= to.y + _OVERLAP,
        "below": rect.y >= to.bottom - _OVERLAP,
        "left_of": level and rect.right <= to.x + _OVERLAP,
        "right_of": level and rect.x >= to.right - _OVERLAP,
    }[relation]


def in_its_section(screen: Screen, found: list[Element], relation: str, anchor: Element) -> list[Element]:
    """Of several above or below the anchor, returns those before its next like, then those in its column."""
    if relation not in ("above", "below"):
        return found
    to, matches = anchor.rect, {each.index for each in found}
    likes = [
        each
        for each in screen.all_elements
        if each.role == anchor.role and each.index not in matches and abs(each.rect.height - to.height) <= 1
        if min(abs(each.rect.x - to.x), abs(each.rect.center.x - to.center.x)) <= 1
        if stands(screen, each.index, each.rect, relation, anchor)
    ]
    if end := min(likes, key=lambda each: abs(each.rect.y - to.y), default=None):
        found = [each for each in found if not stands(screen, each.index, each.rect, relation, end)] or found
    return [each for each in found if each.rect.x < to.right and to.x < each.rect.right] or found
