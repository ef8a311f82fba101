"""The agent with no model: it takes the task's steps in order and stops at the first that fails."""

from lab.errors import BadInput
from lab.session.session import Session
from lab.tasks.checks import Reported
from lab.tasks.steps import steps_of
from lab.tasks.task import Task


class ScriptAgent:
    steered = False

    def check_ready(self, task: Task) -> None:
        if task.goal and not task.steps:
            raise BadInput(
                f"Task {task.name!r} has a goal but no steps, so the script agent cannot do it. "
                "Add `steps`, or choose a model with --agent."
            )
        if any(isinstance(check, Reported) for check in task.check):
            raise BadInput(
                f"Task {task.name!r} checks an `answer`, and a script gives none. "
                "Remove that check, or choose a model with --agent."
            )

    def run(self, session: Session, seed: int) -> None:
        for step in steps_of(session.task, "steps"):
            session.take(step)
