"""Lines two sequences up, in time that grows no faster than their length."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

WINDOW = 400  # The matcher is quadratic at best, so it looks no further ahead than this.


class Stretch(NamedTuple, Generic[T]):
    alike: bool  # Then each side is one item.
    a: Sequence[T]
    b: Sequence[T]


def stretches(a: Sequence[T], b: Sequence[T], key: Callable[[T], Hashable]) -> Iterator[Stretch[T]]:
    """In order, each pair of items with equal keys, and what lies between two such pairs."""
    keys_a, keys_b = [*map(key, a)], [*map(key, b)]
    common = set(keys_a) & set(keys_b)
    places_a = [place for place, each in enumerate(keys_a) if each in common]
    places_b = [place for place, each in enumerate(keys_b) if each in common]
    done_a = done_b = 0
    for x, y in _pairs([keys_a[place] for place in places_a], [keys_b[place] for place in places_b]):
        x, y = places_a[x], places_b[y]
        if (x, y) != (done_a, done_b):
            yield Stretch(False, a[done_a:x], b[done_b:y])
        done_a, done_b = x + 1, y + 1
        yield Stretch(True, a[x:done_a], b[y:done_b])
    if (done_a, done_b) != (len(a), len(b)):
        yield Stretch(False, a[done_a:], b[done_b:])


def _pairs(a: list[Hashable], b: list[Hashable]) -> Iterator[tuple[int, int]]:
    x = y = 0
    while x < len(a) and y < len(b):
        # What both go on with is paired as it stands. The matcher would prefer a later, longer run.
        pairs = [(0, 0)] if a[x] == b[y] else _matched(a[x : x + WINDOW], b[y : y + WINDOW])
        if pairs:
            yield from ((x + right, y + down) for right, down in pairs)
            x, y = x + pairs[-1][0] + 1, y + pairs[-1][1] + 1
        elif len(a) - x > len(b) - y:
            x += WINDOW // 2
        else:
            y += WINDOW // 2


def _matched(a: list[Hashable], b: list[Hashable]) -> list[tuple[int, int]]:
    blocks = SequenceMatcher(a=a, b=b, autojunk=False).get_matching_blocks()
    pairs = [(x + step, y + step) for x, y, size in blocks for step in range(size)]
    if max(len(a), len(b)) < WINDOW:
        return pairs
    # Those near the far edge may pair better with what lies beyond it.
    return [pair for pair in pairs if max(pair) < WINDOW // 2] or pairs[:1]
