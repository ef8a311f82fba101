"""Recorded actions as a task that can be run."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from lab.errors import BadInput
from lab.tasks.actions import Action
from lab.tasks.placeholders import escape
from lab.tasks.task import Task


def task_with(task: Task, steps: Iterable[Action], checks: Iterable[Action]) -> Task:
    """`task` is as it was written; the actions are as they were sent, so a `${` in them is only text."""
    actions = {"steps": [step.to_json() for step in steps], "check": [check.to_json() for check in checks]}
    return Task.model_validate(task.to_json() | _escaped(actions) | {"goal": "", "flow": None})


def require_new(path: Path) -> None:
    if path.exists():
        raise BadInput(f"{path} exists, and is left as it is. Remove it, or name another file.")


def write_task(task: Task, path: Path) -> None:
    require_new(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump(task.to_json(), sort_keys=False, allow_unicode=True, width=110)
    path.write_text(text, encoding="utf-8")


def _escaped(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return escape(value) if isinstance(value, str) else value
