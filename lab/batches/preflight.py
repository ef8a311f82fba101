"""What a task needs before any device starts for it."""

from collections.abc import Mapping
from pathlib import Path

from lab.agents.choose import DEFAULT_STORE, agent_for
from lab.batches.assignment import Assignment
from lab.drivers.wda.client import wda_timeout
from lab.errors import BadInput
from lab.policy.scope.coverage import check_scope
from lab.screens.privacy.cipher import Cipher, OtherKey
from lab.screens.privacy.key import key_id, redaction_key
from lab.screens.privacy.secrets import load_secrets
from lab.session.evidence import CheckFunction
from lab.session.observing.memory import reads_in_full
from lab.tasks.checks import Function
from lab.tasks.sealed_texts import holds_sealed, opened_task
from lab.tasks.task import Task


def check_ready(task: Task, agent: str, db: Path = DEFAULT_STORE) -> None:
    """Everything that can be refused without a device."""
    bound = usable(opened_task(Assignment(task=task, agent=agent).task, Cipher(redaction_key())))
    require_functions(bound, {})
    load_secrets(bound.secrets)
    agent_for(agent, db).check_ready(bound)
    wda_timeout()
    reads_in_full()


def usable(task: Task, made: Mapping[str, str] | None = None, *, is_replay: bool = False) -> Task:
    """Returns the task with its inputs filled in. A replay may never reach what stays sealed in its steps."""
    bound = task.bound(made)
    needed = {"launch", "setup", "scope"} if is_replay else Task.model_fields.keys() - {"inputs"}
    if holds_sealed(bound.model_dump(mode="json", include=needed, exclude_defaults=True)):
        raise OtherKey(f"Task {task.name!r}")
    check_scope(task)
    if task.flow and task.flow.key_id and task.flow.key_id != key_id(redaction_key()):
        raise BadInput(
            f"Flow {task.name!r} knows elements by hidden values that were made with another redaction key. "
            "Set SIMLAB_REDACTION_KEY to that key, or write the real values in place of the tokens."
        )
    return bound


def require_functions(task: Task, functions: Mapping[str, CheckFunction]) -> None:
    for check in task.check:
        if isinstance(check, Function) and check.name not in functions:
            raise BadInput(
                f"Task {task.name!r} is checked by the Python function {check.name!r}, and a file cannot "
                "load code. Give the function to `simlab.run_agent` as `check`."
            )
