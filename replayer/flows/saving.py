"""Recorded actions as a task that can be run."""

import os
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from lab.errors import AppCrashed, BadInput
from lab.session.session import Session
from lab.tasks.actions import Action
from lab.tasks.checks import Check
from lab.tasks.control import Block
from lab.tasks.kept_rules import names_used
from lab.tasks.placeholders import escape, map_texts
from lab.tasks.spelling import read_action
from lab.tasks.task import Task
from recorder.records import Origin, Phase, Status
from recorder.store import Store
from replayer.flows.writing import write_flow
from replayer.recorded import recorded_task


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


def task_so_far(store: Store, session: Session, name: str, written: Mapping[str, Action]) -> Task:
    """Returns an open session's steps as a task: those that worked, and one that crashed the app.

    Checks at the end become its checks. `written` gives steps by id as they were typed, with any `${name}`.
    """
    steps: dict[object, Action] = {}
    templates = []
    for step in store.steps(session.id):
        crashed = step.code == AppCrashed.code
        is_own = step.phase is Phase.AGENT or (step.phase is Phase.CHECK and step.origin is Origin.AGENT)
        if not (is_own and (crashed or step.status in (Status.OK, Status.SKIPPED))):
            continue
        first_part = "/".join(step.step_id.split("/")[:2])
        typed, recorded = written.get(first_part), read_action(step.action)
        if typed and (isinstance(typed, Block) or names_used(typed.to_json())):
            steps[first_part] = read_action(session.journal.authored(typed.to_json()))
            templates.append(steps[first_part])
        elif not isinstance(recorded, Block):
            steps[step.number] = recorded
        if crashed:
            break
    actions, checks = list(steps.values()), list[Action]()
    while actions and isinstance(actions[-1], Check) and not actions[-1].optional:
        checks.insert(0, actions.pop())
    task = recorded_task(store.session(session.id))
    saved = task_with(task, actions, checks or task.bound().check, [*templates, *task.bound().check])
    return saved.model_copy(update={"name": name})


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
