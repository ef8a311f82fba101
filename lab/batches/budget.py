"""`--max-cost`: what each running session may spend is set aside, so that together they cannot pass it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from lab.agents.agent import Agent, Claim
from lab.agents.kinds import OUTSIDE_KINDS, is_model
from lab.batches.jobs import limits_of
from lab.batches.pool import StopCause
from lab.batches.work import work_of
from lab.errors import Halted, LabError
from lab.session.session import Session
from lab.tasks.task import Task
from recorder.queue import Job
from recorder.records import Judgement

COST_CAP = "ration"  # In one attempt's work, when less is left than its task may spend. It is not stored.


class Budget:
    def __init__(self, limit: float | None, spent: float, say: Callable[[str], None]) -> None:
        self._limit, self._spent = limit, spent
        self._say_once = cache(say)
        self._set_aside: dict[str, float] = {}
        self._too_little = False  # A session ran out although it had all that was left.

    @property
    def used_up(self) -> bool:
        return self._limit is not None and (self._spent >= self._limit or self._too_little)

    def admits(self, job: Job) -> bool:
        """Whether the job can start now. It waits while a running session may still give money back."""
        if not any(self._set_aside.values()) or self._wanted(job) <= self._free():
            return True
        self._say_once(
            "--max-cost now holds sessions back, since each running one may spend its task's "
            "`limits: cost`. Lower that to run more at once."
        )
        return False

    def grant(self, job: Job) -> Job:
        if self._limit and (kind := work_of(job).agent.partition(":")[0]) in OUTSIDE_KINDS:
            self._say_once(f"--max-cost does not cover a {kind}: agent, but for what it declares afterwards.")
        wanted, free = self._wanted(job), self._free()
        self._set_aside[job.session_id] = min(wanted, free)
        return replace(job, work={**job.work, COST_CAP: free}) if free < wanted else job

    def book(self, job: Job, judgement: Judgement) -> None:
        self._set_aside.pop(job.session_id, None)
        self._spent += judgement.cost
        self._too_little |= judgement.code == StopCause.OUT_OF_MONEY

    def _wanted(self, job: Job) -> float:
        return limits_of(job).cost if self._limit and is_model(work_of(job).agent) else 0

    def _free(self) -> float:
        # Rounded, so that five allowances of 0.2 fit into 1.
        return max(0, round((self._limit or 0) - self._spent - sum(self._set_aside.values()), 9))


def with_cost_cap(job: Job, task: Task, agent: Agent) -> tuple[Task, Agent]:
    """Returns the task and agent with the session's cost limited to what the job was granted."""
    if COST_CAP not in job.work:
        return task, agent
    limits = task.limits.model_copy(update={"cost": job.work[COST_CAP]})
    return task.model_copy(update={"limits": limits}), _CappedAgent(agent)


@dataclass(frozen=True, slots=True)
class _CappedAgent:
    """Reports a spent cap as the batch's doing, so that it does not become the job's verdict."""

    agent: Agent
    steered = True

    def check_ready(self, task: Task) -> None:
        self.agent.check_ready(task)

    def run(self, session: Session, seed: int) -> Claim | None:
        try:
            return self.agent.run(session, seed)
        except Halted as halt:
            if halt.code != "cost_limit":
                raise
            reason = "The batch's --max-cost ran out while this session ran."
            raise LabError(reason, code=StopCause.OUT_OF_MONEY) from None
