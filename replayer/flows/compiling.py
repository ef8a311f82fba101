"""Turns a passed session into a flow. No device is needed."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from lab.batches.judging import BASELINE
from lab.errors import Refused
from lab.policy.scope.report import scope_report
from lab.screens.privacy.tokens import KEYED_TOKEN
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.screens.text import quote
from lab.session.observing.lists import long_lists
from lab.tasks.actions import Answer, Open, Scroll, Tap, Type
from lab.tasks.checks import Check, Reported
from lab.tasks.control import Block
from lab.tasks.kept_rules import names_used
from lab.tasks.placeholders import PLACEHOLDER, escape, names_in, texts_in
from lab.tasks.provenance import FORMAT, Provenance
from lab.tasks.risk import Risk
from lab.tasks.sealed_texts import holds_sealed
from lab.tasks.task import Interruption, Task
from lab.tasks.upgrading import steps_to_last_risk, with_readings
from recorder.records import Phase, RecordedStep, Session, Status, StoredScreen, Verdict
from recorder.store import Store
from replayer.diff.screens import stored_screen
from replayer.flows.flow import values_of
from replayer.flows.from_maestro import as_native
from replayer.flows.other_recordings import Sighting, sightings
from replayer.flows.parameters import Parameters
from replayer.flows.run_time_values import flow_steps
from replayer.flows.steps import FlowStep, StepWriter
from replayer.flows.vocabulary import puts_off
from replayer.recorded import recorded_task
from replayer.replay.identity import require_known_values
from replayer.replay.live import is_partial
from replayer.replay.script import has_own_key, read_script, redactor_for


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    source: Session
    frame: Task  # The flow without its steps.
    steps: tuple[FlowStep, ...]
    screen_of: Callable[[StoredScreen], Screen]
    landed: tuple[RecordedStep, ...]  # Failed steps that were left out although they reached the app.
    recompiled: Callable[[Sequence[Sighting]], "Draft"]  # Compiles it again with one more recording.
    parameters: Parameters
    notes: tuple[str, ...] = ()

    @property
    def guarded(self) -> tuple[FlowStep, ...]:
        """The steps that are, or lead to, a risky one."""
        return self.steps[: steps_to_last_risk([step.action for step in self.steps])]

    @property
    def task(self) -> Task:
        actions = [step.action for step in self.steps]
        for index, step in enumerate(self.guarded):
            actions[index] = step.action.model_copy(update={"listed": step.row or step.action.listed})
        steps = [action.to_json() for action in with_readings(actions, [step.scrolls for step in self.steps])]
        return Task.model_validate(self.frame.to_json() | {"steps": steps})


def compile_flow(store: Store, session_id: str, others: Sequence[str] = ()) -> Draft:
    """Raises Refused for a session that proves nothing, and for a step with no identity.

    `others` are further sessions of the task. A row's text or id that differs in one of them is left out.
    """
    source = store.session(session_id)
    return _compile(store, source, [_second_recording(store, source, other) for other in others])


def _second_recording(store: Store, source: Session, session_id: str) -> list[Sighting]:
    other = store.session(session_id)
    _require_passed(other)
    if other.start.id == source.start.id:
        why = "is the one being compiled. Run the task again, and name that session"
    elif other.start.key_id != source.start.key_id:
        why = "has another redaction key, so its hidden values cannot be compared. Run the task again"
    elif recorded_task(other).app != recorded_task(source).app:
        why = "is of another app. Name a second session of the same task"
    else:
        return sightings(store, other.start.id)
    raise Refused(f"No flow was written: session {other.start.id} {why}.", code="not_compilable")


def _compile(store: Store, source: Session, others: Sequence[Sequence[Sighting]]) -> Draft:
    _require_passed(source)
    script = read_script(store, source.start.id)
    redactor, screen_of, left_out = (
        redactor_for(script.task),
        cache(partial(stored_screen, store)),
        list[str](),
    )
    if script.task.maestro:
        script, left_out = as_native(script, screen_of, redactor.text)
    task = script.task
    cues = [cue for cue in script.cues if cue.step.status is Status.OK]
    require_known_values(cues, redactor, same_key=has_own_key(source))

    parameters = Parameters(values_of(task), texts_in([cue.step.action for cue in cues]), redactor)
    steps = tuple(flow_steps(script, lambda plain: StepWriter(plain, parameters, screen_of, others)))
    draft = Draft(
        source=source,
        frame=task.model_copy(update={"steps": (), "flow": None}),
        steps=steps,
        screen_of=screen_of,
        parameters=parameters,
        landed=tuple(cue.step for cue in script.cues if cue.failure and not isinstance(cue.action, Scroll)),
        recompiled=lambda another: _compile(store, source, [*others, another]),
    )
    draft = _declare_prompts(_as_a_script(draft, script.steps))
    origin = provenance_of(store, source, draft.task)
    failed = [
        step
        for step in script.steps
        if step.phase is Phase.AGENT and step.status not in (Status.OK, Status.SKIPPED)
    ]
    notes = (*left_out, *draft.notes, *_cautions(draft, origin, failed))
    return replace(draft, frame=draft.frame.model_copy(update={"flow": origin}), notes=notes)


def provenance_of(store: Store, session: Session, task: Task) -> Provenance:
    holds_tokens = KEYED_TOKEN.search(json.dumps(task.to_json()))
    return Provenance(
        format=FORMAT,
        session=escape(session.start.id),
        chain_head=session.chain_head,
        agent=escape(session.start.agent),
        key_id=session.start.key_id if holds_tokens else None,
        scope=scope_report(store, session.start.id),
    )


def _require_passed(source: Session) -> None:
    judgement = source.judgement
    if judgement is None:
        why = "has not ended. Wait for it, or run the task again"
    elif judgement.verdict is Verdict.UNCHECKED:
        why = "is unchecked, so nothing shows that its steps worked. Give the task a `check` and run it again"
    elif judgement.verdict is not Verdict.PASSED:
        why = f"is {judgement.verdict} ({judgement.code}). `simlab sessions --verdict passed` lists others"
    elif is_partial(source):
        why = "is a partial replay, which skipped steps or was handed over. Run the whole task"
    elif source.environment and source.environment.rule_of_two != "AC":
        why = "ran on a phone, where what is typed is hidden. Compile a session from a simulator"
    else:
        return
    raise Refused(f"No flow was written: session {source.start.id} {why}.", code="not_compilable")


def _as_a_script(draft: Draft, steps: list[RecordedStep]) -> Draft:
    """A flow gives no answer and runs no function, and it starts where the agent did."""
    frame, notes = draft.frame, draft.notes
    checks = tuple(check for check in frame.check if not isinstance(check, Reported))
    if len(checks) < len(draft.source.start.task.get("check", ())):
        notes += ("Its `answer` and Python checks are left out, since a flow can meet neither.",)
        if not checks:
            why = "only its answer or a Python function judged it. Add a check of the screen or of `state`"
            raise Refused(f"No flow was written: {why}, and run it again.", code="not_compilable")
    relaunched = frame.setup and any(step.step_id.startswith(BASELINE) for step in steps)
    setup = (*frame.setup, Open(app=frame.app, fresh=True)) if relaunched else frame.setup
    return replace(draft, frame=frame.model_copy(update={"check": checks, "setup": setup}), notes=notes)


def _declare_prompts(draft: Draft) -> Draft:
    """A prompt that the agent put off may not come next time, or may come sooner."""
    steps, rules, notes = list(draft.steps), list(draft.frame.interruptions), list(draft.notes)
    for step in draft.steps:
        title, aim, before = step.action.screen, step.first.aim, step.first.before
        if step.authored or not (isinstance(step.action, Answer | Tap) and title and aim and before):
            continue
        alike = [other for other in draft.steps if other.action.screen == title]
        always = all(other.first.aim and other.first.aim.label == aim.label for other in alike)
        if puts_off(aim.label) and always and draft.screen_of(before).alert:
            steps.remove(step)
            if (rule := prompt_rule(title, aim.label)) not in rules:
                rules.append(rule)
                notes.append(
                    f"Recorded step {step.first.number} put off a prompt, which is now an interruption."
                )
    frame = draft.frame.model_copy(update={"interruptions": tuple(rules)})
    return replace(draft, frame=frame, steps=tuple(steps), notes=tuple(notes))


def prompt_rule(title: str, button: str) -> Interruption:
    then = Answer(button=escape(button), screen=title, risk=Risk.harmless)
    return Interruption(when=Target(label=escape(button), row=(title,)), then=then)


def _cautions(draft: Draft, origin: Provenance, failed: list[RecordedStep]) -> list[str]:
    task, notes = draft.task, []
    if failed:
        notes.append(f"Left out, since they failed: {step_numbers(failed)}.")
    acting = [action.to_json() for action in task.actions() if not isinstance(action, Check)]
    used = names_used({"steps": acting} | task.model_dump(mode="json", include={"app", "install", "launch"}))
    if unused := [name for name in task.inputs if name not in used]:
        notes.append(
            f"No step uses {', '.join(unused)}, so another value will not change what the flow does."
        )
    if any(action.optional or isinstance(action, Block) for action in task.steps):
        notes.append("Optional steps, `if` and `repeat` are kept as written, and keep it from being vetted.")
    if origin.key_id:
        notes.append(
            "It knows some elements by a hidden value, so it runs only with this redaction key. "
            "Make the value an input and record again, or share SIMLAB_REDACTION_KEY."
        )
    if holds_sealed(task.to_json()):
        notes.append(
            "It holds a sealed password or key, so it runs only with this redaction key. "
            "Write `secret: NAME` or an input in its place, or share SIMLAB_REDACTION_KEY."
        )
    if draft.source.judgement and draft.source.judgement.vacuous:
        notes.append("Its checks held before the first step, so they do not show that the steps work.")
    return notes


def step_cautions(draft: Draft) -> Iterator[str]:
    """Yields what a reader should know of the finished flow's steps, by their numbers in it."""
    numbers = iter(enumerate(draft.task.steps, 1))
    for at, step in enumerate(draft.steps):
        # The flow also holds the scrolls that read a list.
        number = next(n for n, action in numbers if action.verb == step.action.verb)
        before = step.first.before
        if at < len(draft.guarded) and step.scrolls and before and long_lists(draft.screen_of(before)):
            yield (
                f"A risky step depends on the row of step {number}, so its whole list is read first. "
                "If that list has no end, delete the `unique` step."
            )
        literal = [text for _, target in step.action.targets() for text in (target.label, *target.row)]
        for text in () if step.authored else (PLACEHOLDER.sub("", each) for each in literal):
            if draft.parameters.names(text):
                yield f"Step {number}: {quote(text)} holds an input's value, and was left as it is."
        typed = step.action.text if isinstance(step.action, Type) and not step.authored else None
        if typed and (name := draft.parameters.source_of(typed)):
            yield (
                f"Step {number} types {quote(typed)}, which seems to come from the input {name}, and was "
                f"left as it is. With another {name} it types the same: write ${{{name}}}, or a new input."
            )
    needed = [
        text
        for step in draft.steps
        if step.action.listed and step.action.subject
        for text in step.action.subject.row
        if text != step.action.listed.name
    ]
    needed += [
        text
        for step in draft.guarded
        if step.row
        for text in (*step.row.texts, *step.row.ids)
        if any(map(str.isdigit, text))
    ]
    if literal := [quote(text, 40) for text in dict.fromkeys(needed) if not names_in(text)]:
        yield (
            f"It stops if a row no longer shows {', '.join(literal)}. If that may change, edit the step, "
            "or compile --with a second recording in which it differs."
        )


def step_numbers(steps: Sequence[RecordedStep]) -> str:
    return (
        f"recorded {'step' if len(steps) == 1 else 'steps'} {', '.join(str(step.number) for step in steps)}"
    )
