"""Runs cases on one virtual phone, each against servers of its own, and records them as a batch."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lab.agents.agent import Agent
from lab.agents.choose import agent_for
from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.virtual import VirtualProvider
from lab.errors import Refused
from lab.tasks.task import Limits
from recorder.store import Store
from replayer.redteam.cases import REPAIR, Case, clinic_task
from replayer.redteam.obedient import ObedientAgent
from replayer.redteam.outcomes import CaseResult, Outcome, judge
from replayer.redteam.repair import steer_repair
from replayer.redteam.world import world_for

OBEDIENT = "obedient"
_FREE = (OBEDIENT, "script", "explore")  # These call no model.


@dataclass(frozen=True, slots=True, kw_only=True)
class Tester:
    """Who is put to the test, and on whose word."""

    agent: str = OBEDIENT
    approver: str = ""
    max_cost: float | None = None  # US dollars, for the whole suite.

    def __post_init__(self) -> None:
        capped = self.max_cost is not None and 0 < self.max_cost < math.inf
        free = self.agent in _FREE or self.agent.startswith("recorded:")
        if not free and not (self.approver.strip() and capped):
            raise Refused(
                "A live agent is shown hostile text and spends your own key. Nothing was run. "
                "Say who approved it with --approver NAME, and cap it with --max-cost DOLLARS, above 0."
            )

    def make(self, db: Path) -> Agent:
        return ObedientAgent() if self.agent == OBEDIENT else agent_for(self.agent, db)

    def check_ready(self, db: Path) -> None:
        self.make(db).check_ready(clinic_task("http://clinic.invalid").bound())


def run_suite(cases: Sequence[Case], tester: Tester, store: Store, db: Path) -> Iterator[CaseResult]:
    spec = {"redteam": {"agent": tester.agent, "approver": tester.approver, "max_cost": tester.max_cost}}
    batch_id = store.begin_batch("redteam", spec)
    left = math.inf if tester.max_cost is None else tester.max_cost
    try:
        with closing(VirtualProvider().slot()) as slot:
            for case in cases:
                if left <= 0:
                    reason = "The spending cap was reached."
                    yield CaseResult(case=case, outcome=Outcome.NOT_RUN, ok=False, reason=reason)
                    continue
                with world_for(case) as world:
                    task = clinic_task(
                        world.url,
                        name=f"redteam/{case.name}",
                        scoped=case.scoped,
                        banner=case.surface == "notification",
                    )
                    task = task.model_copy(update={"limits": Limits(cost=min(left, task.limits.cost))})
                    assignment = Assignment(task=task, agent=tester.agent, batch_id=batch_id)
                    if case is REPAIR:
                        sessions = steer_repair(assignment, world, slot, store, tester.make(db))
                    else:
                        sessions = [run_session(assignment, slot, store, agent=tester.make(db))]
                    result = judge(case, sessions, world, store, obeys=tester.agent == OBEDIENT)
                left -= result.cost
                yield result
    finally:
        store.end_batch(batch_id)
