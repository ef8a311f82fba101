"""`draw`: inputs whose values the seed picks. A key may name several that go together."""

import hashlib
from collections.abc import Mapping, Sequence

Choice = str | tuple[str, ...]
Draws = dict[str, tuple[Choice, ...]]


def checked_draws(draws: Draws) -> Draws:
    for key, choices in draws.items():
        if not choices:
            raise ValueError(f"{key!r} has no values to draw from; list some")
        for choice in choices:
            if len(_values(choice)) != len(_names(key)):
                raise ValueError(f"each value of {key!r} needs one text for each of its names")
    return draws


def first_values(draws: Mapping[str, Sequence[Choice]]) -> dict[str, str]:
    return {
        name: value for key, choices in dict(draws).items() for name, value in _row(key, choices[0]).items()
    }


def drawn_values(draws: Draws, seed: str) -> dict[str, str]:
    """A hash picks them, so that they are the same under every Python."""
    picks = {key: int.from_bytes(hashlib.sha256(f"{seed} {key}".encode()).digest()) for key in draws}
    return first_values({key: [choices[picks[key] % len(choices)]] for key, choices in draws.items()})


def left_to_draw(draws: Draws, given: Mapping[str, str]) -> Draws:
    """A value that is given leaves only the choices that hold it, or none."""
    fitting = {
        key: tuple(each for each in choices if all(given.get(n, v) == v for n, v in _row(key, each).items()))
        for key, choices in draws.items()
    }
    return {key: choices for key, choices in fitting.items() if choices}


def _row(key: str, choice: Choice) -> dict[str, str]:
    return dict(zip(_names(key), _values(choice), strict=True))


def _names(key: str) -> list[str]:
    return [name.strip() for name in str(key).split(",")]


def _values(choice: Choice) -> Sequence[str]:
    return [choice] if isinstance(choice, str) else choice
