"""What a recording shows of a row: where its list had it, and which of its texts come and go."""

import re
from collections import defaultdict
from collections.abc import Iterable

from lab.screens.privacy.tokens import has_token
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.screens.volatile import TIME, steady, steady_name
from lab.session.namesakes import is_in_a_row, place_of
from lab.session.observing.lists import long_lists
from lab.tasks.actions import Listed
from lab.tasks.placeholders import escape, names_in
from replayer.flows.parameters import Parameters

_LONGEST_NEIGHBOUR = 60
_LATEST = 3  # Texts at the end of a conversation. A link or "Delivered" may follow the last message.
_FEWEST_TIMES = 3
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?:\s?([ap])\.?m\.?)?", re.IGNORECASE)
_DAY = re.compile(
    r"(?:to|yester|mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|mon|tue|wed|thu|fri|sat|sun"
    r"|\d{1,4}[./-]\d{1,2}(?:[./-]\d{1,4})?|\w{3,9}\.? \d{1,2}(?:, \d{4})?|\d{1,2}\.? \w{3,9}\.?(?: \d{4})?",
    re.IGNORECASE,
)


def listed_as(screen: Screen, element: Element, target: Target, parameters: Parameters) -> Listed | None:
    """`target` is as the flow spells it. None if it does not go by its row's name."""
    place = place_of(screen, element)
    if not (place.name and is_in_a_row(screen, element, target)):
        return None
    texts = {fold(steady_name(parameters.as_shown(text))): text for text in (target.label, *target.row)}
    name = texts.get(fold(place.name))
    if any(map(names_in, texts.values())):
        return Listed(name=name) if name else None  # Another value means another place in the list.
    if not any(fold(place.name) in text for text in texts):
        return None
    around = {"under": "" if _is_a_day(place.under) else place.under}
    if long_lists(screen):
        around |= {"after": place.after, "before": place.before}
    fit = {
        key: text for key, text in around.items() if len(text) <= _LONGEST_NEIGHBOUR and not has_token(text)
    }
    return Listed(name=name or escape(place.name), **{key: escape(text) for key, text in fit.items()})


def as_wary_as(listed: Listed, target: Target, *, risk_ahead: bool) -> Listed:
    """A row in another section may have moved, or be a namesake. Only risk makes that worth a stop.

    Likewise, on the way to a risky step a row that one text names is not taken on its neighbours' word.
    """
    if not risk_ahead:
        return listed.model_copy(update={"under": ""})
    return Listed(name=listed.name, under=listed.under) if set(target.row) <= {listed.name} else listed


class RowHistory:
    """All that a session saw, which shows which texts of a row come and go."""

    def __init__(self, screens: Iterable[Screen]) -> None:
        self._lasting: dict[tuple[str, ...], list[set[str]]] = {}  # By list, each row's constant texts.
        self._messages: dict[str, set[str]] = defaultdict(set)  # By conversation, its latest ones.
        for screen in screens:
            rows = _rows(screen)
            lasting = self._lasting.setdefault(_list_of(screen, rows), [set(row) for row in rows])
            for texts, row in zip(lasting, rows, strict=True):
                texts.intersection_update(row)
            self._note_conversation(screen)

    def passing_texts(self, screen: Screen, element: Element) -> set[str]:
        """Those of the row's texts that are no part of its identity, with `<time>` for their times."""
        name, row = place_of(screen, element).name, screen.row_of(element)
        others = {text for text in row[1:] if text != name and not has_token(text)}
        passing = {text for text in others if self._is_preview(text, name)}
        if passing:
            passing |= set(filter(_is_a_day, others))
        rows = _rows(screen)
        own = [place for place, each in enumerate(rows) if each[:1] == row[:1]]
        if len(own) == 1 and (lasting := self._lasting.get(_list_of(screen, rows))):
            passing |= others - lasting[own[0]]
        return set(map(steady, passing))

    def _is_preview(self, text: str, name: str) -> bool:
        gist = fold(text).removeprefix("You: ").rstrip("….")
        return bool(gist) and any(gist in message for message in self._messages.get(name, ()))

    def _note_conversation(self, screen: Screen) -> None:
        """One has a name and a field that stay put, and messages that scroll."""
        fixed = [each for each in screen.elements if not each.scroller]
        if any(each.role == "field" for each in fixed):
            texts = sorted((e for e in screen.elements if e.scroller and e.label), key=lambda e: e.rect.y)
            for name in {screen.title, *(each.label for each in fixed)} - {""}:
                self._messages[name].update(fold(each.label) for each in texts[-_LATEST:])


def scheduled_time(screen: Screen, element: Element) -> str:
    """The row's time, if the list's times rise as a timetable's do. An inbox's fall, and keep changing."""
    times = [found for row in _rows(screen) if (found := _clock_in(row))]
    minutes = [_minute_of_day(each) for each in times]
    own = _clock_in(screen.row_of(element)) if element.cell >= 0 else None
    return own.string if own and len(set(minutes)) >= _FEWEST_TIMES and minutes == sorted(minutes) else ""


def _clock_in(row: tuple[str, ...]) -> re.Match[str] | None:
    return next(filter(None, map(_CLOCK.fullmatch, row)), None)


def _minute_of_day(clock: re.Match[str]) -> int:
    hour, half = int(clock[1]), (clock[3] or "").lower()
    return 60 * (hour % 12 + 12 * (half == "p") if half else hour) + int(clock[2])


def _list_of(screen: Screen, rows: list[tuple[str, ...]]) -> tuple[str, ...]:
    return screen.app, screen.title, *(row[0] for row in rows)


def _is_a_day(text: str) -> bool:
    return TIME in steady(text) or bool(_DAY.fullmatch(text))


def _rows(screen: Screen) -> list[tuple[str, ...]]:
    cells = {each.cell: each for each in (*screen.elements, *screen.offscreen) if each.cell >= 0}
    return [row for cell in sorted(cells) if (row := screen.row_of(cells[cell]))]
