"""Reads what a list shows of an element's row, and holds it to a step's `listed`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from lab.errors import StepFailed
from lab.screens.digest import describe
from lab.screens.nodes import SCROLLERS, is_decoration, text_of
from lab.screens.rules import matching
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold, has_part, quote
from lab.screens.tree import Node
from lab.screens.volatile import TIME, steady, steady_name
from lab.session.observing.view import View
from lab.tasks.actions import Action, Listed, Tap
from lab.tasks.upgrading import ANY

_TOUCHING = 12  # Points between two rows of one list.
_LONGEST_HEADER = 40
_JOINT = re.compile(r", |\n")


class Row(NamedTuple):
    """What a tree shows of one row. Whatever it does not show is empty."""

    name: str = ""
    header: str = ""
    texts: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()


def read_row(screen: Screen, element: Element) -> Row:
    """A row's name is its first text that has a letter and is no time. Only the rows of a list have one."""
    texts = _without_joins(screen.row_of(element) or (element.label,))
    words = (text for text in texts if any(map(str.isalpha, steady(text).replace(TIME, ""))))
    return Row(
        name=steady_name(next(words, texts[0])) if texts and _is_among_rows(screen, element) else "",
        header=_header_above(screen, element),
        texts=(*parts_of(texts[0]), *texts[1:]) if texts else (),
        ids=_ids_in(_row_nodes(screen, element)),
    )


def require_as_listed(listed: Listed, view: View, element: Element) -> None:
    """Raises StepFailed unless the element's row is as described, with hidden values spelled out or not."""
    shown = view.as_shown(element)
    raw = read_row(view.screen, element)
    hidden = raw if view.shown is view.screen else read_row(view.shown, shown)
    if why := next(_differences(listed, raw, hidden), None):
        raise StepFailed(
            f"{describe(shown)} {why}, so it may be another record's and nothing was sent. "
            "If it is the right one, change the step's `listed`, or compile --with a second recording.",
            code="wrong_row",
        )


def narrowed(action: Action, view: View) -> Action | None:
    """Points an ambiguous tap at its only match in a row of the `listed` name, if that is on screen."""
    if not (isinstance(action, Tap) and action.listed and action.listed.name):
        return None
    matches = matching(view.screen.all_elements, action.target)
    named = [each for each in matches if _is_named(read_row(view.screen, each), action.listed.name)]
    if len(named) != 1 or not (ref := view.as_shown(named[0]).ref):
        return None
    return action.model_copy(update={"target": Target(ref=ref, screen=view.shown.fingerprint)})


def shows(row: Row, text: str) -> bool:
    """Whether that is one of the row's texts, or a whole part of one."""
    return bool(fold(text)) and has_part(", ".join(row.texts), fold(text))


def parts_of(text: str) -> list[str]:
    """Splits a label that joins several texts, unless that would cut a date in two."""
    parts = _JOINT.split(text)
    return (
        [part for part in parts if fold(part)] or [text]
        if len(parts) == len(_JOINT.split(steady(text)))
        else [text]
    )


def is_in_a_row(screen: Screen, element: Element) -> bool:
    """Whether the element is part of a row or card, which other records may have too."""
    return not screen.alert and (element.cell >= 0 or bool(element.row) or names_a_row(screen, element))


def names_a_row(screen: Screen, element: Element) -> bool:
    """Whether its label is a row's name, and not that of a control which any row might have."""
    if element.role in ("cell", "icon") or not element.is_control:
        return True
    leads_its_row = screen.row_of(element)[:1] in ((), (element.label,))
    if element.is_input or not (element.scroller and leads_its_row):
        return False
    top, bottom = _extent(screen, element)
    others = (each for each in screen.all_elements if each.index != element.index)
    peers = (_extent(screen, each) for each in others if each.role == element.role)
    return any(start - _TOUCHING <= bottom and top <= end + _TOUCHING for start, end in peers)


