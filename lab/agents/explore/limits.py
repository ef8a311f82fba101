"""Keeps the explorer inside the limits that would otherwise halt its session."""

import time

from lab.session.session import MOST_FAILURES, Session


class LimitTracker:
    def __init__(self, session: Session) -> None:
        self._session, self._limits = session, session.task.limits
        self._first_step = self.step
        self._began = self._asked = time.monotonic()
        self._slowest = 0.0

    @property
    def step(self) -> int:
        return self._session.journal.last_step or 0

    @property
    def steps_used(self) -> int:
        return self.step - self._first_step

    @property
    def keeps_failing(self) -> bool:
        return self._session.failures >= MOST_FAILURES - 2

    def limit_reached(self) -> str:
        """Returns the name of the limit that leaves no room for another step, or ""."""
        now = time.monotonic()
        self._slowest, self._asked = max(self._slowest, now - self._asked), now
        if self.steps_used >= self._limits.steps:
            return "steps"
        if self._session.failures >= MOST_FAILURES - 1:
            return "failures"
        margin = self._slowest + min(self._session.task.timeout, self._limits.seconds / 4)
        return "seconds" if now + margin > self._began + self._limits.seconds else ""
