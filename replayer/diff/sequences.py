"""Lines two sequences up by their longest common subsequence.

difflib is cubic on a session that goes round and round, and pairs less than half of its steps.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

WINDOW = 20_000  # The table takes a bit for each pair of items, so longer sequences are taken in parts.


class Stretch(NamedTuple, Generic[T]):
    alike: bool  # Then each side is one item.
    a: Sequence[T]
    b: Sequence[T]


def stretches(a: Sequence[T], b: Sequence[T], key: Callable[[T], Hashable]) -> Iterator[Stretch[T]]:
    """In order, each pair of items with equal keys, and what lies between two such pairs."""
    done_a = done_b = 0
    for x, y in _pairs([*map(key, a)], [*map(key, b)]):
        if (x, y) != (done_a, done_b):
            yield Stretch(False, a[done_a:x], b[done_b:y])
        done_a, done_b = x + 1, y + 1
        yield Stretch(True, a[x:done_a], b[y:done_b])
    if (done_a, done_b) != (len(a), len(b)):
        yield Stretch(False, a[done_a:], b[done_b:])


def _pairs(a: list[Hashable], b: list[Hashable]) -> Iterator[tuple[int, int]]:
    """Each as early as it can be, so that what both begin with is paired as it stands."""
    x = y = 0
    while x < len(a) and y < len(b):
        left, top = x, y
        ahead_a, ahead_b = a[x : x + WINDOW], b[y : y + WINDOW]
        spare = _spare_items(ahead_a, ahead_b)
        while x < min(len(a), left + WINDOW // 2) and y < min(len(b), top + WINDOW // 2):
            if a[x] == b[y]:
                yield x, y
                x, y = x + 1, y + 1
            elif spare[x - left] >> (len(ahead_b) - 1 - (y - top)) & 1:
                y += 1
            else:
                x += 1


def _spare_items(a: list[Hashable], b: list[Hashable]) -> list[int]:
    """For each tail of `a`, a bit for each tail of `b`: set if its first item adds nothing in common.

    This is the bit-parallel form of the usual table, filled from the end. The last item of `b` is bit 0.
    """
    places: dict[Hashable, int] = defaultdict(int)
    for bit, item in enumerate(reversed(b)):
        places[item] |= 1 << bit
    rows = []
    row = everything = (1 << len(b)) - 1
    for item in reversed(a):
        matched = row & places[item]
        row = ((row + matched) | (row - matched)) & everything
        rows.append(row)
    return rows[::-1]
