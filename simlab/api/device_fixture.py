"""One device and one store, kept for session after session."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict

from lab.agents.python.errors import checked, validating
from lab.batches.matrix import Matrix
from lab.batches.session_run import Run
from lab.devices.choose import provider_for
from lab.devices.provider import Needs, Slot
from lab.drivers.wda.client import wda_timeout
from lab.errors import BadInput
from lab.screens.privacy.secrets import load_secrets
from lab.tasks.config import load_config
from lab.tasks.loading import load_tasks
from lab.tasks.task import Grant, Observe, Task
from recorder.errors import StoreError
from recorder.store import Store

__tracebackhide__ = True
TaskLike = str | PathLike[str] | Mapping[str, Any]


class Options(TypedDict, total=False):
    """What a task file could say about a session, spelled the same way, and its seed and locale."""

    name: str
    secrets: Sequence[str]
    apps: Sequence[str]
    block: Sequence[str]
    unblock: Sequence[str]
    risky: Literal["allow", "refuse"]
    harmless: Sequence[str | Mapping[str, Any]]
    grants: Sequence[Grant]
    redact: Sequence[str]
    timeout: float
    network: Literal["record", "decrypt", "direct"]
    observe: Observe
    interruptions: Sequence[Mapping[str, Any]]
    ignore: Sequence[str | Mapping[str, Any]]
    install: str | PathLike[str]
    launch: Mapping[str, Any]
    web: Mapping[str, Any]
    setup: Sequence[Mapping[str, Any]]
    seed: int
    locale: str


class DeviceFixture:
    """Starts nothing and writes nothing until a session is asked for."""

    @checked
    def __init__(self, on: str | None, db: str | PathLike[str]) -> None:
        self._config = load_config()
        self.db = Path(db).absolute()
        self._on = self._config.device_spec(on)
        self._provider = provider_for(self._on)
        self._held = ExitStack()
        self._resources: tuple[Slot, Store] | None = None
        self._prepared: set[Needs] = set()
        self._run: Run | None = None

    def begin_scripted(self, app: str, agent: str, options: Mapping[str, Any]) -> Run:
        for name in sorted(options.keys() - Options.__annotations__.keys()):
            raise BadInput(f"{name!r} is not an option. Use one of: {', '.join(Options.__annotations__)}.")
        fields = {"name": app, "app": app, **options}
        seed, locale = fields.pop("seed", 0), fields.pop("locale", None)
        if isinstance(install := fields.get("install"), str | PathLike) and install:
            fields["install"] = str(Path(install).absolute() if Path(install).exists() else install)
        return self.begin(self.task_from(fields), agent, seed=seed, locale=locale)

    @checked
    def task_from(self, task: TaskLike) -> Task:
        if isinstance(task, Mapping):
            with validating("The task", Task):
                return self._config.applied_to(Task.model_validate(task))
        tasks = load_tasks([Path(task)], self._config)
        if len(tasks) > 1:
            raise BadInput(f"{task} holds {len(tasks)} tasks. Name a file that holds one.")
        return tasks[0]

    @checked
    def begin(
        self,
        task: Task,
        agent: str,
        *,
        seed: int,
        locale: str | None = None,
        inputs: Mapping[str, str] | None = None,
        steered: bool = False,
        functions: Mapping[str, Any] | None = None,
    ) -> Run:
        """Refuses what it can before anything is written. The caller starts and finishes the run."""
        if self._run and self._run.session and not self._run.session.ended:
            raise BadInput("This lab's one device is in use. End that block first, or open a second lab.")
        locales = [locale] if locale else []
        matrix = Matrix(on=[self._on], agents=[agent], locales=locales, inputs=inputs or {}, seed=seed)
        [(_, assignment)] = matrix.expand([task])
        load_secrets(assignment.task.bound().secrets)
        wda_timeout()
        if assignment.needs not in self._prepared:
            self._provider.prepare([assignment.needs])
            self._prepared.add(assignment.needs)
        self._run = Run(assignment, *self._open(), steered=steered, functions=functions)
        return self._run

    def close(self) -> None:
        with closing(self._provider), self._held:
            run, self._run, self._resources = self._run, None, None
            self._prepared.clear()
            if run:
                with suppress(StoreError):  # Whoever held the run has already been told.
                    run.finish(KeyboardInterrupt())

    def _open(self) -> tuple[Slot, Store]:
        if self._resources is None:
            store = self._held.enter_context(Store.open(self.db, create=True))
            self._provider.sweep()
            self._resources = self._held.enter_context(closing(self._provider.slot())), store
        return self._resources
