"""Whether a field is still the same one, and whether it holds what was typed."""

import re
import unicodedata
from collections import Counter
from operator import attrgetter

from lab.screens.screen import Element, Screen

_SEPARATORS = " -()/"  # What an input mask may add anywhere. A point or comma could change an amount.
_GROUPED = re.compile(r"(?<![\d.,'])[1-9]\d{0,2}([.,'])(?:\d{2,3}\1)*\d{3}(?!\d|\1)")
_ZERO_CENTS = re.compile(r"(?<=\d)[.,]00?(?=\D*$)|(?<=[.,]\d)0(?=\D*$)")
_NARROW = 90  # Points. A box for one character, or for one group of a card's digits.
_NAMES = attrgetter("role", "label", "id", "placeholder")
_SMART = str.maketrans("‘’“”–—", "''\"\"--")


def same_field(one: Element, other: Element) -> bool:
    if _NAMES(one) != _NAMES(other):
        return False
    return one.row == other.row or one.role == "search"  # A search bar gains a Cancel button.


def took(before: str, text: str, shown: str, *, verbatim: bool = False) -> bool:
    """Returns whether the text went in whole at the cursor, however the field has dressed it.

    Dressing is spaces, a mask's separators, currency signs, grouping in threes and zero cents. Unless the
    text is `verbatim`, capitals and smart quotes may differ too.
    """
    if not verbatim:
        before, text, shown = map(_plain, (before, text, shown))
    at = shown.find(text)
    while at >= 0 and len(shown) == len(before) + len(text):
        if shown[:at] + shown[at + len(text) :] == before:
            return True
        at = shown.find(text, at + 1)
    if re.match(r"[^\w-]*-", shown) and not re.match(r"[^\w-]*-", before + text):
        return False  # That is a minus sign.
    # A mark that was typed is a decimal mark, and so cannot also be grouping.
    wanted, ungrouped = _ungrouped(before, text) + text, _ungrouped(shown, text)
    readings = (shown, ungrouped, _ZERO_CENTS.sub("", ungrouped))
    return any(_is_dressed(each, reading) for each in (before + text, wanted) for reading in readings)


def lost_keys(wanted: str, shown: str) -> bool:
    """Returns whether the field shows only keys that were typed, with some missing or out of order."""
    keys, held = (Counter(filter(str.isalnum, _plain(each))) for each in (wanted, shown))
    in_order = [*filter(str.isalnum, _plain(wanted))] == [*filter(str.isalnum, _plain(shown))]
    return held <= keys and (not in_order or len(shown) < len(wanted))


def boxes_from(screen: Screen, field: Element) -> list[Element]:
    """Returns the field and the like ones to its right, if they are the boxes of one code. Else nothing."""
    _, y, width, height = field.rect
    boxes = [
        each
        for each in screen.elements
        if each.is_input and each.index >= field.index
        if max(abs(each.rect.y - y), abs(each.rect.width - width), abs(each.rect.height - height)) <= 2
    ]
    return boxes if len(boxes) > 1 and width <= _NARROW else []


def _plain(text: str) -> str:
    return re.sub(r"[^\S\n]", " ", unicodedata.normalize("NFC", text).translate(_SMART).lower())


def _ungrouped(text: str, typed: str) -> str:
    return _GROUPED.sub(lambda found: found[0] if found[1] in typed else found[0].replace(found[1], ""), text)


def _is_dressed(wanted: str, shown: str) -> bool:
    keys = iter(wanted)
    upcoming = next(keys, None)
    for char in shown:
        if char == upcoming:
            upcoming = next(keys, None)
        elif char not in _SEPARATORS and unicodedata.category(char) not in ("Sc", "Zs", "Cf"):
            return False
    return upcoming is None
