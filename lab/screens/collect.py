"""One walk over a tree that turns its nodes into elements."""

from dataclasses import dataclass, field

from lab.screens import merge
from lab.screens.chrome import BARS, Chrome, is_showing
from lab.screens.element import INPUT_ROLES, Element, Surroundings
from lab.screens.geometry import Rect
from lab.screens.nodes import ROLE_OF_TYPE, SCROLLERS, is_checkmark, is_decoration, is_scroll_bar, text_of
from lab.screens.tree import Node, Tree

SLIVER = 10  # Points. With less than this in view, an element is off screen.
_PLAIN = frozenset({"Other", "Window", "Image", "StaticText", "Group", "Any"})
_SWITCH_VALUES = {"0": "off", "1": "on", "false": "off", "true": "on", "2": "mixed"}
_NOWHERE = Rect(0, 0, 0, 0)


@dataclass(slots=True)
class Place:
    """Where in the screen the walk is."""

    clip: Rect  # What can be seen here.
    scroller: Element | None = None
    cell: int = -1
    holder: Element | None = None  # The control being walked, which takes in the texts it draws.
    texts: list[Node] = field(default_factory=list)
    within: str = ""  # The type of the bar, date picker or keyboard around it.

    def moved(self, clip: Rect, within: str) -> "Place":
        return Place(clip, self.scroller, self.cell, self.holder, self.texts, within)


