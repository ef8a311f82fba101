"""Finds a short part of a walk that still fails. It knows nothing of devices."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations, pairwise

Kept = tuple[int, ...]  # Positions in the original walk.

SHORT = 10  # A walk this short has every run and every pair of its steps tried too.


class Search:
    """Leaves steps out for as long as `fails` holds for the rest. It asks about no walk twice."""

    def __init__(self, pages: Sequence[Hashable], fails: Callable[[Kept], bool]) -> None:
        """`pages` names the screen before each step, and then the screen of the failure."""
        self._pages, self._fails = pages, fails
        self._tried: set[Kept] = set()
        self.kept: Kept = tuple(range(len(pages) - 1))  # The shortest so far, should `fails` raise.

    def run(self) -> Kept:
        """Returns steps that fail, of which no single one can be left out."""
        self._try(self._shortest_route())
        size = None
        while size != len(self.kept):
            size = len(self.kept)
            self._cut_loops()
            self._drop([(step,) for step in self.kept])
            if len(self.kept) <= SHORT:
                self._drop_together()
        return self.kept

    def cut_only(self, runs: Iterable[Kept]) -> Kept:
        """Leaves out nothing but whole runs among these, trying the longest first."""
        for run in sorted(runs, key=len, reverse=True):
            if set(run) <= set(self.kept):
                self._try_without(run)
        return self.kept

    def _shortest_route(self) -> Kept:
        """Returns the fewest steps to the failing screen, as if screens were all the state there is."""
        routes: dict[Hashable, Kept] = {self._pages[0]: ()}
        for step, (here, there) in enumerate(pairwise(self._pages)):
            if there not in routes or len(routes[here]) + 1 < len(routes[there]):
                routes[there] = (*routes[here], step)
        return routes[self._pages[-1]]

    def _cut_loops(self) -> None:
        """What lies between two visits to one screen goes or stays whole, so the rest still fits."""
        for page, _ in Counter(self._pages_kept()).most_common():
            visits = [at for at, here in enumerate(self._pages_kept()) if here == page]
            self._drop([self.kept[start:end] for start, end in pairwise(visits)])

    def _pages_kept(self) -> list[Hashable]:
        return [*(self._pages[step] for step in self.kept), self._pages[-1]]

    def _drop(self, units: list[Kept]) -> None:
        """Tries to drop all of the units, then each half, and so on down to each one."""
        size = len(units)
        while units:
            chunks = [units[start : start + size] for start in range(0, len(units), size)]
            needed = [c for c in chunks if not self._try_without(step for unit in c for step in unit)]
            units = [unit for chunk in needed for unit in chunk]
            if size == 1:
                return
            size = (size + 1) // 2

    def _drop_together(self) -> None:
        """Steps that undo each other, such as on and off, can only go at once."""
        runs = (self.kept[start:end] for start, end in combinations(range(len(self.kept) + 1), 2))
        any(self._try_without(group) for group in [*runs, *combinations(self.kept, 2)])

    def _try_without(self, steps: Iterable[int]) -> bool:
        gone = set(steps)
        return self._try(tuple(step for step in self.kept if step not in gone))

    def _try(self, candidate: Kept) -> bool:
        if len(candidate) >= len(self.kept) or candidate in self._tried:
            return False
        self._tried.add(candidate)
        if not self._fails(candidate):
            return False
        self.kept = candidate
        return True
