"""Proves that something is not there, which a broken, busy or partial tree cannot."""

import re
import time

from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.element import Direction
from lab.screens.matching import Ambiguous, NoMatch, OutOfReach
from lab.screens.rules import objection
from lab.screens.screen import Element
from lab.screens.springboard import SPRINGBOARD
from lab.screens.targets import Target
from lab.screens.text import fold, has_part, opens_with
from lab.session.observing.lists import Listing, long_lists
from lab.session.observing.rows_seen import names_of
from lab.session.observing.view import View
from lab.session.planning.plan import Done, Interrupted, Plan, Send, StepContext, require_no_alert
from lab.session.planning.reading import ListReader
from lab.session.planning.touches import OPPOSITE
from lab.tasks.actions import MOST_PAGES, Absent
from lab.tasks.web import is_web_app


def plan_absent(check: Absent, view: View, context: StepContext) -> Plan:
    move = check_gone(check.target, view)
    if check.scroll:
        require_no_alert(view)
    lists = [] if check.scroll is False else long_lists(view.screen)
    unread = [(each, ways) for each in lists if (ways := _ways_to_look(check, each, view, context))]

    def read_lists(send: Send) -> Done:
        latest = view
        for listing, ways in unread:
            reader = ListReader(latest, listing.on(latest.screen) or listing, context, send)
            for way in ways:
                _read_to_the_end(check, reader, way, context)
            reader.go_back(OPPOSITE[ways[-1]])
            latest = reader.view
        return Done("The rest of the list was read too.", {"read_list": True})

    return Plan(procedure=read_lists, settles=True) if unread else move


def check_gone(target: Target, view: View) -> Plan:
    """Raises unless this tree alone shows that the target is gone."""
    screen = view.screen
    _require_not_there(target, view)
    if screen.problem:
        raise StepFailed(
            f"The page source is {screen.problem}, so it cannot prove that {target} is absent.",
            code="unproven",
        )
    if screen.busy:
        raise StepFailed(f"The screen is still loading, so {target} may yet appear.", code="unproven")
    if not screen.has_content:
        raise StepFailed(
            f"The screen is blank, or the app exposes nothing, so it cannot prove that {target} is absent.",
            code="unproven",
        )
    if view.strayed and not screen.alert:
        raise StepFailed(
            f"The app has left the screen, so the home screen cannot prove that {target} is absent. "
            "To check the home screen itself, go there with `press: home`.",
            code="unproven",
        )
    if screen.alert:
        behind = {fold(text) for node in screen.tree.nodes for text in (node.label, node.name)}
        hides_the_app = screen.app == SPRINGBOARD or is_web_app(screen.app)
        if hides_the_app or fold(target.label or target.id or "") in behind | {""}:
            raise Interrupted(view)
    return Plan()


def _ways_to_look(check: Absent, listing: Listing, view: View, context: StepContext) -> list[Direction]:
    """A feed has no end, so a list is read through only for something that may be one of its rows."""
    target, ends = check.target, listing.ends
    if check.scroll:
        return ends
    for screen in dict.fromkeys((view.screen, view.shown)):
        if (ways := context.observer.rows.ways_to(target, screen, listing.scroller.index)) is not None:
            return [way for way in ends if way in ways]
    goal = fold(context.task.goal)
    in_goal = any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", goal) for name in names_of(target))
    return ends if in_goal or target.row or target.role == "cell" else []


def _read_to_the_end(check: Absent, reader: ListReader, way: Direction, context: StepContext) -> None:
    for count, _ in enumerate(reader.pages(way)):
        deadline = time.monotonic() + context.task.patience(check)
        while reader.view.screen.busy and (
            loaded := context.observer.next_change(deadline - time.monotonic())
        ):
            reader.see(loaded)
            if time.monotonic() > deadline:
                break
        check_gone(check.target, reader.view)
        if count == MOST_PAGES:
            raise StepFailed(
                f"The list goes on past {MOST_PAGES} pages, so {check.target} may be further {way}. "
                "Narrow the list first or, if that cannot be one of its rows, add `scroll: false`.",
                code="unproven",
            )


def _require_not_there(target: Target, view: View) -> None:
    if _exists(target, view):
        raise StepFailed(f"{target} is present.", code="present")
    if row := _row_that_says(target, view):
        raise StepFailed(f"{target} is present, as part of {describe(view.as_shown(row))}.", code="present")


def _row_that_says(target: Target, view: View) -> Element | None:
    wanted = fold(target.label)
    for element in (*view.screen.elements, *view.screen.offscreen) if target.label else ():
        joined = element.role in ("cell", "button") and not element.inner
        says = (joined and has_part(element.label, wanted)) or opens_with(element.label, wanted)
        if says and not objection(element, target):
            return element
    return None


def _exists(target: Target, view: View) -> bool:
    try:
        view.resolve(target)
    except (Ambiguous, OutOfReach):
        return True
    except StepFailed as error:
        if error.code != NoMatch.code:
            raise
        return False
    return True
