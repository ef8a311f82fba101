"""Which texts belong with an element: those of its cell, card, line or alert."""

from bisect import bisect_left, bisect_right
from functools import cached_property

from lab.screens.chrome import BARS
from lab.screens.element import VALUE_ROLES, Element
from lab.screens.layers import Layers
from lab.screens.nodes import ROLE_OF_TYPE, SCROLLERS, is_checkmark, is_covered, is_decoration, text_of
from lab.screens.tree import Node, Tree

_PAGES = SCROLLERS | {"Window", "Application"}
_STRIPS = BARS | {"Keyboard"}
_MOST_IN_A_CARD = 16
_TALLEST_ROW = 100
_MARGIN = 8


class Rows:
    def __init__(self, tree: Tree, layers: Layers, elements: list[Element]) -> None:
        """`elements` are in tree order."""
        self._tree, self._nodes, self._layers, self._elements = tree, tree.nodes, layers, elements
        self._indexes = [element.index for element in elements]
        self._texts_by_cell: dict[int, tuple[str, ...]] = {}

    def texts(self, element: Element) -> tuple[str, ...]:
        """Returns every text of the element's row, its own too, but not a stepper's count and buttons."""
        texts = self._all_texts(element)
        if element.role != "stepper":
            return texts
        parts = self._nodes[element.index + 1 : self._nodes[element.index].end]
        own = {element.value, *(text for part in parts for text in _node_texts(part))} - {element.label}
        return tuple(text for text in texts if text not in own)

    def _all_texts(self, element: Element) -> tuple[str, ...]:
        if cell := self._nodes[element.cell] if element.cell >= 0 else self._cell_beside(element):
            return self._cell_texts(cell)
        if self._layers.alert:
            others = [other for other in self._elements[:_MOST_IN_A_CARD] if other.role == "text"]
        else:
            alone = element.role in ("group", "icon") or element.within in _STRIPS
            others = [] if alone else self._neighbours(element)
        members = {member.index: member for member in (element, *others)}
        texts = (text for index in sorted(members) for text in _element_texts(members[index]))
        return tuple(dict.fromkeys(text for text in texts if text.strip()))

    def _cell_texts(self, cell: Node) -> tuple[str, ...]:
        if cell.index not in self._texts_by_cell:
            texts = (text for node in self._nodes[cell.index : cell.end] for text in _node_texts(node))
            self._texts_by_cell[cell.index] = tuple(dict.fromkeys(text for text in texts if text.strip()))
        return self._texts_by_cell[cell.index]

    @cached_property
    def _shown_cells(self) -> list[Node]:
        cells = {element.cell for element in self._elements if element.shown and element.cell >= 0}
        return sorted((self._nodes[index] for index in cells), key=lambda cell: (cell.rect.y, cell.index))

    def _cell_beside(self, element: Element) -> Node | None:
        """Returns the cell whose swipe revealed this button, which is next to it in the tree, not inside."""
        if not (element.is_control and element.shown and element.scroller):
            return None
        middle = element.rect.center.y
        place = bisect_right(self._shown_cells, middle, key=lambda cell: cell.rect.y)
        if not place:
            return None
        cell = self._shown_cells[place - 1]
        level = middle < cell.rect.bottom and element.rect.height <= cell.rect.height + 2
        level = level and cell.rect.width > element.scroller.rect.width / 2  # Tiles reveal no buttons.
        return cell if level and self._nodes[element.scroller.index].holds(cell.index) else None

    def _neighbours(self, element: Element) -> list[Element]:
        """Returns the rest of a row built from plain views: the nearest wrapper with another name in it."""
        place = bisect_left(self._indexes, element.index)
        node, apart = self._nodes[element.index], set[int]()
        while node.parent >= 0:
            branch, node = node, self._nodes[node.parent]
            if node.type == "SegmentedControl":
                break
            first, last = bisect_left(self._indexes, node.index), bisect_left(self._indexes, node.end)
            near = self._elements[max(first, place - _MOST_IN_A_CARD) : min(last, place + _MOST_IN_A_CARD)]
            others = [e for e in near if e.label and e.index != element.index and not _is_part(e, element)]
            if self._floats(branch, element, others):
                break
            apart.update(other.index for other in others if self._is_apart(other, element, branch))
            others = [other for other in others if other.index not in apart]
            is_page = node.type in _PAGES or node.rect.height > self._nodes[0].rect.height / 2
            if is_page or last - first > _MOST_IN_A_CARD or _is_list(node, element, others):
                return _line(element, others)
            if any(not _is_peer(other, element) for other in others):
                return others
        return []

    def _floats(self, wrapper: Node, element: Element, others: list[Element]) -> bool:
        """Says whether a wrapper lies over what comes before it, as a dialog does over its page."""
        earlier = (other for other in others if other.index < wrapper.index and other.rect.area)
        shared = (other.rect.intersect(wrapper.rect) for other in earlier)
        is_a_panel = wrapper.index != element.index and wrapper.rect.height > element.rect.height + _MARGIN
        return is_a_panel and any(part and min(part[2:]) > _MARGIN for part in shared)

    def _is_apart(self, other: Element, element: Element, branch: Node) -> bool:
        """Says whether another element is in another layer, or in the card next to `branch`."""
        mine, theirs = self._nodes[element.index], self._nodes[other.index]
        if self._layers.is_behind(other.index) != self._layers.is_behind(element.index):
            return True
        if branch.holds(other.index):
            return False
        if is_covered(theirs) and not is_covered(mine) and _level(other, element):
            return True
        card = next((node for node in self._tree.around(theirs) if node.parent == branch.parent), None)
        if card is None or branch is mine or card.type != branch.type:
            return False
        alike = (
            abs(card.rect.width - branch.rect.width) <= 2 and abs(card.rect.height - branch.rect.height) <= 2
        )
        inside = self._nodes[card.index : min(card.end, card.index + 4 * _MOST_IN_A_CARD)]
        has_its_twin = element.is_control and any(
            (n.type, n.label) == (mine.type, mine.label) for n in inside
        )
        return (alike and branch.rect.height > _TALLEST_ROW) or has_its_twin


