"""A long list holds only its nearby rows. This remembers the others, to tell when one may be hidden."""

from collections import Counter, OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

from lab.screens.element import Direction
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.screens.text import fold

MOST_LISTS = 200


class _Row(NamedTuple):
    role: str
    label: str
    others: tuple[str, ...]  # Its id, and the texts inside it.

    def says(self, name: str) -> bool:
        return f", {name}, " in f", {fold(self.label)}, " or name in map(fold, self.others)


@dataclass(frozen=True, slots=True)
class _Stretch:
    """The rows that one tree held, in order."""

    app: str
    title: str
    rows: tuple[_Row, ...]

    def landmarks(self) -> set[_Row]:
        return {row for row, count in Counter(self.rows).items() if count == 1}

    def continues(self, other: "_Stretch") -> bool:
        """A search hides the title of its list."""
        same_title = self.title == other.title or not (self.title and other.title)
        return self.app == other.app and (same_title or bool(self.landmarks() & other.landmarks()))


class RowsSeen:
    def __init__(self) -> None:
        self._stretches: OrderedDict[_Stretch, None] = OrderedDict()

    def note(self, screen: Screen) -> None:
        if screen.scrollers and (stretch := _stretch_of(screen)).rows:
            self._stretches[stretch] = None
            self._stretches.move_to_end(stretch)
            if len(self._stretches) > MOST_LISTS:
                self._stretches.popitem(last=False)

    def ways_to(self, target: Target, screen: Screen) -> list[Direction] | None:
        """Where a row that the tree lacks could lie. None if this list has never shown it.

        Empty if the rows that were around it are here, so that it would be too.
        """
        now, names = _stretch_of(screen), names_of(target)
        for earlier in reversed(self._stretches):
            for at, row in enumerate(earlier.rows):
                if any(map(row.says, names)) and earlier.continues(now):
                    # Of its own role only: a section's header stays on screen while its rows pass.
                    shared = {each for each in earlier.landmarks() & now.landmarks() if each.role == row.role}
                    shared = {each for each in shared if not any(map(each.says, names))}
                    sides = {"up": earlier.rows[:at], "down": earlier.rows[at + 1 :]}
                    return [way for way in open_ends(screen) if shared.isdisjoint(sides[way])]
        return None


def open_ends(screen: Screen) -> list[Direction]:
    ends: tuple[Direction, ...] = ("down", "up")
    return [way for way in ends if way in screen.beyond]


def names_of(target: Target) -> list[str]:
    """What tells its row from the others."""
    return [fold(name) for name in target.row or (target.label, target.id) if name]


def _stretch_of(screen: Screen) -> _Stretch:
    inside = [element for element in (*screen.elements, *screen.offscreen) if element.scroller]
    rows = (
        _Row(element.role, element.label, (element.id, *element.inner))
        for element in sorted(inside, key=lambda element: element.index)
    )
    return _Stretch(screen.app, screen.title, tuple(rows))
