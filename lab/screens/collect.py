"""One walk over a tree that turns its nodes into elements."""

from dataclasses import dataclass, field

from lab.screens import merge
from lab.screens.chrome import BARS
from lab.screens.element import INPUT_ROLES, Element, Surroundings
from lab.screens.geometry import Rect
from lab.screens.layers import Layers
from lab.screens.nodes import (
    ROLE_OF_TYPE,
    SCROLLERS,
    is_checkmark,
    is_covered,
    is_decoration,
    is_scroll_bar,
    is_showing,
    text_of,
)
from lab.screens.touch import STATUS_BAR_HEIGHT
from lab.screens.tree import Node, Tree

SLIVER = 10  # Points. With less than this in view, an element is off screen.
_PLAIN = frozenset({"Other", "Window", "Image", "StaticText", "Group", "Any"})
_SWITCH_VALUES = {"0": "off", "1": "on", "false": "off", "true": "on", "2": "mixed"}
_NOWHERE = Rect(0, 0, 0, 0)


@dataclass(slots=True)
class WalkState:
    """Where in the screen the walk is."""

    clip: Rect  # What can be seen here.
    scroller: Element | None = None
    cell: int = -1
    holder: Element | None = None  # The control being walked, which takes in the texts it draws.
    texts: list[Node] = field(default_factory=list)
    within: str = ""  # The type of the bar, date picker or keyboard around it.

    def moved(self, clip: Rect, within: str) -> "WalkState":
        return WalkState(clip, self.scroller, self.cell, self.holder, self.texts, within)


