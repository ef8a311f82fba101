"""Writes out the readings of a list that a flow needs, for the compiler and for flows that 0.2 compiled."""

import logging
from collections.abc import Sequence

from lab.tasks.actions import Action, Drag, Scroll, Set, Swipe, Tap, Type, Wait
from lab.tasks.checks import Check
from lab.tasks.provenance import FORMAT
from lab.tasks.risk import Risk
from lab.tasks.task import Task

ANY = "<any>"  # Under a row's `texts` or `ids`, stands for one that varies.
Touch = Tap | Swipe | Set | Type | Drag


def steps_to_last_risk(steps: Sequence[Action]) -> int:
    """Returns how many of the steps are, or lead to, a risky one."""
    return max((count for count, step in enumerate(steps, 1) if step.risk and step.risk.risky), default=0)


def lacks_reading(step: Action, previous: Action | None) -> bool:
    """Whether the step touches a target whose list could be read first, and `previous` does not read it."""
    if isinstance(previous, Swipe) and previous.on:
        return False  # Scrolling would put away the buttons that the swipe revealed.
    was_read = isinstance(previous, Scroll) and previous.unique and previous.until == step.subject
    return isinstance(step, Touch) and step.subject is not None and not was_read


def with_readings(steps: Sequence[Action], in_a_list: Sequence[bool]) -> tuple[Action, ...]:
    """On the way to a risky step, makes each target exact, and first reads its list if it is `in_a_list`."""
    guarded, written = steps_to_last_risk(steps), list[Action]()
    for index, step in enumerate(steps):
        previous = next((each for each in reversed(written) if not isinstance(each, Check | Wait)), None)
        strict = _exact(step) if index < guarded else step
        if index < guarded and in_a_list[index] and lacks_reading(step, previous):
            search = Scroll(screen=step.screen, timeout=step.timeout, risk=Risk.harmless)
            if isinstance(previous, Scroll) and previous is written[-1] and previous.until == step.subject:
                search, written = previous, written[:-1]
            written.append(search.model_copy(update={"until": strict.subject, "unique": True}))
        written.append(strict)
    return tuple(written)


def upgraded(task: Task, location: str) -> Task:
    """Gives a flow of 0.2 today's readings, and warns of the change. Any other task is left as it is."""
    if task.flow is None or task.flow.format == FORMAT:
        return task
    rows = [bool(step.screen and step.subject and (step.listed or step.subject.row)) for step in task.steps]
    logging.getLogger(__name__).warning(
        "%s: 0.2 compiled this flow. Its lists are now read for a second match only on the way to a risky "
        "step. Compile it again, which also holds those steps to their rows' texts and ids.",
        location,
    )
    return task.model_copy(update={"steps": with_readings(task.steps, rows)})


def _exact(step: Action) -> Action:
    """Keeps "Ada" from matching "Ada, Bob". Where part of a label varies, the row's `texts` do that."""
    if not isinstance(step, Touch) or (step.listed and ANY in step.listed.texts):
        return step
    return step.model_copy(
        update={name: each.model_copy(update={"exact": True}) for name, each in step.targets()}
    )
