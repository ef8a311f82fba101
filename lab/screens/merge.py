"""Folds the several nodes that iOS spends on one thing into one element.

Each function takes an element and what was found inside it, and returns what remains, in tree order.
"""

from lab.screens.element import VALUE_ROLES, Element
from lab.screens.geometry import Point, Rect
from lab.screens.nodes import text_of
from lab.screens.tree import Node, Tree

_WIDEST_TOGGLE = 100
_TALLEST_BUTTON = 100
_MOST_WRAPPERS = 3


def toggle_of(switch: Rect) -> Rect:
    """Returns the part that responds. In a switch as wide as its row, that is the trailing end."""
    if switch.width <= _WIDEST_TOGGLE:
        return switch
    return Rect(switch.right - 51, switch.y, 35, switch.height)


def control(outer: Element, texts: list[Node], inside: list[Element]) -> list[Element]:
    if texts:
        _take_texts(outer, texts)
    if outer.role == "cell":
        return _cell(outer, texts, inside)
    kept = [outer]
    echoes: dict[int, Element] = {}
    for element in inside:
        if element.holder and element.holder.index in echoes:
            element.holder = outer
        if _repeats(element, outer):
            echoes[element.index] = element
            _absorb_repeat(outer, element)
        else:
            kept.append(element)
    if echoes:
        outer.inner = _distinct(outer.label, outer.inner, *(echo.inner for echo in echoes.values()))
    if outer.role == "stepper" and len(kept) == 3:
        outer.decrement, outer.increment = _stepper_ends(kept[1], kept[2])
    return kept


def text(outer: Element, inside: list[Element]) -> list[Element]:
    """Drops the copies of a text that React Native nests inside it."""
    names = (outer.label, outer.id)
    return [outer, *(e for e in inside if e.is_control or (e.label or e.id) not in names)]


def group_is_redundant(group: Element, node: Node, first_two: list[Element]) -> bool:
    """Says whether a named wrapper adds nothing. One that wraps a single thing hands its name down."""
    if not first_two:
        return False
    first = first_two[0]
    if group.label.startswith(first.label or "\0") and not group.value:
        group.label = ""  # It only repeats its content.
    if group.id == first.label:
        group.id = ""
    fills = not first.is_control or first.rect.area >= group.rect.area / 2
    is_button = fills and group.rect.height <= _TALLEST_BUTTON
    wraps_one = len(first_two) == 1 and (is_button or node.type in ("Picker", "DatePicker"))
    if wraps_one and not (group.value or (group.id and first.id) or (group.label and first.label)):
        first.id, first.label = first.id or group.id, first.label or group.label
        return True
    return not (group.label or group.id or group.value)


def ids_of_siblings(tree: Tree, empty: list[Node], found: list[Element]) -> list[Element]:
    """Moves the id of each empty view to its neighbour with the same frame, as Flutter intends."""
    by_index = {element.index: element for element in found}
    given = set()
    for node in empty:
        parent = tree.nodes[node.parent]
        before = next(tree.children_from_last(parent, parent.index + 1, node.index), node)
        for index in (*range(node.end, min(node.end + _MOST_WRAPPERS, parent.end)), before.index):
            element = by_index.get(index)
            if element and element.rect == node.rect and node.rect.area and not element.id:
                element.id = node.name
                given.add(node.index)
                break
    return [element for element in found if element.index not in given]


def _take_texts(outer: Element, texts: list[Node]) -> None:
    label = outer.label
    if outer.shown:
        # iOS marks some drawn texts invisible. They count if the label has them, or if nothing else shows.
        texts = [node for node in texts if node.visible or text_of(node) in label] or texts
    if not label and outer.role not in VALUE_ROLES:
        lead = texts[0] if texts[0].type != "Image" else min(texts, key=lambda node: node.type == "Image")
        label = outer.label = text_of(lead)
    words: dict[str, None] = {}
    for node in texts:
        word = text_of(node)
        if word != label:
            words[word] = None
        elif node.name != label and not outer.id:
            outer.id = node.name
        if node.value and word not in node.value:
            words[node.value] = None
    outer.inner = tuple(words)
    if len(outer.inner) == 1 and not outer.value and outer.role in ("cell", "button"):
        outer.value = outer.inner[0]
    elif len(outer.inner) == 2 and not outer.value and label == ", ".join(outer.inner):
        outer.value = outer.inner[1]


def _repeats(inner: Element, outer: Element) -> bool:
    if inner.holder is not outer or (inner.shown is None) != (outer.shown is None):
        return False
    if inner.label:
        return inner.label == outer.label
    return inner.role == outer.role and (inner.role == "switch" or inner.rect == outer.rect)


def _absorb_repeat(outer: Element, echo: Element) -> None:
    if echo.role == outer.role or outer.role == "link":
        outer.control = echo.control
        outer.value = outer.value or echo.value
    outer.id = outer.id or echo.id


def _distinct(label: str, *groups: tuple[str, ...]) -> tuple[str, ...]:
    return tuple({word: None for group in groups for word in group if word and word != label})


def _cell(cell: Element, texts: list[Node], inside: list[Element]) -> list[Element]:
    if not inside:
        if len(texts) == 1 and (texts[0].rect == cell.rect or "Header" in texts[0].traits) and not cell.id:
            cell.role = "text"  # SwiftUI makes a cell of each section header and footer.
        return [cell]
    controls = [element for element in inside if element.holder is cell and element.is_control]
    main = next((element for element in controls if _stands_for(element, cell)), None)
    if main is None:
        adjustable = [element for element in controls if element.role in VALUE_ROLES]
        if len(adjustable) == 1 and not adjustable[0].label:
            cell.value = adjustable[0].value or cell.value
        if cell.label or cell.id or cell.value or not controls:
            return [cell, *inside]
        _change_holder(inside, cell, cell.holder)
        return inside
    if main.role not in VALUE_ROLES:
        main.label, main.value = main.label or cell.label, main.value or cell.value
    if cell.label or cell.inner:
        main.inner = _distinct(main.label, main.inner, (cell.label,), cell.inner)
    main.id = main.id or cell.id
    main.selected |= cell.selected
    _change_holder(inside, cell, main)
    main.holder = cell.holder
    return inside


def _stands_for(element: Element, cell: Element) -> bool:
    """Says whether this control is the row: it has the row's name, or is a button that fills it."""
    if cell.shown and not element.shown:
        return False
    if element.role in VALUE_ROLES:
        return bool(element.label) and cell.label in ("", element.label)
    fills = element.rect.width >= cell.rect.width * 0.8 and element.rect.height >= cell.rect.height * 0.45
    return fills and (not element.label or element.label.startswith(cell.label))


def _change_holder(elements: list[Element], old: Element, new: Element | None) -> None:
    for element in elements:
        if element.holder is old:
            element.holder = new


def _stepper_ends(first: Element, second: Element) -> tuple[Point | None, Point | None]:
    if "Increment" in (first.id or first.label):
        first, second = second, first
    return first.shown and first.shown.center, second.shown and second.shown.center
