"""Chooses what a batch runs, for the command line and for Python alike."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lab.batches.matrix import Matrix, select_tasks
from lab.batches.rows import read_rows
from lab.tasks.config import load_config
from lab.tasks.loading import load_suite
from lab.tasks.maestro.findings import in_brief
from lab.tasks.maestro.workspaces import FlowOptions
from lab.tasks.placeholders import escape
from lab.tasks.task import Task


class Selection(NamedTuple):
    tasks: list[Task]
    matrix: Matrix
    notes: list[str]  # The loader's.
    defaults: dict[str, int | None]  # What simlab.yaml says of the batch's settings.


def select(
    paths: Iterable[Path],
    *,
    tags: Sequence[str],
    skip_tags: Sequence[str],
    on: Sequence[str],
    agents: Sequence[str],
    rows: Path | Sequence[Mapping[str, str]] | None,
    inputs: Mapping[str, str],
    workspace: Path | None = None,
    install: str | None = None,
    **axes: Any,
) -> Selection:
    """`rows` may be a file of them, and `axes` are the matrix's other fields."""
    config = load_config()
    suite = load_suite(
        paths, config, FlowOptions(env=inputs, tags=tags, skip_tags=skip_tags, config=workspace)
    )
    flows = [task for task in suite.runnable() if task.maestro]  # They are chosen, and have their inputs.
    tasks = [task for task in suite.tasks if not task.maestro]
    tasks = select_tasks(tasks, tags, skip_tags, may_be_none=bool(flows)) + flows
    declared = {name for task in tasks for name in task.inputs}
    if install:
        tasks = [task.model_copy(update={"install": task.install or escape(install)}) for task in tasks]
    matrix = Matrix(
        on=on or [config.device_spec()],
        agents=agents or [config.agent or "script"],
        rows=read_rows(rows, declared) if isinstance(rows, Path) else rows or (),
        inputs={name: value for name, value in inputs.items() if name in declared or not flows},
        **axes,
    )
    defaults = {"workers": config.jobs, "retries": config.retries}
    return Selection(tasks, matrix, list(in_brief(suite.findings.notes)), defaults)
