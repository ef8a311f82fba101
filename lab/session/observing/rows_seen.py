"""A long list holds only its nearby rows. This remembers the others, to tell when one may be hidden."""

from collections import Counter, OrderedDict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lab.screens.element import Direction
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold, has_part
from lab.session.observing.lists import long_lists

MOST_ROWS = 20_000


class _Row(NamedTuple):
    role: str
    in_a_cell: bool
    label: str
    others: tuple[str, ...]  # Its id, and the texts inside it.

    def says(self, name: str) -> bool:
        return has_part(self.label, name) or name in map(fold, self.others)


@dataclass(frozen=True)
class _Stretch:
    """The rows that one tree held of one list, in order."""

    app: str
    title: str
    partial: bool  # It could be scrolled, or narrowed by a search.
    rows: tuple[_Row, ...]

    @cached_property
    def landmarks(self) -> set[_Row]:
        return {row for row, count in Counter(self.rows).items() if count == 1}

    def may_hold(self, row: _Row, earlier: "_Stretch") -> bool:
        """Whether that row of an earlier stretch may be one of this list's."""
        if self.app != earlier.app or not (row.in_a_cell or earlier.partial):
            return False
        if self.landmarks & earlier.landmarks:
            return True
        if self.title and earlier.title and self.title != earlier.title:  # A search hides the title.
            return False
        if any(each.in_a_cell for each in self.rows):
            return row.in_a_cell
        # Many apps have neither titles nor cells, and their sign-in form is no part of their feed.
        return not any(each.role in ("field", "secure") for each in earlier.rows)

    def peers_of(self, row: _Row) -> set[_Row]:
        """Those of its own role, if any: a section's header stays on screen while its rows pass."""
        others = {each for each in self.landmarks - {row} if each.in_a_cell or not row.in_a_cell}
        return {each for each in others if each.role == row.role} or others


class RowsSeen:
    def __init__(self) -> None:
        self._stretches: OrderedDict[_Stretch, None] = OrderedDict()
        self._rows = 0

    def note(self, screen: Screen) -> None:
        for stretch in _stretches_of(screen).values():
            known = len(self._stretches)
            self._stretches[stretch] = None
            if len(self._stretches) == known:
                self._stretches.move_to_end(stretch)
            else:
                self._rows += len(stretch.rows)
        while self._rows > MOST_ROWS and len(self._stretches) > 1:
            self._rows -= len(self._stretches.popitem(last=False)[0].rows)

    def ways_to(self, target: Target, screen: Screen, scroller: int) -> list[Direction] | None:
        """Where a row that the tree lacks could lie. None if the list at that node has never shown it.

        Empty if the rows that were around it are here, so that it would be too.
        """
        inner, names = screen.element_of(scroller), names_of(target)
        now = _stretches_of(screen).get(_outermost(inner).index) if inner else None
        if now is None:
            return None
        for earlier in reversed(self._stretches):
            for at, row in enumerate(earlier.rows):
                if any(map(row.says, names)) and now.may_hold(row, earlier):
                    shared = earlier.peers_of(row) & now.landmarks
                    shared = {each for each in shared if not any(map(each.says, names))}
                    sides: dict[Direction, tuple[_Row, ...]]
                    sides = {"down": earlier.rows[at + 1 :], "up": earlier.rows[:at]}
                    return [way for way, rows in sides.items() if shared.isdisjoint(rows)]
        return None


def names_of(target: Target) -> list[str]:
    """What tells its row from the others."""
    return [fold(name) for name in target.row or (target.label, target.id) if name]


def _stretches_of(screen: Screen) -> dict[int, _Stretch]:
    """By the node of each list that lies in no other."""
    if not screen.scrollers:
        return {}
    lists: dict[int, list[_Row]] = {}
    for each in sorted((*screen.elements, *screen.offscreen), key=lambda each: each.index):
        if each.scroller:
            row = _Row(each.role, each.cell >= 0, each.label, (each.id, *each.inner))
            lists.setdefault(_outermost(each).index, []).append(row)
    partial = any(each.role == "search" for each in screen.elements) or bool(long_lists(screen))
    return {node: _Stretch(screen.app, screen.title, partial, tuple(rows)) for node, rows in lists.items()}


def _outermost(element: Element) -> Element:
    while element.scroller:
        element = element.scroller
    return element
