"""One command of a flow as it is written, and the means to turn it into steps."""

import difflib
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lab.errors import BadInput
from lab.tasks.actions import Action
from lab.tasks.maestro.files import FlowFile, beside, note_other_keys, require_keys, section_in, text_in
from lab.tasks.maestro.findings import Findings, Placed
from lab.tasks.maestro.values import Env, Step, Value, Values, unset_note
from lab.tasks.placeholders import escape
from lab.tasks.problems import first_problem
from lab.tasks.spelling import read_action
from lab.tasks.yaml_files import Section

LOOKUP_SECONDS = 17.0
OPTIONAL_SECONDS = 7.0
LONGEST_WAIT = 600.0
# Maestro accepts any other key under these.
_LENIENT = (
    "inputText",
    "assertTrue",
    "evalScript",
    "swipe",
    "setOrientation",
    "setDarkMode",
    "setAirplaneMode",
)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(slots=True, kw_only=True)
class Translation:
    """What the commands of one flow share, however deep in its subflows they are."""

    values: Values
    findings: Findings
    read: Callable[[Path], FlowFile]
    app: str = ""
    commands: int = 0
    script_bytes: int = 0
    css: dict[str, None] = field(default_factory=dict)
    notifications: dict[str, str] = field(default_factory=dict)  # Where each answer to that alert is set.


@dataclass(frozen=True, slots=True)
class Context:
    """Where a command stands. A subflow gets a new one, so its variables end with it."""

    flow: Translation
    files: tuple[FlowFile, ...]  # From the flow that was named down to the one that holds the command.
    env: Env


@dataclass(frozen=True, slots=True, kw_only=True)
class Form:
    keys: Collection[str]
    main: str | None  # The key that `command: value` fills.
    bare: bool  # Whether the name alone is a command.
    translate: "Callable[[Command], None]"


FORMS: dict[str, Form] = {}
Translate = Callable[["Command"], None]


def command(
    names: str, keys: str = "", *, main: str | None = None, bare: bool = False
) -> Callable[[Translate], Translate]:
    """Registers the function for each of these commands. Names and keys are separated by spaces."""

    def register(translate: Translate) -> Translate:
        known = [*([main] if main else []), *keys.split(), "label", "optional"]
        FORMS.update(
            dict.fromkeys(names.split(), Form(keys=known, main=main, bare=bare, translate=translate))
        )
        return translate

    return register


