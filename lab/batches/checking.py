"""What a run would refuse about its files, found with no device, secret or store."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.batches.assignment import Assignment
from lab.devices.virtual_controls import check_web_apps
from lab.errors import BadInput, Refused
from lab.policy.scope.coverage import check_scope
from lab.tasks.loading import Suite, load_suite
from lab.tasks.maestro.workspaces import FlowOptions


def check_files(paths: Sequence[Path], inputs: Mapping[str, str], workspace: Path | None) -> Suite:
    suite = load_suite(paths, options=FlowOptions(env=inputs, config=workspace, every_file=True))
    for task in suite.tasks:
        lead = f"{suite.locations[task.name]}:"
        unset = [name for name, value in task.inputs.items() if value is None and name not in inputs]
        for name in unset:
            suite.findings.needs[f"{lead} the task needs --input {name}=VALUE."] = None
        try:
            if not unset:
                task = task.with_inputs(inputs)
                check_scope(task)
                check_web_apps([Assignment(task=task).needs])
        except (BadInput, Refused) as error:
            suite.findings.problems[f"{lead} {error}"] = None
    return suite
