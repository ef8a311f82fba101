"""What the operator offers MCP clients. A client chooses within it, and can only narrow it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from lab.devices.choose import provider_for
from lab.errors import BadInput, Denied
from lab.policy.scope.coverage import check_scope
from lab.screens.privacy.secrets import load_secrets
from lab.screens.springboard import SPRINGBOARD
from lab.screens.text import quote
from lab.tasks.config import load_config
from lab.tasks.loading import load_tasks
from lab.tasks.problems import first_problem
from lab.tasks.task import Limits, Task
from lab.tasks.web import is_web_app

FREE_TASK = "mcp"
# A person may be steering, and thinks for minutes. Limits that a task or simlab.yaml states still hold.
INTERACTIVE = Limits(steps=1000, seconds=8 * 3600)


class Offer:
    """The devices, tasks and policy of a server. The constructor raises BadInput for any mistake in them."""

    def __init__(
        self,
        *,
        on: Sequence[str] = (),
        paths: Sequence[Path] = (),
        inputs: Mapping[str, str] | None = None,
        apps: Sequence[str] = (),
        grants: Sequence[str] = (),
        secrets: Sequence[str] = (),
    ) -> None:
        config = load_config()
        self.devices = _named(on or [config.device_spec()])
        given = {"name": FREE_TASK, "app": SPRINGBOARD, "apps": apps, "grants": grants, "secrets": secrets}
        try:
            self._given = Task.model_validate({key: value for key, value in given.items() if value})
        except ValidationError as error:
            raise BadInput(f"--app, --grant or --secret: {first_problem(error, Task).message}.") from None
        bare = Task(name=FREE_TASK, app=next(iter(apps or config.apps), SPRINGBOARD))
        self._free = self._with_operator_policy(config.applied_to(bare), allowlist=self._given.apps)
        self.tasks = {task.name: self._with_operator_policy(task) for task in _load(paths, inputs or {})}
        for task in self.policies:
            load_secrets(task.secrets)

    @property
    def policies(self) -> list[Task]:
        """The widest sessions that a client could open."""
        return list(self.tasks.values()) or [self._free]

    def device_spec(self, device: str) -> str:
        if device and device not in self.devices:
            raise Denied(
                f"That device is not on offer. Leave `device` out, or use one of: {', '.join(self.devices)}.",
                code="not_offered",
            )
        return self.devices[device or next(iter(self.devices))]

    def task(
        self, *, name: str = "", app: str = "", apps: Sequence[str] = (), refuse_risky: bool = False
    ) -> Task:
        task = self._chosen(name, app)
        if apps:
            _require_allowed(apps, task)
            task = task.model_copy(update={"apps": tuple(apps)})
        return task.model_copy(update={"risky": "refuse"}) if refuse_risky else task

    def _chosen(self, name: str, app: str) -> Task:
        if not self.tasks:
            if name:
                raise Denied("The operator offers no tasks. Leave `task` out.", code="not_offered")
            if is_web_app(app) and app not in self._free.apps:
                raise Denied("A URL has to be one that the operator gave with --app.", code="not_offered")
            _require_allowed([app] if app else [], self._free)
            return self._free.model_copy(update={"app": app or self._free.app})
        fitting = [
            task for task in self.tasks.values() if name in ("", task.name) and app in ("", task.bound().app)
        ]
        if len(fitting) != 1:
            offered = ", ".join(quote(name) for name in list(self.tasks)[:50])
            raise Denied(
                f"Here every session does one of the operator's tasks, in that task's app. "
                f"Call ios_open_session with `task`: one of {offered}.",
                code="not_offered",
            )
        return fitting[0]

    def _with_operator_policy(self, task: Task, allowlist: tuple[str, ...] = ()) -> Task:
        given = self._given
        stated = {name: getattr(task.limits, name) for name in task.limits.model_fields_set}
        changes = {
            "grants": tuple(dict.fromkeys((*task.grants, *given.grants))),
            "secrets": tuple(dict.fromkeys((*task.secrets, *given.secrets))),
            "limits": INTERACTIVE.model_copy(update=stated),
            "apps": allowlist or self._apps_of(task.bound()),
        }
        return task.model_copy(update=changes)

    def _apps_of(self, task: Task) -> tuple[str, ...]:
        """Where both the task and --app give a list, an app has to be on both."""
        if not self._given.apps:
            return task.apps
        allowed = {app.lower() for app in self._given.apps}
        if task.app.lower() not in allowed:
            raise BadInput(
                f"Task {task.name!r} opens {task.app}, which --app leaves out. Add it, or drop the task."
            )
        return tuple(app for app in (task.app, *(task.apps or self._given.apps)) if app.lower() in allowed)


def _require_allowed(apps: Sequence[str], task: Task) -> None:
    allowed = {app.lower() for app in (task.bound().app, *task.apps)}
    for app in apps:
        if task.apps and app.lower() not in allowed:
            raise Denied(
                f"{app} is not on the operator's list: {', '.join(task.apps)}. Nothing was opened.",
                code="app_not_allowed",
            )


def _load(paths: Sequence[Path], inputs: Mapping[str, str]) -> list[Task]:
    tasks = [task.with_inputs(inputs) for task in load_tasks(paths)] if paths else []
    for task in tasks:
        check_scope(task)
    if unused := inputs.keys() - {name for task in tasks for name in task.inputs}:
        raise BadInput(f"--input {min(unused)}: no task given with --task declares that input.")
    return tasks


def _named(devices: Sequence[str]) -> dict[str, str]:
    """Maps the names that clients see to device specs. A WDA's URL would let them bypass the lab."""
    named = {}
    for number, device_spec in enumerate(devices, 1):
        provider_for(device_spec)  # Raises if it names no kind of device.
        named[f"attached-{number}" if "://" in device_spec else device_spec] = device_spec
    return named
