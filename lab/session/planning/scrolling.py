"""Scrolls by a page, or until a target can be touched."""

from lab.errors import StepFailed
from lab.screens.geometry import Rect
from lab.screens.matching import Ambiguous, NoMatch, OutOfReach
from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.session.observing.lists import Listing, long_list_of, long_lists
from lab.session.observing.view import View
from lab.session.planning.plan import Done, Plan, Send, StepContext, require_no_alert
from lab.session.planning.reading import ListReader
from lab.session.planning.touches import page_turn
from lab.tasks.actions import Direction, Scroll

_SAME_PLACE = 10  # Points. Rows are further apart than this.


def plan_scroll(action: Scroll, view: View, context: StepContext) -> Plan:
    until = action.until
    if action.unique and until and (listing := _list_to_sweep(action, until, view)):
        return Plan(
            procedure=lambda send: _sweep(
                action, until, ListReader(view, listing, context, send), context, send
            ),
            settles=True,
        )
    if until and _reached(view, until):
        return Plan(element=view.resolve(until), note="It was already in view.")
    require_no_alert(view)
    area = _area(view, action.within)
    if until:
        return Plan(procedure=lambda send: _search(action, until, view, context, send), settles=True)
    return Plan(commands=[page_turn(view, area, action.direction or "down")], point=area.center)


def _search(action: Scroll, until: Target, view: View, context: StepContext, send: Send) -> Done:
    both: list[Direction] = [action.direction] if action.direction else ["down", "up"]
    ways, seen, patience = both, {view.screen.layout}, context.task.patience(action)
    for page in range(1, action.most * len(both) + 1):
        way, area = ways[0], _area(view, action.within)
        if (known := _out_of_reach(view, until)) and not action.within:
            way = known.direction or way
            area = known.scroller.area if known.scroller else area
        send(page_turn(view, area, way))
        view = context.observer.settle()
        if view.screen.layout in seen:
            ways, seen = ways[1:], set()
        if not ways and (
            loaded := context.observer.next_change(patience)
        ):  # A slow app has only now filled the list.
            view, ways, patience = loaded, both, 0
        require_no_alert(view)
        if _reached(view, until):
            return Done(f"Found after {page} {'page' if page == 1 else 'pages'}.", {"pages": page})
        if not ways:
            raise _not_found(view, until, "the list stopped moving")
        seen.add(view.screen.layout)
    raise _not_found(view, until, f"{action.most} pages went by; `max` raises that limit")


def _list_to_sweep(action: Scroll, until: Target, view: View) -> Listing | None:
    lists = long_lists(view.screen)
    if lists and action.within:
        area = _area(view, action.within)
        return next((each for each in lists if each.scroller.area == area), None)
    if lists and (element := _located(view, until)) and element.scroller:
        return long_list_of(view.screen, element)
    return lists[0] if lists else None


def _sweep(action: Scroll, until: Target, reader: ListReader, context: StepContext, send: Send) -> Done:
    """A long list holds only nearby rows, so no single tree can show that a name is in it once."""
    meant = _row_in(reader, until)
    for _ in reader.pages("up", action.most):
        pass
    found = 0
    last: tuple[Listing, Element] | None = None
    for _ in reader.pages("down", action.most):
        row = _row_in(reader, until, like=meant)
        found += row is not None and not (last and _is_seen_again(*last, reader.listing, row))
        last = (reader.listing, row) if row else None
        if found > 1:
            raise StepFailed(
                f"{until} is in this list more than once, so none was chosen. Add a text of its row.",
                code=Ambiguous.code,
            )
    if meant:
        reader.go_back("up", action.most)
    if meant or found:  # While its row is away, a title or a tab may answer to the same name.
        if not any(_row_in(reader, until, like=meant) for _ in reader.pages("up", action.most)):
            raise _not_found(reader.view, until, "the list changed while it was being read")
    elif not _reached(reader.view, until):
        _search(action.model_copy(update={"direction": "up"}), until, reader.view, context, send)
    return Done("No other row that was read matches.")


def _row_in(reader: ListReader, target: Target, like: Element | None = None) -> Element | None:
    """A section's header is no namesake of a button."""
    row = reader.view.resolve(target) if _reached(reader.view, target) else None
    fits = row and reader.listing.holds(row) and (row.is_control or not (like and like.is_control))
    return row if fits else None


def _is_seen_again(earlier: Listing, was: Element, listing: Listing, row: Element) -> bool:
    """Pages overlap. On the way down, a row that is seen again has moved up with the others, or is pinned."""
    rise, moved = was.rect.y - row.rect.y, listing.moved_since(earlier)
    if moved is None:
        return rise > -_SAME_PLACE
    pinned = row.cell < 0 and abs(rise) < 1
    return pinned or abs(rise - moved) < max(_SAME_PLACE, row.rect.height / 2, was.rect.height / 2)


def _reached(view: View, target: Target) -> bool:
    try:
        view.resolve(target)
    except (NoMatch, OutOfReach):
        return False
    return True


def _located(view: View, target: Target) -> Element | None:
    """In reach or not."""
    try:
        return view.resolve(target)
    except OutOfReach as error:
        return error.element
    except NoMatch:
        return None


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
