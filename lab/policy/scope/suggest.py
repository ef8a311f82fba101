"""Drafts a scope from what a recording did. The recording may have been steered, so a person edits it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import yaml

from lab.errors import BadInput, LabError
from lab.policy.scope.actions import control_of, destinations_of, names_of, toggled
from lab.screens.element import VALUE_ROLES, Element
from lab.screens.matching import resolve
from lab.screens.screen import read_screen
from lab.screens.springboard import SPRINGBOARD
from lab.screens.targets import Target
from lab.screens.tree import parse_source
from lab.tasks.actions import Action, OpenUrl, Set, Tap, Type
from lab.tasks.origins import origin_of
from lab.tasks.placeholders import escape, texts_in
from lab.tasks.spelling import read_action
from lab.tasks.task import Task
from recorder.records import RecordedStep, Status
from recorder.store import Store

_UNASKED = "  # The task does not mention this. Did the agent take it from a screen?"
_NOT_RECORDED = (
    "  # A recording shows neither requests nor the system of record. If they apply, rename each",
    "  # field as the server does, keep its screen name as `label`, and fill in:",
    '  # record: "${id}"',
    '  # writes: ["PATCH /things/{record}"]',
    '  # read_back: {http: "http://127.0.0.1:8000/things", key: id}',
)


def suggest_scope(store: Store, session_id: str) -> str:
    """Returns a draft scope as YAML, with comments on what needs a second look."""
    session = store.session(session_id)
    try:
        draft = _Draft(Task.model_validate(session.start.task))
        for step in store.steps(session.start.id):
            if step.status is Status.OK:
                app = step.after.app if step.after else ""
                draft.add(read_action(step.action), _element_of(store, step), app)
    except ValueError:
        raise BadInput(
            f"The task or a step of session {session.start.id} cannot be read. "
            "Use the version of simlab that recorded it."
        ) from None
    heading = "# A draft: it allows all that the recording did, asked for or not. Delete what should not be."
    return "\n".join([heading, "scope:", *draft.lines(), *_NOT_RECORDED])


@dataclass(frozen=True, slots=True)
class _Entry:
    label: str
    source: str  # "value" or "secret".
    text: str


class _Draft:
    def __init__(self, task: Task) -> None:
        self._inputs, self._bound = task.inputs, task.bound()
        self._asked = list(texts_in(self._bound.to_json()))
        self._covered: set[str] = set()
        self._names: set[str] = set()
        self.apps: list[str] = []
        self.urls: list[str] = []
        self.fields: list[_Entry] = []
        self.constants: list[_Entry] = []

    def add(self, action: Action, element: Element | None, app: str) -> None:
        self.apps += [app] if app else []
        if isinstance(action, OpenUrl):
            self.urls.append(action.url)
        if isinstance(action, Tap) and element:
            self.urls += destinations_of(element)
        control = element and (element if isinstance(action, Type) else control_of(element))
        if not control or not (names := names_of(control)):
            return
        entries = self.constants if control.role in ("search", "secure") else self.fields
        match action:
            case Type(secret=str(name)):
                self.constants.append(_Entry(names[0], "secret", name))
            case Type(text=str(value)) | Set(to=value):
                entries.append(_Entry(names[0], "value", value))
            case Tap() if control.role == "switch":
                entries.append(_Entry(names[0], "value", toggled(control)))

    def lines(self) -> Iterator[str]:
        task = self._bound
        apps = [app for app in self.apps if app not in (task.app, SPRINGBOARD)]
        urls = [*task.launch.environment.values(), *task.launch.arguments, *self.urls]
        yield from self._list("apps", apps) or ["  apps: []"]  # So that `scope:` is never left empty.
        yield from self._list("origins", [str(origin) for url in urls if (origin := origin_of(url))])
        yield from self._list("urls", [url for url in self.urls if not origin_of(url)])
        # The record should end with the last value given to a field. Earlier ones may only be typed.
        last = list({entry.label: entry for entry in self.fields}.values())
        yield from _section("fields", [self._line(entry) for entry in last])
        others = [
            self._line(each) for each in dict.fromkeys(self.constants + self.fields) if each not in last
        ]
        for name in (name for name in self._inputs if name not in self._covered):
            others.append(f'{_quoted(self._free(name))}: "${{{name}}}"  # Never typed. Is it the `record`?')
        yield from _section("constants", others)

    def _list(self, key: str, items: list[str]) -> list[str]:
        return _section(
            key, [f"- {self._spelled(item)}{self._remark(item)}" for item in dict.fromkeys(items)]
        )

    def _line(self, entry: _Entry) -> str:
        name, value = self._free(entry.label), self._spelled(entry.text)
        if name != entry.label:
            value = f"{{{entry.source}: {value}, label: {_quoted(escape(entry.label))}}}"
        elif entry.source == "secret":
            value = f"{{secret: {value}}}"
        return f"{_quoted(name)}: {value}{self._remark(entry.text)}"

    def _spelled(self, text: str) -> str:
        """Returns the text quoted or, if it is an input's value, that input's placeholder."""
        names = [name for name, value in self._inputs.items() if value == text]
        if not names:
            return _quoted(escape(text))
        name = min(names, key=lambda name: name in self._covered)
        self._covered.add(name)
        return f'"${{{name}}}"'

    def _remark(self, text: str) -> str:
        return "" if any(text in written for written in self._asked) else _UNASKED

    def _free(self, wanted: str) -> str:
        name, number = wanted[:80], 1
        while name in self._names:
            number += 1
            name = f"{wanted[:80]} {number}"
        self._names.add(name)
        return name


def _element_of(store: Store, step: RecordedStep) -> Element | None:
    if step.aim and step.before and step.before.fingerprint:
        with suppress(LabError):
            screen = read_screen(parse_source(store.tree(step.before.id)))
            prefer = [step.aim.role] if step.aim.role in VALUE_ROLES else []
            return resolve(screen, Target.model_validate(step.aim.selector), prefer=prefer)
    return None


def _section(key: str, lines: list[str]) -> list[str]:
    return [f"  {key}:", *(f"    {line}" for line in lines)] if lines else []


def _quoted(text: str) -> str:
    """Returns the text as a YAML string on one line, whatever a screen put in it."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=text.isprintable(), width=2**30).strip()
