"""Finds what a Maestro selector means. It is matched against the tree's nodes, as Maestro does it."""

import math
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any
from unicodedata import normalize

from lab.errors import StepFailed
from lab.screens.element import Element
from lab.screens.geometry import Point, Rect
from lab.screens.nodes import DIALOGS, is_covered
from lab.screens.screen import Screen
from lab.screens.selectors import POINT, Selector
from lab.screens.text import quote
from lab.screens.tree import Node

PATTERN_SECONDS = 1.0
_LONG_TEXT = 200
_CHECKABLE = ("Switch", "Toggle", "CheckBox")
_SIDES: dict[str, Callable[[Rect, Rect], bool]] = {  # By their top left corners.
    "below": lambda one, other: one.y > other.y,
    "above": lambda one, other: one.y < other.y,
    "left_of": lambda one, other: one.x < other.x,
    "right_of": lambda one, other: one.x > other.x,
}


def select(screen: Screen, selector: Selector) -> list[Element]:
    """Returns what a touch on each match would reach, in the tree's order. One out of reach has no `hit`."""
    if selector.is_only_a_point:
        found = [screen.aimed_at(_point_in(screen.size, selector.point or ""))]
    else:
        found = [_element_for(screen, node, selector.point) for node in select_nodes(screen, selector)]
    distinct: dict[int, Element] = {}
    for element in filter(None, found):
        distinct.setdefault(element.index, element)
    return list(distinct.values())


def select_nodes(screen: Screen, selector: Selector, focus: Node | None = None) -> list[Node]:
    """Returns the nodes on screen that match. `focus` is the field that has the keyboard."""
    return _Search(screen, focus).among(_on_screen(screen), selector)


def copied_text(node: Node) -> str:
    return _value_of(node) or node.placeholder or node.label


def is_a_pattern(text: str) -> bool:
    """Returns whether it was meant as one. A full stop or a question mark alone is only punctuation."""
    return re.search(r"[\\*+\[|^]|\$$|\(\?|\.\{", text) is not None and _pattern(text) is not None


class _Search:
    def __init__(self, screen: Screen, focus: Node | None) -> None:
        self._screen, self._focus = screen, focus

    def among(self, nodes: list[Node], selector: Selector) -> list[Node]:
        if selector.child_of:
            parent = next(iter(self.among(nodes, selector.child_of)), None)
            nodes = [node for node in nodes if parent and parent.holds(node.index)]
        found, is_ordered = nodes, False
        if tests := self._tests(selector, nodes):
            fitting = [node for node in nodes if all(test(node) for test in tests)]
            is_ordered = True
            followers = [*(node.index for node in fitting[1:]), -1]
            found = [node for node, after in zip(fitting, followers, strict=False) if not node.holds(after)]
        for side, lies in _SIDES.items():
            if anchor := getattr(selector, side):
                others = self.among(nodes, anchor)
                found = [node for node in found if any(lies(node.rect, other.rect) for other in others)]
                if not is_ordered:  # With nothing else to go by, the nearest comes first.
                    found, is_ordered = sorted(found, key=partial(_distance, others, lies)), True
        if selector.contains_child:
            parents = {child.parent for child in self.among(nodes, selector.contains_child)}
            found = [node for node in found if node.index in parents]
        for part in selector.contains_descendants:
            around = self._screen.tree.around
            holders = {outer.index for inner in self.among(nodes, part) for outer in around(inner)}
            found = [node for node in found if node.index in holders]
        if selector.index is not None:
            distinct = {(node.rect, node.texts, node.enabled): node for node in found}  # As Maestro counts.
            found = sorted(distinct.values(), key=lambda node: (node.rect.y, node.rect.x))
            index = int(float(selector.index))
            found = [found[index]] if -len(found) <= index < len(found) else []
        if selector.on_screen > 10:
            return [node for node in found if _percent_in(self._screen.size, node.rect) >= selector.on_screen]
        return found

    def _tests(self, wanted: Selector, nodes: list[Node]) -> list[Callable[[Node], bool]]:
        text, identified = wanted.text or "", _identified(nodes, wanted.id) if wanted.id else set()
        css = f"css-{(wanted.css or '').encode(errors='replace').hex()}"  # As the web phone marks a match.

        def is_near(actual: float, size: int | None) -> bool:
            return abs(actual - (size or 0)) <= wanted.tolerance + 0.5

        tests: dict[str, Callable[[Node], bool]] = {
            "type": lambda node: node.type == wanted.type,
            "text": lambda node: _matches(text, (node.label, _value_of(node), node.placeholder)),
            "id": lambda node: node.index in identified,
            "css": lambda node: css in node.traits.split(", "),
            "width": lambda node: is_near(node.rect.width, wanted.width),
            "height": lambda node: is_near(node.rect.height, wanted.height),
            "enabled": lambda node: node.enabled == wanted.enabled,
            "selected": lambda node: self._is_selected(node) == wanted.selected,
            "checked": lambda node: (node.type in _CHECKABLE and node.value == "1") == wanted.checked,
            "focused": lambda node: (node is self._focus) == wanted.focused,
        }
        traits: dict[str, Callable[[Node], bool]] = {
            "text": lambda node: bool(copied_text(node)),
            "long-text": lambda node: len(copied_text(node)) > _LONG_TEXT,
            "square": lambda node: abs(node.rect.width - node.rect.height) < 0.03 * node.rect.height,
        }
        given = [test for field, test in tests.items() if getattr(wanted, field) is not None]
        return given + [traits[trait] for trait in wanted.traits]

    def _is_selected(self, node: Node) -> bool:
        element = self._screen.element_of(node.index)
        return "Selected" in node.traits or bool(element and element.selected)


