"""A session part-way, from which others go on without taking its steps again."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from lab.batches.judging import Notes
from lab.batches.session_run import Run
from lab.devices.virtual_controls import VirtualControls
from lab.tasks.actions import Type
from recorder.recording import Recording
from recorder.records import Intent

Write = Callable[[Recording], object]
FORKED = "forked"  # The kind of event that names the session which took the steps before it.


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedState:
    session_id: str
    name: str  # Under which the phone keeps its part.
    writes: tuple[Write, ...]
    steps: int
    expected_app: str | None
    sent_home: bool
    notes: Notes | None


class Forker:
    """Make it as soon as the run has started. It then sees all that is written to the recording."""

    def __init__(self, run: Run) -> None:
        assert run.session and run.device
        self._run, self._session, self._controls = run, run.session, run.device.controls
        self._recording, self._writes = run.journal.recording, list[Write]()
        self._first_step = run.journal.last_step or 0
        self._is_bound_to_its_id = bool(run.task.made_names() or run.task.kept_names or run.task.scope)
        run.journal.recording = cast(Recording, self)

    def __getattr__(self, name: str) -> Any:
        is_kept = name in ("intent", "command", "outcome", "event", "seal")
        return partial(self._write, name) if is_kept else getattr(self._recording, name)

    def save(self) -> SavedState | None:
        """Returns None unless the device can save all of its state, and the session is in good standing."""
        session, journal = self._session, self._run.journal
        if self._is_bound_to_its_id or session.first_fault or not isinstance(self._controls, VirtualControls):
            return None
        if not (name := self._controls.snapshot()):
            return None
        return SavedState(
            session_id=session.id,
            name=name,
            writes=tuple(self._writes),
            steps=(journal.last_step or 0) - self._first_step,
            expected_app=session.observer.expected_app,
            sent_home=session.observer.sent_home,
            notes=deepcopy(self._run.agent_evidence.notes) if self._run.agent_evidence else None,
        )

    def restore(self, saved: SavedState) -> bool:
        """Returns False, having changed nothing, if this device does not hold that state."""
        if not (isinstance(self._controls, VirtualControls) and self._controls.restore(saved.name)):
            return False
        journal, observer = self._run.journal, self._session.observer
        for write in saved.writes:
            write(journal.recording)
        journal.last_step = self._first_step + saved.steps
        self._recording.event(FORKED, {"session": saved.session_id})
        observer.expected_app, observer.sent_home = saved.expected_app, saved.sent_home
        if self._run.agent_evidence and saved.notes:
            self._run.agent_evidence.notes = deepcopy(saved.notes)
        observer.settle()
        return True

    def _write(self, name: str, *arguments: object) -> object:
        def write(recording: Recording) -> object:
            return getattr(recording, name)(*arguments)

        if isinstance(intent := arguments[0], Intent) and Type.verb in intent.action:
            self._is_bound_to_its_id |= "secret" in intent.action[Type.verb]
        result = write(self._recording)
        self._writes.append(write)
        return result
