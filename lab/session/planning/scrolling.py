"""Scrolls by a page, or until a target can be touched."""

from collections.abc import Sequence
from contextlib import suppress

from lab.drivers import commands
from lab.drivers.driver import Declined
from lab.errors import StepFailed
from lab.screens.element import Direction
from lab.screens.geometry import Rect
from lab.screens.matching import Ambiguous, NoMatch, OutOfReach
from lab.screens.misses import nearest_among
from lab.screens.screen import Element
from lab.screens.targets import Target
from lab.session.observing.lists import Listing, has_moved, long_list_of, long_lists
from lab.session.observing.view import View
from lab.session.planning.list_reader import ListReader
from lab.session.planning.plan import Done, Plan, Send, StepContext, require_no_alert
from lab.session.planning.touches import PAGE, page_turn
from lab.session.waiting import Unanswered
from lab.tasks.actions import Scroll
from lab.wording import counted

_SAME_PLACE = 10  # Points. Rows are further apart than this.
_FAR = 4  # Pages. Beyond this, a target that is in the tree is not approached a page at a time.
_MOST_BLIND = 20  # Pages that are turned with no look in between.
_HEADING_GAP = 60  # Points between a heading and its shelf.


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

    def search(send: Send, target: Target) -> Done:
        found, now = _search(action, target, view, context, send), context.observer.view
        if action.unique and now and (filled := _list_to_sweep(action, target, now)):  # It was still loading.
            return _sweep(action, target, ListReader(now, filled, context, send), context, send)
        return found

    if until:
        return Plan(procedure=lambda send: search(send, until), settles=True)
    return Plan(commands=[page_turn(view, area, action.direction or "down")], point=area.center)


def _search(action: Scroll, until: Target, view: View, context: StepContext, send: Send) -> Done:
    both, area = _ways(action, view), _area(view, action.within)
    ways, seen, patience = both, {view.screen.layout}, context.task.patience(action)
    pages, leapt, passed = 0, False, [view]
    for _ in range(action.most * len(both)):
        way, turns, before = ways[0], 1, view.screen
        with suppress(NoMatch, OutOfReach):  # What named the list may have scrolled away with it.
            area = _area(view, action.within)
        if (known := _out_of_reach(view, until)) and not action.within:
            way = known.direction or way
            area = known.scroller.area if known.scroller else area
            away = _pages_away(known.element, area, way) if known.scroller and not context.attended else 0
            if away > _FAR and not leapt and _leap(known.element, view, send):
                turns, leapt = 0, True
            elif away > _FAR:
                turns = min(away - 1, _MOST_BLIND)
        for _ in range(turns):
            send(page_turn(view, area, way))
        view, pages = context.observer.settle(), pages + turns
        if turns and (view.screen.layout in seen or not has_moved(before, view.screen, area, way)):
            ways, seen = ways[1:], set()
        require_no_alert(view)
        passed.append(view)
        if not (ways or _reached(view, until)) and (
            filled := _once_filled(view, area, way, patience, context)
        ):
            view, ways, patience = filled, both, 0
        if _reached(view, until):
            return (
                Done("The device scrolled to it.")
                if leapt
                else Done(f"Found after {counted(pages, 'page')}.", {"pages": pages})
            )
        if not ways:
            raise _not_found(view, until, "the list stopped moving", passed)
        seen.add(view.screen.layout)
    raise _not_found(view, until, f"{action.most} pages went by; `max` raises that limit", passed)


def _ways(action: Scroll, view: View) -> list[Direction]:
    if action.direction:
        return [action.direction]
    shelf = _list_named(view, action.within) if action.within else None
    held = [each for each in view.screen.all_elements if shelf and each.scroller is shelf]
    sideways = shelf and any(
        each.rect.x < shelf.rect.x or each.rect.right > shelf.rect.right for each in held
    )
    return ["right", "left"] if sideways else ["down", "up"]


def _pages_away(element: Element, area: Rect, way: Direction) -> int:
    (x, y), (to_x, to_y) = area.center, element.rect.center
    points = {"down": to_y - y, "up": y - to_y, "right": to_x - x, "left": x - to_x}[way]
    return int(points / (PAGE * max(1, area.height if way in ("up", "down") else area.width)))


def _leap(element: Element, view: View, send: Send) -> bool:
    """Asks the device to scroll to the element, and returns whether it could."""
    nodes = view.screen.tree.nodes
    node = nodes[element.index]
    ordinal = sum(each.type == node.type for each in nodes[: node.index])
    with suppress(Declined):
        send(commands.ScrollTo(node.type, ordinal, node.rect))
        return True
    return False


def _once_filled(view: View, area: Rect, way: Direction, seconds: float, context: StepContext) -> View | None:
    """Returns the screen once a slow app has put other rows in the list, or None if it has not in time."""

    def filled(now: View) -> View:
        require_no_alert(now)
        if not has_moved(view.screen, now.screen, area, way):
            raise Unanswered("No more rows had come.")
        return now

    with suppress(Unanswered):
        return context.observer.until(filled, seconds)
    return None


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
    _require_read(action, until, reader)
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
    _require_read(action, until, reader)
    if meant:
        reader.go_back("up", action.most)
    if meant or found:  # While its row is away, a title or a tab may answer to the same name.
        if not any(_row_in(reader, until, like=meant) for _ in reader.pages("up", action.most)):
            raise _not_found(reader.view, until, "the list changed while it was being read")
    elif not _reached(reader.view, until):
        _search(action.model_copy(update={"direction": "up"}), until, reader.view, context, send)
    return Done("No other row that was read matches.")


def _require_read(action: Scroll, until: Target, reader: ListReader) -> None:
    if not reader.at_end:
        raise StepFailed(
            f"The list goes on past {counted(action.most, 'page')}, so {until} may be in it twice. "
            "Narrow the list first, or raise `max`.",
            code="unproven",
        )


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


def _not_found(view: View, target: Target, why: str, passed: Sequence[View] = ()) -> StepFailed:
    if _out_of_reach(view, target):
        return StepFailed(f"{target} exists but stayed covered: {why}.", code="covered")
    nearest = "".join(
        f"\n  {each}" for each in nearest_among([each.shown for each in passed or [view]], target)
    )
    return StepFailed(
        f"{target} did not come into view: {why}.{nearest and ' Nearest:'}{nearest}", code=NoMatch.code
    )


def _list_named(view: View, within: Target) -> Element | None:
    """A target names a list, the heading just above one, or something inside one."""
    screen, element = view.screen, view.resolve(within)
    itself = [each for each in screen.scrollers if each.index == element.index]
    around = [each for each in reversed(screen.scrollers) if each.rect.contains(element.rect.center)]
    headed = [
        each
        for each in screen.scrollers
        if element.role == "text" and each.scroller is element.scroller
        if -1 <= each.rect.y - element.rect.bottom <= _HEADING_GAP
        if each.rect.x < element.rect.right and element.rect.x < each.rect.right
    ]
    return next(iter(itself + sorted(headed, key=lambda each: each.rect.y) + around), None)


def _area(view: View, within: Target | None) -> Rect:
    screen = view.screen
    if within:
        named = _list_named(view, within)
        return named.area if named else view.resolve(within).rect
    if screen.scrollers:
        return screen.scrollers[0].area
    bottom = screen.keyboard.y if screen.keyboard else screen.size.height * 0.88
    return Rect(0, screen.size.height * 0.15, screen.size.width, bottom - screen.size.height * 0.15)