class Command:
    def __init__(self, written: object, location: str, context: Context) -> None:
        self.location, self.context, self.flow = location, context, context.flow
        self.steps: list[Step] = []
        self.name, self.fields = _name_and_fields(written, location)
        self.optional = self.flag("optional")
        note_other_keys(self.fields, FORMS[self.name].keys, self.flow.findings)

    @property
    def on_web(self) -> bool:
        return self.flow.values.platform == "web"

    def add(self, verb: str, details: object, **beside_it: object) -> None:
        """Adds a step that says where it was written. Raises BadInput if it is not a valid one."""
        step = {verb: details, **({"optional": True} if self.optional else {}), **beside_it, "why": self.why}
        try:
            read_action(step)
        except ValidationError as error:
            raise BadInput(f"`{self.name}`: {first_problem(error, Action).message}") from None
        self.steps.append(step)

    @property
    def why(self) -> str:
        label = text_in(self.fields, "label")
        return escape(self.location.rpartition("/")[2] + (f": {label:.500}" if label else ""))

    def adopt_optional(self, key: str) -> None:
        """`optional` in the selector under `key` counts for the whole command."""
        if isinstance(selector := self.fields[key], Section):
            self.optional |= self.flag("optional", section=selector)

    def note(self, message: str, key: str = "", section: Section | None = None) -> None:
        self.flow.findings.note(f"{(section or self.fields).locations.get(key, self.location)}: {message}")

    def raw(self, key: str) -> str:
        text = text_in(self.fields, key)
        if text is None:
            raise BadInput(f"`{self.name}` needs `{key}`")
        return text

    def value(self, key: str, section: Section | None = None) -> Value:
        text = self.raw(key) if section is None else text_in(section, key)
        location = (self.fields if section is None else section).locations[key]
        if text is None:
            raise Placed(location, f'`{key}` has no value; for an empty one, write ""')
        return self.flow.values.evaluate(text, self.context.env, location, self.steps)

    def known(self, key: str, default: str, section: Section | None = None) -> str:
        """Returns a value that has to be known before the run. `default` stands in while it is not set."""
        section = self.fields if section is None else section
        if section.get(key) is None:
            return default
        value = self.value(key, section)
        if value.known is None:
            raise Placed(section.locations[key], f"`{key}` has to be known before the run; set it with `env`")
        for name in value.unset:
            self.flow.findings.notes.pop(unset_note(section.locations[key], name), None)
            self.flow.findings.needs[f"{section.locations[key]}: `{key}` needs -e {name}=VALUE."] = None
        return default if value.unset else value.known.strip()

    def number(self, key: str, default: float, section: Section | None = None) -> float:
        text = self.known(key, str(default), section)
        try:
            if math.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise Placed((section or self.fields).locations[key], f"`{key}` should be a number, not {text!r:.40}")

    def seconds(self, key: str, default: float) -> float:
        seconds = self.number(key, default * 1000) / 1000
        if seconds > LONGEST_WAIT:
            self.note(f"a step waits at most {LONGEST_WAIT:g} seconds", key)
        return min(max(seconds, 0), LONGEST_WAIT)

    def flag(self, key: str, default: bool = False, section: Section | None = None) -> bool:
        return _BOOLEANS[self.choice(key, _BOOLEANS, str(default), section, hint="true or false")]

    def choice(
        self, key: str, choices: Collection[str], default: str, section: Section | None = None, hint: str = ""
    ) -> str:
        """Returns the value in lower case and without underscores, as `choices` are written."""
        text = self.known(key, default, section)
        if (word := text.lower().replace("_", "")) not in choices:
            location = (section or self.fields).locations.get(key, self.location)
            raise Placed(
                location, f"`{key}` should be {hint or 'one of ' + ', '.join(choices)}, not {text!r:.40}"
            )
        return word

    def file(self, written: str) -> Path:
        try:
            return beside(self.context.files[-1].path, written)
        except FileNotFoundError as error:
            raise BadInput(f"{error.args[0]} does not exist. The path is relative to this file") from None

    def app(self) -> str:
        """Returns the app that the command names, or else the one in its file's header."""
        file = self.context.files[-1]
        key = next((key for key in ("appId", "url") if self.fields.get(key)), None)
        if key:
            return self.known(key, self.flow.app)
        return self.known(file.app_key, self.flow.app, file.header) or self.flow.app

    def env_with(self, holder: Section, env: Env) -> Env:
        """Returns `env` and the variables under the holder's `env`, which cannot see each other."""
        section, define = section_in(holder, "env"), self.flow.values.defined
        added = {}
        for name, location in section.locations.items():
            if (text := text_in(section, name)) is None:
                raise Placed(location, f'{name} has no value; for an empty one, write ""')
            added[name] = define(name, text, env, location, self.steps)
        return {**env, **added}


def _name_and_fields(written: object, location: str) -> tuple[str, Section]:
    if isinstance(written, Section) and len(written) > 1:
        first, second = list(written)[:2]
        raise Placed(written.locations[second], f"indent `{second}` under `{first}`, or start it with `- `")
    if not isinstance(written, str | dict) or not written:
        raise BadInput("a command is a name, such as `launchApp`, or a name and its details")
    details: Any
    name, details = (written, None) if isinstance(written, str) else next(iter(written.items()))
    if name == "action" and isinstance(details, str):
        name, details = details, None
    name = "hideKeyboard" if name == "hide keyboard" else name
    if name not in FORMS:
        lower = {each.lower(): each for each in FORMS}
        close = difflib.get_close_matches(name.lower(), lower, n=1)
        hint = f"did you mean {lower[close[0]]!r}?" if close else "see docs/maestro.md"
        raise BadInput(f"{name!r:.60} is not a Maestro command; {hint}")
    form, fields = FORMS[name], Section(location)
    if isinstance(details, Section):
        if name not in _LENIENT or (form.main and form.main not in details):
            require_keys(details, form.keys, f"`{name}`")
        return name, details
    if details is None and not form.bare:
        raise BadInput(f"`{name}` has nothing after it; give its details, in quotes if they hold a #")
    if details is not None:
        if form.main is None:
            raise BadInput(f"`{name}` takes keys, not a value; its keys are {', '.join(form.keys)}")
        fields[form.main], fields.locations[form.main] = details, location
    return name, fields
