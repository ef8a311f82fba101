"""Running jobs one after another on one device slot. This is the slow import of a worker."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lab.agents.choose import agent_for
from lab.batches.attempts import fence
from lab.batches.budget import with_cost_cap
from lab.batches.device_specs import with_copy
from lab.batches.jobs import assignment_for
from lab.batches.session_run import run_session
from lab.devices.choose import provider_for
from lab.devices.provider import Slot
from lab.errors import LabError
from lab.session.listeners import OnStep
from recorder.errors import SessionClosed
from recorder.queue import Job
from recorder.records import Judgement, Verdict
from recorder.store import Store


class Runner:
    """On a fleet, `machine` is this machine's name and `files` its copies of the files that jobs name."""

    def __init__(self, db: Path, machine: str, files: Mapping[str, str]) -> None:
        self._db, self._machine, self._files = db, machine, files
        self._store: Store | None = None
        self._slots: dict[str, Slot] = {}

    def run(self, job: Job, on_step: OnStep) -> None:
        """Runs the job and records its verdict. Raises StoreError if that cannot be written."""
        store = self._store = self._store or Store.open(self._db)
        try:
            assignment = assignment_for(job)
            agent = agent_for(with_copy(assignment.agent, self._files), self._db)
            task, agent = with_cost_cap(job, assignment.task, agent)
            assignment = replace(assignment, task=task, worker=self._machine, files=self._files)
            run_session(assignment, self._slot_for(job.device_spec), store, on_step=on_step, agent=agent)
        except SessionClosed:  # It was given up as lost, and its device may be anywhere in the task.
            self._close_slot()
        except LabError as error:  # Before the session could begin, as when the keyring has locked since.
            fence(store, job, Judgement(verdict=Verdict.ERROR, code=error.code, reason=str(error)))

    def close(self) -> None:
        self._close_slot()
        if self._store:
            self._store.close()

    def _slot_for(self, spec: str) -> Slot:
        if spec not in self._slots:
            self._close_slot()
            self._slots[spec] = provider_for(with_copy(spec, self._files)).slot()
        return self._slots[spec]

    def _close_slot(self) -> None:
        while self._slots:
            self._slots.popitem()[1].close()
