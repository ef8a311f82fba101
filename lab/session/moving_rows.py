"""Notices a list that moved under a touch on one of its rows' controls."""

from collections import Counter

from lab.errors import ListMoved
from lab.screens.screen import Element, Screen
from lab.screens.volatile import steady


class RowWatch:
    """Compares a list before a touch with the same list once it shows again, which may be after an alert."""

    def __init__(self) -> None:
        self._touched: tuple[Screen, Element] | None = None

    def sent(self, screen: Screen, element: Element | None) -> None:
        if not screen.alert:
            self._touched = (
                (screen, element) if element and element.is_control and not element.is_input else None
            )

    def require_steady(self, screen: Screen) -> None:
        """Raises ListMoved if other rows moved or went, and nothing shows that the meant one was reached."""
        if self._touched is None or screen.alert:
            return
        (earlier, control), self._touched = self._touched, None
        before = _rows(earlier, control)
        meant = next((name for name, each in before.items() if each.index == control.index), None)
        if (
            meant is None
            or len(before) < 2
            or (earlier.title, earlier.keyboard) != (screen.title, screen.keyboard)
        ):
            return
        after = _rows(screen, control)
        was, now = ([name for name in rows if name != meant] for rows in (before, after))
        kept, gone = [name for name in was if name in after], [name for name in was if name not in after]
        if gone == was[-1:] and kept and after[kept[-1]].rect.y > before[kept[-1]].rect.y:
            gone = []  # It was pushed out of the tree by a row that grew.
        above = list(after)[: list(after).index(meant)] if meant in after else []
        reordered = kept != [name for name in now if name in before] or any(
            name not in before for name in above
        )
        answered = meant not in after or _state(after[meant]) != _state(control)
        if (reordered and gone and kept) or (
            not answered and (reordered or len(gone) == 1 or (gone and kept))
        ):
            raise ListMoved(
                "The list moved under the touch, so that may have reached another row than the one that was "
                "meant. Check what it did, and act on this list only while it holds still."
            )


def _rows(screen: Screen, control: Element) -> dict[str, Element]:
    """Returns the controls like this one, in order, each by the first words that only its row has."""
    elements = sorted(screen.all_elements, key=lambda each: each.index)
    peers = [each for each in elements if (each.role, each.label) == (control.role, control.label)]
    rows = [[steady(text) for text in each.row if any(map(str.isalpha, text))] for each in peers]
    counts = Counter(text for row in rows for text in set(row))
    names = (next((text for text in row if counts[text] == 1), "") for row in rows)
    return {name: each for name, each in zip(names, peers, strict=True) if name}


def _state(control: Element) -> tuple[object, ...]:
    return control.value, control.selected, control.enabled
