"""The differences between two screens that a person would care about."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from lab.screens.digest import describe
from lab.screens.geometry import Rect
from lab.screens.privacy.tokens import KEYED_TOKEN
from lab.screens.screen import Element, Screen, meaning, read_screen
from lab.screens.text import quote
from lab.screens.tree import parse_source
from lab.screens.version import RULES
from lab.screens.volatile import steady
from recorder.records import RecordedStep, Session, StoredScreen
from recorder.store import Store
from replayer.diff.sequences import stretches

if TYPE_CHECKING:
    from lab.screens.regions import Region

MOST_LISTED = 12
VALUE = "<value>"
_TOO_LONG_FOR_CHANCE = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """One element, or one fact about the whole screen. A side that lacks it is the empty string."""

    expected: str
    actual: str
    expected_rect: Rect | None = None
    actual_rect: Rect | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """What does not count, besides clocks, relative times and where things are drawn."""

    ignore: Sequence["Region"] = ()
    same_key: bool = True  # Tokens made with different redaction keys say nothing but their kind.
    varying: frozenset[str] = frozenset()  # The run-time values of both sides, such as each `${unique}`.

    def comparable(self, text: str) -> str:
        text = value_pattern(self.varying).sub(VALUE, text) if self.varying else text
        return text if self.same_key else KEYED_TOKEN.sub(r"[\1]", text)

    def between(self, one: frozenset[str], other: frozenset[str]) -> "Rules":
        """Returns the rules for two sessions that had these run-time values."""
        return replace(self, varying=frozenset() if one == other else one | other)


@lru_cache(maxsize=32)
def value_pattern(values: frozenset[str]) -> re.Pattern[str]:
    """Finds each value, also inside JSON. A short one does not count as part of a longer word or number."""

    def apart(end: str, look: str, text: str) -> str:
        if end.isdigit():
            return rf"(?{look}!\d)"
        return rf"(?{look}![^\W\d])" if end.isalpha() and len(text) < _TOO_LONG_FOR_CHANCE else ""

    texts = {each for value in values if value for each in (value, json.dumps(value)[1:-1])}
    found = (
        apart(text[0], "<", text) + re.escape(text) + apart(text[-1], "", text)
        for text in sorted(texts, key=lambda text: (-len(text), text))
    )
    return re.compile("|".join(found) or "(?!)", re.IGNORECASE)


def stored_screen(store: Store, screen: StoredScreen) -> Screen:
    return read_screen(parse_source(store.tree(screen.id)))


def current_steps(store: Store, session: Session) -> list[RecordedStep]:
    """The session's steps, with the digests, fingerprints and targets that today's rules give them."""
    steps = store.steps(session.start.id)
    if session.start.rules == RULES:
        return steps
    from replayer.rederiving import Rederiver  # It loads pydantic, which most diffs can do without.

    return list(map(Rederiver(store).step, steps))


def screen_changes(expected: Screen, actual: Screen, rules: Rules) -> list[Change]:
    if (expected.app, expected.fingerprint) == (actual.app, actual.fingerprint):
        return []
    ignored = []
    if rules.ignore:
        from lab.screens.regions import declared_areas  # It loads pydantic, which most diffs can do without.

        ignored = declared_areas(expected, rules.ignore) + declared_areas(actual, rules.ignore)
    old, new = _counted(expected, ignored), _counted(actual, ignored)
    changes = [
        Change(expected=was, actual=now)
        for was, now in zip(_facts(expected), _facts(actual), strict=True)
        if rules.comparable(was) != rules.comparable(now)
    ]

    def key(element: Element) -> str:
        text = meaning(element)  # Its last character is the element's state.
        return rules.comparable(text[:-1]) + text[-1]

    holders = {id(element.holder): element.holder for element in (*old, *new) if element.holder}
    rows = {place: key(holder) for place, holder in holders.items()}

    def key_in_row(element: Element) -> tuple[str, str]:
        """So that a row that is gone takes its own Delete button with it, and not its neighbour's."""
        return key(element), rows.get(id(element.holder), "")

    for _, gone, come in stretches(old, new, key_in_row):
        for was, now in zip_longest(gone, come):
            if not (was and now and key(was) == key(now)):
                changes.append(_change(was, now))
    return changes


def change_lines(changes: Sequence[Change]) -> list[str]:
    lines = []
    for change in changes[:MOST_LISTED]:
        lines += [f"{sign} {text}" for sign, text in (("-", change.expected), ("+", change.actual)) if text]
    if len(changes) > MOST_LISTED:
        lines.append(f"and {len(changes) - MOST_LISTED} more")
    return lines


def _counted(screen: Screen, ignored: Sequence[Rect]) -> list[Element]:
    def is_ignored(element: Element) -> bool:
        overlaps = (area.intersect(element.area) for area in ignored)
        return any(overlap and overlap.area * 2 >= element.area.area for overlap in overlaps)

    return [element for element in screen.elements if not is_ignored(element)]


def _facts(screen: Screen) -> tuple[str, ...]:
    # A title that an element spells out is compared, or ignored, as that element.
    spelled = any(element.label == screen.title for element in screen.elements)
    return (
        f"the app {screen.app}",
        f"the title {quote(steady(screen.title), 80)}" if screen.title and not spelled else "",
        "an alert" if screen.alert else "",
        "the keyboard" if screen.keyboard else "",
        f"a {screen.problem} snapshot" if screen.problem else "",
    )


def _change(was: Element | None, now: Element | None) -> Change:
    expected, actual = _spelled(was), _spelled(now)
    if was and now and expected == actual:
        expected, actual = _in_full(was), _in_full(now)
    return Change(
        expected=expected,
        actual=actual,
        expected_rect=was.rect if was else None,
        actual_rect=now.rect if now else None,
    )


def _spelled(element: Element | None) -> str:
    if element is None:
        return ""
    is_named_row = element.role == "cell" and element.label
    words = [f"cell {quote(element.label, 80)}" if is_named_row else describe(element)]
    if element.value and not element.label.endswith(element.value):
        words.append(f"= {quote(element.value, 80)}")
    if element.selected:
        words.append("(selected)")
    if not element.enabled:
        words.append("(disabled)")
    return " ".join(words)


def _in_full(element: Element) -> str:
    """For two elements whose difference lies in an id, a hint or the far end of a long text."""
    texts = dict.fromkeys((element.label, element.value, element.placeholder, *element.inner))
    name = f" with id {quote(element.id)}" if element.id else ""
    return " ".join([element.role, *(quote(text) for text in texts if text)]) + name
