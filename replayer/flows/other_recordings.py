"""Finds a recorded row again in other recordings, which show what about it varies."""

from collections.abc import Sequence
from typing import NamedTuple

from lab.screens.rules import matching
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold, has_part
from lab.screens.volatile import steady
from lab.session.listed import Row, parts_of, read_row
from recorder.records import Phase
from recorder.store import Store
from replayer.diff.screens import stored_screen
from replayer.flows.naming import all_elements
from replayer.replay.script import read_script


class Sighting(NamedTuple):
    """The screen on which a step was taken, and what it touched, if it got that far."""

    screen: Screen
    element: Element | None


def sightings(store: Store, session_id: str) -> list[Sighting]:
    """Returns one for each step that touched something, and for the step that failed the session."""
    script, found = read_script(store, session_id), []
    for step in script.steps:
        if step.phase is not Phase.AGENT or not (step.before and step.before.fingerprint):
            continue
        screen = stored_screen(store, step.before)
        if step is script.deciding:
            found.append(Sighting(screen, None))
        elif step.aim and step.sent:
            touched = matching(all_elements(screen), Target.model_validate(step.aim.selector))
            found += [Sighting(screen, each) for each in touched[:1]]
    return found


def seen_again(screen: Screen, element: Element, recordings: Sequence[Sequence[Sighting]]) -> list[Row]:
    """Returns the element's row as each other recording had it. Its name must be unique on both screens."""
    if not (recordings and len(_alike(screen, element, screen)) == 1):
        return []
    own, rows = read_row(screen, element), list[Row]()
    for seen in recordings:
        found = [
            read_row(other, alike[0])
            for other, touched in seen
            if (other.app, steady(other.title)) == (screen.app, steady(screen.title))
            if len(alike := _alike(screen, element, other)) == 1 and touched in (None, alike[0])
        ]
        # A flow may change a row between two visits, so the closest one is taken for this step's.
        rows += sorted(found, key=lambda row: len({*row.texts, *row.ids} ^ {*own.texts, *own.ids}))[:1]
    return rows


def row_names(screen: Screen) -> set[str]:
    return {read_row(screen, each).name for each in all_elements(screen) if each.scroller}


def _alike(screen: Screen, element: Element, other: Screen) -> list[Element]:
    """Returns what has the element's role and row name on `other`, and its label unless that is the row's."""
    name = parts_of(read_row(screen, element).name)[0]
    pool = [each for each in all_elements(other) if each.role == element.role]
    if not has_part(element.label, fold(name)):
        pool = [each for each in pool if steady(each.label) == steady(element.label)]
    return [each for each in pool if parts_of(read_row(other, each).name)[0] == name]
