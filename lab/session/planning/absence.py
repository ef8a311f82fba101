"""Proves from one screen and its lists that something is not there, which a broken or partial tree cannot."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from lab.errors import StepFailed
from lab.screens.beyond import read_scroll_bar, scroll_bar_directions
from lab.screens.digest import describe
from lab.screens.element import Direction
from lab.screens.matching import NoMatch
from lab.screens.nodes import is_scroll_bar, text_of
from lab.screens.rules import may_be_in
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD
from lab.screens.targets import Target
from lab.screens.text import quote
from lab.screens.words import Mention, find_mention
from lab.session.observing.lists import Listing, has_moved, long_lists
from lab.session.observing.view import View
from lab.session.planning.list_reader import ListReader
from lab.session.planning.plan import Done, Interrupted, Plan, Send, StepContext, require_no_alert
from lab.session.planning.touches import OPPOSITE, page_turn
from lab.tasks.actions import MOST_PAGES
from lab.tasks.checks import Absent
from lab.tasks.web import is_web_app

_OR_THE_SCREEN = "If it cannot be one of the rows, add `scroll: false`."
_NEAR_THE_END = 10  # Percent. A list with insets comes to rest short of 0% or 100%.


def plan_absent(check: Absent, view: View, context: StepContext) -> Plan:
    require_absent(check, view, context.observer.history.typed)
    if check.scroll is False:
        return Plan()
    lists = long_lists(view.screen)
    shelves = [each for each in map(partial(Listing, view.screen), view.screen.scrollers) if each.sides]
    if _covers_a_list(view.screen, lists):
        require_no_alert(view)
        raise _unproven(
            f"A popover covers a list that goes on, which may hold {check.target}. {_OR_THE_SCREEN}"
        )

    def read_lists(send: Send) -> Done:
        latest = view
        with context.observer.history.paused():
            for listing in (*shelves, *lists):
                reader = ListReader(latest, listing.on(latest.screen) or listing, context, send)
                if listing in shelves:
                    _read_sideways(check, reader, context, send)
                else:
                    for way in listing.ends:
                        _read_to_the_end(check, reader, way, context)
                    reader.go_back(OPPOSITE[listing.ends[-1]])
                latest = reader.view
        return Done("The rest of the list was read too.", {"read_list": True})

    return Plan(procedure=read_lists, settles=True) if lists or shelves else Plan()


def check_gone(target: Target, view: View) -> Plan:
    """For `wait`, which means one element by its whole label, as other steps do."""
    try:
        view.resolve(target)
    except StepFailed as error:
        if error.code == NoMatch.code:
            require_proof(target, view)
            if view.screen.alert and may_be_in(view.screen_for(target).tree, target):
                raise Interrupted(view) from None
            return Plan()
    raise StepFailed(f"{target} is present.", code="present")


def require_absent(check: Absent, view: View, typed: Collection[str]) -> None:
    """Raises unless this tree alone shows that the target is gone."""
    if found := mention_of(check, view, typed):
        raise StepFailed(f"{check.target} is present{location_of(found, view)}.", code="present")
    require_proof(check.target, view)


def mention_of(check: Absent, view: View, typed: Collection[str]) -> Mention | None:
    return find_mention(view.screen_for(check.target), check.target, typed)


def location_of(found: Mention, view: View) -> str:
    """Returns the end of a sentence. It quotes the redacted screen, since it cuts long text short."""
    if element := found.element:
        return f", in {describe(view.as_shown(element))}{'' if element.shown else ', which is out of view'}"
    node = view.shown.tree.nodes[found.node.index]
    return f", in {quote(text_of(node) or node.name, 120)}{'' if node.visible else ', which is covered'}"


def require_proof(target: Target, view: View) -> None:
    """Raises if the target could be missing from this tree without being gone."""
    screen, cannot = view.screen, f"so it cannot prove that {target} is absent."
    if screen.problem:
        raise _unproven(f"The page source is {screen.problem}, {cannot}")
    if screen.busy:
        raise _unproven(f"The screen is still loading, so {target} may yet appear.")
    if _is_blank(screen):
        raise _unproven(f"The screen is blank, or the app exposes nothing, {cannot}")
    if screen.alert and (screen.app == SPRINGBOARD or is_web_app(screen.app)):
        raise Interrupted(view)  # The tree holds nothing of the app.
    if any("ErrorPage" in node.traits for node in screen.tree.nodes):
        raise _unproven(f"This is an error page, {cannot}")
    if view.strayed:
        raise _unproven(
            f"The app has left the screen, so the home screen cannot prove that {target} is absent. "
            "To check the home screen itself, go there with `press: home`."
        )


def _is_blank(screen: Screen) -> bool:
    """The bar above a web page is the phone's, so its Back button says nothing of the page."""
    if is_web_app(screen.app):
        return not any(each.is_content and each.within != "NavigationBar" for each in screen.elements)
    return not screen.has_content


def _unproven(message: str) -> StepFailed:
    return StepFailed(message, code="unproven")


def _covers_a_list(screen: Screen, readable: list[Listing]) -> bool:
    covers = [node for node in screen.tree.nodes if node.type in ("Alert", "Sheet", "Popover")]
    return bool(screen.alert or any(node.type == "Popover" for node in covers)) and any(
        is_scroll_bar(node) and scroll_bar_directions(node)
        for node in screen.tree.nodes
        if not any(cover.holds(node.index) for cover in covers) and all(node is not e.bar for e in readable)
    )


def _read_to_the_end(check: Absent, reader: ListReader, way: Direction, context: StepContext) -> None:
    for _ in reader.pages(way, MOST_PAGES):
        _read_page(check, reader, context)
    if not reader.at_end:
        raise _endless(check, way)
    bar = reader.listing.bar and read_scroll_bar(reader.listing.bar)
    left = (100 - bar.percent if way == "down" else bar.percent) if bar else 0
    if left > _NEAR_THE_END and not context.on_a_twin:  # A twin skips to where the recorded reading ended.
        raise _unproven(f"The list stopped short of its end, so {check.target} may be further {way}.")


def _read_sideways(check: Absent, reader: ListReader, context: StepContext, send: Send) -> None:
    def turn(way: Direction) -> bool:
        earlier, area = reader.view, reader.listing.scroller.area
        send(page_turn(earlier, area, way))
        reader.see(context.observer.settle())
        return has_moved(earlier.screen, reader.view.screen, area, way)

    for way in reader.listing.sides:
        pages = 0
        while way in reader.listing.sides and turn(way):
            _read_page(check, reader, context)
            if (pages := pages + 1) > MOST_PAGES:
                raise _endless(check, way)
        for _ in range(pages):
            if OPPOSITE[way] in reader.listing.sides:
                turn(OPPOSITE[way])


def _read_page(check: Absent, reader: ListReader, context: StepContext) -> None:
    def loaded(view: View) -> None:
        reader.see(view)
        if view.screen.busy:
            raise _unproven("The list is still loading.")

    if reader.view.screen.busy:
        with suppress(StepFailed):  # The same screen fails below, in the check's own words.
            context.observer.until(loaded, context.task.patience(check))
        reader.see(context.observer.current())
    require_absent(check, reader.view, context.observer.history.typed)


def _endless(check: Absent, way: Direction) -> StepFailed:
    return _unproven(
        f"The list goes on past {MOST_PAGES} pages, so {check.target} may be further {way}. {_OR_THE_SCREEN}"
    )
