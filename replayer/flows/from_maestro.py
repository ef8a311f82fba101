"""Rewrites a recorded Maestro run as the native task that it amounted to, which compiles like any other."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from lab.errors import StepFailed
from lab.policy.scope.coverage import texts_in
from lab.screens.matching import choose, find_all
from lab.screens.screen import Screen
from lab.screens.selecting import is_a_pattern
from lab.screens.selectors import Selector
from lab.screens.targets import Target
from lab.screens.words import find_mention
from lab.tasks.actions import Absent, Action, Drag, Permission, Scroll, Tap, Visible, Wait
from lab.tasks.control import Block
from lab.tasks.maestro_steps import Holds, Reset, Rest, Script
from lab.tasks.placeholders import PLACEHOLDER, names_in
from lab.tasks.steps import steps_of, with_inner_steps
from lab.tasks.task import Task
from recorder.records import Origin, Phase, RecordedStep, Status, StoredScreen
from replayer.flows.naming import retexted
from replayer.replay import script as replay

_WATCH = 1.0  # Seconds for which a closing `absent` has to hold. Maestro's takes one look.

Taken = list[tuple[Action, RecordedStep]]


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
    values = {name: value or "" for name, value in task.inputs.items()}
    speller, taken = _Speller(screen_of, hidden, values), Taken()
    for step in script.steps:
        action = (
            written.get(step.step_id) if step.origin is Origin.TASK and step.status is Status.OK else None
        )
        values |= step.result.get("kept", {})
        if action and not (isinstance(action, Block | Rest) or _is_the_default_grant(action)):
            taken.append((speller.spelled(action.model_copy(update={"optional": False}), step), step))
    taken = _without_idle_scripts(taken)
    steps = [each for each in taken if each[1].phase is Phase.AGENT]
    checks = _closing_checks(steps)
    steps = [
        (_as_a_wait(action), step)
        for action, step in steps
        if isinstance(action, Absent) or (action, step) not in checks
    ]
    setup = [action for action, step in taken if step.phase is Phase.SETUP]
    answered = {step.step_id for step in script.steps}
    rules = zip(task.interruptions, steps_of(task, "interruptions"), strict=True)
    native = task.model_copy(
        update={
            "maestro": None,
            # Every run starts on a clean device.
            "setup": tuple(each for each in setup if not isinstance(each, Reset)),
            "steps": tuple(action for action, _ in steps),
            "check": tuple(_watched(action) for action, _ in checks),
            "teardown": tuple(_as_a_wait(action) for action, step in taken if step.phase is Phase.TEARDOWN),
            "interruptions": tuple(
                rule for rule, step in rules if step.id in answered or not rule.when.contains
            ),
        }
    )
    used = {
        *native.names_used(),
        *(n for a in native.actions() if isinstance(a, Script) for n in a.env.values()),
    }
    native = native.model_copy(update={"inputs": {n: v for n, v in task.inputs.items() if n in used}})
    cues = {cue.step.number: cue for cue in script.cues}
    renumbered = [
        replace(cues[step.number], live=replace(live, has_placeholders=False))
        for live, (_, step) in zip(steps_of(native.bound(), "steps"), steps, strict=True)
    ]
    return replace(script, task=native, cues=renumbered), list(_notes(written.values(), native))


class _Speller:
    """Says a selector natively, if that finds on the recorded screen what the selector found."""

    def __init__(
        self,
        screen_of: Callable[[StoredScreen], Screen],
        hidden: Callable[[str], str],
        values: Mapping[str, str],
    ) -> None:
        self._screen_of, self._hidden, self._values = screen_of, hidden, values

    def spelled(self, action: Action, step: RecordedStep) -> Action:
        stored = step.after if isinstance(action, Scroll) else step.before
        found = {}
        for name, target in action.targets() if stored and stored.fingerprint else ():
            assert stored
            screen, selector = self._screen_of(stored), target.maestro
            if (
                selector
                and isinstance(action, Drag)
                and selector.is_only_a_point
                and not names_in(selector.point or "")
            ):
                found[name] = Target.model_validate({"at": selector.point})
            elif selector:
                fitting = (
                    each for each in self._spellings(selector) if self._fits(each, action, selector, screen)
                )
                # A touch that stays a selector is named after its element, unless that changes with each run.
                found[name] = next(fitting, target)
        return action.model_copy(update=found)

    def _fits(self, target: Target, action: Action, selector: Selector, screen: Screen) -> bool:
        shown = retexted(target, self._shown)
        if isinstance(action, Absent):
            return find_mention(screen, shown) is None and not shown.looks_like_a_pattern
        filled = {key: self._shown(text) for key in ("text", "id") if (text := getattr(selector, key))}
        with suppress(StepFailed):
            meant = choose(screen, Target(maestro=selector.model_copy(update=filled)))
            if isinstance(action, Visible | Wait):
                return any(each.index == meant.index and each.hit for each in find_all(screen, shown))
            return choose(screen, shown).index == meant.index and not (
                isinstance(action, Tap) and selector.point
            )
        return False

    def _spellings(self, selector: Selector) -> Iterator[Target]:
        """Yields only targets that ask all that the selector does."""
        given = selector.model_dump(exclude_defaults=True, exclude={"on_screen", "centered"})
        text, name = given.pop("text", None), given.pop("id", None)
        if "checked" in given:
            given["value"] = "on" if given.pop("checked") else "off"
        if given.keys() - {"enabled", "selected", "value"} or (name and is_a_pattern(self._filled(name))):
            return
        texts: list[dict[str, object]] = [{}] if text is None else [{"label": text, "exact": True}]
        if text and "value" not in given:
            texts.append({"value": text})
        if text and not names_in(text):  # For a pattern, or for other capitals.
            pattern: list[dict[str, object]] = [{"matches": f"(?is)^(?:{text})$"}]
            texts = pattern if is_a_pattern(text) else texts + pattern
        elif text and is_a_pattern(self._filled(text)):
            return
        for words in texts:
            with suppress(ValueError):
                yield Target.model_validate(words | given | ({"id": name} if name else {}))

    def _filled(self, text: str) -> str:
        return PLACEHOLDER.sub(
            lambda found: found[0][1:] if found[1] else self._values.get(found[2], ""), text
        )

    def _shown(self, text: str) -> str:
        return self._hidden(self._filled(text))


def _is_the_default_grant(action: Action) -> bool:
    return isinstance(action, Permission) and action.service == "all" and action.optional


def _without_idle_scripts(taken: Taken) -> Taken:
    """Scripts that only chose the branches are not needed on the way that was taken."""
    kept = {action.into for action, _ in taken if isinstance(action, Script)}
    for action, step in taken:
        if isinstance(action, Script):
            is_needed = step.sent
        else:
            is_needed = any(kept.intersection(names_in(text)) for text in texts_in(action.to_json()))
        if is_needed:
            return taken
    return [(action, step) for action, step in taken if not isinstance(action, Script | Holds)]


def _closing_checks(steps: Taken) -> Taken:
    """Returns the assertions at the end that were made of one screen."""
    closing = Taken()
    for action, step in reversed(steps):
        last = steps[-1][1].before
        if not (
            isinstance(action, Visible | Absent)
            and step.before
            and last
            and step.before.fingerprint == last.fingerprint
        ):
            break
        closing.insert(0, (action, step))
    return closing


def _as_a_wait(action: Action) -> Action:
    """A native `absent` would go on watching, and read lists to their end."""
    if isinstance(action, Absent) and not action.target.maestro:
        return Wait(target=action.target, gone=True, timeout=action.timeout, why=action.why)
    return action


def _watched(check: Action) -> Action:
    return (
        check.model_copy(update={"timeout": _WATCH, "scroll": False}) if isinstance(check, Absent) else check
    )


def _notes(written: Iterable[Action], native: Task) -> Iterator[str]:
    written = list(written)
    if any(each.optional or isinstance(each, Block) for each in written if not _is_the_default_grant(each)):
        yield "It takes the way that this run took: conditions, loops and optional steps are written out."
    if any(map(_is_the_default_grant, written)):
        yield "`launchApp` granted every permission, and this does not. Make any alert an interruption."
    if not native.check:
        yield "The Maestro flow does not end with an assertion, so this has no `check`. Add one to vet it."
