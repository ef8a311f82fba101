"""Describes a recorded row for a step's `listed`, without what other recordings show to vary."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold, has_part
from lab.screens.volatile import TIME, steady, steady_name
from lab.session.listed import ANY, Row, is_in_a_row, read_row, shows
from lab.tasks.actions import Listed
from lab.tasks.placeholders import escape, names_in
from replayer.flows.parameters import Parameters

_CLOCK = re.compile(r"\d:\d\d")


class Sighting(NamedTuple):
    """The screen on which a step of another recording was taken, and what it touched, if it got that far."""

    screen: Screen
    element: Element | None


def everything(screen: Screen) -> list[Element]:
    return [*screen.elements, *screen.offscreen, *(each for each in screen.scrollers if not each.ref)]


def seen_again(screen: Screen, element: Element, recordings: Iterable[Sequence[Sighting]]) -> list[Row]:
    """Returns the element's row as each other recording had it. Its name must be unique on both screens."""
    recordings, rows = list(recordings), []
    if not (recordings and len(_alike(screen, element, screen)) == 1):
        return []
    own = read_row(screen, element)
    for sightings in recordings:
        found = [
            read_row(other, alike[0])
            for other, touched in sightings
            if (other.app, steady(other.title)) == (screen.app, steady(screen.title))
            if len(alike := _alike(screen, element, other)) == 1 and touched in (None, alike[0])
        ]
        # A flow may change a row between two visits, so the closest one is taken for this step's.
        rows += sorted(found, key=lambda row: len({*row.texts, *row.ids} ^ {*own.texts, *own.ids}))[:1]
    return rows


def row_names(screen: Screen) -> set[str]:
    return {read_row(screen, each).name for each in everything(screen) if each.scroller}


def _spelled_name(name: str, target: Target, parameters: Parameters) -> str:
    """Returns the row's name as the flow spells it, or "" unless the target goes by that name."""
    texts = {fold(steady_name(parameters.as_shown(text))): text for text in (target.label, *target.row)}
    if name and fold(name) in texts:
        return texts[fold(name)]
    is_part = name and any(has_part(text, fold(name)) for text in texts)
    return escape(name) if is_part and not any(map(names_in, texts.values())) else ""


def describe_row(
    screen: Screen,
    element: Element,
    target: Target,
    parameters: Parameters,
    *,
    again: Sequence[Row] = (),
    typed: Iterable[str] = (),
) -> Listed | None:
    """Returns every text and id of the row, for a step on the way to a risky one. None if it is in no row.

    `again` is the row in other recordings. `typed` is what earlier steps typed: a row that shows one of those
    texts is the flow's own work, and will have another time in each run.
    """
    row = read_row(screen, element)
    if not (is_in_a_row(screen, element) and (row.name or target.row) and row.texts):
        return None
    if element.is_input and not any(each != element for each in _peers(screen, element)):
        return None  # A form's field is no record.
    is_new = not {fold(text) for text in row.texts}.isdisjoint(map(fold, typed))
    rivals = (
        [] if is_new else [screen.row_of(each) for each in everything(screen) if _is_rival(each, element)]
    )

    def spelled(text: str, elsewhere: list[tuple[str, ...]]) -> str:
        if all(text in each for each in elsewhere):
            telling = _has_fixed_time(text) and any(text not in each for each in rivals)
            return parameters.template(text if telling or parameters.names(text) else steady(text))
        return (
            parameters.template(steady(text))
            if all(steady(text) in map(steady, each) for each in elsewhere)
            else ANY
        )

    def described(own: tuple[str, ...], elsewhere: list[tuple[str, ...]]) -> tuple[str, ...]:
        texts = [spelled(text, elsewhere) for text in own]
        return (*texts, *[ANY] * (max(map(len, elsewhere), default=0) - len(own)))

    inputs = [text for text in (target.label, *target.row) if names_in(text)]
    stays = all(each.header == row.header for each in again)
    return Listed(
        name=_spelled_name(row.name, target, parameters),
        under=parameters.template(steady_name(row.header)) if stays else "",
        texts=described(row.texts, [each.texts for each in again]),
        ids=described(row.ids, [each.ids for each in again]),
        recorded_for=tuple(
            escape(parameters.filled(text)) for text in inputs if shows(row, parameters.as_shown(text))
        ),
    )


def _peers(screen: Screen, element: Element) -> list[Element]:
    return [each for each in everything(screen) if (each.role, each.label) == (element.role, element.label)]


def _is_rival(other: Element, element: Element) -> bool:
    return other.role == element.role and other.scroller is element.scroller


def _alike(screen: Screen, element: Element, other: Screen) -> list[Element]:
    """Returns what has the element's role and row name on `other`, and its label unless that is the row's."""
    name = read_row(screen, element).name
    pool = [each for each in everything(other) if each.role == element.role]
    if not has_part(element.label, fold(name)):
        pool = [each for each in pool if steady(each.label) == steady(element.label)]
    return [each for each in pool if read_row(other, each).name == name]


def _has_fixed_time(text: str) -> bool:
    """A date or a clock time can stay the same for a record. An age such as "5m ago" cannot."""
    times = re.fullmatch("(.+?)".join(map(re.escape, steady(text).split(TIME))), text, re.DOTALL)
    return bool(
        times
        and any(
            _CLOCK.search(each) or (len(each) > 3 and steady_name(each) == each) for each in times.groups()
        )
    )
