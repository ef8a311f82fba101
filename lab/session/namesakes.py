"""Tells the row that a step means from others that show the same name, in the tree or beyond it."""

import re
from typing import NamedTuple

from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold, quote
from lab.screens.volatile import TIME, steady, steady_name
from lab.session.observing.view import View
from lab.tasks.actions import Action, Listed

_TOUCHING = 12  # Points between two rows of one list.
_LONGEST_HEADER = 40
# A badge, an icon or an avatar's initials may come before a row's name.
_ORNAMENT = re.compile(r"\W*(?:\d{0,3}|[A-Z]{1,2}|(?i:unread|new))\W*")


class Place(NamedTuple):
    """Where a row stands in its list. What the tree does not show is empty."""

    name: str = ""
    under: str = ""
    after: str = ""
    before: str = ""


def require_as_listed(listed: Listed, view: View, element: Element) -> None:
    """A target's text also matches a subtitle, an id, a header or a tab."""
    places = _places(view, element)
    if not any(_same(listed.name, place.name) for place in places):
        why = f"is not in a row named {quote(listed.name)}"
    elif not any(_agree(listed.under, place.under) for place in places):
        why = f"is listed under {quote(places[-1].under)}, not {quote(listed.under)}"
    else:
        return
    raise StepFailed(
        f"{describe(view.as_shown(element))} {why}, so nothing was sent. "
        "If it is the right one, change the step's `listed`.",
        code="wrong_row",
    )


def is_with_its_neighbours(listed: Listed, view: View, element: Element) -> bool:
    return any(_has_its_neighbours(listed, place) for place in _places(view, element))


def first_target(action: Action) -> Target | None:
    return next((target for _, target in action.targets()), None)


def place_of(screen: Screen, element: Element) -> Place:
    if element.scroller is None:
        return Place()
    inside = [each for each in (*screen.elements, *screen.offscreen) if each.scroller is element.scroller]
    cells = {each.cell: each for each in inside if each.cell >= 0}
    if cells and element.cell < 0:
        return Place()
    rows = cells.values() if cells else [each for each in inside if each.role == element.role]
    top = _extent(screen, element)[0]
    above = [each for each in rows if _extent(screen, each)[0] < top]
    below = [each for each in rows if _extent(screen, each)[0] > top]
    headers = [each for each in inside if cells and _is_header(each) and each.rect.y < top]
    return Place(
        name=_row_name(screen, element),
        under=max(headers, key=lambda each: each.rect.y).label if headers else "",
        after=_row_name(screen, max(above, key=lambda each: _extent(screen, each))) if above else "",
        before=_row_name(screen, min(below, key=lambda each: _extent(screen, each))) if below else "",
    )


def is_in_a_row(screen: Screen, element: Element, target: Target) -> bool:
    return bool(target.row) or element.cell >= 0 or names_a_row(screen, element)


def names_a_row(screen: Screen, element: Element) -> bool:
    """Whether its label is a row's name, and not that of a control which any row might have."""
    if element.role in ("cell", "icon") or not element.is_control:
        return True
    leads_its_row = screen.row_of(element)[:1] in ((), (element.label,))
    if element.is_input or not (element.scroller and leads_its_row):
        return False
    top, bottom = _extent(screen, element)
    others = (each for each in (*screen.elements, *screen.offscreen) if each.index != element.index)
    peers = (_extent(screen, each) for each in others if each.role == element.role)
    return any(start - _TOUCHING <= bottom and top <= end + _TOUCHING for start, end in peers)


def _places(view: View, element: Element) -> list[Place]:
    """A step may spell a hidden value out, or hold its token."""
    raw = place_of(view.screen, element)
    return [raw] if view.shown is view.screen else [raw, place_of(view.shown, view.as_shown(element))]


def _row_name(screen: Screen, element: Element) -> str:
    texts = screen.row_of(element) or (element.label,)
    # iOS may give a row one label that strings its other texts together.
    parts = [text for text in texts if not any(f"{other}, " in text for other in texts if other != text)]
    names = (text for text in parts if steady(text) != TIME and not _ORNAMENT.fullmatch(text))
    return steady_name(next(names, parts[0]))


def _is_header(element: Element) -> bool:
    """A footer is a sentence."""
    text = element.label
    return element.role == "text" and element.cell < 0 and len(text) <= _LONGEST_HEADER and text[-1:] != "."


def _extent(screen: Screen, element: Element) -> tuple[float, float]:
    rect = screen.tree.nodes[element.cell].rect if element.cell >= 0 else element.rect
    return rect.y, rect.bottom


def _has_its_neighbours(listed: Listed, place: Place) -> bool:
    pairs = (listed.after, place.after), (listed.before, place.before)
    return any(_same(*pair) for pair in pairs) and all(_agree(*pair) for pair in pairs)


def _same(wanted: str, found: str) -> bool:
    return bool(found) and fold(steady_name(wanted)) == fold(steady_name(found))


def _agree(wanted: str, found: str) -> bool:
    return not (wanted and found) or _same(wanted, found)
