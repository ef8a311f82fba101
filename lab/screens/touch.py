"""Where a touch really lands on an element."""

from collections.abc import Iterable

from lab.screens.element import Element
from lab.screens.geometry import Point, Rect
from lab.screens.layers import Layers
from lab.screens.tree import Tree

_SMALLEST = 8  # Points. A gap narrower than this is not worth a touch.
_MARGIN = 4
STATUS_BAR_HEIGHT = 54
_LINE_HEIGHT = 20
_MOST_PIECES = 8


def find_hit(element: Element, elements: list[Element], tree: Tree, layers: Layers) -> Point | None:
    """Returns a point that reaches the element and nothing else, or None if it is covered or out of view."""
    free = element.shown and _responding_part(element, tree).intersect(element.shown)
    if not free and element.shown and element.role == "switch":  # A toggle may overhang its row.
        free = element.control.intersect(element.scroller.area if element.scroller else tree.root.rect)
    if not free or (free.height < min(_SMALLEST, element.control.height)):
        return None
    over = layers.over(tree.nodes[element.index], free)
    covers = [cover.rect for cover in over if cover.certain]
    doubts = [cover.rect for cover in over if not cover.certain]
    if element.scroller:
        doubts.append(tree.root.rect._replace(height=STATUS_BAR_HEIGHT))
    for other in elements:
        if other.shown and other.shown.intersect(free) and _takes_touches_from(other, element, tree):
            # What seems to lie beneath may not. Stay off it too, where there is room.
            (covers if _lies_over(other, element, tree, layers) else doubts).append(other.shown)
    point = _clear_point(free, covers)
    for doubt in doubts[:_MOST_PIECES] if point else ():
        if clearer := _clear_point(free, [*covers, doubt]):
            point, covers = clearer, [*covers, doubt]
    return point


def _lies_over(other: Element, element: Element, tree: Tree, layers: Layers) -> bool:
    """Says whether `other` is on top. The later one is, unless just one stays put as the page scrolls."""

    def is_raised(one: Element, above: Element) -> bool:
        if above.scroller is None:
            return False
        page = layers.raised_in(tree.nodes[one.index])
        fills_screen = above.scroller.rect.area > 0.6 * tree.root.rect.area
        is_fixed = one.scroller is None and one.rect.area < above.scroller.rect.area / 4
        return (is_fixed and fills_screen) or bool(page and page.holds(above.index))

    return (is_raised(other, element), other.index) > (is_raised(element, other), element.index)


def _responding_part(element: Element, tree: Tree) -> Rect:
    """Returns the part that takes a touch. For a wrapped link, that is the start of its last line."""
    rect, node = element.control, tree.nodes[element.index]
    if element.role == "link" and rect.height > 1.5 * _LINE_HEIGHT and node.parent >= 0:
        beside = (other for other in tree.inside(tree.nodes[node.parent]) if other.parent == node.parent)
        words = (other for other in beside if other.type == "StaticText")
        if any((shared := rect.intersect(word.rect)) and shared.height > _SMALLEST for word in words):
            return Rect(rect.x, rect.bottom - _LINE_HEIGHT, _LINE_HEIGHT, _LINE_HEIGHT)
    return rect


def _takes_touches_from(other: Element, element: Element, tree: Tree) -> bool:
    if tree.nodes[other.index].holds(element.index):
        return False
    if other.role == "link" and element.role in ("link", "text") and other.rect.height > 1.5 * _LINE_HEIGHT:
        return False  # Only its frame overlaps, not its words.
    nested = tree.nodes[element.index].holds(other.index)
    if other.is_input and element.role == "text" and other.index == element.index + 1:
        return False  # A caption that floats in its field is part of it.
    if other.is_control:
        is_its_body = (
            (nested or (other.rect == element.rect and element.role == "group"))
            and not element.is_control
            and other.rect.area >= element.rect.area * 0.9
        )
        return not is_its_body
    if nested or other.index < element.index:
        return False
    # Words let a touch through to what they are written on. The app's own view, a toast say, does not.
    floats = other.role == "text" and other.scroller is not element.scroller
    return floats or (_is_a_view(other, tree) and (element.is_control or _is_a_view(element, tree)))


def _is_a_view(element: Element, tree: Tree) -> bool:
    node = tree.nodes[element.index]
    return node.type == "Other" and node.accessible and "StaticText" not in node.traits


def _clear_point(area: Rect, covers: Iterable[Rect]) -> Point | None:
    """Returns the centre if it is clear, else the centre of the largest clear piece."""
    center = area.center
    fingertip = Rect(center.x - _MARGIN, center.y - _MARGIN, 2 * _MARGIN, 2 * _MARGIN)
    covers = [cover for cover in covers if cover.intersect(area)]
    if not any(cover.intersect(fingertip) for cover in covers):
        return center
    width, height = min(_SMALLEST, area.width), min(_SMALLEST, area.height)
    pieces = [area]
    for cover in covers:
        cut = (part for piece in pieces for part in piece.without(cover))
        pieces = [part for part in cut if part.width >= width and part.height >= height]
        pieces = sorted(pieces, key=lambda part: -part.area)[:_MOST_PIECES]
    return pieces[0].center if pieces else None