def _is_part(other: Element, element: Element) -> bool:
    return other.holder is element or other.cell >= 0 or other.role == "group"


def _is_peer(other: Element, element: Element) -> bool:
    """Says whether two controls are alike in role and size, as keys or tabs are. Neither names the other."""
    if not element.is_control or other.role != element.role:
        return False
    return (
        abs(other.rect.width - element.rect.width) <= 2 and abs(other.rect.height - element.rect.height) <= 2
    )


def _line(element: Element, others: list[Element]) -> list[Element]:
    """Returns what stands beside an element. A control beside two lines of text joins them into one row."""
    beside = [other for other in others if _level(other, element)]
    if not element.is_control:
        controls = [other for other in beside if other.is_control and other.rect.height <= _TALLEST_ROW]
        return [e for e in others if any(_level(e, member) for member in (element, *controls))]
    if any(_is_peer(other, element) for other in beside):
        return [other for other in beside if not other.is_control]
    return beside if element.scroller or any(not other.is_control for other in beside) else []


def _level(one: Element, other: Element) -> bool:
    """Says whether two elements stand side by side."""
    if one.scroller is not other.scroller:
        return False
    overlap = min(one.rect.bottom, other.rect.bottom) - max(one.rect.y, other.rect.y)
    return overlap > min(one.rect.height, other.rect.height) / 3


def _is_list(wrapper: Node, element: Element, others: list[Element]) -> bool:
    """Says whether a wrapper holds several rows: a column of such elements, each with a line of its own."""
    if wrapper.rect.height <= _TALLEST_ROW and sum(each.is_control for each in (element, *others)) <= 1:
        return False
    line = {other.index for other in _line(element, others)}
    rest = [other for other in others if other.index not in line]
    return bool(line) and any(
        other.role == element.role
        and other.rect.x < element.rect.right
        and element.rect.x < other.rect.right
        and _line(other, [each for each in rest if each is not other])
        for other in rest
    )


def _element_texts(element: Element) -> tuple[str, ...]:
    return (element.label, *element.inner, element.value if element.role == "text" else "")


def _node_texts(node: Node) -> tuple[str, ...]:
    if is_decoration(node) or is_checkmark(node) or (node.type == "Image" and not node.accessible):
        return ()
    role = ROLE_OF_TYPE.get(node.type)
    if role is None:
        return text_of(node), node.value
    if role == "spinner":
        return ()
    if role in VALUE_ROLES or node.value in ("0", "1"):
        return (node.label,)
    return node.label, node.value
