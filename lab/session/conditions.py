"""Questions to which "no" is an answer: whether a condition holds, and whether an optional step applies."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from lab.errors import LabError, Skipped, StepFailed
from lab.session.observing.view import View
from lab.session.planning.plan import Plan, StepContext
from lab.session.planning.planner import plan
from lab.session.repeats import UnansweredTouches
from lab.session.variables import NO_VALUE
from lab.session.waiting import Unanswered
from lab.tasks.actions import Action, Press, Privileged, Scroll, Wait
from lab.tasks.checks import Absent, Check
from lab.tasks.control import Block
from lab.tasks.maestro_steps import Holds
from lab.tasks.steps import Step
from recorder.records import Phase

T = TypeVar("T")

# Any other failure, such as an ambiguity or a tree that cannot be read, is doubt, and fails the step.
_NOT_THERE = ("no_match", "no_alert", "wrong_screen", "not_visible", "unexpected_alert")
_NOT_SO = (*_NOT_THERE, "present", "wrong_value", "not_true")
_DEVICE_CANNOT = ("unsupported", "declined")
_UNTOUCHABLE = ("disabled", "covered", "out_of_reach")  # Maestro would touch it to no effect, and go on.
_STAYS_AWAY = 0.5  # Seconds for which Maestro looks for an element before it counts as not visible.


class _ForGood(StepFailed):
    """The device has proved that nothing is pending, so waiting would not change the answer."""

    code = "for_good"


def judge(
    block: Block, context: StepContext, touches: UnansweredTouches, pause: Callable[[], None] | None
) -> Plan:
    """Waits up to the block's timeout for all its conditions to hold, and returns whether they do.

    `pause` is called before each look is judged.
    """

    def attempt(view: View) -> Plan:
        if pause:
            pause()
        for condition in block.conditions:
            judge_one(condition, view, context)
        return Plan(note="It holds.", result={"holds": True})

    observer = context.observer
    if observer.view and all(isinstance(each, Holds) for each in block.conditions):  # No screen decides it.
        return _answer(block, partial(attempt, observer.view))
    with suppress(Unanswered):  # Or a loop would go round again for the row that it is still removing.
        observer.until(lambda view: touches.require_any_answer(view.screen), touches.seconds_left())
    patient = unless_idle(block, lasting(block.conditions, attempt, context), context)
    return _answer(block, partial(observer.until, patient, context.task.patience(block), read_tree=True))


def _answer(block: Block, ask: Callable[[], Plan]) -> Plan:
    try:
        return ask()
    except StepFailed as error:
        if not _says_no(block, error):
            raise
        return Plan(note=f"It does not hold. {_first_line(error)}", result={"holds": False})


def since_the_last_action(action: Action, context: StepContext) -> Action:
    """As in Maestro, questions in a row share one wait, which counts from the last action."""
    if not (context.task.maestro and (isinstance(action, Block) or (action.optional and action.subject))):
        return action
    history = context.observer.history
    waited = time.monotonic() - max(history.sent_at, history.scripted_at)
    return action.model_copy(update={"timeout": max(0.0, context.task.patience(action) - waited)})


def judge_one(condition: Action, view: View, context: StepContext) -> None:
    """Raises StepFailed unless this one view shows that the condition holds. It never scrolls."""
    if isinstance(condition, Absent):
        condition = Wait(target=condition.target, gone=True, screen=condition.screen)
    plan(condition, view, context)


def lasting(
    actions: Sequence[Action], attempt: Callable[[View], T], context: StepContext
) -> Callable[[View], T]:
    """Returns an attempt that has to go on holding for a while, if an action is Maestro's `notVisible`."""
    gone = (each for each in actions if isinstance(each, Absent) or (isinstance(each, Wait) and each.gone))
    if not any(each.target.maestro for each in gone):
        return attempt

    def look_again(deadline: float) -> T | StepFailed:
        is_idle = context.device.is_idle()
        try:
            answer = attempt(context.observer.current(read_tree=True))
        except StepFailed as error:
            return error  # The wait around this one decides whether to try again.
        if is_idle or time.monotonic() >= deadline:
            return answer
        raise Unanswered("It had yet to stay away.")

    def stays_away(view: View) -> T:
        attempt(view)
        answer = context.observer.waiter.until(partial(look_again, time.monotonic() + _STAYS_AWAY), math.inf)
        if isinstance(answer, StepFailed):
            raise answer
        return answer

    return stays_away


def unless_idle(action: Action, attempt: Callable[[View], T], context: StepContext) -> Callable[[View], T]:
    """Returns an attempt that stops being retried once its "no" is known to be final."""

    def on_a_readable(view: View) -> T:
        try:
            return attempt(view)
        except StepFailed as error:
            if _says_no(action, error) and view.screen.problem:
                raise StepFailed(
                    f"The page source is {view.screen.problem}, so it cannot settle `{action}`.",
                    code="unproven",
                ) from None
            raise

    def patient(view: View) -> T:
        try:
            return on_a_readable(view)
        except StepFailed as error:
            if not (_says_no(action, error) and context.device.is_idle()):
                raise
        try:  # Only a tree that is read after the proof can be the last.
            return on_a_readable(context.observer.current(read_tree=True))
        except StepFailed as error:
            raise _ForGood(str(error)) if _says_no(action, error) else error from None

    return patient


def excused(step: Step, error: LabError, *, sent: bool) -> LabError:
    """Returns Skipped if the step is optional and did not apply. Of what was sent, only a search may be."""
    action = step.action
    if error.code == NO_VALUE and (action.optional or step.phase is Phase.TEARDOWN):
        return Skipped(f"Skipped. {error}")  # What was never made needs no tidying.
    searched = isinstance(action, Scroll) and error.code == "no_match"
    cannot = isinstance(action, Privileged | Press) and error.code in _DEVICE_CANNOT
    if action.optional and (cannot or (_says_no(action, error) and (searched or not sent))):
        return Skipped(f"Skipped, as it is optional. {_first_line(error)}")
    return error


def _says_no(action: Action, error: LabError) -> bool:
    codes: tuple[str, ...] = _NOT_SO if isinstance(action, Block | Check | Wait) else _NOT_THERE
    codes += _UNTOUCHABLE if action.subject and action.subject.maestro else ()
    return isinstance(error, StepFailed) and error.code in (*codes, _ForGood.code)


def _first_line(error: LabError) -> str:
    """Returns the cause without its remedy, since nothing is wrong."""
    return str(error).partition("\n")[0].partition(". ")[0].removesuffix(".") + "."
