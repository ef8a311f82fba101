"""A session's run-time values, and the place where a step's `${...}` is filled just before it is taken."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast
from urllib.parse import quote

from pydantic import ValidationError

from lab.errors import StepFailed
from lab.session.journal import Journal
from lab.tasks.actions import Action
from lab.tasks.kept_rules import URL_KEYS
from lab.tasks.made_values import is_made
from lab.tasks.placeholders import DATA_KEYS, PLACEHOLDER, fill, names_in, root_of, texts_in
from lab.tasks.problems import first_problem
from lab.tasks.spelling import read_action
from lab.tasks.steps import Step
from lab.tasks.task import Task
from recorder.records import VALUES, Origin, Phase

A = TypeVar("A", bound=Action)

NO_VALUE = "no_value"


@dataclass(frozen=True, slots=True)
class Kept:
    text: str  # Raw, like the screen. Never store it.
    shown: str  # What is recorded in its place.
    data: Any = None  # What it was in JSON, if that was not text.
    tokens: tuple[str, ...] = ()  # What stood for it on the screen that it was read from.
    varies: bool = True  # A screen may show it.


class Variables:
    def __init__(
        self, task: Task, journal: Journal, make: Callable[[str], str], earlier: Mapping[str, str]
    ) -> None:
        """`task` is as it was written. `earlier` are the values of a recording that it goes on from."""
        self.earlier, self._journal, self._redactor, self._make = earlier, journal, journal.redactor, make
        self._names, self._made = task.kept_names, dict[str, str]()
        self._values: dict[str, Kept] = {}
        self._ever_shown: set[str] = set()
        self.made(task.made_names(), task.to_json())

    def made(self, names: Iterable[str], used_in: object = None) -> dict[str, str]:
        """Returns the values of names such as `unique`, and records those that are new.

        An address that is made of one is hidden on screen, so the tokens of those in `used_in` are noted too.
        """
        values = {name: self.earlier.get(name) or self._make(name) for name in names}
        if new := {name: value for name, value in values.items() if name not in self._made}:
            texts = [
                PLACEHOLDER.sub(lambda found: new.get(found[2], found[0]), each) for each in texts_in(used_in)
            ]
            hidden = sorted(
                {
                    self._redactor.token(span)
                    for text in texts
                    for span in self._redactor.spans(text)
                    if any(value in text[span.start : span.end] for value in new.values())
                }
            )
            self._journal.event(VALUES, {"made": new, "hidden": hidden}, authored=True)
            self._made |= new
            self._ever_shown |= {*new.values(), *hidden}
        return values

    def with_made(self, action: Action) -> Action:
        """Fills `${unique}` and `${today}` into an action. The task's own have them already."""
        written = action.to_json()
        names = [name for text in texts_in(written) for name in names_in(text) if is_made(name)]
        return (
            read_action(fill(written, self.made(names, written), leave=lambda name: not is_made(name)))
            if names
            else action
        )

    def knows(self, name: str) -> bool:
        return root_of(name) in self._names

    def value_of(self, name: str) -> str:
        """Returns the raw text. Raises StepFailed if no step has kept it."""
        return self._kept(name).text

    def ever_shown(self) -> set[str]:
        """Returns every value that the session has had, as it is recorded."""
        return set(self._ever_shown)

    def redacted(
        self, name: str, text: str, around: tuple[str, str] = ("", ""), *, hidden: bool = False
    ) -> Kept:
        """Returns the value, hidden if it is so between the texts `around` it, as in "Your code is 4829"."""
        before, after = around
        spans = self._redactor.spans(before + text + after)
        hidden |= any(span.start < len(before + text) and span.end > len(before) for span in spans)
        shown = self._redactor.text(text)
        return Kept(text, f"[secret:{name}]" if hidden and shown == text else shown)

    def keep(self, values: Mapping[str, Kept]) -> None:
        """Replaces whatever was kept under these names. A hidden value stays hidden wherever it turns up."""
        roots = set(map(root_of, values))
        self._names |= roots
        self._values = {name: kept for name, kept in self._values.items() if root_of(name) not in roots}
        for name, kept in values.items():
            self._values[name] = kept
            self._ever_shown |= {kept.shown, *kept.tokens} if kept.varies else set()
            if kept.shown == f"[secret:{name}]":
                self._redactor.hide_echoes(name, kept.text)

    def filled(self, step: Step) -> Step:
        """Returns the step as it is to be taken. Raises StepFailed if a value is missing or does not fit."""
        if not (self._names and step.has_placeholders):
            return step
        written = step.action.to_json()
        sent = self._fill(written, lambda kept: kept.text)
        if sent == written:
            return step
        try:
            action = read_action(sent)
        except ValueError as error:
            why = first_problem(error, Action).message if isinstance(error, ValidationError) else error
            raise StepFailed(
                f"With its values filled in, the step cannot be used: {why}.", code="bad_value"
            ) from None
        return replace(step, action=action, written=step.action, quotes_the_app=True, has_placeholders=False)

    def as_far_as_known(self, action: A) -> A:
        """Returns one of the task's actions filled in, or as it is while one of its values is missing."""
        step = Step(id="", origin=Origin.TASK, phase=Phase.CHECK, action=action, has_placeholders=True)
        try:
            return cast(A, self.filled(step).action)
        except StepFailed:
            return action

    def as_shown(self, text: str) -> str:
        """Fills a text that leaves the lab, such as the goal."""
        return str(self._fill(text, lambda kept: kept.shown))

    def _kept(self, name: str) -> Kept:
        if name not in self._values:
            raise StepFailed(f"${{{name}}} has no value, since no step has kept it yet.", code=NO_VALUE)
        return self._values[name]

    def _fill(self, value: Any, text_of: Callable[[Kept], str], key: str = "") -> Any:
        """A value is only ever text: in a URL it is one segment, and in a pattern it matches itself."""
        if isinstance(value, Mapping):
            return {
                name: self._fill(item, text_of, key if key in DATA_KEYS else name)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self._fill(item, text_of, key) for item in value]
        if not isinstance(value, str):
            return value
        whole = PLACEHOLDER.fullmatch(value)
        if key == "json" and whole and not whole[1] and self.knows(whole[2]):
            kept = self._kept(whole[2])
            if kept.data is not None:
                return kept.data
        spell = _segment if key in URL_KEYS else re.escape if key == "matches" else str

        def one(found: re.Match[str]) -> str:
            if not self.knows(found[2]):
                return found[0]
            return found[0][1:] if found[1] else spell(text_of(self._kept(found[2])))

        return PLACEHOLDER.sub(one, value)


def _segment(text: str) -> str:
    if not text.strip("."):
        raise StepFailed(f"{json.dumps(text)} would make the URL name another resource.", code="bad_value")
    return quote(text, safe="")


def as_result(values: Mapping[str, Kept]) -> dict[str, Any]:
    """Returns what a step records of the values that it kept."""
    result = {
        "kept": {name: kept.shown for name, kept in values.items()},
        "hidden": [token for kept in values.values() for token in kept.tokens],
    }
    return {key: value for key, value in result.items() if value}
