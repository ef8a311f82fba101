"""Finds card numbers, however their digits are grouped."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from lab.screens.privacy.spans import Span

LONGEST_CARD = 19
DATE_AND_CODE = 8  # The most digits that an expiry date and a security code add.

_MARK = r"(?:[^\w\s$€£¥₹%]|_)"
_RUN = re.compile(rf"[0-9](?:(?:\s{{0,40}}+{_MARK}){{0,3}}+\s{{0,40}}+[0-9])*")
_GROUP = re.compile(r"[0-9]+")
_UUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-f])", re.I)

# Leading digits and lengths that issuers use, and the big networks' share of them.
_ISSUED = re.compile(r"[456]\d{12}|[356]\d{13}|(?:[1356]\d|21)\d{13}|(?:2[2-7]|[3-9]\d)\d{14,17}")
_COMMON = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}")
_PRINTED = {(4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 4, 3)}
_YEAR_OR_ROUND = re.compile(r"(?:19|20)\d\d|\d+[05]0")
_DOUBLED = str.maketrans("0123456789", "0246813579")

_ORDINARY = re.compile(
    r"""(?<!\d)(?:
        (?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d | [0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d    # dates
      | (?<!\d[-/.])[0-3]\d([/.])[0-3]\d\3\d\d(?!\3\d)
      | (?<!\d:)[0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d{3,6})?)?(?!:\d)                        # times
      | \+\d(?:[ ().-]{0,2}\d){7,13}(?![ .-]?\d)                                          # phones
      | (?<!\d[-.])(?:1[-.])?\d{3}(?:\)[ ]?|[-.])\d{3}[-.]\d{4}(?![-.]\d)
      | -?\d{1,3}\.\d{4,8},[ ]-?\d{1,3}\.\d{4,8}                                          # places
      | (?<!\d[.,])(?:\d{1,3}(?:[.,]\d{3}){1,2}(?:[.,]\d\d)?|\d{1,5}[.,]\d\d)(?![.,]\d)   # amounts
      | (?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?!\.\d)                                          # addresses
    )(?!\d)""",
    re.VERBOSE,
)


class _Window(NamedTuple):
    """Neighbouring groups of digits that together could be a card."""

    groups: range
    rank: int  # Of two that overlap, the lower rank is the likelier reading.


def find_cards(text: str) -> Iterator[Span]:
    text = _UUID.sub("u" * 36, text)
    for run in _RUN.finditer(text):
        if run.end() - run.start() >= 13:
            yield from _cards_in(text, list(_GROUP.finditer(text, run.start(), run.end())))


def passes_luhn(digits: str) -> bool:
    summed = digits[-1::-2] + digits[-2::-2].translate(_DOUBLED)
    return (sum(summed.encode()) - ord("0") * len(digits)) % 10 == 0


def _cards_in(text: str, groups: list[re.Match[str]]) -> Iterator[Span]:
    def span(indexes: range) -> Span:
        digits = "".join(groups[index][0] for index in indexes)
        return Span(groups[indexes[0]].start(), groups[indexes[-1]].end(), "card", digits)

    taken: set[int] = set()
    rivals: list[_Window] = []
    for window in sorted(_windows(text, groups), key=lambda window: window.rank):
        if taken.isdisjoint(window.groups):
            taken.update(window.groups)
            rivals.append(window)
            yield span(window.groups)
        elif window.rank == rivals[-1].rank and window.rank in (1, 3):
            rivals.append(window)
    # Where two readings are equally likely, either may be the real card, so both are covered.
    for window in rivals:
        if left := [index for index in window.groups if index not in taken]:
            taken.update(left)
            yield span(range(left[0], left[-1] + 1))
    for index, group in enumerate(groups):
        if index not in taken and len(group[0]) > 15:
            yield from _glued(group)


def _windows(text: str, groups: list[re.Match[str]]) -> Iterator[_Window]:
    parts = [group[0] for group in groups]
    total = sum(map(len, parts))
    ordinary = _ordinary_digits(text, groups)
    if tuple(map(len, parts)) == (4, 4, 4, 3) and _COMMON.fullmatch("".join(parts) + "0"):
        yield _Window(range(4), 4)  # It lacks only its check digit, which the others give away.
    for first in range(len(parts)):
        digits = ""
        for stop in range(first + 1, len(parts) + 1):
            digits += parts[stop - 1]
            if len(digits) > LONGEST_CARD:
                break
            if len(digits) < 13 or not _ISSUED.fullmatch(digits):
                continue
            chosen = parts[first:stop]
            whole = len(chosen) == len(parts)
            common = bool(_COMMON.fullmatch(digits))
            at_an_end = first == 0 or stop == len(parts)
            likely = common or (at_an_end and total - len(digits) <= DATE_AND_CODE)
            printed = tuple(map(len, chosen)) in _PRINTED
            explained = ordinary[stop] - ordinary[first]
            if not passes_luhn(digits):
                # A mistyped card is one digit away from a real one.
                if printed and common and not all(map(_YEAR_OR_ROUND.fullmatch, chosen)):
                    yield _Window(range(first, stop), 4)
            elif printed or (len(chosen) == 1 and (common or not explained)):
                yield _Window(range(first, stop), 0 if whole else 1 if common else 2)
            elif _counts(chosen):
                continue
            elif explained < len(digits) and (whole or (likely and explained * 2 < len(digits))):
                yield _Window(range(first, stop), 3)


def _ordinary_digits(text: str, groups: list[re.Match[str]]) -> list[int]:
    """Running total, by group, of the digits that read as a date, time, phone number or amount."""
    covered: set[int] = set()
    for match in _ORDINARY.finditer(text, max(groups[0].start() - 1, 0), groups[-1].end()):
        covered.update(range(*match.span()))
    if len(groups) == 2 and groups[0][0] == "0" and text[groups[0].end()] == ".":
        covered.add(groups[1].start())  # A fraction, as a slider reports it.
    return [0, *accumulate(len(group[0]) if group.start() in covered else 0 for group in groups)]


def _counts(parts: list[str]) -> bool:
    """Days of a month, or the marks on an axis."""
    steps = {int(after) - int(before) for before, after in pairwise(parts)}
    return len(parts) > 3 and len(steps) == 1 and steps != {0}


def _glued(group: re.Match[str]) -> Iterator[Span]:
    """A card with its expiry date or some other number joined to one end."""
    digits = group[0]
    for size in (16, 15):
        for offset in (0, len(digits) - size):
            card = digits[offset : offset + size]
            if _COMMON.fullmatch(card) and passes_luhn(card):
                yield Span(group.start() + offset, group.start() + offset + size, "card", card)
