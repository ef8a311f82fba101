"""Which texts belong with an element: those of its cell, card, line or alert."""

from bisect import bisect_left

from lab.screens.chrome import BARS
from lab.screens.element import VALUE_ROLES, Element
from lab.screens.nodes import ROLE_OF_TYPE, SCROLLERS, is_checkmark, is_decoration, text_of
from lab.screens.tree import Node, Tree

_PAGES = SCROLLERS | BARS | {"Window", "Application"}
_MOST_IN_A_CARD = 16


class Rows:
    def __init__(self, tree: Tree, alert: Node | None, elements: list[Element]) -> None:
        """`elements` are in tree order."""
        self._tree, self._alert, self._elements = tree, alert, elements
        self._indexes = [element.index for element in elements]
        self._cells: dict[int, tuple[str, ...]] = {}

    def texts(self, element: Element) -> tuple[str, ...]:
        """Every text of the element's row, its own included."""
        if element.cell >= 0:
            if element.cell not in self._cells:
                self._cells[element.cell] = self._cell_texts(self._tree.nodes[element.cell])
            return self._cells[element.cell]
        if self._alert:
            others = [other for other in self._inside(self._alert)[:_MOST_IN_A_CARD] if other.role == "text"]
        else:
            others = self._neighbours(element)
        members = sorted({element, *others}, key=lambda member: member.index)
        return tuple(dict.fromkeys(text for member in members for text in _element_texts(member) if text))

    def _cell_texts(self, cell: Node) -> tuple[str, ...]:
        texts = (text for node in self._tree.nodes[cell.index : cell.end] for text in _node_texts(node))
        return tuple(dict.fromkeys(text for text in texts if text.strip()))

    def _inside(self, node: Node) -> list[Element]:
        return self._elements[bisect_left(self._indexes, node.index) : bisect_left(self._indexes, node.end)]

    def _neighbours(self, element: Element) -> list[Element]:
        """For apps that build rows from plain views: the nearest wrapper with another name in it."""
        nodes = self._tree.nodes
        holder = element.holder
        while holder and holder.holder:
            holder = holder.holder
        if holder:
            return self._inside(nodes[holder.index])[:_MOST_IN_A_CARD]
        node = nodes[element.index]
        while node.parent >= 0:
            node = nodes[node.parent]
            if node.type in BARS:
                return []
            first, last = bisect_left(self._indexes, node.index), bisect_left(self._indexes, node.end)
            at = bisect_left(self._indexes, element.index)
            near = self._elements[max(first, at - _MOST_IN_A_CARD) : min(last, at + _MOST_IN_A_CARD)]
            others = [e for e in near if e.index != element.index and e.role != "group" and e.label]
            is_page = node.type in _PAGES or node.rect.height > self._tree.root.rect.height / 2
            if is_page or last - first > _MOST_IN_A_CARD or _is_list(element, others):
                beside = [other for other in others if _level(other, element) and other.cell < 0]
                return beside if any(other.role == "text" for other in beside) else []
            if any(other.role == "text" or other.role != element.role for other in others):
                return others
            if (
                len(others) > 0
                and all(_level(other, element) for other in others)
                and _is_repeated(nodes, node)
            ):
                return others  # A row made of buttons alone, such as a name and Follow.
        return []


def _level(one: Element, other: Element) -> bool:
    """Whether two elements stand side by side."""
    if one.scroller is not other.scroller:
        return False
    overlap = min(one.rect.bottom, other.rect.bottom) - max(one.rect.y, other.rect.y)
    return overlap > min(one.rect.height, other.rect.height) / 3


def _is_list(element: Element, others: list[Element]) -> bool:
    """Whether a wrapper holds several rows, which shows as more of the same control in one column."""
    return element.is_control and any(
        other.role == element.role
        and not _level(other, element)
        and other.rect.x < element.rect.right
        and element.rect.x < other.rect.right
        for other in others
    )


def _is_repeated(nodes: list[Node], row: Node) -> bool:
    """Whether it is in a scroller, where rows come and go."""
    while row.parent >= 0:
        row = nodes[row.parent]
        if row.type in SCROLLERS:
            return True
    return False


def _element_texts(element: Element) -> tuple[str, ...]:
    state = element.role in VALUE_ROLES
    return (element.label, *element.inner, "" if state else element.value)


def _node_texts(node: Node) -> tuple[str, ...]:
    if is_decoration(node) or is_checkmark(node) or (node.type == "Image" and not node.accessible):
        return ()
    role = ROLE_OF_TYPE.get(node.type)
    if role is None:
        return text_of(node), node.value
    if role in VALUE_ROLES or node.value in ("0", "1"):
        return (node.label,)
    return node.label, node.value
