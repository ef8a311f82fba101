"""Keeps one intention from reaching an app twice: a touch that has no answer yet, or an interruption."""

import re
import time
from collections.abc import Hashable

from lab.drivers.driver import DeviceReader
from lab.errors import StepFailed
from lab.screens.screen import Screen, meaning
from lab.screens.volatile import steady
from lab.session.observing.view import View
from lab.session.planning.plan import Plan
from lab.session.waiting import Unanswered
from lab.tasks.actions import Action, Press
from lab.tasks.steps import Step, steps_of
from lab.tasks.task import Task

_TICK = 1.2  # Seconds in which a countdown or a timer changes again.


class UnansweredTouches:
    """Remembers what has been touched since the screen last answered."""

    def __init__(self, device: DeviceReader) -> None:
        self._device = device
        self._deadlines: dict[Hashable, float] = {}
        self._touched_on: Screen | None = None
        # A fingerprint whose only news is numbers, and since when.
        self._numbers: tuple[str, float] | None = None

    def sent(self, action: Action, plan: Plan, screen: Screen, seconds: float) -> None:
        if self._has_answered(screen):
            self._deadlines.clear()
        self._touched_on, self._numbers = screen, None
        if touched := _touched(action, plan):
            self._deadlines[touched] = time.monotonic() + seconds

    def seconds_left(self) -> float:
        return max([0.0, *(deadline - time.monotonic() for deadline in self._deadlines.values())])

    def require_answer(self, action: Action, plan: Plan, screen: Screen) -> None:
        """Raises Unanswered if the plan touches something again whose first touch may yet take effect."""
        is_due = time.monotonic() >= self._deadlines.get(_touched(action, plan), 0)
        if not (is_due or self._has_answered(screen) or self._device.is_idle()):
            raise Unanswered("The last touch on it had shown no effect yet.")

    def require_any_answer(self, screen: Screen) -> None:
        """Raises Unanswered while the last touch, on whatever, may yet take effect."""
        if self.seconds_left() and not (self._has_answered(screen) or self._device.is_idle()):
            raise Unanswered("The last touch had shown no effect yet.")

    def _has_answered(self, screen: Screen) -> bool:
        """A spinner is no answer, and neither are numbers that go on changing by themselves."""
        before = self._touched_on
        if before is None or screen.busy or screen.fingerprint == before.fingerprint:
            return False
        if _without_numbers(screen) != _without_numbers(before):
            return True
        if self._numbers is None or self._numbers[0] != screen.fingerprint:
            self._numbers = screen.fingerprint, time.monotonic()
        return time.monotonic() - self._numbers[1] > _TICK


def _touched(action: Action, plan: Plan) -> Hashable:
    if plan.sends and plan.point and (element := plan.element) and not element.is_input:
        return (
            element.role,
            element.id,
            *(_masked(steady(text)) for text in (element.label, *element.row)),
            element.ref,
        )
    return "return" if isinstance(action, Press) and action.button == "return" else None


def _without_numbers(screen: Screen) -> list[str]:
    # The last character of a meaning is the element's state, which is no number on the screen.
    return [_masked(text[:-1]) + text[-1] for text in map(meaning, screen.elements)]


def _masked(text: str) -> str:
    return re.sub(r"\d+", "0", text)


class Interruptions:
    """Each of a task's interruptions is answered once for each time that it appears."""

    def __init__(self, task: Task) -> None:
        self._rules = dict(enumerate(zip(task.interruptions, steps_of(task, "interruptions"), strict=True)))
        self._answered: dict[int, str] = {}  # By rule, the appearance that was answered.

    def due(self, view: View | None) -> Step | None:
        """Returns the answer to the first that is showing and has had none."""
        showing = self._showing(view) if view else []
        return next((self._rules[rule][1] for rule in showing if rule not in self._answered), None)

    def sent(self, step: Step, view: View) -> None:
        self._answered |= {
            rule: _appearance(view) for rule, (_, answer) in self._rules.items() if answer == step
        }

    def require_gone(self, view: View) -> None:
        """Raises if one is still showing after its answer."""
        for rule in self._showing(view):
            if rule in self._answered:
                interruption = self._rules[rule][0]
                raise StepFailed(
                    f"The interruption {interruption.when} is still there after `{interruption.then}`, "
                    "which is not sent twice. Give it an answer that makes it go, or make it a step.",
                    code="interruption_stays",
                )

    def _showing(self, view: View) -> list[int]:
        showing = [
            rule for rule, (interruption, _) in self._rules.items() if view.find_all(interruption.when)
        ]
        # An alert hides the page beneath it, which does not show that a prompt on that page has gone.
        self._answered = {
            rule: appearance
            for rule, appearance in self._answered.items()
            if (appearance == _appearance(view) if rule in showing else view.screen.alert and not appearance)
        }
        return showing


def _appearance(view: View) -> str:
    """An alert with other words is another appearance, even if it follows the last with no gap."""
    return _masked(view.screen.alert.text) if view.screen.alert else ""
