"""Plays a flow that is under repair: notes where it breaks, and holds mended steps to what they did."""

from collections.abc import Mapping
from dataclasses import dataclass

from lab.errors import Halted, StepFailed
from lab.policy.guard import Guard
from lab.screens.screen import Screen
from lab.screens.springboard import SPRINGBOARD
from lab.session.session import Session
from lab.tasks.steps import steps_of
from lab.tasks.task import Task
from replayer.flows.renames import holds_the_same


@dataclass(frozen=True, slots=True, kw_only=True)
class Promise:
    """Where a mended step has to lead."""

    apps: frozenset[str]
    destination: Screen | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Break:
    index: int  # Among the flow's steps.
    code: str
    screens: tuple[Screen, ...]  # Redacted. The latest is first; a search may have scrolled.


class Proof(Guard):
    """Both the session's agent and a guard on it."""

    steered = False

    def __init__(self, promises: Mapping[int, Promise]) -> None:
        self._promises = promises
        self._promise: Promise | None = None
        self.broke: Break | None = None

    def check_ready(self, task: Task) -> None:
        """Any flow can be played."""

    def run(self, session: Session, seed: int) -> None:
        for index, step in enumerate(steps_of(session.task, "steps")):
            earlier, promise = session.last_seen, self._promises.get(index)
            self._promise = promise
            try:
                now = session.take(step).observation
            except StepFailed as error:
                screens = tuple(seen.screen for seen in (session.last_seen, earlier) if seen)
                self.broke = Break(index=index, code=error.code, screens=screens)
                raise
            if (
                promise
                and promise.destination
                and not (now and holds_the_same(promise.destination, now.screen))
            ):
                raise Halted(
                    "The renamed row opens a screen with other contents than the recorded one, "
                    "so it is another row.",
                    code="repair_refused.other_row",
                )
        self._promise = None

    def seen(self, screen: Screen) -> None:
        system_alert = screen.app == SPRINGBOARD and screen.alert
        if self._promise and screen.app not in self._promise.apps and not system_alert:
            raise Halted(
                f"The proposed control leads to another app, {screen.app}.", code="repair_refused.other_app"
            )
