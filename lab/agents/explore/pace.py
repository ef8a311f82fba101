"""Keeps the explorer inside the limits that would otherwise halt its session."""

import time
from collections import Counter

from lab.policy.progress import MOST_REPEATS
from lab.screens.screen import Screen
from lab.session.session import MOST_FAILURES, Session
from lab.tasks.actions import ANNOTATIONS, Action, Scroll


class Pace:
    def __init__(self, session: Session) -> None:
        self._session, self._limits = session, session.task.limits
        self._first_step = self.step
        self._began = self._asked = time.monotonic()
        self._slowest = 0.0
        self._failures = 0
        self._layouts: set[str] = set()
        self._repeats: Counter[tuple[str, str]] = Counter()

    @property
    def step(self) -> int:
        return self._session.journal.last_step or 0

    @property
    def steps_used(self) -> int:
        return self.step - self._first_step

    @property
    def keeps_failing(self) -> bool:
        return self._failures >= MOST_FAILURES - 2

    def limit_reached(self) -> str:
        """The name of the limit that leaves no room for another step, if any."""
        now = time.monotonic()
        self._slowest, self._asked = max(self._slowest, now - self._asked), now
        if self.steps_used >= self._limits.steps:
            return "steps"
        if self._failures >= MOST_FAILURES - 1:
            return "failures"
        margin = self._slowest + min(self._session.task.timeout, self._limits.seconds / 4)
        return "seconds" if now + margin > self._began + self._limits.seconds else ""

    def would_loop(self, screen: Screen | None, action: Action) -> bool:
        return self._repeats[_attempt(screen, action)] >= MOST_REPEATS - 1

    def count(self, before: Screen | None, action: Action, after: Screen | None, *, failed: bool) -> None:
        self._failures = self._failures + 1 if failed else 0
        if before:
            self._layouts.add(before.layout)
        if after and after.layout not in self._layouts:
            self._layouts.add(after.layout)
            # The watch also sees the pages that a search passes, so where one stops may not be new to it.
            if not (isinstance(action, Scroll) and action.until):
                self._repeats.clear()
        self._repeats[_attempt(before, action)] += 1


def _attempt(screen: Screen | None, action: Action) -> tuple[str, str]:
    return screen.layout if screen else "", action.model_dump_json(exclude=set(ANNOTATIONS))
