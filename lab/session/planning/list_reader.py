"""Reads a long list a page at a time, since a tree holds only its nearby rows, and puts it back."""

from collections.abc import Iterator

from lab.errors import StepFailed
from lab.screens.element import Direction
from lab.session.observing.lists import Listing, has_moved
from lab.session.observing.view import View
from lab.session.planning.plan import Send, StepContext, require_no_alert
from lab.session.planning.touches import PAGE, page_turn
from lab.tasks.actions import MOST_PAGES

_SHORTEST_DRAG = 24  # Points. iOS takes one under 10 for a tap.
_MOST_NUDGES = 3


class ListReader:
    """Keeps its place in one list."""

    def __init__(self, view: View, listing: Listing, context: StepContext, send: Send) -> None:
        self._send = send
        self.at_end = False  # Whether the last `pages` got to the end of the list.
        self.view, self.listing = view, listing
        self._start, self._earlier, self._context = listing, listing, context

    def pages(self, way: Direction, most: int = MOST_PAGES) -> Iterator[View]:
        """This view, and each that follows until the list ends."""
        self.at_end = False
        yield self.view
        for _ in range(most):
            if not (self.listing.may_go(way) and self._drag(way, self._reach(way))):
                self.at_end = True
                return
            yield self.view
        self.at_end = not self.listing.may_go(way)

    def see(self, view: View) -> None:
        require_no_alert(view)
        listing = self.listing.on(view.screen)
        if listing is None:
            raise StepFailed("The list went away while it was being read.", code="moved")
        self.view, self.listing = view, listing

    def go_back(self, way: Direction, most: int = MOST_PAGES) -> None:
        """To where it began, which lies that way. Later steps and checks count on what was in view."""
        for _ in self.pages(way, most):
            if way in self._start.ends and self.listing.moved_since(self._start) is not None:
                break
        for _ in range(_MOST_NUDGES):
            off = self.listing.moved_since(self._start) or 0
            back: Direction = "up" if off > 0 else "down"
            if abs(off) < _SHORTEST_DRAG or not (self.listing.may_go(back) and self._drag(back, abs(off))):
                return

    def _reach(self, way: Direction) -> float:
        """A whole page from just below the top would pull the list to refresh."""
        above = self.listing.most_above(self._earlier) if way == "up" else None
        return self.listing.scroller.area.height if above is None else above + _SHORTEST_DRAG

    def _drag(self, way: Direction, points: float) -> bool:
        """At most a page. Returns whether anything moved."""
        earlier, area = self.view, self.listing.scroller.area
        self._send(page_turn(earlier, area, way, min(PAGE, points / area.height)))
        self._earlier = self.listing
        self.see(self._context.observer.settle())
        return has_moved(earlier.screen, self.view.screen, area, way)
