"""Plays a flow that is under repair: notes where it breaks, and holds repaired steps to what they did."""

from collections.abc import Mapping
from dataclasses import dataclass

from lab.errors import Halted, StepFailed
from lab.policy.guard import Guard
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD
from lab.session.session import Session
from lab.tasks.steps import steps_of
from lab.tasks.task import Task
from replayer.flows.missing_target import holds_the_same


@dataclass(frozen=True, slots=True, kw_only=True)
class Expectation:
    """The apps and the screen that a repaired step has to lead to."""

    apps: frozenset[str]
    destination: Screen | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class StepFailure:
    index: int  # Among the flow's steps.
    code: str
    screens: tuple[Screen, ...]  # Redacted. The latest is first; a search may have scrolled.


class RepairRun(Guard):
    """As the agent, plays the steps and notes the first failure. As a guard, enforces each expectation."""

    steered = False

    def __init__(self, expectations: Mapping[int, Expectation]) -> None:
        self._expectations = expectations
        self._expectation: Expectation | None = None
        self.failure: StepFailure | None = None

    def check_ready(self, task: Task) -> None:
        """Any flow can be played."""

    def run(self, session: Session, seed: int) -> None:
        for index, step in enumerate(steps_of(session.task, "steps")):
            earlier, expectation = session.last_seen, self._expectations.get(index)
            self._expectation = expectation
            try:
                now = session.take(step).observation
            except StepFailed as error:
                screens = tuple(seen.screen for seen in (session.last_seen, earlier) if seen)
                self.failure = StepFailure(index=index, code=error.code, screens=screens)
                raise
            if (
                expectation
                and expectation.destination
                and not (now and holds_the_same(expectation.destination, now.screen))
            ):
                raise Halted(
                    "The renamed row opens a screen with other contents than the recorded one, "
                    "so it is another row.",
                    code="repair_refused.other_row",
                )
        self._expectation = None

    def seen(self, screen: Screen) -> None:
        system_alert = screen.app == SPRINGBOARD and screen.alert
        if self._expectation and screen.app not in self._expectation.apps and not system_alert:
            raise Halted(
                f"The proposed control leads to another app, {screen.app}.", code="repair_refused.other_app"
            )
