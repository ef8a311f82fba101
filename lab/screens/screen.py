"""What a person would see in a tree."""

import hashlib
import re
import weakref
from dataclasses import dataclass, replace
from functools import cached_property

from lab.screens.beyond import ScrollHint, ScrollLocator, read_scroll_bar, scroll_bar_directions
from lab.screens.collect import Collector
from lab.screens.element import VALUE_ROLES, Direction, Element
from lab.screens.geometry import Point, Rect
from lab.screens.layers import Layers
from lab.screens.modals import ModalKind
from lab.screens.nodes import text_of
from lab.screens.rows import Rows
from lab.screens.snapshots import SNAPSHOT_DEPTH, Problem, find_problem
from lab.screens.touch import find_hit
from lab.screens.tree import Tree
from lab.screens.volatile import has_time, steady, steady_name

__all__ = ["SNAPSHOT_DEPTH", "Alert", "Element", "Screen", "meaning", "read_screen"]

_CLASS_NAME = re.compile(r"_.*|\w+\.\w+|\w+(View|Controller)")


@dataclass(frozen=True, slots=True)
class Alert:
    text: str
    buttons: tuple[Element, ...]


class Screen:
    """With an alert, a menu, a popover or a dialog up, the screen is that alone."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.app, self.size = tree, tree.app, tree.root.rect
        self._layers = Layers(tree)
        collector = Collector(tree, self._layers, _WeakScreen(self))
        collector.run()
        self._found = collector.found
        self._scroll_bars = collector.scroll_bars
        scrollers = [] if self._layers.alert and not self.offscreen else collector.scrollers
        self.scrollers = sorted(scrollers, key=lambda scroller: -scroller.area.area)
        # A lone, nameless list needs no line: it is what scrolls by default.
        listed = [scroller for scroller in scrollers if len(scrollers) > 1 or scroller.id or scroller.label]
        self.elements = _in_reading_order([element for element in self._found if element.shown], listed)
        self.backdrop = collector.backdrop  # A touch on it dismisses the menu, popover or dialog.
        if self.backdrop:
            self.elements.append(self.backdrop)
        for number, element in enumerate(self.elements, 1):
            element.ref = f"e{number}"
        self.keyboard = self._layers.keyboard.rect if self._layers.keyboard else None

    @cached_property
    def offscreen(self) -> list[Element]:
        """Elements that are scrolled out of view, or covered by the keyboard or a bar, in tree order."""
        return [element for element in self._found if not element.shown]

    @cached_property
    def all_elements(self) -> list[Element]:
        """Those on screen, then those off it."""
        return [*self.elements, *self.offscreen]

    @property
    def modal(self) -> ModalKind | None:
        """The kind of panel that is in front of the page, other than an alert."""
        return self._layers.modal.kind if self._layers.modal and not self._layers.alert else None

    def is_behind(self, element: Element) -> bool:
        """Says whether the element is on the page behind a modal."""
        return self._layers.is_behind(element.index)

    @property
    def return_key(self) -> str:
        return self._layers.keyboard.return_key if self._layers.keyboard else ""

    @property
    def has_content(self) -> bool:
        return any(element.is_content for element in self.elements)

    @property
    def busy(self) -> bool:
        return any(element.role == "spinner" for element in self.elements)

    @cached_property
    def alert(self) -> Alert | None:
        node = self._layers.alert
        if node is None:
            return None
        texts = [node.label, *(element.label for element in self._found if element.role == "text")]
        buttons = tuple(element for element in self._found if element.role == "button" and not element.holder)
        return Alert("\n".join(dict.fromkeys(filter(None, texts))), buttons)

    @cached_property
    def title(self) -> str:
        if self.alert:
            return self.alert.text.partition("\n")[0]
        for bar in reversed([bar.node for bar in self._layers.bars if bar.node.type == "NavigationBar"]):
            inside = [element for element in self.elements if bar.holds(element.index)]
            texts = [element.label for element in inside if element.role == "text"]
            if bar.name in texts or (bar.name and not texts and not _CLASS_NAME.fullmatch(bar.name)):
                return bar.name
            if texts:
                return texts[0]
        for element in self.elements:
            if element.role == "text" and element.rect.y < self.size.height * 0.3:
                fixed = not element.scroller or "Header" in self.tree.nodes[element.index].traits
                if fixed and element.cell < 0 and not has_time(element.label):
                    return element.label
        return ""

    @cached_property
    def problem(self) -> Problem | None:
        """Why the tree cannot prove that something is absent."""
        return find_problem(self.tree)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is equal for screens that say the same, wherever things are and whatever the time."""
        state = (
            self.tree.root.label,
            steady(self.title),
            bool(self.alert),
            bool(self.keyboard),
            self.problem,
        )
        content = (element for element in self.elements if element.role != "backdrop")
        return _short_hash("\0".join([repr(state), *map(meaning, content)]))

    @cached_property
    def layout(self) -> str:
        """A hash that changes when the fingerprint does, or when anything moves."""
        return _short_hash(repr([self.fingerprint, self.keyboard, [(*e.rect,) for e in self._found]]))

    @cached_property
    def beyond(self) -> dict[Direction, list[Element]]:
        """Each direction in which scrolling shows more, with what the tree knows to lie there."""
        found: dict[Direction, list[Element]] = {}
        for element in self.offscreen:
            if element.scroller and not (element.holder and not element.holder.shown):
                found.setdefault(self.locate(element).direction, []).append(element)
        # An alert's scroll bars count two pages even when everything fits.
        if self.has_content and not self.alert:
            for bar in self._scroll_bars:
                for direction in scroll_bar_directions(bar):
                    found.setdefault(direction, [])
        return found

    def pages_beyond(self, direction: Direction) -> int:
        """Returns how much a scroll bar says there is that way, or 0 if none does."""
        bars = (read_scroll_bar(bar) for bar in self._scroll_bars if direction in scroll_bar_directions(bar))
        ahead = direction in ("down", "right")
        shares = ((bar.pages - 1) * (100 - bar.percent if ahead else bar.percent) for bar in bars if bar)
        return round(max(shares, default=0) / 100)

    def element_of(self, index: int) -> Element | None:
        """Returns the element that stands for that node, on screen or not."""
        return self._by_index.get(index)

    def element_at(self, point: tuple[float, float]) -> Element | None:
        """Returns what a touch there would reach: the innermost control on top, else the text or image."""
        under = [element for element in self.elements if element.shown and element.shown.contains(point)]
        keyboard = self._layers.keyboard
        if keyboard and keyboard.rect.contains(point):
            under = [element for element in under if keyboard.holds(element.index)]
            if not under:
                key = next((key for key in keyboard.keys if key.rect.contains(point)), None)
                node = key or keyboard.host
                return self.stand_in("key", node.index, text_of(node) or node.name if key else "", node.rect)
        under = [element for element in under if element.role not in ("list", "group")]
        if not under:
            return None
        top = max(under, key=lambda element: element.index)
        level = [element for element in under if element.scroller is top.scroller or top.role != "text"]
        return max(level, key=lambda element: (element.is_control, element.index))

    def aimed_at(self, point: Point) -> Element | None:
        """Returns what is there with its touch fixed to that point, or None if that is off the screen."""
        if element := self.element_at(point):
            return replace(element, aim=point)
        return self.stand_in("point", 0, "", Rect(*point, 0, 0)) if self.size.contains(point) else None

    def stand_in(self, role: str, index: int, label: str, rect: Rect) -> Element:
        """Returns an element for something the screen does not list, such as a key or a bare point."""
        element = Element(index, role, label, "", "", True, False, rect, rect, rect, -1, None, self)
        element.aim = rect.center
        return element

    def locate(self, element: Element) -> ScrollHint:
        """Returns where an element that cannot be touched lies, and what to scroll to reach it."""
        return self._locator.locate(element)

    def row_of(self, element: Element) -> tuple[str, ...]:
        """Returns every text of the element's row, its own included."""
        return () if element.role in ("backdrop", "key", "list", "point") else self._rows.texts(element)

    def hit_of(self, element: Element) -> Point | None:
        return find_hit(element, self.elements, self.tree, self._layers)

    @cached_property
    def _by_index(self) -> dict[int, Element]:
        return {element.index: element for element in (*self.scrollers, *self._found, *self.elements[-1:])}

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.tree, self._layers, self._found)

    @cached_property
    def _locator(self) -> ScrollLocator:
        return ScrollLocator(self.tree, self._layers, self.elements, self.offscreen)


