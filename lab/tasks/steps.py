"""A step: an action, with who wrote it and where."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from lab.tasks.actions import Action, Open
from lab.tasks.control import Block
from lab.tasks.task import Task
from recorder.records import Origin, Phase

Section = Literal["setup", "steps", "judge", "check", "teardown", "interruptions"]
_PHASES: dict[Section, Phase] = {
    "setup": Phase.SETUP,
    "steps": Phase.AGENT,
    "judge": Phase.JUDGE,
    "check": Phase.CHECK,
    "teardown": Phase.TEARDOWN,
    "interruptions": Phase.INTERRUPTION,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """Every rule reads its first four fields alone, so an equal copy of a step is the same step."""

    id: str  # Such as "steps/3" for a task's fourth step, or "agent/0" for an agent's first.
    origin: Origin
    phase: Phase
    action: Action
    has_placeholders: bool = field(default=False, compare=False)  # Otherwise a `${` in it is only text.
    written: Action | None = field(default=None, compare=False)  # Before its values were filled in.
    quotes_the_app: bool = field(default=False, compare=False)  # It holds a kept value, so is screen text.

    @property
    def as_written(self) -> "Step":
        return replace(self, action=self.written or self.action)

    def inner(self, key: str) -> tuple["Step", ...]:
        """Returns the steps that a block has under `then`, `else` or `do`, such as "steps/3/then/0"."""
        body = self.action.bodies()[key] if isinstance(self.action, Block) else ()
        return tuple(replace(self, id=f"{self.id}/{key}/{at}", action=each) for at, each in enumerate(body))

    def helped_by(self, action: Action) -> "Step":
        """Returns the step that the lab takes on the way to this one, such as a scroll to its target."""
        step_id = f"{self.id}/{action.verb}"
        if self.action.subject and self.action.subject.maestro:  # It stands for the same line of the flow.
            action = action.model_copy(update={"why": self.action.why})
        return replace(
            self, id=step_id, origin=Origin.LAB, action=action, has_placeholders=False, written=None
        )


def steps_of(task: Task, *sections: Section) -> tuple[Step, ...]:
    """Returns what the task writes under these keys. An interruption's step is its `then`.

    The first step of `judge` is the relaunch.
    """
    return tuple(
        Step(
            id=f"{section}/{index}",
            origin=Origin.TASK,
            phase=_PHASES[section],
            action=action,
            has_placeholders=True,
        )
        for section in sections
        for index, action in enumerate(_actions_of(task, section))
    )


def with_inner_steps(steps: Iterable[Step]) -> Iterator[Step]:
    """Yields each step, and after a block the steps in it."""
    for step in steps:
        yield step
        for key in step.action.body_keys if isinstance(step.action, Block) else ():
            yield from with_inner_steps(step.inner(key))


def _actions_of(task: Task, section: Section) -> Sequence[Action]:
    if section == "interruptions":
        return [rule.then for rule in task.interruptions]
    if section == "judge":
        return () if task.judge is None else (Open(app=task.app, fresh=True), *task.judge)
    actions: Sequence[Action] = getattr(task, section)
    return actions
