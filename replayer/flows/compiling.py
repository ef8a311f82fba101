"""Turns a passed session into a flow. No device is needed."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from lab.errors import Refused
from lab.policy.scope.coverage import texts_in
from lab.policy.scope.report import scope_report
from lab.screens.privacy.key import key_id, redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.tokens import KEYED_TOKEN
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.screens.text import quote
from lab.session.namesakes import first_target
from lab.session.observing.lists import long_lists
from lab.tasks.actions import Action, Answer, Check, Scroll, Tap, Type
from lab.tasks.placeholders import PLACEHOLDER, escape, fill, names_in
from lab.tasks.provenance import Provenance
from lab.tasks.risk import Risk
from lab.tasks.task import Interruption, Task
from recorder.records import Phase, RecordedStep, Session, Status, StoredScreen, Verdict
from recorder.store import Store
from replayer.diff.screens import stored_screen
from replayer.flows.flow import values_of
from replayer.flows.naming import Namer
from replayer.flows.parameters import Parameters
from replayer.flows.rows import as_wary_as
from replayer.flows.steps import FlowStep, StepWriter
from replayer.flows.vocabulary import puts_off
from replayer.replay.identity import require_known_values
from replayer.replay.live import is_partial
from replayer.replay.script import read_script


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    source: Session
    frame: Task  # The flow without its steps.
    steps: tuple[FlowStep, ...]
    screen_of: Callable[[StoredScreen], Screen]
    landed: tuple[RecordedStep, ...]  # Failed steps that were left out although they reached the app.
    notes: tuple[str, ...] = ()

    @property
    def task(self) -> Task:
        steps = [action.to_json() for action in _wary_of_namesakes(self.steps)]
        return Task.model_validate(self.frame.to_json() | {"steps": steps})


def compile_flow(store: Store, session_id: str) -> Draft:
    """Raises Refused for a session that proves nothing, and for a step with no identity."""
    source = store.session(session_id)
    _require_passed(source)
    script = read_script(store, source.start.id)
    task, key = script.task, redaction_key()
    redactor = Redactor(key, patterns=task.bound().redact)
    cues = [cue for cue in script.cues if cue.step.status is Status.OK]
    require_known_values(cues, redactor, same_key=key_id(key) == source.start.key_id)

    screen_of = cache(partial(stored_screen, store))
    seen = {each.id: each for step in script.steps for each in (step.before, step.after) if each}
    parameters = Parameters(values_of(task), texts_in([cue.step.action for cue in cues]), redactor)
    namer = Namer(parameters, (screen_of(each) for each in seen.values() if each.fingerprint))
    steps = tuple(StepWriter(task, parameters, namer, screen_of).write(cues)) if cues else ()
    # A recording made through the proxy learns of its secrets only as they are typed.
    typed = [cue.action.secret for cue in cues if isinstance(cue.action, Type) and cue.action.secret]
    secrets = tuple(
        dict.fromkeys((*task.secrets, *(name for name in typed if name not in task.bound().secrets)))
    )
    draft = Draft(
        source=source,
        frame=task.model_copy(update={"steps": (), "secrets": secrets, "flow": None}),
        steps=steps,
        screen_of=screen_of,
        landed=tuple(cue.step for cue in script.cues if cue.failure and not isinstance(cue.action, Scroll)),
    )
    draft = _declare_prompts(_reading_as_far(draft, script.steps))
    origin = provenance_of(store, source, draft.task)
    failed = [step for step in script.steps if step.phase is Phase.AGENT and step.status is not Status.OK]
    notes = (*draft.notes, *_cautions(draft, origin, failed, parameters))
    return replace(draft, frame=draft.frame.model_copy(update={"flow": origin}), notes=notes)


def provenance_of(store: Store, session: Session, task: Task) -> Provenance:
    holds_tokens = KEYED_TOKEN.search(json.dumps(task.to_json()))
    return Provenance(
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


def _wary_of_namesakes(steps: Sequence[FlowStep]) -> Iterator[Action]:
    risky = [place for place, step in enumerate(steps) if step.action.risk and step.action.risk.risky]
    for place, action in enumerate(step.action for step in steps):
        ahead, listed = bool(risky) and place <= risky[-1], action.listed
        if listed and (target := first_target(action)):
            listed = as_wary_as(listed, target, risk_ahead=ahead)
        yield action.model_copy(update={"listed": listed})


def _reading_as_far(draft: Draft, steps: list[RecordedStep]) -> Draft:
    """An `absent` reads a list if the session had seen its row there, which a shorter flow may not have."""
    read = [step.action["absent"] for step in steps if step.result.get("read_list")]

    def as_far(written: Action) -> Action:
        did_read = fill(written.to_json(), values_of(draft.frame)).get("absent") in read
        return written.model_copy(update={"scroll": True}) if did_read else written

    frame = draft.frame.model_copy(update={"check": tuple(map(as_far, draft.frame.check))})
    return replace(draft, frame=frame, steps=tuple(replace(s, action=as_far(s.action)) for s in draft.steps))


def _declare_prompts(draft: Draft) -> Draft:
    """A prompt that the agent put off may not come next time, or may come sooner."""
    steps, rules, notes = list(draft.steps), list(draft.frame.interruptions), []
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
                notes.append(f"Step {step.first.number} put off a prompt, which is now an interruption.")
    frame = draft.frame.model_copy(update={"interruptions": tuple(rules)})
    return replace(draft, frame=frame, steps=tuple(steps), notes=tuple(notes))


def prompt_rule(title: str, button: str) -> Interruption:
    then = Answer(button=escape(button), screen=title, risk=Risk.harmless)
    return Interruption(when=Target(label=escape(button), row=(title,)), then=then)


def _cautions(
    draft: Draft, origin: Provenance, failed: list[RecordedStep], parameters: Parameters
) -> list[str]:
    task, notes = draft.task, []
    if failed:
        notes.append(f"Left out, since they failed: {numbered(failed)}.")
    written = texts_in([action.to_json() for action in task.actions() if not isinstance(action, Check)])
    used = {name for text in (*written, *task.launch.environment.values()) for name in names_in(text)}
    if unused := [name for name in task.inputs if name not in used]:
        notes.append(
            f"No step uses {', '.join(unused)}, so another value will not change what the flow does."
        )
    for step, action in zip(draft.steps, task.steps, strict=True):
        notes += _about_its_row(draft, step, action)
    for step in draft.steps:
        literal = [text for _, target in step.action.targets() for text in (target.label, *target.row)]
        texts = (PLACEHOLDER.sub("", text) for text in literal)
        if not step.authored and (kept := next(filter(parameters.names, texts), None)):
            notes.append(f"{quote(kept)} holds an input's value, and was left as it is.")
    if origin.key_id:
        notes.append(
            "It knows some elements by a hidden value, so it runs only with this redaction key. "
            "Make the value an input and record again, or share SIMLAB_REDACTION_KEY."
        )
    if draft.source.judgement and draft.source.judgement.vacuous:
        notes.append("Its checks held before the first step, so they do not show that the steps work.")
    return notes


def _about_its_row(draft: Draft, step: FlowStep, action: Action) -> Iterator[str]:
    listed, before, number = action.listed, step.first.before, step.first.number
    if not (listed and before and (target := first_target(action))):
        return
    if long_lists(draft.screen_of(before)) and not (listed.after or listed.before):
        yield f"Step {number} reads its whole list for a second row of that name, which is slow."
    for text in target.row:
        if text != listed.name and text.endswith((".", "!", "?", "…")):
            yield f"Step {number} needs {quote(text)} in its row. If that may change, delete it from `row`."


def numbered(steps: list[RecordedStep]) -> str:
    return f"{'step' if len(steps) == 1 else 'steps'} {', '.join(str(step.number) for step in steps)}"
