"""Proposes a repaired flow, and proves it on a clean simulator. The flow that it was given never changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import unified_diff
from functools import cache, partial
from pathlib import Path

from lab.agents.agent import Agent
from lab.batches.preflight import check_ready
from lab.errors import Halted, Refused
from lab.screens.rules import matching
from lab.screens.screen import Element, Screen
from lab.screens.targets import Target
from lab.tasks.checks import Check
from lab.tasks.config import Config
from lab.tasks.placeholders import escape
from lab.tasks.task import Task
from recorder.errors import StoreError
from recorder.records import Judgement, Phase, Session, Status, Verdict
from recorder.store import Store
from replayer.diff.screens import current_steps, stored_screen
from replayer.flows.compiling import provenance_of
from replayer.flows.flow import Flow
from replayer.flows.missing_target import MissingTarget, RecordedTouch
from replayer.flows.model_query import ModelQuery, query_task
from replayer.flows.naming import all_elements
from replayer.flows.repair_run import RepairRun
from replayer.flows.repairer import Change, NoRepair, Repairer
from replayer.flows.trials import Trials, trials_on
from replayer.flows.writing import flow_text
from replayer.recorded import alterations
from replayer.replay.script import has_own_key

MOST_CHANGES = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Repair:
    broken: Task
    task: Task  # A new flow, unless there are no changes.
    changes: tuple[Change, ...]  # None, if the flow passes as it is.
    proof: str  # The session in which `task` passed.

    def diff(self, path: Path) -> str:
        """Returns a unified diff of the two flows as the lab would write them, without provenance."""
        bare = (task.model_copy(update={"flow": None}) for task in (self.broken, self.task))
        old, new = (flow_text(task, path.parent).splitlines() for task in bare)
        return "\n".join(unified_diff(old, new, str(path), "proposed", lineterm=""))


def repair_flow(
    flow: Flow,
    store: Store,
    on: str,
    *,
    agent: Agent | None = None,
    agent_name: str = "model",
    inputs: Mapping[str, str] | None = None,
    config: Config | None = None,
) -> Repair:
    """Every run is recorded in `store`, under the flow's own policy and scope. Rules go before `agent`.

    Raises NoRepair if no safe change makes the flow pass, and Halted, with its code, if a guard ended a run.
    `config` is applied to each run, and stays out of the new flow.
    """
    config, task = config or Config(), flow.task.with_inputs(inputs or {})
    if not (task.check or any(isinstance(action, Check) for action in task.steps)):
        raise Refused(f"Flow {task.name!r} has no check, so no run could prove a repair. Add a `check`.")
    check_ready(task, "script")
    if agent:
        agent.check_ready(task.model_copy(update={"goal": "Repair one step."}).bound())
    source = _source_of(task, store)
    with trials_on(on, store, task, source, config) as trials:
        ask = partial(_ask, trials, agent, agent_name) if agent else None
        repairer = Repairer(task, _history(store, source) if source else [], ask)
        proof = _repair_until_it_passes(repairer, trials)
    repaired = repairer.task.model_copy(update={"inputs": flow.task.inputs})
    if repairer.changes:
        lineage = {
            "agent": task.flow.agent if task.flow else "script",
            "repaired_from": Flow(config.applied_to(flow.task), flow.folder).hash,
            "repaired_by": escape(agent_name) if any(each.by_model for each in repairer.changes) else "rule",
        }
        origin = provenance_of(store, proof, repaired).model_copy(update=lineage)
        repaired = repaired.model_copy(update={"flow": origin})
    return Repair(broken=flow.task, task=repaired, changes=tuple(repairer.changes), proof=proof.start.id)


def _repair_until_it_passes(repairer: Repairer, trials: Trials) -> Session:
    while True:
        proof = RepairRun(repairer.expectations)
        session, judgement = trials.run(repairer.task, proof, guards=[proof])
        try:
            if judgement.verdict is Verdict.PASSED:
                if judgement.vacuous and repairer.changes:
                    raise NoRepair("Its checks hold before the first step, so they prove no change.")
                return session
            if judgement.verdict is Verdict.HALTED:
                raise _halt(session, judgement)
            if proof.failure is None:
                raise NoRepair("Only `steps` are repaired: never a check, the set-up or the tear-down.")
            if len(repairer.changes) >= MOST_CHANGES:
                raise NoRepair(f"{MOST_CHANGES} changes were not enough. Record the task again.")
            repairer.repair(proof.failure)
        except NoRepair as error:
            place = f" at step {proof.failure.index + 1}" if proof.failure else ""
            lines = [f"No repair is proposed. In session {session.start.id} the flow fails{place}:"]
            lines = [*lines, judgement.reason] if judgement.reason else ["No repair is proposed."]
            tried = [f"Tried first: step {each.step}, {each.what}." for each in repairer.changes]
            raise NoRepair("\n".join([*lines, str(error), *tried])) from None


def _ask(
    trials: Trials, model: Agent, name: str, task: Task, index: int, lost: MissingTarget
) -> tuple[Screen, Element]:
    query = ModelQuery(model, lost)
    session, judgement = trials.run(query_task(task, index, lost), query, name=name, guards=[query])
    if judgement.code.startswith(("scope_refused", "readback_refused")):
        raise _halt(session, judgement)
    if query.choice is None:
        lines = [f"The model named nothing that could stand in (session {session.start.id})."]
        raise NoRepair("\n".join([*lines, *(f"  {each}" for each in dict.fromkeys(query.refusals))]))
    return query.choice


def _halt(session: Session, judgement: Judgement) -> Halted:
    message = f"No repair is proposed: session {session.start.id} was halted. {judgement.reason}"
    return Halted(message, code=judgement.code)


def _source_of(task: Task, store: Store) -> Session | None:
    """Returns the flow's recording, if the store holds it unaltered and under the same redaction key."""
    if task.flow is None:
        return None
    try:
        session = store.session(task.flow.session)
    except StoreError:
        return None
    same = session.chain_head == task.flow.chain_head and has_own_key(session)
    return session if same and not alterations(store, session.start.id) else None


def _history(store: Store, source: Session) -> list[RecordedTouch]:
    screen_of, history = cache(partial(stored_screen, store)), []
    for step in current_steps(store, source):
        done = step.phase is Phase.AGENT and step.status is Status.OK and "scroll" not in step.action
        if done and step.aim and step.before and step.after and step.after.fingerprint:
            before = screen_of(step.before)
            found = matching(all_elements(before), Target.model_validate(step.aim.selector))
            if len(found) == 1:
                history.append(RecordedTouch(before, found[0], screen_of(step.after)))
    return history
