"""Each of a screen's lists by itself: which way it goes on, and how far it has moved."""

from collections import Counter
from functools import cached_property

from lab.screens.beyond import read_scroll_bar, scroll_bar_directions
from lab.screens.element import Direction
from lab.screens.geometry import Rect
from lab.screens.nodes import is_scroll_bar
from lab.screens.screen import Element, Screen
from lab.screens.tree import Node

_WAYS: tuple[Direction, ...] = ("down", "up")
_ROUNDING = 2  # Points.
_MOST_GUESSES = 3


class Listing:
    """What one tree shows of one scroller."""

    def __init__(self, screen: Screen, scroller: Element) -> None:
        self.screen, self.scroller = screen, scroller
        self._node = screen.tree.nodes[scroller.index]

    @cached_property
    def ends(self) -> list[Direction]:
        """The ways, of down and up, in which it is known to go on."""
        screen, area = self.screen, self.scroller.area
        if screen.alert:
            return []
        ways = set(scroll_bar_directions(self.bar)) if self.bar and screen.has_content else set()
        for way in _WAYS:
            hidden = filter(self.holds, screen.beyond.get(way, ()))
            if any(screen.locate(each).scroller is self.scroller for each in hidden):
                ways.add(way)
        for each in () if self.bar else screen.elements:  # A row that is cut off is then the only sign.
            if each.scroller is self.scroller and each.cell > self.scroller.index:
                row = screen.tree.nodes[each.cell].rect
                if row.bottom > area.bottom + _ROUNDING:
                    ways.add("down")
                if row.y < area.y - _ROUNDING:
                    ways.add("up")
        return [way for way in _WAYS if way in ways]

    @cached_property
    def sides(self) -> list[Direction]:
        """The ways, of left and right, in which a scroll bar says that it goes on."""
        if self.screen.alert or not self.scroller.area.area:
            return []
        return [way for bar in self._bars for way in scroll_bar_directions(bar) if way not in _WAYS]

    @cached_property
    def bar(self) -> Node | None:
        """Its vertical scroll bar. Old versions of iOS and web pages expose none."""
        upright = (node for node in self._bars if node.rect.height > node.rect.width)
        return max(upright, key=lambda node: node.rect.height, default=None)

    @cached_property
    def _bars(self) -> list[Node]:
        """Its scroll bars, without those of the lists inside it."""
        nodes = self.screen.tree.nodes
        inner = [nodes[each.index] for each in self.screen.scrollers if each.scroller is self.scroller]
        bars = filter(is_scroll_bar, self.screen.tree.inside(self._node))
        return [bar for bar in bars if not any(other.holds(bar.index) for other in inner)]

    def may_go(self, way: Direction) -> bool:
        """With no scroll bar only a drag can tell. One past the top would refresh a list or close a sheet."""
        return way in self.ends or (way == "down" and not self.bar)

    def most_above(self, earlier: "Listing") -> float | None:
        """At most so many points lie above, going by its scroll bar and by how far a drag has moved that."""
        now, then = (read_scroll_bar(each.bar) if each.bar else None for each in (self, earlier))
        if not (now and now.percent):
            return None
        length = (now.pages - 1) * self.scroller.rect.height
        if then and (change := abs(now.percent - then.percent)) > 1 and (moved := self.moved_since(earlier)):
            length = min(length, abs(moved) * 100 / (change - 1))
        return length * (now.percent + 1) / 100

    def on(self, screen: Screen) -> "Listing | None":
        """The same list on a later screen."""
        rect = self.scroller.rect

        def likeness(other: Element) -> tuple[float, bool]:
            both = rect.intersect(other.rect)
            share = both.area / max(rect.area, other.rect.area) if both else 0
            return share, other.id == self.scroller.id

        best = max(screen.scrollers, key=likeness, default=None)
        return Listing(screen, best) if best and screen.app == self.screen.app and likeness(best)[0] else None

    def moved_since(self, earlier: "Listing") -> float | None:
        """The points that it has been scrolled down. None if the two have no stretch in common."""
        then, now, area = earlier._landmarks, self._landmarks, self.scroller.area
        moves = {mark: y - now[mark] for mark, y in then.items() if mark in now}
        for move, _ in Counter(moves.values()).most_common(_MOST_GUESSES):
            # A pinned header, or a label that recurs, suggests a move that the other rows do not bear out.
            expected = sum(area.y <= y - move < area.bottom for y in then.values())
            if 2 * sum(abs(other - move) <= _ROUNDING for other in moves.values()) > expected:
                return move
        return None

    @cached_property
    def _landmarks(self) -> dict[tuple[str, ...], float]:
        """The top of each thing in view that looks like no other."""
        inside = [each for each in self.screen.elements if self.holds(each)]
        marks = [(each.role, each.label, each.id, *each.inner) for each in inside]
        counts = Counter(marks)
        return {mark: each.rect.y for mark, each in zip(marks, inside, strict=True) if counts[mark] == 1}

    def holds(self, element: Element) -> bool:
        return self.scroller.index < element.index < self._node.end


def has_moved(before: Screen, after: Screen, area: Rect, way: Direction) -> bool:
    """Returns whether a drag in that area moved its rows. Texts that change in place do not count."""
    then, now = (_rows_by_position(screen, area, way) for screen in (before, after))
    bars = ([node.value for node in screen.tree.nodes if is_scroll_bar(node)] for screen in (before, after))
    if then.keys() != now.keys() or next(bars) != next(bars):
        return True
    # A drag can end with each row just where another was. Then their own words have gone from there.
    counts = Counter(word for words in then.values() for word in words)
    own = {at: {word for word in words if counts[word] == 1} for at, words in then.items()}
    kept = [not words.isdisjoint(now[at]) for at, words in own.items() if words]
    return 2 * sum(kept) <= len(kept) != 0


def _rows_by_position(screen: Screen, area: Rect, way: Direction) -> dict[int, set[str]]:
    rows: dict[int, set[str]] = {}
    for each in screen.all_elements:
        rect = screen.tree.nodes[each.cell].rect if each.cell >= 0 else each.rect
        if way in ("left", "right") and each.cell >= 0 and rect.width >= area.width:
            rect = each.rect  # The cell holds the whole shelf.
        if each.role != "list" and (area.intersect(rect) or (each.scroller and not each.shown)):
            words = rows.setdefault(round(rect.y if way in _WAYS else rect.x), set())
            words.update(" ".join((each.label, each.id, *each.inner)).split() if each.shown else ())
    return rows


def long_lists(screen: Screen) -> list[Listing]:
    """Those that go on up or down, the largest first."""
    return [listing for scroller in screen.scrollers if (listing := Listing(screen, scroller)).ends]


def long_list_of(screen: Screen, element: Element) -> Listing | None:
    """The nearest around it. For a card in a carousel, that is the page."""
    while element.scroller:
        element = element.scroller
        if (listing := Listing(screen, element)).ends:
            return listing
    return None
