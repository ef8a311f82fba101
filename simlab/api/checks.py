"""Python functions as checks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lab.agents.python.errors import validating
from lab.agents.python.screens import Screen
from lab.errors import BadInput
from lab.session.evidence import CheckFunction, Facts
from lab.tasks.checks import Function, State
from lab.tasks.task import Task


class Outcome:
    """What a session has come to. It can be read, and offers no way to act."""

    def __init__(self, facts: Facts) -> None:
        self.screen = Screen(facts.observation)
        self.answer: str = facts.answer  # Empty unless the agent has said that it is done.
        self.inputs: Mapping[str, str] = facts.inputs
        self._read = facts.read

    def rows(self, **source: Any) -> list[dict[str, str]]:
        """Reads the app's data, from a source spelled as in a `state` check. Every value is text."""
        with validating("rows", State):
            check = State.model_validate(source | {"others": "unchanged"})
        return [dict(row) for row in self._read(check)]


OutcomeCheck = Callable[[Outcome], bool]


def with_functions(
    task: Task, given: OutcomeCheck | Sequence[OutcomeCheck]
) -> tuple[Task, dict[str, CheckFunction]]:
    """Returns the task with a check for each function, and the functions by the names that those use."""
    functions: dict[str, CheckFunction] = {}
    for number, function in enumerate(given if isinstance(given, list | tuple) else [given], 1):
        if not callable(function):
            raise BadInput("`check` is a function that takes an Outcome, or a list of such functions.")
        name = getattr(function, "__name__", type(function).__name__)
        functions[f"{name} {number}" if name in functions else name] = _given_an_outcome(function)
    checks = (*task.check, *(check for name in functions if (check := Function(name=name)) not in task.check))
    return task.model_copy(update={"check": checks}), functions


def _given_an_outcome(function: OutcomeCheck) -> CheckFunction:
    return lambda facts: function(Outcome(facts))
