"""A screen as a few lines that a person or a model can read and act on."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import islice

from lab.screens.element import VALUE_ROLES, Element
from lab.screens.screen import Screen
from lab.screens.text import printable, quote

DEFAULT_BUDGET = 6000  # Characters.
_PROSE_LIMIT = 160
_ALERT_LIMIT = 1000
_NAME_LIMIT = 40
_MOST_TEXTS = 24
_BARE = re.compile(r"[\w.%/:@+-]{1,80}", re.ASCII)
_SIDES = {"up": "above", "down": "below", "left": "to the left", "right": "to the right"}
_PROBLEMS = {
    "failed": "! failed snapshot: iOS gave no usable tree, so nothing is known about this screen",
    "truncated": "! truncated snapshot: the tree is cut off at a depth limit, so more may be showing",
}


def render(
    screen: Screen,
    refs: Mapping[int, str] | None = None,
    *,
    budget: int | None = DEFAULT_BUDGET,
    ids: bool = False,
) -> str:
    """Returns a heading, a line for each element, and notes. `refs` maps node indexes to refs.

    Element lines stop where the whole would pass `budget` characters. The heading and notes always stay.
    An id is given where the label does not tell its element apart or, with `ids`, wherever it differs.
    """
    lines, notes = _heading(screen), _notes(screen)
    room = float("inf") if budget is None else budget - sum(len(line) + 1 for line in (*lines, *notes))
    limit = _ALERT_LIMIT if screen.alert else _PROSE_LIMIT
    names = Counter([element.label for element in screen.elements])
    listed: list[str] = []
    for element in screen.elements:
        ref = refs.get(element.index, element.ref) if refs else element.ref
        line = f"{ref} {_line(element, limit, names, ids)}"
        room -= len(line) + 1
        listed.append(line)
        if room < 0:
            break
    if room < 0:
        while listed and room < len(_left_out(len(screen.elements))):
            room += len(listed.pop()) + 1
        listed.append(_left_out(len(screen.elements) - len(listed)))
    return "\n".join((*lines, *listed, *notes))


def describe(element: Element) -> str:
    """Returns a short phrase for messages, such as `button "Delete" in row "Ada Park"`."""
    name = element.label or element.placeholder
    words = [element.role]
    if name:
        words.append(quote(name, 80))
    elif element.id:
        words.append("#" + _token(element.id, 80))
    others = (text for text in element.surroundings.row_of(element) if text not in name)
    if row := list(islice(others, 3)):
        words.append("in row " + ", ".join(quote(text, _NAME_LIMIT) for text in row))
    elif not (name or element.id):
        words.append("at {:.0f},{:.0f}".format(*element.rect.center))
    return " ".join(words)


def full_text(screen: Screen, element: Element | None = None) -> str:
    """Returns the uncut text of one element and all it holds, or of the whole screen."""
    chosen = screen.elements
    if element:
        node = screen.tree.nodes[element.index]
        inside = [other for other in screen.all_elements if node.holds(other.index)]
        chosen = sorted(inside, key=lambda other: other.index) or [element]
    texts = []
    for each in chosen:
        texts += [each.label, *_extra_texts(each)]
        if each.value not in each.label or each.role in VALUE_ROLES:
            texts.append(each.value)
    return "\n".join(printable(line) for text in texts for line in text.splitlines())


def _heading(screen: Screen) -> list[str]:
    app = screen.app or screen.tree.root.label.strip()
    words = ["screen", screen.fingerprint]
    if app:
        words.append(_token(app, 80))
    if screen.alert or screen.modal:
        words.append(screen.modal or "alert")
    if screen.title:
        words.append(quote(screen.title, _PROSE_LIMIT))
    return [" ".join(words), _PROBLEMS[screen.problem]] if screen.problem else [" ".join(words)]


def _line(element: Element, limit: int, names: Counter[str], ids: bool) -> str:
    label, value, holder = element.label, element.value, element.holder
    twin = names[label] > 1
    line = f"{element.role} {quote(label, limit)}" if label else element.role
    if element.id and (twin or not label or (ids and element.id != label)):
        line += " #" + _token(element.id, 80)
    if element.inner:
        extra = _extra_texts(element)
        line += "".join(" " + quote(text, limit) for text in extra[:_MOST_TEXTS])
        line += " …" if len(extra) > _MOST_TEXTS else ""
    if value and (element.role in VALUE_ROLES or not (value == label or label.endswith(", " + value))):
        line += " =" + _token(value, limit)
    if element.placeholder and element.placeholder != label:
        line += " hint=" + _token(element.placeholder, limit)
    if element.selected:
        line += " selected"
    if not element.enabled:
        line += " disabled"
    if holder and (twin or holder.cell >= 0) and holder.label not in ("", label):
        line += " in " + quote(holder.label, _NAME_LIMIT)
        if names[holder.label] > 1 and holder.inner:
            line += " " + quote(holder.inner[0], _NAME_LIMIT)
    elif element.role == "backdrop":
        line += " (tap to dismiss)"
    elif not (label or element.id or element.placeholder):
        line += " @{:.0f},{:.0f}".format(*element.area.center)
    return line


def _extra_texts(element: Element) -> list[str]:
    """Returns the texts inside an element that its label and value do not already spell out."""
    spelled = f", {element.label}, "
    return [text for text in element.inner if text != element.value and f", {text}, " not in spelled]


def _token(text: str, limit: int) -> str:
    return text if _BARE.fullmatch(text) else quote(text, limit)


def _notes(screen: Screen) -> list[str]:
    notes = []
    for direction, side in _SIDES.items():
        if direction in screen.beyond:
            elements = screen.beyond[direction]
            # A long list holds only the rows nearby, so they are not counted.
            names = _names(elements[::-1] if direction == "up" else elements, 3, counted=False)
            pages = screen.pages_beyond(direction)
            notes.append(f"more {side}{names}" + (f" (about {pages} pages)" if pages > 1 else ""))
    if screen.keyboard:
        note = (
            f"keyboard up, return key {quote(screen.return_key, _NAME_LIMIT)}"
            if screen.return_key
            else "keyboard up"
        )
        covered = [
            element for element in screen.offscreen if not (element.scroller or screen.is_behind(element))
        ]
        notes.append(f"{note}, covering{_names(covered, 8)}" if covered else note)
    if not screen.has_content and screen.problem != "failed":
        unseen = [node.label for node in screen.tree.nodes if node.accessible and node.label.strip()]
        listed = " ".join(quote(label, _NAME_LIMIT) for label in unseen[:8])
        notes.append(
            f"nothing is showing; iOS marks these invisible: {listed}" if unseen else "nothing is showing"
        )
    return notes


def _names(elements: list[Element], most: int, *, counted: bool = True) -> str:
    names = [element.label for element in elements if element.label]
    listed = "".join(" " + quote(name, _NAME_LIMIT) for name in names[:most])
    rest = f" and {len(names) - most} more" if counted else " and more"
    return f":{listed}{rest * (len(names) > most)}" if names else ""


def _left_out(count: int) -> str:
    return f"! {count} more on screen left out for length; they can still be named"
