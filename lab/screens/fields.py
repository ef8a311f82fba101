"""Whether a field is still the same one, and whether it holds what was typed."""

import unicodedata

from lab.screens.screen import Element

_SEPARATORS = " -()/\xa0"  # What an input mask may add. A point or comma would change an amount.
_SMART = str.maketrans("‘’“”–—", "''\"\"--")


def same_field(one: Element, other: Element) -> bool:
    if (one.role, one.label, one.id, one.placeholder) != (
        other.role,
        other.label,
        other.id,
        other.placeholder,
    ):
        return False
    return one.row == other.row or one.role == "search"  # A search bar gains a Cancel button.


def took(before: str, text: str, shown: str, *, verbatim: bool = False) -> bool:
    """The text went in whole at the cursor, give or take a mask's separators.

    Unless it is `verbatim`, capitals and smart quotes may differ too.
    """
    if not verbatim:
        before, text, shown = (
            unicodedata.normalize("NFC", s).translate(_SMART).lower() for s in (before, text, shown)
        )
    at = shown.find(text)
    while at >= 0 and len(shown) == len(before) + len(text):
        if shown[:at] + shown[at + len(text) :] == before:
            return True
        at = shown.find(text, at + 1)
    if shown.startswith("-") and not (before + text).startswith("-"):
        return False  # That is a minus sign.
    wanted = iter(before + text)
    upcoming = next(wanted, None)
    for char in shown:
        if char == upcoming:
            upcoming = next(wanted, None)
        elif char not in _SEPARATORS:
            return False
    return upcoming is None
