"""Finds what changes by itself on a flow's screens, since that would void every approval there."""

import time

from lab.batches.session_run import Run
from lab.policy.guard import Guard, Proposal
from replayer.graduation.meaning import what_moved
from replayer.graduation.plan import planned_steps

WAIT = 1.2  # Seconds in which a countdown ticks.


class UnrestWatch(Guard):
    """Waits before each step as a card would, and looks again. Set `run` before it starts."""

    run: Run

    def __init__(self) -> None:
        self.found: dict[int, tuple[str, ...]] = {}

    def before(self, proposal: Proposal) -> None:
        plan, step = planned_steps(self.run.task), proposal.step.as_written
        if proposal.sends and proposal.screen and self.run.session and step in plan:
            time.sleep(WAIT)
            later = self.run.session.observer.current(read_tree=True).screen
            if moved := what_moved(proposal.screen, later):
                self.found[plan.index(step)] = tuple(map(self.run.journal.redactor.text, moved))
