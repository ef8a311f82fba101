"""Scrolls by a page, or until a target can be touched."""

import re
from collections.abc import Iterator

from lab.errors import StepFailed
from lab.screens.geometry import Point, Rect
from lab.screens.matching import Ambiguous, NoMatch, OutOfReach
from lab.screens.targets import Target
from lab.session.moves.move import Move, Stage, require_no_alert
from lab.session.moves.touches import across
from lab.session.sight.rows_seen import open_ends
from lab.session.sight.view import View
from lab.tasks.actions import MOST_PAGES, Direction, Scroll

PAGE = 0.7  # Pages overlap, so that no row is skipped.
OPPOSITE: dict[Direction, Direction] = {"up": "down", "down": "up", "left": "right", "right": "left"}
_TAKES_DRAGS = ("picker", "slider", "switch", "stepper", "key")


def plan_scroll(action: Scroll, view: View, stage: Stage) -> Move:
    if action.unique and (sole := action.until) and open_ends(view.screen):
        require_no_alert(view)
        return Move(send=lambda: _sweep(action, sole, view, stage), settles=True)
    if action.until and _reached(view, action.until):
        return Move(send=None, element=view.resolve(action.until), note="It was already in view.")
    require_no_alert(view)
    area = _area(view, action.within)
    until = action.until
    if until:
        return Move(send=lambda: _search(action, until, view, stage), settles=True)
    return Move(send=lambda: _page(view, area, action.direction or "down", stage), point=area.center)


def pages_scrolled(note: str) -> int | None:
    """How far a recorded `scroll: until` went, if it found its target. Only the step's note says."""
    found = re.match(r"Found after (\d+) page", note)
    return int(found[1]) if found else None


def _search(action: Scroll, until: Target, view: View, stage: Stage) -> str:
    both: list[Direction] = [action.direction] if action.direction else ["down", "up"]
    ways, seen, patience = both, {view.screen.layout}, stage.task.patience(action)
    for page in range(1, action.most * len(both) + 1):
        way, area = ways[0], _area(view, action.within)
        if (known := _out_of_reach(view, until)) and not action.within:
            way = known.direction or way
            area = known.scroller.area if known.scroller else area
        _page(view, area, way, stage)
        view = stage.settle()
        if view.screen.layout in seen:
            ways, seen = ways[1:], set()
        if not ways and (loaded := stage.next_change(patience)):  # A slow app has only now filled the list.
            view, ways, patience = loaded, both, 0
        require_no_alert(view)
        if _reached(view, until):
            return f"Found after {page} {'page' if page == 1 else 'pages'}."  # See `pages_scrolled`.
        if not ways:
            raise _not_found(view, until, "the list stopped moving")
        seen.add(view.screen.layout)
    raise _not_found(view, until, f"{action.most} pages went by; `max` raises that limit")


def _sweep(action: Scroll, until: Target, view: View, stage: Stage) -> str:
    """A long list holds only nearby rows, so no single tree can show that a name is in it once."""
    for top in pages(view, "up", stage, action.within, action.most):
        view = top
    found, last_y = 0, None
    for page in pages(view, "down", stage, action.within, action.most):
        view, element = page, page.resolve(until) if _reached(page, until) else None
        y = element.rect.y if element and element.scroller else None
        # Pages overlap, and on the way down a row that is seen again has moved up.
        found += y is not None and (last_y is None or y > last_y + 1)
        last_y = y
        if found > 1:
            raise StepFailed(
                f"{until} is in this list more than once, so none was chosen. Add a text of its row.",
                code=Ambiguous.code,
            )
    if not _reached(view, until):
        _search(action.model_copy(update={"direction": "up"}), until, view, stage)
    return "No other row that was read matches."


def return_to(start: View, view: View, way: Direction, stage: Stage) -> None:
    """Scrolls that way until the list shows what it showed at `start`, give or take part of a page."""
    rows = [(each.role, each.label) for each in start.screen.elements if each.scroller and each.label]
    sole = [row for row in rows if rows.count(row) == 1] if way in start.screen.beyond else []
    landmark = (sole[-1] if way == "down" else sole[0]) if sole else None  # With none, it goes to the end.
    for page in pages(view, way, stage):
        if any((each.role, each.label) == landmark for each in page.screen.elements):
            return


def pages(
    view: View, way: Direction, stage: Stage, within: Target | None = None, most: int = MOST_PAGES
) -> Iterator[View]:
    """This view, and each that follows until the list ends."""
    yield view
    for _ in range(most):
        if way not in view.screen.beyond:
            return  # A drag past the top would refresh a list or close a sheet.
        _page(view, _area(view, within), way, stage)
        earlier, view = view, stage.settle()
        require_no_alert(view)
        if view.screen.layout == earlier.screen.layout:
            return
        yield view


def _reached(view: View, target: Target) -> bool:
    try:
        view.resolve(target)
    except (NoMatch, OutOfReach):
        return False
    return True


def _out_of_reach(view: View, target: Target) -> OutOfReach | None:
    try:
        view.resolve(target)
    except OutOfReach as error:
        return error
    except NoMatch:
        pass
    return None


def _not_found(view: View, target: Target, why: str) -> StepFailed:
    if _out_of_reach(view, target):
        return StepFailed(f"{target} exists but stayed covered: {why}.", code="covered")
    return StepFailed(f"{target} did not come into view: {why}.", code=NoMatch.code)


def _area(view: View, within: Target | None) -> Rect:
    screen = view.screen
    if within:
        element = view.resolve(within)
        holders = [s for s in screen.scrollers if s.index == element.index] or [
            s for s in reversed(screen.scrollers) if s.rect.contains(element.rect.center)
        ]
        return holders[0].area if holders else element.rect
    if screen.scrollers:
        return screen.scrollers[0].area
    bottom = screen.keyboard.y if screen.keyboard else screen.size.height * 0.88
    return Rect(0, screen.size.height * 0.15, screen.size.width, bottom - screen.size.height * 0.15)


def _page(view: View, area: Rect, way: Direction, stage: Stage) -> None:
    start, end = across(area, OPPOSITE[way], PAGE)
    if way in ("up", "down"):
        # A drag that starts on a wheel or a slider changes its value instead of scrolling.
        lanes = [start.x, area.x + area.width * 0.25, area.x + 6]
        x = next((x for x in lanes if not _takes_drags(view, Point(x, start.y))), lanes[-1])
        start, end = Point(x, start.y), Point(x, end.y)
    stage.wda.stroke(start, end, hold=0, move=0.25, rest=0.1)


def _takes_drags(view: View, point: Point) -> bool:
    element = view.screen.element_at(point)
    return element is not None and element.role in _TAKES_DRAGS and element.control.contains(point)
