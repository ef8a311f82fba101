"""Rewrites a recorded Maestro run as the native task that it amounted to, which compiles like any other."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from lab.screens.screen import Screen
from lab.tasks.actions import Action, Drag, Permission, Scroll, Wait
from lab.tasks.checks import Absent, Visible
from lab.tasks.control import Block
from lab.tasks.kept_rules import names_used
from lab.tasks.maestro_steps import Holds, Reset, Rest, Script
from lab.tasks.steps import steps_of, with_inner_steps
from lab.tasks.task import Task
from recorder.records import Origin, Phase, RecordedStep, Status, StoredScreen
from replayer.flows.respelling import Respeller
from replayer.replay import script as replay

_WATCH = 1.0  # Seconds for which a closing `absent` has to hold. Maestro's takes one look.


class Taken(NamedTuple):
    action: Action  # As the native task spells it.
    step: RecordedStep


def as_native(
    script: replay.Script, screen_of: Callable[[StoredScreen], Screen], hidden: Callable[[str], str]
) -> tuple[replay.Script, list[str]]:
    """Returns the run as a straight list of steps, and notes on what was left out.

    `hidden` gives a text as a stored screen would show it.
    """
    task = script.task
    written = {
        step.id: step.action for step in with_inner_steps(steps_of(task, "setup", "steps", "teardown"))
    }
    taken = _without_idle_scripts(list(_taken(script, written, screen_of, hidden)))
    setup, body, teardown = (
        [each for each in taken if each.step.phase is phase]
        for phase in (Phase.SETUP, Phase.AGENT, Phase.TEARDOWN)
    )
    checks = _closing_checks(body)
    body = body[: len(body) - len(checks)] + [each for each in checks if isinstance(each.action, Absent)]
    rules = zip(task.interruptions, steps_of(task, "interruptions"), strict=True)
    answered = {step.step_id for step in script.steps}
    parts: dict[str, list[object]] = {
        "setup": [action for action, _ in setup if not isinstance(action, Reset)],  # Every run starts clean.
        "steps": [_as_a_wait(action) for action, _ in body],
        "check": [_watched(action) for action, _ in checks],
        "teardown": [_as_a_wait(action) for action, _ in teardown],
        # The one for notifications is the loader's own, and has no label.
        "interruptions": [rule for rule, step in rules if step.id in answered or not rule.when.contains],
    }
    native = task.model_copy(update={key: tuple(part) for key, part in parts.items()} | {"maestro": None})
    native = native.model_copy(update={"inputs": _inputs_used(native)})
    cues = {cue.step.number: cue for cue in script.cues}
    lives = zip(steps_of(native.bound(), "steps"), body, strict=True)
    renumbered = [replace(cues[each.step.number], live=live) for live, each in lives]
    return replace(script, task=native, cues=renumbered), list(_notes(list(written.values()), native))


def _taken(
    script: replay.Script,
    written: Mapping[str, Action],
    screen_of: Callable[[StoredScreen], Screen],
    hidden: Callable[[str], str],
) -> Iterator[Taken]:
    values = {name: value or "" for name, value in script.task.inputs.items()}
    respeller = Respeller(hidden, values)
    for step in script.steps:
        values |= step.result.get("kept", {})
        action = written.get(step.step_id)
        if action is None or step.origin is not Origin.TASK or step.status is not Status.OK:
            continue
        moved_nothing = isinstance(action, Drag) and _changed_nothing(step)
        if not (isinstance(action, Block | Rest) or _is_the_default_grant(action) or moved_nothing):
            action = action.model_copy(update={"optional": False})
            stored = step.after if isinstance(action, Scroll) else step.before
            yield Taken(
                respeller.respelled(action, screen_of(stored)) if stored and stored.fingerprint else action,
                step,
            )


def _changed_nothing(step: RecordedStep) -> bool:
    """Such as a drag that was meant to put the keyboard away. Only pixels tell whether a map has moved."""
    before, after = step.before, step.after
    return bool(before and after and before.fingerprint == after.fingerprint and before.frame == after.frame)


def _is_the_default_grant(action: Action) -> bool:
    return isinstance(action, Permission) and action.service == "all" and action.optional


def _without_idle_scripts(taken: list[Taken]) -> list[Taken]:
    """Scripts that only chose the branches are not needed on the way that was taken."""
    kept = {action.into for action, _ in taken if isinstance(action, Script)}

    def needs_them(action: Action, step: RecordedStep) -> bool:
        if isinstance(action, Script):
            return step.sent
        return not kept.isdisjoint(names_used(action.to_json()))

    if any(needs_them(*each) for each in taken):
        return taken
    return [each for each in taken if not isinstance(each.action, Script | Holds)]


def _closing_checks(body: list[Taken]) -> list[Taken]:
    """Returns the assertions at the end that were made of one screen."""

    def closes(each: Taken) -> bool:
        screen, last = each.step.before, body[-1].step.before
        same = bool(screen and last and screen.fingerprint == last.fingerprint)
        return same and isinstance(each.action, Visible | Absent)

    return list(takewhile(closes, reversed(body)))[::-1]


def _as_a_wait(action: Action) -> Action:
    """A native `absent` would go on watching, and read lists to their end."""
    if isinstance(action, Absent) and not action.target.maestro:
        return Wait(target=action.target, gone=True, timeout=action.timeout, why=action.why)
    return action


def _watched(check: Action) -> Action:
    return (
        check.model_copy(update={"timeout": _WATCH, "scroll": False}) if isinstance(check, Absent) else check
    )


def _inputs_used(task: Task) -> dict[str, str | None]:
    in_scripts = (name for each in task.actions() if isinstance(each, Script) for name in each.env.values())
    used = {*task.names_used(), *in_scripts}
    return {name: value for name, value in task.inputs.items() if name in used}


def _notes(written: list[Action], native: Task) -> Iterator[str]:
    if any(each.optional or isinstance(each, Block) for each in written if not _is_the_default_grant(each)):
        yield "It takes the way that this run took: conditions, loops and optional steps are written out."
    if any(map(_is_the_default_grant, written)):
        yield "`launchApp` granted every permission, and this does not. Make any alert an interruption."
    if not native.check:
        yield "The Maestro flow does not end with an assertion, so this has no `check`. Add one to vet it."
