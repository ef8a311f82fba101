"""What holds an instant after an action proves little: the app's error may still be on its way."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from lab.drivers.driver import Driver
from lab.screens.screen import Element
from lab.screens.text import fold, opens_with
from lab.session.observing.observer import ScreenObserver
from lab.session.observing.view import View
from lab.session.waiting import Unanswered
from lab.tasks.actions import Absent, Action

# Why a check fails on a screen, as an error code, or "" if it holds there.
Objection = Callable[[Action, View], str]

_PROGRESS = re.compile(
    r"(…|\.\.\.)$|^(?!warning|nothing|something|missing)\w+ing\b|^please wait", re.IGNORECASE
)
_SAYS_NOTHING = ("", "unproven", "unexpected_alert")


class LateErrorWatch:
    def __init__(
        self,
        driver: Driver,
        observer: ScreenObserver,
        objection: Objection,
        patience: Callable[[Action], float],
    ) -> None:
        self._observer, self._objection, self._patience = observer, objection, patience
        self._driver, self._sent_at = driver, 0.0
        self._acted_on: View | None = None
        self._answered = False  # A check has shown the action's result.

    def begin(self, acted_on: View | None) -> None:
        self._sent_at, self._acted_on, self._answered = time.monotonic(), acted_on, False

    def pause(self) -> None:
        self._observer.settler.pause_until(self._sent_at + self._driver.timing.quiet)

    def brought_up(self, checks: Sequence[Action], view: View) -> bool:
        """Whether the action brought up a message that they call absent. Its going away again is no pass."""
        before, age = self._acted_on, time.monotonic() - self._sent_at
        return any(
            isinstance(check, Absent)
            and age <= self._patience(check)
            and self._objection(check, view) == "present"
            and any(_is_a_message(element, view) for element in _shown(check, view))
            and not self._objection(check, before)
            for check in checks
            if before
        )

    def contradicts(self, checks: Sequence[Action]) -> bool:
        """Given checks that hold now, whether something that they call absent then appears.

        If they all held before the action too, they cannot show that the app has answered it, so the screen
        is watched for as long as a slow app would be waited for.
        """
        before, absences = self._acted_on, [check for check in checks if isinstance(check, Absent)]
        if before and any(self._objection(check, before) not in _SAYS_NOTHING for check in checks):
            self._answered = True
        if self._answered or not (before and absences):
            return False

        def appeared(view: View) -> bool:
            if any(self._objection(check, view) == "present" for check in absences):
                return True
            if self._driver.is_idle() and view is self._observer.current():
                return False
            raise Unanswered("Nothing has appeared.")

        left = self._sent_at + max(map(self._patience, absences)) - time.monotonic()
        with suppress(Unanswered):
            return left > 0 and self._observer.until(appeared, left)
        return False


def _shown(check: Absent, view: View) -> list[Element]:
    wanted = fold(check.target.label)
    longer = [each for each in view.screen.elements if opens_with(each.label, wanted)]
    return [*view.find_all(check.target), *longer]


def _is_a_message(element: Element, view: View) -> bool:
    """A row that is about to be removed is not, nor is "Saving…" or anything beside a spinner."""
    return (
        element.role == "text"
        and element.cell < 0
        and not (view.screen.busy or _PROGRESS.search(element.label))
    )
