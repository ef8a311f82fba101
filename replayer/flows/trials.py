"""Runs that prove something about a flow. Proving means acting, so they need a simulator that was reset."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from lab.agents.agent import Agent
from lab.agents.script import ScriptAgent
from lab.batches.assignment import Assignment
from lab.batches.session_run import Run
from lab.devices.choose import prepared_slot
from lab.devices.provider import Device, Needs, Slot
from lab.errors import DeviceError, LabError, Refused
from lab.policy.guard import Guard
from lab.tasks.config import Config
from lab.tasks.task import Task
from recorder.records import Judgement, Session, Verdict, new_id
from recorder.store import Store

NOT_CLEAN = "not_clean"


class Trials:
    def __init__(self, store: Store, slot: Slot, pattern: Assignment, config: Config) -> None:
        self.store, self._slot, self._pattern, self._config = store, _CleanSlot(slot), pattern, config
        self.sessions: list[str] = []

    def run(
        self, task: Task, agent: Agent | None = None, *, name: str = "script", guards: Sequence[Guard] = ()
    ) -> tuple[Session, Judgement]:
        """Reads the tree at every step. An `error` verdict says nothing of the flow, so it is raised."""
        agent = agent or ScriptAgent()
        task = self._config.applied_to(task)
        assignment = replace(self._pattern, task=task, agent=name, session_id=new_id())
        run = Run(assignment, self._slot, self.store, steered=agent.steered, thorough=True, guards=guards)
        self.sessions.append(assignment.session_id)
        with suppress(LabError), run.judged():
            run.claim = agent.run(run.start(), assignment.seed)
        session = run.finish()
        judgement = session.judgement
        assert judgement is not None
        if judgement.verdict is Verdict.ERROR:
            kind = Refused if judgement.code == NOT_CLEAN else DeviceError
            raise kind(judgement.reason, code=judgement.code)
        return session, judgement


@contextmanager
def trials_on(on: str, store: Store, task: Task, like: Session | None, config: Config) -> Iterator[Trials]:
    """Holds one device for trial runs, which use the seed and the locale of the session `like`."""
    seed, locale = (like.start.seed, like.start.variant.get("locale")) if like else (0, None)
    pattern = Assignment(task=task, on=on, seed=seed, locale=locale)
    with prepared_slot(on, pattern.needs) as slot:
        yield Trials(store, slot, pattern, config)


@contextmanager
def scratch_store() -> Iterator[Store]:
    """Yields a store that is deleted afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="simlab-trials-") as folder,
        Store.open(Path(folder) / "trials.db", create=True) as store,
    ):
        yield store


class _CleanSlot:
    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self.discard, self.close = slot.discard, slot.close

    def fresh(self, needs: Needs) -> Device:
        device = self._slot.fresh(needs)
        # An attached device has controls only if it is a virtual phone, whose reset is read back.
        if not (device.clean or (device.controls and not device.made_by_lab)):
            raise Refused(
                f"The lab cannot reset the device at {device.url}, so a run there would prove nothing and "
                "could change what it holds. Nothing was sent. Use --on virtual, docker or apple.",
                code=NOT_CLEAN,
            )
        return device
