"""Text that changes by itself as time passes."""

import re
from functools import lru_cache

TIME = "<time>"

_CLOCK = r"(?<![\d:.])\d{1,2}:[0-5]\d(?::[0-5]\d)?(?![\d]|:\d)(?:\s?[ap]\.?m\b\.?)?"
_UNIT = r"(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?|mo|months?|y|yrs?|years?)"
_SHORT_AGE = r"\d{1,2}[smhdw]"
_DAY, _MONTH, _YEAR = r"(?:[12]\d|3[01]|0?[1-9])", r"(?:1[0-2]|0?[1-9])", r"(?:19|20)\d\d"
# Each language's own case is required, since "may", "march" and "Mars" are other words too.
_CAPITALISED_MONTHS = (
    "January February March April May June July August September October November December "
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Januar Februar März Mai Juni Juli "
    "Oktober Dezember Okt Dez"
)
_LOWER_CASE_MONTHS = (
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre "
    "janv févr avr juil sept oct nov déc ene feb abr jun jul dic "
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre "
    "janeiro fevereiro março maio junho julho setembro outubro novembro dezembro "
    "gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre "
    "januari februari maart april mei juni juli augustus september oktober november december"
)
_MONTH_NAME = "(?-i:{})\\b".format(
    "|".join(f"{_CAPITALISED_MONTHS} {_CAPITALISED_MONTHS.upper()} {_LOWER_CASE_MONTHS}".split())
)
_DATE = rf"""
    (?:\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,?\s)?
    (?: (?<![\w./#-]) (?:
              {_YEAR}(?:-{_MONTH}-|/{_MONTH}/|\.\s?{_MONTH}\.\s?){_DAY}
            | {_DAY}(?:-{_DAY}-|\.\s?{_MONTH}\.\s?){_YEAR}
            | {_DAY}/{_DAY}/(?:19|20)?\d\d
            | (?=\d\d\.\d\d\.){_DAY}\.{_MONTH}\.\d\d
            | {_DAY}-{_MONTH_NAME}-(?:19|20)?\d\d
            | {_DAY}(?:st|nd|rd|th|er|\.)?\s(?:of\s|de\s)?{_MONTH_NAME}(?:\.?,?\s(?:de\s)?{_YEAR})?
            | {_MONTH_NAME}\.?\s{_DAY}(?:st|nd|rd|th)?(?:,?\s{_YEAR})?
        ) (?!\w|[./:-]\d)
      | (?<!\d)(?:{_YEAR}[年년]\s?)?{_MONTH}[月월]\s?{_DAY}[日일]
    )
"""
_VOLATILE = re.compile(
    rf"""
      {_DATE} (?:,?\s(?:at\s)?{_CLOCK})?
    | (?:\b(?:today|yesterday),?\s(?:at\s)?)? {_CLOCK}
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
_MAY_BE_VOLATILE = re.compile(  # It spares most texts the long pattern.
    r"\d(?:[:./-]\d|[.-]?\s?[^\W\d]|\. \d)|now|Now|ago|esterday"
    r"|(?=[ADFJMNOS])(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w*\.?\s\d"
)
_CHOSEN_TIME = re.compile(rf"{_CLOCK}|(?-i:{_SHORT_AGE})$", re.IGNORECASE)
_DATE_ALONE = re.compile(_DATE, re.IGNORECASE | re.VERBOSE)


@lru_cache(maxsize=2048)  # Most texts of a screen were on the one before it.
def steady(text: str) -> str:
    """Returns the text with each date, clock time and relative time replaced by `<time>`."""
    return _VOLATILE.sub(TIME, text) if _MAY_BE_VOLATILE.search(text) else text


def steady_name(text: str) -> str:
    """Returns `steady(text)`, unless a time starts the text (an alarm) or a date is all of it."""
    steadied = steady(text)
    return text if steadied != text and (_CHOSEN_TIME.match(text) or is_date(text)) else steadied


def is_date(text: str) -> bool:
    return bool(_DATE_ALONE.fullmatch(text))


def has_time(text: str) -> bool:
    """Says whether the text has a clock time or a relative time, as opposed to a date."""
    return TIME in steady(_DATE_ALONE.sub("", text))
