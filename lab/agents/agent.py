"""What the lab asks of an agent. It acts; only the task's checks judge."""

from dataclasses import dataclass
from typing import Literal, Protocol

from lab.errors import LabError
from lab.session.session import Session
from lab.tasks.task import Task

LINES_KEPT = 200  # The last that an agent prints, for its agent.log.
Outcome = Literal["done", "gave_up"]


@dataclass(frozen=True, slots=True)
class Claim:
    """The agent's own word on how it went. It is stored, and never decides the verdict."""

    outcome: Outcome
    note: str = ""


class AgentError(LabError):
    """The agent itself broke down. Neither the app nor the device is at fault."""

    code = "agent_error"


class Agent(Protocol):
    @property
    def steered(self) -> bool:
        """It chooses steps from what it reads, so the task's limits and the watch for loops apply."""

    def check_ready(self, task: Task) -> None:
        """Raises BadInput, before any device is touched, if it could not do this task."""

    def run(self, session: Session, seed: int) -> Claim | None:
        """Works through `session` alone. A StepFailed that it lets out fails the session."""
