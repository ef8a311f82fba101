"""Text that changes by itself as time passes."""

import re
from functools import lru_cache

TIME = "<time>"

_CLOCK = r"(?<![\d:.])\d{1,2}:[0-5]\d(?::[0-5]\d)?(?![\d]|:\d)(?:\s?[ap]\.?m\b\.?)?"
_UNIT = r"(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?|mo|months?|y|yrs?|years?)"
_SHORT_AGE = r"\d{1,2}[smhdw]"
_VOLATILE = re.compile(
    rf"""
      (?:\b(?:today|yesterday),?\s(?:at\s)?)? {_CLOCK}
    | \b(?:\d+\s?|an?\s|a\sfew\s){_UNIT}\.?\sago\b
    | \bin\s\d+\s?(?:secs?|seconds?|mins?|minutes?|hrs?|hours?)\b
    | \bjust\snow\b
    | \b(?:vor|hace|há|il\sy\sa)\s\d+\s(?:se[ckg]|min|st[du]|h|tag|d[ií]a|jour|woche|sem)\w*
    | (?<!\d)\d+\s?(?:秒|分|分钟|時間|小时|日|天)前
    # These are ordinary words and sizes too, so they count only as a whole part of a label.
    | (?:^|(?<=[,·•⸱]\s)) (?-i:{_SHORT_AGE}|now|[Yy]esterday) (?=$|,|\s[·•⸱])
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MAY_BE_VOLATILE = re.compile(r"\d(?::\d|\s?[^\W\d])|now|Now|ago|esterday")
_CHOSEN_TIME = re.compile(rf"{_CLOCK}|(?-i:{_SHORT_AGE})$", re.IGNORECASE)


@lru_cache(maxsize=2048)  # Most texts of a screen were on the one before it.
def steady(text: str) -> str:
    """The text with each clock time and relative time replaced by `<time>`."""
    return _VOLATILE.sub(TIME, text) if _MAY_BE_VOLATILE.search(text) else text


def steady_name(text: str) -> str:
    """As `steady`, for the name of a control or row. One that starts with a time is an alarm or a slot."""
    return text if _CHOSEN_TIME.match(text) else steady(text)