class Collector:
    """After `run`, `found` holds the elements in tree order, on screen or not."""

    def __init__(self, tree: Tree, layers: Layers, surroundings: Surroundings) -> None:
        self.tree, self.layers, self.surroundings = tree, layers, surroundings
        self.found: list[Element] = []
        self.scrollers: list[Element] = []
        self.scroll_bars: list[Node] = []
        self.backdrop: Element | None = None
        keyboard = layers.keyboard
        self._keyboard_parts = {keyboard.host, *keyboard.accessories} if keyboard else set()
        self._bare_ids: list[Node] = []
        self._drawn: set[tuple[object, ...]] = set()

    def run(self) -> None:
        clip, alert, keyboard = self.tree.root.rect, self.layers.alert, self.layers.keyboard
        if alert and not clip.contains((alert.rect.right - 1, alert.rect.bottom - 1)):
            # System alerts keep portrait coordinates over a landscape app.
            clip = Rect(0, 0, max(clip.right, alert.rect.right), max(clip.bottom, alert.rect.bottom))
        if keyboard and keyboard.rect.width > clip.width / 2:
            clip = clip._replace(height=keyboard.rect.y - clip.y)
        self._walk(alert or self.tree.root, WalkState(clip))
        if self._bare_ids:
            self.found = merge.ids_of_siblings(self.tree, self._bare_ids, self.found)
        if self.layers.behind:
            self._set_aside_what_is_behind()
        if modal := self.layers.modal:
            self._list_backdrop(modal.backdrop, modal.panel, clip)

    def _set_aside_what_is_behind(self) -> None:
        """Drops the page behind a modal. What claims to be visible stays as covered, so it is not absent."""
        nodes, is_behind = self.tree.nodes, self.layers.is_behind
        kept = []
        for element in self.found:
            if is_behind(element.index):
                node, scroller = nodes[element.index], element.scroller
                if not (node.visible or is_covered(node) or (scroller and nodes[scroller.index].visible)):
                    continue
                element.shown = element.scroller = None
            kept.append(element)
        self.found = kept
        # A web page stays a scroller while its own dialog runs off the screen.
        needed = {element.scroller.index for element in kept if element.scroller and not element.shown}
        self.scrollers = [
            each for each in self.scrollers if each.index in needed or not is_behind(each.index)
        ]
        inside = [nodes[scroller.index] for scroller in self.scrollers]
        self.scroll_bars = [bar for bar in self.scroll_bars if any(node.holds(bar.index) for node in inside)]

    def _list_backdrop(self, node: Node, panel: Rect, clip: Rect) -> None:
        """Makes an element of the backdrop's largest free part. If the app made it a button, it stays one."""
        self.found = [element for element in self.found if element.index != node.index]
        free = Rect(clip.x, clip.y + STATUS_BAR_HEIGHT, clip.width, clip.height - STATUS_BAR_HEIGHT)
        free = free.intersect(node.rect) or _NOWHERE
        sides = [side for side in free.without(panel) if min(side[2:]) >= 2 * SLIVER]
        if sides:
            role = "button" if node.type == "Button" else "backdrop"
            shown = max(sides, key=lambda side: side.area)
            self.backdrop = self._element(node, role, node.label, "", shown, WalkState(clip))
            self.backdrop.aim = shown.center

    def _walk(self, parent: Node, state: WalkState) -> None:
        nodes, index = self.tree.nodes, parent.index + 1
        while index < parent.end:
            node = nodes[index]
            kind, index = node.type, node.end
            if node in self._keyboard_parts:
                self._keyboard_part(node)
            elif kind in _PLAIN and not (node.name or node.label or node.value or node.accessible):
                index = node.index + 1  # A mere wrapper: go on inside it.
            elif kind in ROLE_OF_TYPE:
                self._control(node, ROLE_OF_TYPE[kind], state)
            elif kind == "StaticText":
                self._text(node, state)
            elif kind == "Image":
                self._image(node, state)
            else:
                self._container(node, state)

    def _keyboard_part(self, node: Node) -> None:
        is_host = self.layers.keyboard and node is self.layers.keyboard.host
        if node.type != "Keyboard":
            self._walk(node, WalkState(self.tree.root.rect, within="Keyboard" if is_host else "Toolbar"))

    def _container(self, node: Node, state: WalkState) -> None:
        kind = node.type
        if kind in SCROLLERS:
            self._scroller(node, state)
        elif kind == "StatusBar":  # Its clock, signal and battery are not the app's. "Return to" is useful.
            for inside in self.tree.inside(node):
                if inside.type == "Button":
                    self._control(inside, "button", state)
        elif kind in ("Window", "Application", "Alert", "Sheet"):
            self._walk(node, state)
        elif kind in BARS:
            self._walk(node, state.moved(state.clip, kind))
        elif kind == "DatePicker":
            self._group(node, state.moved(state.clip, kind))
        elif kind == "Keyboard":
            return
        elif state.scroller and is_scroll_bar(node):
            self.scroll_bars.append(node)
        elif "Button" in node.traits:
            self._control(node, "button", state)
        elif text_of(node) and (node.accessible or node.is_leaf):
            self._text(node, state)
        else:
            self._group(node, state)

    def _scroller(self, node: Node, state: WalkState) -> None:
        area = node.rect.intersect(state.clip)
        if area and not is_showing(self.tree, node):
            return  # Behind a modal, or on another tab.
        area = area and self.layers.clear_of_bars(node, area)
        outer = state.scroller
        inside = state.moved(area or _NOWHERE, state.within)
        if area and not (outer and state.clip == area):
            inside.scroller = self._element(
                node, "list", node.label, "", self.layers.enter(node, area), state
            )
            inside.holder = None  # What scrolls inside a row is listed apart from it.
            self.scrollers.append(inside.scroller)
        elif outer and area and not (outer.id or outer.label):
            outer.label, outer.id = node.label, node.name if node.name != node.label else ""
        self._walk(node, inside)

    def _control(self, node: Node, role: str, state: WalkState) -> None:
        holder = state.holder
        if holder and not node.enabled and (is_decoration(node) or is_checkmark(node)):
            holder.selected |= is_checkmark(node)
            return
        value = node.value
        if role == "button" and state.within == "TabBar":
            role = "tab"
        elif role == "switch":
            value = _SWITCH_VALUES.get(value, value)
        elif role == "spinner" or (role in INPUT_ROLES and value == node.placeholder):
            value = ""
        element = self._add(node, role, node.label, value, state)
        if element is None:
            self._walk(node, state)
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
            cell = node.index if role == "cell" else state.cell
            clip = state.clip if element.shown else _NOWHERE  # Their frames mean nothing off screen.
            inside = WalkState(clip, state.scroller, cell, element, [], state.within)
            start = len(self.found)
            self._walk(node, inside)
            if inside.texts or len(self.found) > start:
                self.found[start - 1 :] = merge.control(element, inside.texts, self.found[start:])

    def _text(self, node: Node, state: WalkState) -> None:
        label, holder = text_of(node), state.holder
        start = len(self.found)
        if not label:
            if node.name.strip() and not holder:  # An empty text that a test may still look up.
                self._add(node, "text", "", "", state)
        elif holder and not (holder.shown and _is_out_of_sight(node, state)):
            state.texts.append(node)
        elif state.within != "Keyboard":
            if holder and holder.role == "cell" and not (holder.label or state.texts):
                holder.label = label  # A row keeps its name while that part of it is scrolled away.
            plain = not node.value or node.value == label or "Header" in node.traits
            value = label if plain or label in node.value else node.value
            self._add(node, "text", label, value, state)
        if not node.is_leaf:
            self._walk(node, state)
            if len(self.found) > start + 1 and self.found[start].index == node.index:
                self.found[start:] = merge.text(self.found[start], self.found[start + 1 :])

    def _image(self, node: Node, state: WalkState) -> None:
        if "Button" in node.traits:
            self._control(node, "button", state)
            return
        if state.holder:
            if is_checkmark(node):
                state.holder.selected |= node.visible or not state.holder.shown
            elif node.accessible and node.label and not is_decoration(node):
                state.texts.append(node)
        elif (node.label or node.name) and not is_decoration(node) and state.within != "Keyboard":
            self._add(node, "image", node.label, node.value, state)
        if not node.is_leaf:
            self._walk(node, state)

    def _group(self, node: Node, state: WalkState) -> None:
        start = len(self.found)
        named = node.name or node.label or node.value
        group = None
        if named and not state.holder and state.within != "Keyboard":
            if node.is_leaf and not (node.label or node.value):
                self._bare_ids.append(node)
            group = self._add(node, "group", node.label, "" if "Header" in node.traits else node.value, state)
        elif state.holder and node.value and not node.accessible:
            state.texts.append(node)
        self._walk(node, state)
        if group and merge.group_is_redundant(group, node, self.found[start + 1 : start + 3]):
            del self.found[start]

    def _add(self, node: Node, role: str, label: str, value: str, state: WalkState) -> Element | None:
        """List the node if a person can see it, or could after scrolling or closing the keyboard."""
        rect = node.rect
        shown = rect.intersect(state.clip)
        if shown is not rect and shown and _is_sliver(shown, rect):
            shown = None
        if shown and (node.visible or (role != "group" and self._is_drawn(node, state))):
            drawn = (role, label, node.name, rect, node.parent)
            if drawn in self._drawn:  # iOS lists some views twice.
                return None
            self._drawn.add(drawn)
        elif self._is_out_of_view(node, shown, state):
            shown = None
        else:
            return None
        element = self._element(node, role, label, value, shown, state)
        self.found.append(element)
        return element

    def _is_drawn(self, node: Node, state: WalkState) -> bool:
        """Says whether a node that iOS marks invisible is in view all the same."""
        on_a_bar = state.within in BARS and node.accessible and self.layers.is_on_a_floating_bar(node)
        return on_a_bar or is_showing(self.tree, node)

    def _is_out_of_view(self, node: Node, shown: Rect | None, state: WalkState) -> bool:
        """Says whether an unseen node is scrolled away or covered, as opposed to hidden by the app."""
        if is_covered(node):
            return True
        if state.holder and not state.holder.shown:
            return True
        if state.scroller is None:
            keyboard = self.layers.keyboard
            if not (keyboard and node.rect.intersect(keyboard.rect)) or keyboard.holds(node.index):
                return False
            in_a_bar = any(bar.node.holds(node.index) for bar in self.layers.bars)
            return node.visible or self.tree.nodes[node.parent].visible or in_a_bar
        parent = self.tree.nodes[node.parent]
        if node.type == "Cell" or parent.type in ("Table", "CollectionView"):
            return True  # Rows that are off screen may report any frame at all.
        if parent.rect.area and not (parent.visible or parent.rect.intersect(state.clip)):
            return True
        return node.rect.area > 0 and (
            shown is not node.rect or self.layers.floats_over(state.scroller.index, node.rect)
        )

    def _element(
        self, node: Node, role: str, label: str, value: str, shown: Rect | None, state: WalkState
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
            node.index if role == "cell" else state.cell,
            state.scroller,
            self.surroundings,
            state.holder,
            state.within,
        )


def _is_out_of_sight(node: Node, state: WalkState) -> bool:
    return is_covered(node) or bool(node.rect.height and not node.rect.intersect(state.clip))


def _is_sliver(shown: Rect, whole: Rect) -> bool:
    return shown.height < min(SLIVER, whole.height) or shown.width < min(SLIVER, whole.width)
