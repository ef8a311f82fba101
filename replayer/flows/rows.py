"""Describes a recorded row for a step's `listed`."""

import re
from collections.abc import Iterable, Sequence

from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold, has_part
from lab.screens.volatile import TIME, is_date, steady, steady_name
from lab.session.listed import Row, is_in_a_row, parts_of, read_row, shows
from lab.tasks.actions import Listed
from lab.tasks.placeholders import escape, names_in
from lab.tasks.upgrading import ANY
from replayer.flows.naming import all_elements
from replayer.flows.parameters import Parameters


def describe_row(
    screen: Screen,
    element: Element,
    target: Target,
    parameters: Parameters,
    *,
    again: Sequence[Row] = (),
    typed: Iterable[str] = (),
) -> Listed | None:
    """Returns all that the element's row shows, or None if it is in no row.

    `again` is the row in other recordings. `typed` is what earlier steps typed: a row that shows one of those
    texts is the flow's own work, and will have another time in each run.
    """
    row = read_row(screen, element)
    if not (is_in_a_row(screen, element) and (row.name or target.row) and row.texts):
        return None
    peers = [each for each in all_elements(screen) if each.role == element.role and each is not element]
    if element.is_input and all(each.label != element.label for each in peers):
        return None  # A form's field is no record.
    is_new = any(shows(row, text) for text in typed)

    def tells_it_apart(text: str) -> bool:
        others = (read_row(screen, each) for each in peers if each.scroller is element.scroller)
        return not is_new and _has_fixed_time(text) and any(text not in (o.header, *o.texts) for o in others)

    def spelled(text: str, elsewhere: list[tuple[str, ...]]) -> str:
        if all(text in each for each in elsewhere) and (parameters.names(text) or tells_it_apart(text)):
            return parameters.template(text)
        stays = all(steady(text) in map(steady, each) for each in elsewhere)
        return parameters.template(steady(text)) if stays else ANY

    def described(own: tuple[str, ...], elsewhere: list[tuple[str, ...]]) -> tuple[str, ...]:
        texts = [spelled(text, elsewhere) for text in own]
        return (*texts, *[ANY] * (max(map(len, elsewhere), default=0) - len(own)))

    header = spelled(row.header, [(each.header,) for each in again])
    inputs = [t for t in (target.label, *target.row) if names_in(t) and shows(row, parameters.as_shown(t))]
    return Listed(
        name=_spelled_name(row.name, target, parameters),
        under="" if header == ANY else header,
        texts=described(row.texts, [each.texts for each in again]),
        ids=described(row.ids, [each.ids for each in again]),
        recorded_for=tuple(escape(parameters.filled(text)) for text in inputs),
    )


def _spelled_name(name: str, target: Target, parameters: Parameters) -> str:
    """Returns the row's name as the flow spells it, or "" unless the target goes by that name."""
    texts = {fold(steady_name(parameters.as_shown(text))): text for text in (target.label, *target.row)}
    if spelled := name and (texts.get(fold(name)) or texts.get(fold(parts_of(name)[0]))):
        return spelled
    is_part = name and any(has_part(text, fold(name)) for text in texts)
    return escape(name) if is_part and not any(map(names_in, texts.values())) else ""


def _has_fixed_time(text: str) -> bool:
    """A date or a clock time can stay the same for a record. An age such as "5m ago" cannot."""
    times = re.fullmatch("(.+?)".join(map(re.escape, steady(text).split(TIME))), text, re.DOTALL)
    return bool(times and any(is_date(each) or re.search(r"\d:\d\d", each) for each in times.groups()))
