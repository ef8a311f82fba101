"""What holds an instant after an action proves little: the app's answer may still be on its way."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile

from lab.errors import LabError, StepFailed
from lab.screens.element import VALUE_ROLES
from lab.screens.screen import read_screen
from lab.screens.tree import Json, parse_source
from lab.screens.words import caseless, find_mention
from lab.session.observing.view import View
from lab.session.planning.absence import location_of, mention_of, plan_absent, require_proof
from lab.session.planning.checks import check_value
from lab.session.planning.plan import StepContext
from lab.session.waiting import Unanswered
from lab.tasks.actions import Wait
from lab.tasks.checks import Absent, Check, Value
from lab.tasks.control import Block
from lab.tasks.steps import Step, steps_of

SHORTEST_MESSAGE = 2.0  # Seconds for which a toast shows. The lab must look at least that often.


class AbsenceFailed(Exception):
    """One of the checks has failed, and waiting cannot mend it."""

    def __init__(self, index: int, error: LabError) -> None:
        self.index, self.error = index, error


def give_time(context: StepContext, seconds: float) -> None:
    """Looks on until so long after the last action, unless the device proves that nothing is pending.

    The proof holds only for a screen that is read after it: what was pending may have just happened.
    """
    observer = context.observer
    deadline = observer.history.sent_at + seconds

    def require_idle() -> None:
        if time.monotonic() >= deadline:
            return
        if not context.device.is_idle():
            observer.current()
            raise Unanswered("The app may still be about to answer.")
        if not (observer.view and observer.view.after_idle):
            observer.current(read_tree=True).after_idle = True

    with suppress(Unanswered):
        observer.waiter.until(require_idle, deadline - time.monotonic())


def is_answer(check: Value, step: Step, context: StepContext) -> bool:
    """Says whether the check has just come true by the app's doing, and so need not wait for the app.

    A touched control shows its new value before the app has heard of it. And what a task checks after its
    last action is always given the time to be taken back.
    """
    history, view = context.observer.history, context.observer.view
    steps = takewhile(
        lambda each: isinstance(each.action, Check | Wait | Block), reversed(steps_of(context.task, "steps"))
    )
    is_closing = any(f"{step.id}/".startswith(f"{each.id}/") for each in steps)
    if is_closing or not (step.id.startswith("steps/") and view and history.before and history.touched):
        return False
    try:
        check_value(check, view)
        earlier = history.before[0].resolve(check.of, VALUE_ROLES)
    except StepFailed:
        return False
    try:
        check_value(check, history.before[0])
    except StepFailed:
        return not earlier.rect.intersect(history.touched.rect)
    return False


def watch_absences(
    checks: Sequence[Absent],
    context: StepContext,
    is_declared: Callable[[View], bool],
    interrupt: Callable[[], None],
) -> None:
    """Returns once each target has stayed away for its timeout, or for good. Raises AbsenceFailed otherwise.

    `interrupt` is called before each look is judged. Screens that show a declared interruption do not count.
    """
    observer = context.observer
    watches = dict(enumerate(_Watch(check, context, is_declared, interrupt) for check in checks))

    def look(view: View) -> None:
        # Only a tree that is read after the proof, or after the time is up, can be the last.
        idle, now = context.device.is_idle(), time.monotonic()
        if idle or any(now >= watch.deadline for watch in watches.values()):
            view = observer.current(read_tree=True)
        for index, watch in list(watches.items()):
            try:
                if watch.is_over(view, math.inf if idle else now):
                    del watches[index]
            except LabError as error:
                raise AbsenceFailed(index, error) from None
        if watches:
            raise Unanswered(next(iter(watches.values())).reason)

    observer.until(look, math.inf)


class _Watch:
    """What was there before the last action must go and stay gone. What was not must never show."""

    def __init__(
        self,
        check: Absent,
        context: StepContext,
        is_declared: Callable[[View], bool],
        interrupt: Callable[[], None],
    ) -> None:
        self._check, self._context = check, context
        self._is_declared, self._interrupt = is_declared, interrupt
        self._history = history = context.observer.history
        self._timeout = context.task.patience(check)
        self.deadline = max(time.monotonic() + self._timeout, history.sent_at + context.device.timing.quiet)
        self.reason = ""
        self._was_there = any(mention_of(check, view, history.typed) for view in history.before)
        self._may_linger, self._judged, self._lingered = self._was_there, 0, False
        if caseless(check.target.label) in history.waited_out and history.since:
            self._was_there, self._may_linger, self._judged = True, False, history.since[-1][0]

    def is_over(self, view: View, now: float) -> bool:
        self._judge_the_past()
        try:
            self._interrupt()
            plan_absent(self._check, view, self._context)
        except StepFailed as error:
            if now >= self.deadline:
                raise
            self.reason, self._lingered = str(error), self._lingered or error.code == "present"
            return False
        if self._lingered:  # It has only just gone, and has yet to stay away.
            self._lingered, self.deadline = False, time.monotonic() + self._timeout
        self.reason = f"{self._check.target} may yet appear."
        if now < self.deadline:
            return False
        if not self._was_there and _is_among(self._check, self._context.device.fleeting_texts()):
            raise StepFailed(f"{self._check.target} came and went after the last action.", code="present")
        gap = self._history.longest_gap
        if self._timeout and gap > max(SHORTEST_MESSAGE, self._timeout / 2):
            raise LabError(
                f"The screen went unwatched for {gap:.1f} s, so {self._check.target} may have come and gone. "
                f"Run fewer sessions at a time, or accept such gaps with `timeout: {math.ceil(2 * gap)}`.",
                code="too_slow",
            )
        return True

    def _judge_the_past(self) -> None:
        check, admitted = self._check, self._context.observer.apps_admitted
        for number, view in self._history.since:
            if number <= self._judged or view.screen.app not in admitted or self._is_declared(view):
                continue
            self._judged = number
            found = mention_of(check, view, self._history.typed)
            if found and not self._may_linger:
                what = "went, and came back" if self._was_there else "showed after the last action"
                raise StepFailed(f"{check.target} {what}{location_of(found, view)}.", code="present")
            if not found and view.at_rest:
                with suppress(StepFailed):
                    require_proof(check.target, view)
                    self._may_linger = False


def _is_among(check: Absent, texts: Sequence[str]) -> bool:
    def source(kind: str, y: int, height: int, **rest: object) -> Json:
        return {"type": kind, "rect": {"x": 0, "y": y, "width": 400, "height": height}, **rest}

    if not texts:
        return False
    lines = [source("StaticText", 20 * index, 20, label=text) for index, text in enumerate(texts)]
    screen = read_screen(parse_source(source("Application", 0, 20 * len(lines), children=lines)))
    return find_mention(screen, check.target) is not None
