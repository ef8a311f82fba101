"""Recorded actions as a task that can be run."""

import os
from collections.abc import Iterable
from pathlib import Path

from lab.errors import BadInput
from lab.tasks.actions import Action
from lab.tasks.placeholders import escape, map_texts
from lab.tasks.task import Task
from replayer.flows.writing import write_flow


def task_with(task: Task, steps: Iterable[Action], checks: Iterable[Action]) -> Task:
    """`task` is as it was written; the actions are as they were sent, so a `${` in them is only text."""
    actions = {"steps": [step.to_json() for step in steps], "check": [check.to_json() for check in checks]}
    return Task.model_validate(task.to_json() | map_texts(actions, escape) | {"goal": "", "flow": None})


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
