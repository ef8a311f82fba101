"""Keeps the app's log with the steps during which it was written."""

import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from lab.session.journal import Journal
from lab.session.listeners import StepListener
from recorder.records import APP_LOG

KEPT_OF_A_FAILURE, KEPT_OTHERWISE = 1_000_000, 100_000  # Characters, from the end.


class AppLog(StepListener):
    def __init__(self) -> None:
        self._began: list[float] = []  # By step number.

    def before_intent(self, step_id: str, number: int, summary: str) -> None:
        self._began[number:] = [time.time()]

    def keep(self, entries: Sequence[tuple[float, str]], journal: Journal, *, failed: bool) -> None:
        """Takes each entry with its time. Call it as the session ends, when all that is hidden is known."""
        by_step: defaultdict[int, list[str]] = defaultdict(list)
        room = KEPT_OF_A_FAILURE if failed else KEPT_OTHERWISE
        for at, text in reversed(entries):
            lines, room = by_step[max(bisect_right(self._began, at) - 1, 0)], room - len(text) - 1
            # An entry goes whole or not at all, since a cut could bare part of a secret.
            lines.append(text if room >= 0 else "[Earlier lines left out]")
            if room < 0:
                break
        for step, lines in sorted(by_step.items()):
            journal.attach(APP_LOG, "\n".join(reversed(lines)), step=step if self._began else None)
