"""Agents that tests need and users do not."""

from lab.agents.agent import Claim
from lab.errors import LabError
from tests.support.phones import task_of


class KeepsGoing:
    """Takes its steps whether or not they work, then says that it is done.

    A step is YAML text, the same as a mapping, or a function from the session to an action.
    `codes` holds each step's error code, and "" for one that worked.
    """

    def __init__(self, *steps, steered=False):
        self.steps, self.steered, self.codes = steps, steered, []

    def check_ready(self, task):
        pass

    def run(self, session, seed):
        for step in self.steps:
            try:
                session.act(step(session) if callable(step) else _action(step))
                self.codes.append("")
            except LabError as error:
                self.codes.append(error.code)
        return Claim("done")


def _action(step):
    task = task_of(f"steps: [{step}]") if isinstance(step, str) else task_of(steps=[step])
    return task.steps[0]
