"""From a client's points and rectangles to the lab's targets."""

import math
from dataclasses import dataclass

from lab.drivers.driver import same_rect
from lab.screens.geometry import Point, Rect
from lab.screens.matching import identify
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.tree import Node

FINGERTIP = 22  # Points.
_SAME_ANYWHERE = {"button", "cell", "field", "icon", "link", "search", "secure", "switch", "tab"}
_SAME_NEARBY = {"image", "text"}


@dataclass(frozen=True, slots=True)
class Spot:
    target: Target
    element: Element | None


def spot_of(screen: Screen, element: Element) -> Spot:
    return Spot(identify(screen, element), element)


def spot_at(screen: Screen, point: Point, *, exact: bool = False) -> Spot:
    """The point is kept beside the identity only where a touch elsewhere on the element could differ."""
    element = screen.element_at(point)
    if element is None or element.role == "key":
        return Spot(Target(at=point), element)
    target = identify(screen, element)
    off = math.dist(point, element.hit) if element.hit and element.control.contains(point) else math.inf
    if exact:
        enough = off <= 2
    elif element.role in _SAME_NEARBY:
        enough = off <= FINGERTIP
    else:
        enough = element.role in _SAME_ANYWHERE and off < math.inf
    return Spot(target if enough else target.model_copy(update={"at": tuple(point)}), element)


def nodes_in(screen: Screen, rect: Rect) -> list[Node]:
    """A WDA element id says nothing about the tree, but its frame does."""
    return [node for node in screen.tree.nodes if same_rect(node.rect, rect)]


def element_for(screen: Screen, nodes: list[Node]) -> Element | None:
    """The element that one of the nodes is, else the innermost that it is part of, else its only part."""
    elements = [e for e in screen.all_elements if e.role not in ("list", "group")]
    indexes = {node.index for node in nodes}
    if same := [element for element in elements if element.index in indexes]:
        return max(same, key=lambda element: (bool(element.shown), element.is_control, element.index))
    tree = screen.tree.nodes
    if around := [e for e in elements if any(map(tree[e.index].holds, indexes))]:
        return max(around, key=lambda element: (bool(element.shown), element.index))
    inside = [e for e in elements if any(node.holds(e.index) for node in nodes)]
    return inside[0] if len(inside) == 1 else None


def are_nested(screen: Screen, one: Element, other: Element) -> bool:
    nodes = screen.tree.nodes
    return nodes[one.index].holds(other.index) or nodes[other.index].holds(one.index)
