"""The ways to describe an element, the most readable first."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from lab.screens.element import VALUE_ROLES, Element
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.screens.volatile import TIME, is_date, steady, steady_name

_PROSE = 80
_MOST_TEXTS = 4
_MOST_READ = 32
# A bare count, a setting or an icon. "$5" and "#101" say which row it is.
_STATE = re.compile(r"\W*+|[\s(·•⸱]*+(on|off|\d{1,3}[%+]?)[\s)]*+", re.IGNORECASE)
_GLYPH = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]")  # A character of an icon font.


def descriptions(element: Element, everything: list[Element]) -> Iterator[Target]:
    """Yields targets for an element. Each names its row, so that none can slide to another row."""
    name = element.label if fold(element.label) else ""
    label = steady_name(name) if element.is_control else steady(name)
    if not _says_something(label) or (element.picks_time and element.id):
        label = element.placeholder if fold(element.placeholder) else ""
    name_id = element.id if steady(element.id) == element.id and fold(element.id) else ""
    whole_row = [text for text in element.surroundings.row_of(element)[:_MOST_READ] if fold(text)]
    steadied = [steady(text) for text in whole_row]
    # A time that leads a row names it, as in a list of alarms. A date does so only if nothing else can.
    has_words = any(_says_something(text) for text in steadied[1:] if text != steady(name))
    if whole_row and whole_row[0] != name and not (has_words and is_date(whole_row[0])):
        steadied[0] = steady_name(whole_row[0])
    own = (label, steady(name))
    row = tuple(dict.fromkeys(text for text in steadied if _says_something(text) and text not in own))

    for texts in dict.fromkeys((_essential(element, row, everything, named=bool(label)), row)):
        yield from _forms(element, label, name_id, texts)
    # Among look-alikes a time is the identity: this call or slot, not the one beside it.
    if _has_twin(element, everything):
        yield from _forms(element, name or label, name_id, tuple(text for text in whole_row if text != name))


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


def _essential(
    element: Element, row: tuple[str, ...], everything: list[Element], *, named: bool
) -> tuple[str, ...]:
    """Returns the texts that tell this row apart: no prose, states, repeats or actions that all rows have."""
    offered = Counter(other.label for other in everything if other.is_control and other.label in row)
    actions = {label for label, count in offered.items() if count > 1}
    own = f", {steady(element.label)}, "
    texts = tuple(
        text for text in row if not (f", {text}, " in own or _is_joined(text, row) or _GLYPH.fullmatch(text))
    )
    is_the_row = named and element.holder is None and element.cell >= 0
    if is_the_row:
        actions |= {other.label for other in everything if other.holder is element and other.is_control}
    if element.holder and element.holder.role == "stepper":
        actions |= {other.label for other in everything if other.holder is element.holder}
    if named and element.is_input and element.cell < 0:  # Send, Clear and Dictate come and go as one types.
        texts = tuple(text for text in texts if text not in offered)
    tests: list[Callable[[str], bool]] = [
        lambda text: text not in actions,
        lambda text: not _STATE.fullmatch(text),
        lambda text: len(text) <= _PROSE,
    ]
    # A row's lead text is its name, whatever it looks like.
    lead = () if is_the_row else texts[:1]
    for keep in tests:
        texts = tuple(text for text in texts if keep(text) or text in lead)
    return texts[:_MOST_TEXTS]


def _is_joined(text: str, row: tuple[str, ...]) -> bool:
    """Says whether it only strings together other texts of the row, as in "Name, detail"."""
    rest = f", {text}, "
    for part in sorted((*row, TIME), key=len, reverse=True) if ", " in text else ():
        if part != text:
            rest = rest.replace(f", {part}, ", ", ")
    return rest == ", "


def _says_something(text: str) -> bool:
    if TIME not in text:
        return bool(fold(text))
    return any(character.isalnum() for character in text.replace(TIME, ""))


def _has_twin(element: Element, everything: list[Element]) -> bool:
    label = steady(element.label)
    peers = (other for other in everything if other.role == element.role and other.index != element.index)
    return any(steady(other.label) == label for other in peers)