def _distance(others: list[Node], lies: Callable[[Rect, Rect], bool], node: Node) -> float:
    return min(math.dist(node.rect.center, each.rect.center) for each in others if lies(node.rect, each.rect))


def _on_screen(screen: Screen) -> list[Node]:
    """Returns the nodes of which a tenth is within the screen, and all that hold them but the app itself.

    What lies under a bar or the keyboard counts. What another page or a sheet hides does not.
    """
    nodes, kept = screen.tree.nodes, set[int]()
    under = {
        index
        for element in screen.offscreen
        if not screen.is_behind(element)
        for index in range(element.index, nodes[element.index].end)
    }
    for node in nodes[:0:-1]:
        element = screen.element_of(node.index)
        drawn = node.visible or (element and element.shown) or (node.index in under)
        in_bounds = _percent_in(screen.size, node.rect) >= 10 or (screen.alert and element)
        if node.index in kept or (drawn and in_bounds and not is_covered(node)):
            kept.update((node.index, node.parent))
    return [node for node in nodes[1:] if node.index in kept]


def _percent_in(size: Rect, rect: Rect) -> float:
    part = rect.intersect(size)
    return 0 if part is None else 100 if part == size else round(100 * part.area / rect.area)


def _value_of(node: Node) -> str:
    """WebDriverAgent gives a selected button the value 1, which the app never set."""
    return "" if node.type == "Button" and node.value == "1" and "Selected" in node.traits else node.value


def _identified(nodes: list[Node], wanted: str) -> set[int]:
    """WebDriverAgent names a node that has no id by its label. That counts last, and only in its case."""
    sure = {
        node.index
        for node in nodes
        if node.name != node.label and _matches(wanted, (node.name, node.name.rpartition("/")[2]))
    }
    return sure or {node.index for node in nodes if _matches(wanted, [node.name], any_case=False)}


def _matches(wanted: str, texts: Iterable[str], *, any_case: bool = True) -> bool:
    folded, wanted = str.casefold if any_case else str, normalize("NFC", wanted)
    pattern, literal = _pattern(wanted, any_case), folded(wanted)
    try:
        return any(
            folded(form) == literal or (pattern and pattern.fullmatch(form, timeout=PATTERN_SECONDS))
            for text in (normalize("NFC", each) for each in texts if each)
            for form in {text, text.replace("\n", " ")}
        )
    except TimeoutError:
        raise StepFailed(
            f"The pattern {quote(wanted, 80)} took over {PATTERN_SECONDS:g} s on one text. Simplify it.",
            code="slow_pattern",
        ) from None


@lru_cache(maxsize=256)
def _pattern(text: str, any_case: bool = True) -> Any:
    """Returns the text as a Java regular expression, or None if it can only be meant literally."""
    if not re.search(r"[\\.*+?()\[\]{}|^$]", text):
        return None
    import regex

    # Java reads `\Q...\E` as literal text. Other escapes are stepped over, so that `\\Q` is none.
    spelled = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", lambda m: m[0] if m[1] is None else re.escape(m[1]), text)
    try:
        return regex.compile(spelled, (regex.IGNORECASE if any_case else 0) | regex.DOTALL | regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError):
        return None


def _point_in(rect: Rect, written: str) -> Point:
    found = re.fullmatch(POINT, written)
    assert found
    x, y = float(found[1]), float(found[3])
    if found[2] or found[4]:
        x, y = min(x * rect.width / 100, rect.width - 1), min(y * rect.height / 100, rect.height - 1)
    return Point(rect.x + x, rect.y + y)


def _element_for(screen: Screen, node: Node, point: str | None) -> Element | None:
    """Maestro touches the middle of a node, which may be a part of an element or a box around several."""
    tree, area = screen.tree, node.rect.intersect(screen.size) or node.rect
    listed = (screen.element_of(each.index) for each in (node, *tree.around(node)))
    owner = next((each for each in listed if each and each.role not in ("list", "group")), None)
    if owner and (owner.hit is None or (owner.index == node.index and not point)):
        return owner
    touched = screen.aimed_at(_point_in(node.rect, point) if point else area.center)
    if touched and (point or node.holds(touched.index) or (owner and touched.index == owner.index)):
        return touched
    if owner:
        return owner
    if touched and touched.role == "key" and tree.nodes[touched.index].holds(node.index):
        return touched
    box = screen.stand_in("group", node.index, node.label, area)
    box.id, box.aim = "" if node.name == node.label else node.name, None
    if screen.is_behind(box) or (screen.alert and not _is_in_a_dialog(screen, node)):
        box.shown = None
    return box


def _is_in_a_dialog(screen: Screen, node: Node) -> bool:
    return any(each.type in DIALOGS for each in (node, *screen.tree.around(node)))
