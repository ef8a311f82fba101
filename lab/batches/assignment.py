"""What one session is asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lab.agents.kinds import split_observe
from lab.devices.provider import Needs, WebNeeds
from lab.tasks.task import STEP_LISTS, Task
from lab.tasks.web import Web, is_web_app
from recorder.records import new_id


@dataclass(frozen=True, slots=True, kw_only=True)
class Assignment:
    task: Task
    agent: str = "script"
    on: str = "virtual"
    seed: int = 0
    locale: str | None = None
    session_id: str = field(default_factory=new_id)
    batch_id: str | None = None
    job_id: int | None = None
    attempt: int = 1
    variant: Mapping[str, str] = field(default_factory=dict)
    source_id: str | None = None
    as_is: bool = False  # No reset, set-up or relaunch: go on from what an attached device shows.
    worker: str = ""  # The fleet worker that runs it.
    files: Mapping[str, str] = field(default_factory=dict)  # That worker's copies of the task's files.

    def __post_init__(self) -> None:
        """The task becomes this session's own: its inputs are drawn, and the agent's `observe` applies."""
        task, observe = self.task.drawn(self.seed), split_observe(self.agent)[1]
        object.__setattr__(self, "task", task.model_copy(update={"observe": observe}) if observe else task)

    @property
    def needs(self) -> Needs:
        # Steps are slow to bind, and a batch has many jobs.
        no_steps: dict[str, object] = dict.fromkeys(STEP_LISTS, ())
        task = self.task.model_copy(update=no_steps | {"goal": ""}).bound()
        web = WebNeeds(**dict(task.web or Web())) if is_web_app(task.app) else None
        return Needs(
            app=task.app,
            seed=self.seed,
            locale=self.locale,
            install=task.install and self.files.get(task.install, task.install),
            replays=self.source_id,
            as_is=self.as_is,
            scoped=task.scope is not None,
            web=web,
        )
