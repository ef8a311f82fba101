"""The values of switches, sliders and steppers, as screens and steps spell them."""

import re

_STATES = dict.fromkeys(("on", "true", "yes", "1"), "on") | dict.fromkeys(("off", "false", "no", "0"), "off")
NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def switch_state(text: str) -> str | None:
    return _STATES.get(text.lower())


def number_in(text: str) -> float | None:
    numbers = NUMBER.findall(text)
    return float(numbers[0]) if len(numbers) == 1 else None


def share_of(text: str) -> float | None:
    number = number_in(text)
    share = number / 100 if number is not None and "%" in text else number
    return share if share is not None and 0 <= share <= 1 else None
