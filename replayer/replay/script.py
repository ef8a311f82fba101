"""Which steps of a recording a replay sends, and how far it can follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lab.errors import AppCrashed
from lab.screens.privacy.key import key_id, redaction_key
from lab.screens.privacy.redaction import Redactor
from lab.screens.version import RULES
from lab.tasks.actions import Action, Type
from lab.tasks.checks import Function
from lab.tasks.control import Block
from lab.tasks.steps import Step, steps_of
from lab.tasks.task import Task
from recorder.records import Origin, Phase, RecordedStep, Session, Status, StoredScreen, Verdict
from recorder.store import Store
from replayer.diff.screens import Rules, current_steps
from replayer.recorded import (
    recorded_action,
    recorded_task,
    recorded_values,
    unaltered_session,
    varying_texts,
    was_sent,
)
from replayer.replay.templates import Templates

DIVERGED = "diverged"
_NOT_THE_APPS_DOING = (DIVERGED, "stuck")


@dataclass(frozen=True, slots=True)
class Cue:
    """A recorded step that is sent again."""

    step: RecordedStep
    live: Step  # With the id and the origin that it had, and so with the same rights and guards.
    as_stored: Action  # Before today's screen rules reworded it, if they did.
    template: Action | None = None  # The action with its run-time values by name, if it has any.

    @property
    def action(self) -> Action:
        return self.live.action

    @property
    def only_asks(self) -> bool:
        """Whether it is a condition or a skipped step, which a replay asks again and which moved nothing."""
        return isinstance(self.action, Block) or _was_skipped(self.step)

    @property
    def failure(self) -> str:
        """The code that it has to fail with, if any."""
        return self.step.code if _failed_in_the_app(self.step) else ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Script:
    source: Session
    task: Task
    steps: list[RecordedStep]
    cues: list[Cue]
    last_screen: StoredScreen | None  # Where the last cue leads.
    deciding: RecordedStep | None  # The step that failed the session.
    values: dict[str, str]  # The recording's run-time values, by name.
    varying: frozenset[str]  # Every text that stood for one.
    cut_short: str  # Why a replay cannot reach the recorded verdict; empty if it can.

    @property
    def locale(self) -> str | None:
        return self.source.start.variant.get("locale")

    @property
    def rules(self) -> Rules:
        """What does not count when a run on this machine is compared with the recording."""
        return Rules(ignore=self.task.bound().ignore, same_key=has_own_key(self.source))


def has_own_key(session: Session) -> bool:
    """Whether the session was recorded under this machine's redaction key."""
    return session.start.key_id == key_id(redaction_key())


def redactor_for(task: Task) -> Redactor:
    """Returns a redactor that hides what a simulator's recording of the task does, secrets aside."""
    return Redactor(redaction_key(), patterns=task.redact, reveal=task.reveal)


def read_script(store: Store, session_id: str) -> Script:
    source = unaltered_session(store, session_id)
    task, steps = recorded_task(source), current_steps(store, source)
    deciding = deciding_step(source, steps)
    body, checks = _without_closing_checks([s for s in steps if s.phase is not Phase.TEARDOWN], task)
    cues, last_screen = [], checks[0].before if checks else body[-1].after if body else None
    cut_short = "" if checks and _has_verdict(source) else _unreachable(source, deciding)
    if any(isinstance(check, Function) for check in task.check):
        task = task.model_copy(update={"check": tuple(c for c in task.check if not isinstance(c, Function))})
        cut_short = "The recording was judged by a Python function, which only its own program can run."
    written = steps_of(task.bound(), "steps")
    stored = steps if source.start.rules == RULES else store.steps(source.start.id)
    values = recorded_values(store, source.start.id, steps)
    templates = Templates(task, values)
    for step in body:
        if step.status is Status.UNKNOWN:
            cut_short = (
                f"Step {step.number} may or may not have reached the device, so it is never sent again."
            )
            last_screen = step.before
            break
        if step.phase in (Phase.AGENT, Phase.CHECK) and (
            was_sent(step) or step is deciding or _was_skipped(step)
        ):
            cue = _cue(step, stored[step.number], written)
            cues.append(replace(cue, template=templates.of(step, cue.action)))
    # A recording proxy names a secret only when it is typed, after the task has been stored.
    typed = [cue.action.secret for cue in cues if isinstance(cue.action, Type) and cue.action.secret]
    return Script(
        source=source,
        task=task.model_copy(update={"secrets": tuple(dict.fromkeys((*task.secrets, *typed)))}),
        steps=steps,
        cues=cues,
        last_screen=last_screen,
        deciding=deciding,
        values=values,
        varying=varying_texts(store, source.start.id, steps),
        cut_short=cut_short,
    )


def _cue(step: RecordedStep, stored: RecordedStep, written: Sequence[Step]) -> Cue:
    action = recorded_action(step)
    as_stored = (
        action if stored.action == step.action else recorded_action(replace(step, action=stored.action))
    )
    # Format 1 did not record who wrote a step.
    origin = step.origin or (
        Origin.TASK if any(each.action == as_stored for each in written) else Origin.AGENT
    )
    live = Step(id=step.step_id or f"recorded/{step.number}", origin=origin, phase=step.phase, action=action)
    return Cue(step, live, as_stored)


def deciding_step(session: Session, steps: list[RecordedStep]) -> RecordedStep | None:
    """The step at which the app failed the session, if there is one."""
    judgement = session.judgement
    if judgement is None or judgement.step is None:
        return None
    # An agent may go on after a crash, and the first crash still decides.
    suspects = steps if judgement.code == AppCrashed.code else steps[judgement.step : judgement.step + 1]
    return next((step for step in suspects if step.code == judgement.code and _failed_in_the_app(step)), None)


def _was_skipped(step: RecordedStep) -> bool:
    return step.status is Status.SKIPPED


def _failed_in_the_app(step: RecordedStep) -> bool:
    if step.code in _NOT_THE_APPS_DOING:
        return False
    return step.status is Status.FAILED or (step.status is Status.HALTED and was_sent(step))


def _without_closing_checks(
    steps: list[RecordedStep], task: Task
) -> tuple[list[RecordedStep], list[RecordedStep]]:
    """The run's own checks judge a replay too, so neither they nor the way to them are cues."""
    for at, step in enumerate(steps):
        if step.phase is Phase.JUDGE:
            return steps[:at], steps[at:]
    own = [check.to_json() for check in task.bound().check]
    end = len(steps)
    for at in reversed(range(len(steps))):
        if steps[at].phase is Phase.CHECK and (
            steps[at].action in own or steps[at].step_id.startswith("check/")
        ):
            end = at
        elif steps[at].phase is not Phase.INTERRUPTION or end == len(steps):
            break  # An interruption may come between two checks.
    return steps[:end], steps[end:]


def _has_verdict(source: Session) -> bool:
    return source.judgement is not None and source.judgement.verdict is not Verdict.ERROR


def _unreachable(source: Session, deciding: RecordedStep | None) -> str:
    if source.judgement is None:
        return "The recording ends without a verdict."
    if deciding or not source.judgement.code:
        return ""
    return f"The recording ends there, for a cause that no step of it repeats: {source.judgement.reason}"
