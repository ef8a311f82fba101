"""The ways to describe an element, the most readable first."""

import re
from collections.abc import Callable, Iterator

from lab.screens.element import VALUE_ROLES, Element
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.screens.volatile import TIME, steady, steady_name

_PROSE = 80
_MOST_TEXTS = 4
_STATE = re.compile(r"\W*(on|off|\d{1,3}%?)?\W*", re.IGNORECASE)  # A count, a setting or an icon.


def descriptions(element: Element, everything: list[Element]) -> Iterator[Target]:
    """Each carries the identity of the element's row, so none can slide to another row."""
    name = element.label if fold(element.label) else ""
    label = steady_name(name) if element.is_control else steady(name)
    if element.picks_time and label != name and element.id:
        label = ""  # The time is its value.
    label = (label if _says_something(label) else "") or element.placeholder.strip()
    name_id = element.id if steady(element.id) == element.id and fold(element.id) else ""
    row = [text for text in element.row if fold(text)]
    steady_row = _steadied(row, named=bool(label))
    essential = _essential(element, steady_row, everything, named=bool(label))

    for texts in dict.fromkeys((essential, steady_row)):
        yield from _forms(element, label, name_id, texts)
    # Among look-alikes a time is the identity: this call or slot, not the one beside it.
    if _has_twin(element, everything):
        yield from _forms(element, name or label, name_id, tuple(row))


def _forms(element: Element, label: str, name_id: str, row: tuple[str, ...]) -> Iterator[Target]:
    role = element.role
    if label:
        yield Target(label=label, row=row)
        yield Target(label=label, role=role, row=row)
    if name_id:
        yield Target(label=label, id=name_id, row=row)
        yield Target(label=label, id=name_id, role=role, row=row)
    if not (label or name_id) and (row or role in VALUE_ROLES or role == "list"):
        yield Target(role=role, row=row)
        if role == "field" and element.value:  # Older runners give a placeholder only as the value.
            yield Target(role=role, row=row, value=element.value)


def _steadied(row: list[str], *, named: bool) -> tuple[str, ...]:
    texts = [
        steady_name(text) if place == 0 and not named else steady(text) for place, text in enumerate(row)
    ]
    if row and not any(map(_says_something, texts)):
        texts = [steady_name(row[0])] if not named else []
    return tuple(dict.fromkeys(filter(_says_something, texts)))


def _essential(
    element: Element, row: tuple[str, ...], everything: list[Element], *, named: bool
) -> tuple[str, ...]:
    """The texts that say which row this is, without prose, states, repeats and actions every row offers."""
    actions = {
        other.label
        for other in everything
        if other.holder and other.is_control and other.cell != element.cell and other.label in row
    }
    own = f", {steady(element.label)}, "
    texts = tuple(text for text in row if f", {text}, " not in own and not _is_joined(text, row))
    is_the_row = named and element.holder is None and element.cell >= 0
    tests: list[Callable[[str], bool]] = [
        lambda text: text not in actions,
        lambda text: not _STATE.fullmatch(text),
        lambda text: len(text) <= _PROSE,
    ]
    for keep in tests:
        texts = tuple(filter(keep, texts)) or (() if is_the_row else texts)
    return texts[:_MOST_TEXTS]


def _is_joined(text: str, row: tuple[str, ...]) -> bool:
    """Whether it only strings together other texts of the row, as in "Name, detail"."""
    rest = f", {text}, "
    for part in sorted((*row, TIME), key=len, reverse=True):
        if part != text:
            rest = rest.replace(f", {part}, ", ", ")
    return rest == ", "


def _says_something(text: str) -> bool:
    if TIME not in text:
        return bool(fold(text))
    return any(character.isalnum() for character in text.replace(TIME, ""))


def _has_twin(element: Element, everything: list[Element]) -> bool:
    label = steady(element.label)
    return any(
        e.index != element.index and e.role == element.role and steady(e.label) == label for e in everything
    )
