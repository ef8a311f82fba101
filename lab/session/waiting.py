"""The one loop in which a session waits, and the log of why it had to."""

import time
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import TypeVar

from lab.errors import StepFailed
from lab.wording import counted, elapsed
from recorder.records import WaitEntry

T = TypeVar("T")

POLL_SECONDS = 0.05
MOST_ENTRIES = 20  # For one step. The earliest reasons give way.


class Condition(StrEnum):
    FOUND = "found"  # Something on the screen matches the target.
    UNIQUE = "unique"  # Nothing else matches it.
    ENABLED = "enabled"
    STILL = "still"  # The screen, or at least the target, has stopped moving.
    REACHABLE = "reachable"  # A touch or a key would get to it.
    ANSWERED = "answered"  # The app has responded to the last action, or has had the time to.
    HOLDS = "holds"  # The screen shows what a check or a read-back expects.


# Failures that a slow app explains, and that are therefore worth waiting out.
RETRYABLE_CODES = {
    code: condition
    for condition, codes in {
        Condition.FOUND: ("no_match", "no_alert", "wrong_screen", "app_missing"),
        Condition.UNIQUE: ("ambiguous",),
        Condition.ENABLED: ("disabled",),
        Condition.STILL: ("unsettled",),
        Condition.REACHABLE: ("covered", "out_of_reach", "not_visible", "unexpected_alert", "no_focus"),
        Condition.ANSWERED: ("unanswered", "interruption_stays"),
        Condition.HOLDS: ("present", "unproven", "wrong_value", "not_set", "looks_different", "read_back"),
    }.items()
    for code in codes
}


class Unsettled(StepFailed):
    code = "unsettled"


class Unanswered(StepFailed):
    code = "unanswered"


class Waiter:
    def __init__(self) -> None:
        self._log: dict[tuple[str, str], WaitEntry] = {}
        self._logged_at = 0.0

    def until(
        self,
        attempt: Callable[[], T],
        seconds: float,
        *,
        interval: float = POLL_SECONDS,
        is_final: Callable[[], bool] = lambda: True,
    ) -> T:
        """Tries until `attempt` returns, and raises its last failure once the time is up.

        A failure that waiting cannot mend is raised at once. `is_final` can ask for a try beyond the time.
        """
        deadline = time.monotonic() + seconds
        while True:
            began = time.monotonic()
            try:
                return attempt()
            except StepFailed as error:
                if error.code not in RETRYABLE_CODES:
                    raise
                left = deadline - time.monotonic()
                time.sleep(max(0.0, min(left, began + interval - time.monotonic())))
                self._note(RETRYABLE_CODES[error.code], error.brief, began)
                if left <= 0 and is_final():
                    raise

    def take_log(self) -> list[WaitEntry]:
        """Returns the reasons since the last call, unredacted. Equal ones are counted together."""
        log, self._log = self._log, {}
        return list(log.values())

    def _note(self, condition: Condition, reason: str, began: float) -> None:
        now, earlier = time.monotonic(), self._log.pop((condition, reason), None)
        seconds = now - max(began, self._logged_at)  # A wait inside this try has counted its own time.
        self._logged_at = now
        self._log[condition, reason] = WaitEntry(
            condition=condition,
            reason=reason,
            tries=earlier.tries + 1 if earlier else 1,
            seconds=earlier.seconds + seconds if earlier else seconds,
        )
        if len(self._log) > MOST_ENTRIES:
            del self._log[next(iter(self._log))]


def wait_log(entries: Sequence[WaitEntry]) -> str:
    """Returns the log as terminals and reports print it, or "" if there was no wait to speak of."""
    lines = [
        f"  {each.condition:9}  {counted(each.tries, 'try', 'tries')}, {elapsed(each.seconds)}: {each.reason}"
        for each in entries
    ]
    return "\n".join(["Why it waited:", *lines]) if sum(each.tries for each in entries) > 1 else ""
