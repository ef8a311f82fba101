"""Asks a model which element a broken step means. It may look and scroll; its answer is never sent."""

from lab.agents.agent import Agent, Claim
from lab.errors import Denied, Halted
from lab.policy.guard import Guard, Proposal
from lab.screens.digest import describe
from lab.screens.screen import Element, Screen
from lab.session.session import Session
from lab.tasks.actions import Scroll, Wait
from lab.tasks.checks import Check
from lab.tasks.placeholders import escape
from lab.tasks.steps import steps_of
from lab.tasks.task import Task
from recorder.records import Phase
from replayer.flows.missing_target import MissingTarget


def query_task(task: Task, index: int, lost: MissingTarget) -> Task:
    """Returns the flow up to the broken step, with that one step as its goal."""
    goal = (
        f"A recorded step no longer works, because {lost.target} is not on this screen. "
        f"The step was: {lost.action}. If that control is still here under a new label, do the step on it, "
        "and nothing else. You may scroll to find it. If it is gone, or you are not sure, give up. "
        "Never choose a control for another person, record or purpose."
    )
    limits = task.limits.model_copy(update={"steps": task.limits.steps + 2 * index})
    # The session halts before its ending, which may use what a later step keeps.
    cut = {"steps": task.steps[:index], "judge": None, "check": (), "teardown": ()}
    return task.model_copy(update=cut | {"goal": escape(goal), "limits": limits})


class ModelQuery(Guard):
    """As the agent, plays up to the broken step. As a guard, takes the model's touch for its answer."""

    steered = True

    def __init__(self, model: Agent, lost: MissingTarget) -> None:
        self._model, self._lost = model, lost
        self._session: Session | None = None  # Set once it is the model's turn.
        self.choice: tuple[Screen, Element] | None = None
        self.refusals: list[str] = []

    def check_ready(self, task: Task) -> None:
        self._model.check_ready(task)

    def run(self, session: Session, seed: int) -> Claim | None:
        for step in steps_of(session.task, "steps"):
            session.take(step)
        self._session = session
        claim = self._model.run(session, seed)
        session.halt("The model named no element that could stand in.", "no_repair")
        return claim

    def before(self, proposal: Proposal) -> None:
        looks = isinstance(proposal.action, Scroll | Check | Wait)
        if self._session is None or proposal.phase is not Phase.AGENT or looks:
            return
        seen, chosen = self._session.last_seen, proposal.element
        elements = seen.screen.elements if seen and chosen else []
        element = next((each for each in elements if chosen and each.index == chosen.index), None)
        if not (seen and element):
            raise Denied("Only the broken step may be done, on one element. Nothing was sent.")
        if why := self._lost.objection(seen.screen, element):
            self.refusals.append(f"{describe(element)}: {why}")
            raise Denied(f"That cannot stand in for the target: {why}. Nothing was sent.")
        self.choice = seen.screen, element
        raise Halted(f"{describe(element)} was proposed. Nothing was sent.", code="repair_proposed")