def _differences(listed: Listed, raw: Row, hidden: Row) -> Iterator[str]:
    """Quotes only the step's own texts and redacted ones."""
    if listed.name and not (_is_named(raw, listed.name) or _is_named(hidden, listed.name)):
        yield f"is not in a row named {quote(listed.name)}"
    if not all(shows(raw, text) or shows(hidden, text) for text in listed.recorded_for):
        return
    if listed.under and raw.header and not _is_among(listed.under, (raw.header, hidden.header)):
        yield f"is listed under {quote(hidden.header)}, not {quote(listed.under)}"
    if listed.texts:
        yield from _changes("text", listed.texts, raw.texts, hidden.texts)
    if listed.texts or listed.ids:
        yield from _changes("id", listed.ids, raw.ids, hidden.ids)


def _changes(kind: str, wanted: Sequence[str], raw: Sequence[str], hidden: Sequence[str]) -> Iterator[str]:
    for text in wanted:
        if text != ANY and not _is_among(text, (*raw, *hidden)):
            yield f"is in a row that has lost the {kind} {quote(text, 80)}"
    spellings = zip_longest(raw, hidden, fillvalue="")
    gained = [each[1] for each in spellings if not any(_is_among(text, each) for text in wanted)]
    if len(gained) > wanted.count(ANY):
        yield f"is in a row that has gained the {kind} {quote(gained[-1], 80)}"


def _is_named(row: Row, name: str) -> bool:
    return _is_among(steady_name(name), (row.name, parts_of(row.name)[0]))


def _is_among(wanted: str, texts: Iterable[str]) -> bool:
    return any(fold(wanted) in (fold(text), fold(steady(text))) for text in texts if text)


def _is_among_rows(screen: Screen, element: Element) -> bool:
    """In a list of cells, whatever lies outside them is a header, a footer or a form's button."""
    if element.scroller is None or element.cell >= 0:
        return element.scroller is not None
    return not any(each.cell >= 0 and each.scroller is element.scroller for each in screen.all_elements)


def _without_joins(texts: Sequence[str]) -> tuple[str, ...]:
    """iOS may give a row one label that strings its other texts together. Only what that adds is kept."""
    own, added = [], []
    for text in texts:
        rest = whole = f", {text}, "
        for part in sorted(set(texts) - {text}, key=len, reverse=True) if ", " in text else ():
            rest = rest.replace(f", {part}, ", ", ")
        if rest == whole:
            own.append(text)
        else:
            added.append(rest[2:-2])
    return tuple(dict.fromkeys(text for text in (*own, *added) if fold(text)))


def _row_nodes(screen: Screen, element: Element) -> list[Node]:
    """Returns the nodes of its cell, or else of the largest wrapper that shows only the row's texts."""
    nodes, texts = screen.tree.nodes, {"", element.label, element.value, *screen.row_of(element)}
    top = nodes[element.cell if element.cell >= 0 else element.index]
    while element.cell < 0 and top.parent > 0 and (parent := nodes[top.parent]).type not in SCROLLERS:
        if any(text_of(node) not in texts for node in screen.tree.inside(parent)):
            break
        top = parent
    return nodes[top.index : top.end]


def _ids_in(nodes: Iterable[Node]) -> tuple[str, ...]:
    """iOS repeats a node's text as its name when it has no id."""
    named = (
        node for node in nodes if node.name not in (node.label, node.value, node.placeholder, text_of(node))
    )
    return tuple(dict.fromkeys(node.name for node in named if fold(node.name) and not is_decoration(node)))


def _header_above(screen: Screen, element: Element) -> str:
    """A header is a short text between cells. One that ends in a full stop is a footer."""
    if element.cell < 0 or element.scroller is None:
        return ""
    top = _extent(screen, element)[0]
    headers = [
        each
        for each in screen.all_elements
        if each.scroller is element.scroller and each.role == "text" and each.cell < 0 and each.rect.y < top
        if len(each.label) <= _LONGEST_HEADER and not each.label.endswith(".")
    ]
    return max(headers, key=lambda each: each.rect.y).label if headers else ""


def _extent(screen: Screen, element: Element) -> tuple[float, float]:
    rect = screen.tree.nodes[element.cell].rect if element.cell >= 0 else element.rect
    return rect.y, rect.bottom
