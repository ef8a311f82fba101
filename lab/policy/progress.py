"""Halts an agent that is going nowhere, or has used up its steps or its time."""

import time
from collections import Counter
from typing import Literal

from lab.errors import Halted
from lab.policy.guard import Guard, Proposal
from lab.screens.screen import Screen
from lab.tasks.actions import ANNOTATIONS, Action
from lab.tasks.task import Limits
from recorder.records import Phase

LIMIT_CODES = ("step_limit", "time_limit", "token_limit", "cost_limit")  # Those that `used_up` gives.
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
            raise used_up(self._limits, "steps")
        if time.monotonic() > self._deadline:
            raise used_up(self._limits, "seconds")

    def seen(self, screen: Screen) -> None:
        if screen.layout not in self._layouts:  # Anything new is progress, a list that moved included.
            self._layouts.add(screen.layout)
            self._repeats.clear()

    def after(self, proposal: Proposal, screen: Screen | None) -> None:
        if proposal.phase is not Phase.AGENT or proposal.screen is None:
            return
        attempt = _attempt(proposal.screen, proposal.action)
        self._repeats[attempt] += 1
        if self._repeats[attempt] >= MOST_REPEATS:
            raise Halted(
                f"The agent is stuck: it did the same thing on the same screen {MOST_REPEATS} times "
                "and reached nothing new.",
                code="stuck",
            )

    def would_halt(self, screen: Screen, action: Action) -> bool:
        """If the action, taken on this screen once more, reached nothing new."""
        return self._repeats[_attempt(screen, action)] + 1 >= MOST_REPEATS


def used_up(limits: Limits, which: Literal["steps", "seconds", "tokens", "cost"]) -> Halted:
    amount, code = {
        "steps": (f"{limits.steps} steps", "step_limit"),
        "seconds": (f"{limits.seconds:g} seconds", "time_limit"),
        "tokens": (f"{limits.tokens} tokens", "token_limit"),
        "cost": (f"${limits.cost:g}", "cost_limit"),
    }[which]
    return Halted(f"The agent used its {amount}. `limits: {{{which}: N}}` raises that.", code=code)


def _attempt(screen: Screen, action: Action) -> tuple[str, str]:
    return screen.layout, action.model_dump_json(exclude=set(ANNOTATIONS))
