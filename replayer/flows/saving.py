"""Recorded actions as a task that can be run."""

import os
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

from lab.errors import BadInput
from lab.tasks.actions import Action
from lab.tasks.placeholders import escape, map_texts
from lab.tasks.task import Task
from replayer.flows.writing import write_flow


def task_with(
    task: Task, steps: Sequence[Action], checks: Sequence[Action], templates: Container[Action] = ()
) -> Task:
    """Returns `task`, which is as it was written, with other steps and checks.

    A `${` in them is only text, but for the run-time values in those that are among the `templates`.
    """
    varies = task.model_copy(update={"steps": (*task.steps, *steps)}).varying()

    def spelled(action: Action) -> Any:
        named = action in templates
        return map_texts(
            action.to_json(), lambda text: escape(text, lambda name: not (named and varies(name)))
        )

    actions = {"steps": list(map(spelled, steps)), "check": list(map(spelled, checks))}
    return Task.model_validate(task.to_json() | actions | {"goal": "", "flow": None})


def require_new(path: Path) -> None:
    """Raises BadInput unless the file can be created. Call it before long work."""
    if os.path.lexists(path):
        raise BadInput(f"{path} exists, and is left as it is. Remove it, or name another file.")
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BadInput(f"{path} cannot be made: {folder} is no folder that you can write to. Name another.")


def write_task(task: Task, path: Path) -> None:
    require_new(path)
    write_flow(task, path)
