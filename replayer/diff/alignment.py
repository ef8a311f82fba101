"""Pairs the steps of two sessions, when either may have steps that the other lacks."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence

from lab.screens.volatile import steady
from recorder.records import RecordedStep
from replayer.diff.screens import Rules
from replayer.diff.sequences import stretches

Pair = tuple[RecordedStep | None, RecordedStep | None]
Key = Callable[[RecordedStep], Hashable]


def align(a: Sequence[RecordedStep], b: Sequence[RecordedStep], rules: Rules) -> Iterator[Pair]:
    """The surest likeness first; each weaker one only pairs what lies between the pairs already made."""

    def on_the_same_screen(step: RecordedStep) -> Hashable:
        return sameness(step, rules), step.before and step.before.fingerprint

    keys: list[Key] = [
        lambda step: (on_the_same_screen(step), step.status),
        on_the_same_screen,
        lambda step: sameness(step, rules),
        lambda step: (step.phase, step.summary),
        lambda step: (step.phase, _verb(step), step.before and steady(step.before.title)),
    ]
    return _aligned(a, b, keys)


def sameness(step: RecordedStep, rules: Rules) -> str:
    """Equal for steps that do the same to the same element, however the plain taps among them spell it."""
    details = step.action.get(_verb(step))
    is_plain_tap = _verb(step) == "tap" and not (
        isinstance(details, dict) and {"double", "hold"} & {*details}
    )
    if is_plain_tap and step.aim:
        details = None
    meant = [step.phase, _verb(step), details, step.aim and step.aim.selector]
    return rules.comparable(json.dumps(meant, sort_keys=True))


def _verb(step: RecordedStep) -> str:
    """An action is stored with its verb first."""
    return next(iter(step.action), "")


def _aligned(a: Sequence[RecordedStep], b: Sequence[RecordedStep], keys: Sequence[Key]) -> Iterator[Pair]:
    if not (a and b and keys):
        yield from ((step, None) for step in a)
        yield from ((None, step) for step in b)
        return
    for alike, of_a, of_b in stretches(a, b, keys[0]):
        yield from zip(of_a, of_b, strict=True) if alike else _aligned(of_a, of_b, keys[1:])
