"""Keeps what held for one run alone out of a flow: the branches that it took, and its run-time values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from lab.tasks.actions import Action
from lab.tasks.control import Block
from lab.tasks.keeping import Keeping
from lab.tasks.kept_rules import names_used
from lab.tasks.made_values import UNIQUE
from lab.tasks.placeholders import fill, texts_in
from lab.tasks.risk import Risk, worst
from lab.tasks.spelling import read_action
from lab.tasks.task import Task
from recorder.records import Status
from replayer.diff.screens import value_pattern
from replayer.flows.steps import FlowStep, StepWriter
from replayer.replay.script import Cue, Script
from replayer.replay.templates import with_names


def flow_steps(script: Script, writer_for: Callable[[Task], StepWriter]) -> Iterator[FlowStep]:
    """Yields the flow's steps. `writer_for` is given the task with only the steps that can be compiled."""
    task = script.task
    unique = {UNIQUE: script.values[UNIQUE]} if UNIQUE in script.values else {}
    as_written = {f"steps/{at}": each for at, each in enumerate(task.steps) if _stays_as_written(each, task)}
    plain = [
        read_action(fill(each.to_json(), unique, leave=lambda name: name not in unique)) if unique else each
        for at, each in enumerate(task.steps)
        if f"steps/{at}" not in as_written
    ]
    checks = tuple(each for each in task.check if not _stays_as_written(each, task))
    writer = writer_for(
        task.model_copy(update={"steps": tuple(plain), "check": checks, "judge": None, "teardown": ()})
    )

    def written_id(cue: Cue) -> str:
        step_id = "/".join(cue.live.id.split("/")[:2])
        return step_id if step_id in as_written else ""

    taken = [cue for cue in script.cues if cue.step.status in (Status.OK, Status.SKIPPED)]
    by_number = {cue.step.number: cue for cue in taken}
    for step_id, group in groupby(taken, written_id):
        cues = list(group)
        if step_id:
            yield _as_written(as_written[step_id], cues)
        elif cues := [cue for cue in cues if not cue.only_asks]:
            for step in writer.write(cues):
                yield _without_this_runs_values(step, by_number[step.last.number], script, unique)


def _stays_as_written(action: Action, task: Task) -> bool:
    names = {*names_used(action.to_json())} - {UNIQUE}
    return action.optional or isinstance(action, Block | Keeping) or any(map(task.varying(), names))


def _as_written(action: Action, cues: Sequence[Cue]) -> FlowStep:
    last = cues[-1].step
    if not isinstance(action, Block) and last.risk:
        action = action.model_copy(update={"risk": worst(Risk(last.risk), action.risk or Risk.harmless)})
    return FlowStep(action, cues[0].step, last, authored=True)


def _without_this_runs_values(
    step: FlowStep, cue: Cue, script: Script, unique: Mapping[str, str]
) -> FlowStep:
    """A title or a row that shows a kept value would hold for this run alone."""
    used = names_used(cue.template.to_json()) if cue.template else []
    names = {**unique, **{name: script.values[name] for name in used if name in script.values}}
    left = value_pattern(frozenset(script.varying - {*names.values()}))

    def shows_one(written: object) -> bool:
        return any(map(left.search, texts_in(written)))

    action, row = step.action, None
    update: dict[str, object] = {"screen": None} if shows_one(action.screen) else {}
    if action.listed and shows_one(action.listed.model_dump(mode="json")):
        update["listed"] = None
    for (name, target), (_, asked) in zip(action.targets(), cue.action.targets(), strict=False):
        if shows_one(target.model_dump(mode="json")) and not shows_one(asked.model_dump(mode="json")):
            update[name] = asked
    if step.row and not shows_one(step.row.model_dump(mode="json")):
        row = with_names(action.model_copy(update={"listed": step.row}), names).listed
    return replace(step, action=with_names(action.model_copy(update=update), names), row=row)
