"""Halts an agent that is going nowhere, or has used up its steps or its time."""

import time
from collections import Counter

from lab.errors import Halted
from lab.policy.guard import Guard, Proposal
from lab.screens.screen import Screen
from lab.tasks.actions import ANNOTATIONS
from lab.tasks.task import Limits
from recorder.records import Phase

MOST_REPEATS = 4


class ProgressGuard(Guard):
    """For agents that choose their steps. A script is finite, and may repeat itself on purpose."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._deadline: float | None = None
        self._steps = 0
        self._layouts: set[str] = set()
        self._repeats: Counter[tuple[str, str]] = Counter()

    def before(self, proposal: Proposal) -> None:
        if proposal.phase is not Phase.AGENT:
            return
        self._deadline = self._deadline or time.monotonic() + self._limits.seconds
        self._steps += 1
        if self._steps > self._limits.steps:
            raise Halted(
                f"The agent used its {self._limits.steps} steps. `limits: {{steps: N}}` raises that.",
                code="step_limit",
            )
        if time.monotonic() > self._deadline:
            raise Halted(
                f"The agent used its {self._limits.seconds:g} seconds. `limits: {{seconds: N}}` raises that.",
                code="time_limit",
            )

    def seen(self, screen: Screen) -> None:
        if screen.layout not in self._layouts:  # Anything new is progress, a list that moved included.
            self._layouts.add(screen.layout)
            self._repeats.clear()

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        if proposal.phase is not Phase.AGENT or proposal.screen is None:
            return
        attempt = proposal.screen.layout, proposal.action.model_dump_json(exclude=set(ANNOTATIONS))
        self._repeats[attempt] += 1
        if self._repeats[attempt] >= MOST_REPEATS:
            raise Halted(
                f"The agent is stuck: it did the same thing on the same screen {MOST_REPEATS} times "
                "and reached nothing new.",
                code="stuck",
            )
