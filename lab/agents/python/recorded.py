"""Reading what was recorded."""

import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from lab.agents.python.errors import checked
from lab.errors import BadInput
from recorder import DEFAULT_DB, records
from recorder.store import Store

Verdict = Literal["passed", "failed", "unchecked", "halted", "error"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    number: int  # Step 0 launches the app.
    phase: str  # launch, setup, agent, interruption, judge, check or teardown.
    action: Mapping[str, Any]  # As a task file spells it.
    summary: str
    outcome: str  # ok, skipped, failed, denied, halted, not_sent, unknown or error.
    code: str
    message: str
    risk: str
    digest: str = field(repr=False)  # Of the screen that followed.


@dataclass(frozen=True, kw_only=True)
class Recording:
    """One session. Its steps, events and pictures are read from the store when they are asked for."""

    id: str
    name: str
    verdict: Verdict | None  # None while it runs, or if its process was killed.
    reason: str
    code: str
    claim: str  # The agent's own word: done, gave_up, or nothing.
    claim_note: str
    vacuous: bool  # Every check already held before the agent acted.
    app: str
    agent: str
    on: str
    seed: int
    db: Path

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        return tuple(map(_step, self._stored_steps))

    @property
    def attachments(self) -> dict[str, str]:
        """Logs, crash reports and the explorer's report, by file name."""
        with Store.open(self.db, readonly=True) as store:
            return store.attachments(self.id)

    @checked
    def events(self, kind: str) -> list[Mapping[str, Any]]:
        with Store.open(self.db, readonly=True) as store:
            return [event.data for event in store.events(self.id, kind)]

    @checked
    def screenshot(self, step: int = -1) -> bytes | None:
        """Returns the PNG of the screen after a step, by default the last, or None if it was withheld."""
        steps = self._stored_steps
        if not -len(steps) <= step < len(steps):
            raise BadInput(f"Session {self.id} has {len(steps)} steps, numbered from 0.")
        after = steps[step].after
        with Store.open(self.db, readonly=True) as store:
            return store.png(after.frame) if after and after.frame else None

    @cached_property
    def _stored_steps(self) -> list[records.RecordedStep]:
        with Store.open(self.db, readonly=True) as store:
            return store.steps(self.id)


@checked
def recording(id: str = "last", *, db: str | PathLike[str] = DEFAULT_DB) -> Recording:
    """Returns the recording with this id or unique start of an id, or the "last" one."""
    with Store.open(db, readonly=True) as store:
        return recording_of(store.session(id), db)


@checked
def recordings(
    *,
    batch: str | None = None,
    name: str | None = None,
    verdict: Verdict | None = None,
    limit: Annotated[int, Field(ge=0, le=sys.maxsize)] | None = None,
    db: str | PathLike[str] = DEFAULT_DB,
) -> list[Recording]:
    """Returns the recordings that match, newest first."""
    with Store.open(db, readonly=True) as store:
        batch_id = store.batch(batch).id if batch else None
        found = store.sessions(batch=batch_id, name=name, verdict=verdict, limit=limit)
    return [recording_of(session, db) for session in found]


def recording_of(session: records.Session, db: str | PathLike[str]) -> Recording:
    start, judgement = session.start, session.judgement
    return Recording(
        id=start.id,
        name=start.name,
        verdict=judgement.verdict.value if judgement else None,
        reason=judgement.reason if judgement else "",
        code=judgement.code if judgement else "",
        claim=judgement.claim if judgement else "",
        claim_note=judgement.claim_note if judgement else "",
        vacuous=bool(judgement and judgement.vacuous),
        app=start.app,
        agent=start.agent,
        on=start.on,
        seed=start.seed,
        db=Path(db).absolute(),
    )


def show_command(session_id: str, db: Path) -> str:
    return shlex.join(["simlab", "show", session_id, "--db", str(db)])


def _step(step: records.RecordedStep) -> Step:
    return Step(
        number=step.number,
        phase=step.phase.value,
        action=step.action,
        summary=step.summary,
        outcome=step.status.value,
        code=step.code,
        message=step.message,
        risk=step.risk,
        digest=step.after.digest if step.after else "",
    )