class _WeakScreen:
    """What elements hold in place of their screen, which is then freed without the garbage collector."""

    def __init__(self, screen: Screen) -> None:
        self._screen, self._tree = weakref.ref(screen), screen.tree
        self._again: Screen | None = None

    def row_of(self, element: Element) -> tuple[str, ...]:
        screen, element = self._current(element)
        return screen.row_of(element)

    def hit_of(self, element: Element) -> Point | None:
        screen, element = self._current(element)
        return screen.hit_of(element)

    def _current(self, element: Element) -> tuple[Screen, Element]:
        """Returns the element and its screen, reading the tree again if that screen has been freed."""
        if screen := self._screen():
            return screen, element
        screen = self._again = self._again or Screen(self._tree)
        return screen, screen.element_of(element.index) or element


def read_screen(tree: Tree) -> Screen:
    return Screen(tree)


def _in_reading_order(shown: list[Element], scrollers: list[Element]) -> list[Element]:
    """Sorts top to bottom, and in tree order along a line. Rows and scrollers stay together."""
    blocks: dict[int, list[Element]] = {}
    for element in (*scrollers, *shown):
        lead = element
        while lead.holder and lead.holder.shown:
            lead = lead.holder
        blocks.setdefault(lead.index, []).append(element)
    keyed = []
    line_top = line_limit = float("-inf")
    for block in sorted(blocks.values(), key=lambda block: block[0].area.y):
        first = block[0]
        _, top, _, height = first.area
        if top >= line_limit:
            line_top, line_limit = top, top + min(height, 44) / 2
        region = first if first.role == "list" else first.scroller
        while region and region.scroller:
            region = region.scroller
        place = (region.area.y, region.index) if region else (line_top, first.index)
        keyed.append((*place, line_top, first.index, block))
    keyed.sort()
    return [element for entry in keyed for element in entry[-1]]


def meaning(element: Element) -> str:
    label, value = element.label, element.value
    if not element.picks_time:
        label = steady_name(label) if element.is_control and label[:1].isdigit() else steady(label)
        if value and element.role not in VALUE_ROLES:
            value = label if value == element.label else steady(value)
    inner = "\1".join(map(steady, element.inner)) if element.inner else ""
    flags = element.enabled + 2 * element.selected
    name = element.id and steady(element.id)
    return f"{element.role}\0{label}\0{name}\0{value}\0{element.placeholder}\0{inner}\0{flags}"


def _short_hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=5).hexdigest()