class Collector:
    """After `run`, `found` holds the elements in tree order, on screen or not."""

    def __init__(self, tree: Tree, chrome: Chrome, surroundings: Surroundings) -> None:
        self.tree, self.chrome, self.surroundings = tree, chrome, surroundings
        self.found: list[Element] = []
        self.scrollers: list[Element] = []
        self.scroll_bars: list[Node] = []
        self._keyboard_host = chrome.keyboard.host if chrome.keyboard else None
        self._drawn: set[tuple[object, ...]] = set()

    def run(self) -> None:
        clip, alert, keyboard = self.tree.root.rect, self.chrome.alert, self.chrome.keyboard
        if alert and not clip.contains((alert.rect.right - 1, alert.rect.bottom - 1)):
            # System alerts keep portrait coordinates over a landscape app.
            clip = Rect(0, 0, max(clip.right, alert.rect.right), max(clip.bottom, alert.rect.bottom))
        if keyboard and keyboard.rect.width > clip.width / 2:
            clip = clip._replace(height=keyboard.rect.y - clip.y)
        self._walk(alert or self.tree.root, Place(clip))

    def _walk(self, parent: Node, place: Place) -> None:
        nodes, index = self.tree.nodes, parent.index + 1
        while index < parent.end:
            node = nodes[index]
            kind, index = node.type, node.end
            if node is self._keyboard_host:
                if kind != "Keyboard":
                    self._walk(node, Place(self.tree.root.rect, within="Keyboard"))
            elif kind in _PLAIN and not (node.name or node.label or node.value or node.accessible):
                index = node.index + 1  # A mere wrapper: go on inside it.
            elif kind in ROLE_OF_TYPE:
                self._control(node, ROLE_OF_TYPE[kind], place)
            elif kind == "StaticText":
                self._text(node, place)
            elif kind == "Image":
                self._image(node, place)
            else:
                self._container(node, place)

    def _container(self, node: Node, place: Place) -> None:
        kind = node.type
        if kind in SCROLLERS:
            self._scroller(node, place)
        elif kind == "StatusBar":  # Its clock, signal and battery are not the app's. "Return to" is useful.
            for inside in self.tree.inside(node):
                if inside.type == "Button":
                    self._control(inside, "button", place)
        elif kind in ("Window", "Application", "Alert", "Sheet"):
            self._walk(node, place)
        elif kind in BARS:
            self._walk(node, place.moved(place.clip, kind))
        elif kind == "DatePicker":
            self._group(node, place.moved(place.clip, kind))
        elif kind == "Keyboard":
            return
        elif place.scroller and is_scroll_bar(node):
            self.scroll_bars.append(node)
        elif "Button" in node.traits:
            self._control(node, "button", place)
        elif text_of(node) and (node.accessible or node.is_leaf):
            self._text(node, place)
        else:
            self._group(node, place)

    def _scroller(self, node: Node, place: Place) -> None:
        area = node.rect.intersect(place.clip)
        if area and not is_showing(self.tree, node):
            return  # Behind a modal, or on another tab.
        area = area and self.chrome.clear_of_bars(node, area)
        outer = place.scroller
        inside = place.moved(area or _NOWHERE, place.within)
        if area and not (outer and outer.shown == area):
            inside.scroller = self._element(node, "list", node.label, "", area, place)
            inside.holder = None  # What scrolls inside a row is listed apart from it.
            self.scrollers.append(inside.scroller)
        elif outer and area and not (outer.id or outer.label):
            outer.label, outer.id = node.label, node.name if node.name != node.label else ""
        self._walk(node, inside)

    def _control(self, node: Node, role: str, place: Place) -> None:
        holder = place.holder
        if holder and not node.enabled and (is_decoration(node) or is_checkmark(node)):
            holder.selected |= is_checkmark(node)
            return
        value = node.value
        if role == "button" and place.within == "TabBar":
            role = "tab"
        elif role == "switch":
            value = _SWITCH_VALUES.get(value, value)
        elif role == "spinner" or (role in INPUT_ROLES and value == node.placeholder):
            value = ""
        element = self._add(node, role, node.label, value, place)
        if element is None:
            self._walk(node, place)
            return
        if value == "1" and role in ("button", "tab", "link"):
            element.value, element.selected = "", element.selected or role != "link"
        elif role == "spinner" and node.value == "0":
            self.found.pop()  # It has stopped.
            return
        if role == "switch":
            element.control = merge.toggle_of(node.rect)
        element.placeholder = node.placeholder
        if not node.is_leaf:
            cell = node.index if role == "cell" else place.cell
            clip = place.clip if element.shown else _NOWHERE  # Their frames mean nothing off screen.
            inside = Place(clip, place.scroller, cell, element, [], place.within)
            start = len(self.found)
            self._walk(node, inside)
            if inside.texts or len(self.found) > start:
                self.found[start - 1 :] = merge.control(element, inside.texts, self.found[start:])

    def _text(self, node: Node, place: Place) -> None:
        label, holder = text_of(node), place.holder
        start = len(self.found)
        if not label:
            if node.name.strip() and not holder:  # An empty text that a test may still look up.
                self._add(node, "text", "", "", place)
        elif holder and not (holder.shown and _is_out_of_sight(node, place)):
            place.texts.append(node)
        elif place.within != "Keyboard":
            if holder and holder.role == "cell" and not (holder.label or place.texts):
                holder.label = label  # A row keeps its name while that part of it is scrolled away.
            plain = not node.value or node.value == label or "Header" in node.traits
            value = label if plain or label in node.value else node.value
            self._add(node, "text", label, value, place)
        if not node.is_leaf:
            self._walk(node, place)
            if len(self.found) > start + 1 and self.found[start].index == node.index:
                self.found[start:] = merge.text(self.found[start], self.found[start + 1 :])

    def _image(self, node: Node, place: Place) -> None:
        if "Button" in node.traits:
            self._control(node, "button", place)
            return
        if place.holder:
            if is_checkmark(node):
                place.holder.selected |= node.visible or not place.holder.shown
            elif node.accessible and node.label and not is_decoration(node):
                place.texts.append(node)
        elif (node.label or node.name) and not is_decoration(node) and place.within != "Keyboard":
            self._add(node, "image", node.label, node.value, place)
        if not node.is_leaf:
            self._walk(node, place)

    def _group(self, node: Node, place: Place) -> None:
        start = len(self.found)
        named = node.name or node.label or node.value
        group = None
        if named and not place.holder and place.within != "Keyboard":
            group = self._add(node, "group", node.label, "" if "Header" in node.traits else node.value, place)
        elif place.holder and node.value and not node.accessible:
            place.texts.append(node)
        self._walk(node, place)
        if group and merge.group_is_redundant(group, node, self.found[start + 1 : start + 3]):
            del self.found[start]

    def _add(self, node: Node, role: str, label: str, value: str, place: Place) -> Element | None:
        """List the node if a person can see it, or could after scrolling or closing the keyboard."""
        rect = node.rect
        shown = rect.intersect(place.clip)
        if shown is not rect and shown and _is_sliver(shown, rect):
            shown = None
        if shown and (node.visible or (role != "group" and is_showing(self.tree, node))):
            drawn = (role, label, node.name, rect, node.parent)
            if drawn in self._drawn:  # iOS lists some views twice.
                return None
            self._drawn.add(drawn)
        elif self._is_waiting(node, shown, place):
            shown = None
        else:
            return None
        element = self._element(node, role, label, value, shown, place)
        self.found.append(element)
        return element

    def _is_waiting(self, node: Node, shown: Rect | None, place: Place) -> bool:
        """Whether an unseen node is out of view, as opposed to hidden by the app."""
        if _is_covered(node):
            return True
        if place.holder and not place.holder.shown:
            return True
        if place.scroller is None:
            keyboard = self.chrome.keyboard
            if not (keyboard and node.rect.intersect(keyboard.rect)):
                return False
            return node.visible or self.tree.nodes[node.parent].visible
        parent = self.tree.nodes[node.parent]
        if node.type == "Cell" or parent.type in ("Table", "CollectionView"):
            return True  # Rows that are off screen may report any frame at all.
        if parent.rect.area and not (parent.visible or parent.rect.intersect(place.clip)):
            return True
        return shown is not node.rect and node.rect.area > 0

    def _element(
        self, node: Node, role: str, label: str, value: str, shown: Rect | None, place: Place
    ) -> Element:
        return Element(
            node.index,
            role,
            label,
            node.name if node.name != label else "",
            value,
            node.enabled,
            "Selected" in node.traits,
            node.rect,
            node.rect,
            shown,
            node.index if role == "cell" else place.cell,
            place.scroller,
            self.surroundings,
            place.holder,
            place.within,
        )


def _is_covered(node: Node) -> bool:
    """A web page has laid something over it."""
    return "Covered" in node.traits


def _is_out_of_sight(node: Node, place: Place) -> bool:
    return _is_covered(node) or bool(node.rect.height and not node.rect.intersect(place.clip))


def _is_sliver(shown: Rect, whole: Rect) -> bool:
    return shown.height < min(SLIVER, whole.height) or shown.width < min(SLIVER, whole.width)
