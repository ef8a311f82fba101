"""Pairs the steps of two sessions, when either may have steps that the other lacks."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher

from lab.screens.volatile import steady
from lab.tasks.actions import ANNOTATIONS
from recorder.records import Step
from replayer.diff.screens import Rules

Pair = tuple[Step | None, Step | None]
Key = Callable[[Step], Hashable]


def align(a: Sequence[Step], b: Sequence[Step], rules: Rules) -> Iterator[Pair]:
    """The surest likeness first; each weaker one only pairs what lies between the pairs already made."""

    def on_the_same_screen(step: Step) -> Hashable:
        return sameness(step, rules), step.before and step.before.fingerprint

    keys: list[Key] = [
        lambda step: (on_the_same_screen(step), step.status),
        on_the_same_screen,
        lambda step: sameness(step, rules),
        lambda step: (step.phase, step.summary),
        lambda step: (step.phase, _verb(step), step.before and steady(step.before.title)),
    ]
    return _aligned(a, b, keys)


def sameness(step: Step, rules: Rules) -> str:
    """Equal for steps that do the same to the same element, however the plain taps among them spell it."""
    details = step.action.get(_verb(step))
    is_plain_tap = _verb(step) == "tap" and not (
        isinstance(details, dict) and {"double", "hold"} & {*details}
    )
    if is_plain_tap and step.aim:
        details = None
    meant = [step.phase, _verb(step), details, step.aim and step.aim.selector]
    return rules.comparable(json.dumps(meant, sort_keys=True))


def _verb(step: Step) -> str:
    return next((key for key in step.action if key not in ANNOTATIONS), "")


def _aligned(a: Sequence[Step], b: Sequence[Step], keys: Sequence[Key]) -> Iterator[Pair]:
    if not (a and b and keys):
        yield from ((step, None) for step in a)
        yield from ((None, step) for step in b)
        return
    keys_a, keys_b = [*map(keys[0], a)], [*map(keys[0], b)]
    # What both begin with is paired as it stands. The matcher is quadratic, and prefers later, longer runs.
    start = next(
        (n for n, (x, y) in enumerate(zip(keys_a, keys_b, strict=False)) if x != y), min(len(a), len(b))
    )
    yield from zip(a[:start], b[:start], strict=True)
    a, b = a[start:], b[start:]
    matcher = SequenceMatcher(a=keys_a[start:], b=keys_b[start:], autojunk=False)
    for kind, a_start, a_end, b_start, b_end in matcher.get_opcodes():
        if kind == "equal":
            yield from zip(a[a_start:a_end], b[b_start:b_end], strict=True)
        else:
            yield from _aligned(a[a_start:a_end], b[b_start:b_end], keys[1:])
