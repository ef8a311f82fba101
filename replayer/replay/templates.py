"""Puts `${name}` back into recorded actions, so that a new run gives them its own values."""

import re
from collections.abc import Mapping
from contextlib import suppress

from lab.tasks.actions import Action, Scroll
from lab.tasks.control import Block
from lab.tasks.kept_rules import names_used
from lab.tasks.made_values import is_made
from lab.tasks.placeholders import PLACEHOLDER, map_texts, names_in
from lab.tasks.spelling import read_action
from lab.tasks.steps import steps_of, with_inner_steps
from lab.tasks.task import Task
from recorder.records import Origin, RecordedStep
from replayer.diff.screens import value_pattern

_SHORTEST_DATE = 6  # A day of the month, found in an agent's step, is chance.


class Templates:
    """Ask about a session's steps in their order."""

    def __init__(self, task: Task, values: Mapping[str, str]) -> None:
        self._varies = task.varying()
        self._written = {
            step.id: step.action for step in with_inner_steps(steps_of(task.bound(), "steps", "check"))
        }
        # An agent knows only what the session made, what its goal says, and what it reads for itself.
        told = set(names_in(task.goal))
        self._known = {
            name: value
            for name, value in values.items()
            if name in told or (is_made(name) and len(value) >= _SHORTEST_DATE)
        }

    def of(self, step: RecordedStep, action: Action) -> Action | None:
        """Returns the action with its run-time values by name, or None if it has none."""
        if step.origin is Origin.TASK:
            return self._if_it_varies(self._written.get(step.step_id))
        helped = self._if_it_varies(self._written.get(step.step_id.rpartition("/")[0]))
        if helped and isinstance(action, Scroll):
            targets = [target for _, target in helped.targets()]
            varying = [each for each in targets if self._if_it_varies(Scroll(until=each))]
            is_literal = action.until in targets or not varying
            return None if is_literal else action.model_copy(update={"until": varying[0]})
        template = with_names(action, self._known)
        self._known |= step.result.get("kept", {})
        return None if template == action else template

    def _if_it_varies(self, action: Action | None) -> Action | None:
        action = action.head() if isinstance(action, Block) else action
        return action if action and any(map(self._varies, names_used(action.to_json()))) else None


def with_names(action: Action, values: Mapping[str, str]) -> Action:
    """Returns the action with `${name}` wherever one of the values stands in it."""
    if not values:
        return action
    names = {value.lower(): name for name, value in values.items()}
    pattern = re.compile(f"{PLACEHOLDER.pattern}|{value_pattern(frozenset(names)).pattern}", re.IGNORECASE)

    def named(found: re.Match[str]) -> str:
        return f"${{{names[found[0].lower()]}}}" if found[0].lower() in names else found[0]

    with suppress(ValueError):  # The value was one of the action's own words, such as a direction.
        return read_action(map_texts(action.to_json(), lambda text: pattern.sub(named, text)))
    return action
