"""A flow's `env` and `${...}`. What can be known before the run is; the rest becomes a script step.

Every value of `env` is an input of the task, so it is sealed in the store like any other.
"""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lab.errors import BadInput
from lab.tasks.maestro.findings import Findings
from lab.tasks.maestro_steps import COPIED, is_true
from lab.tasks.placeholders import Allowance, escape
from lab.tasks.scripts.engine import Engine, ScriptFailed

Step = dict[str, Any]  # As a task file writes it.

# As in Maestro, an expression runs to the last brace before the next `$`. Failing that, it holds the `$`.
_EXPRESSION = re.compile(r"(\\?)\$\{([^$]*|(?:[^$]|\$(?!\{))*)\}")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_HTTP = re.compile(r"\bhttp\b(?!:)")
_NOT_VARIABLES = ("true", "false", "null", "undefined", "output", "maestro", "NaN")
_ORIGIN = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d+)?(?![\w.:@$-])", re.I | re.ASCII)


@dataclass(frozen=True, slots=True)
class Value:
    template: str  # In a task's spelling. A variable has none until it is used, so that no other is stored.
    known: str | None  # None if only the run can tell.
    unset: tuple[str, ...] = ()  # The variables in it that nothing defines.
    slot: str = ""  # Where the engine keeps a variable that scripts change.

    @property
    def plain(self) -> str:
        """Returns it spelled out if it is known, so that it can be validated before the run."""
        return self.template if self.known is None else escape(self.known)


Env = Mapping[str, Value]


class Values:
    """Of one flow, with its subflows."""

    def __init__(self, engine: Engine, findings: Findings, location: str) -> None:
        self.platform = "ios"
        self.inputs: dict[str, str] = {}
        self.origins: dict[str, None] = {}  # Those that its values and scripts spell out.
        self.has_copied = self.has_http = self._is_stuck = False
        self._engine, self._findings, self._allowance = engine, findings, Allowance(location)
        self._mentioned: set[str] = set()  # A function in `output` may read what an earlier script named.
        self._numbers = itertools.count(1)
        self._names: dict[str, str] = {}

    def copy(self, findings: Findings) -> "Values":
        """Returns values for commands that are only checked, which must leave nothing in the task."""
        spare = Values(self._engine, findings, self._allowance.location)
        spare.platform, spare.has_copied = self.platform, self.has_copied
        return spare

    def evaluate(self, text: str, env: Env, location: str, steps: list[Step]) -> Value:
        """Returns the text's value. The scripts that it takes are added to `steps`."""
        parts = [
            self._expression(part, env, location, steps) if is_code else Value(escape(part), part)
            for part, is_code in _parts(text)
        ]
        template = ""
        for part in parts:
            if template.endswith("$") and part.template.startswith("$"):  # `$${` would be an escape.
                kept = template.rstrip("$")
                template = kept + self.given("dollar", template[len(kept) :]).template
            template += self._allowance.take(part.template)
        known = [self._allowance.take(part.known) for part in parts if part.known is not None]
        unset = tuple(name for part in parts for name in part.unset)
        return Value(template, "".join(known) if len(known) == len(parts) else None, unset)

    def given(self, name: str, value: str) -> Value:
        """Returns the value as an input. Each value has one, since a name may differ in each subflow."""
        if value not in self._names:
            stem = "env_" + re.sub(r"[^A-Za-z0-9_]", "_", name)[:80]
            taken = stem if stem not in self.inputs else f"{stem}_{next(self._numbers)}"
            self._names[value], self.inputs[taken] = taken, value
            self.note_origins(value)
        return Value(f"${{{self._names[value]}}}", value)

    def defined(self, name: str, text: str, env: Env, location: str, steps: list[Step]) -> Value:
        """Returns the value of a variable. Any template is one placeholder, so a script can name it."""
        value = self.evaluate(text, env, location, steps)
        if value.known is not None:
            return Value("", value.known, value.unset)
        if re.fullmatch(r"\$\{\w+\}", value.template) and value.template != f"${{{COPIED}}}":
            return value
        pieces = {f"v{n}": piece for n, piece in enumerate(re.split(r"((?<!\$)\$\{\w+\})", value.template))}
        names = {
            key: piece[2:-1] if n % 2 else self.given(name, piece.replace("$${", "${")).template[2:-1]
            for n, (key, piece) in enumerate(pieces.items())
            if piece
        }
        return self.kept({"run": " + ".join(names), "env": names}, steps)

    def slot(self, name: str) -> Value:
        return Value("", None, slot=f"{name}_{next(self._numbers)}")

    def kept(self, script: Step, steps: list[Step], into: str | None = None) -> Value:
        into = into or f"js_{next(self._numbers)}"
        steps.append({"script": script | {"into": into}})
        return Value(f"${{{into}}}", None)

    def script(self, source: str, env: Env) -> Step:
        """Returns the details of a step that runs it. Raises ScriptFailed if it is not JavaScript."""
        self._engine.parse(source)
        self.note_origins(source)
        self._mentioned.update(_NAME.findall(source))
        used = {name: value for name, value in env.items() if name in self._mentioned}
        names = {name: self._input_of(name, value) for name, value in used.items() if not value.slot}
        shared = {name: value.slot for name, value in used.items() if value.slot}
        self.has_http |= _HTTP.search(source) is not None
        return {"run": escape(source), "env": names, "shared": shared}

    def condition(self, text: str, env: Env, location: str, steps: list[Step]) -> Value:
        """Returns whether the text counts as true, as "true" or "false"."""
        parts = self.expressions(text)
        if any(is_code for _, is_code in parts) and any(part.strip() for part, code in parts if not code):
            self._findings.note(f"{location}: text outside ${{...}} is not evaluated, so this is always true")
        if len(parts) == 1 and parts[0][1]:
            source = parts[0][0]
        elif any(is_code for _, is_code in parts):
            pieces = (f"eval({json.dumps(part)})" if code else json.dumps(part) for part, code in parts)
            source = " + ".join(['""', *pieces])
        else:
            return _truth(text)
        known = env[source].known if source in env else self._ahead(source, env)
        return (
            self.kept(self.script(source, env) | {"truth": True}, steps) if known is None else _truth(known)
        )

    def expressions(self, text: str) -> list[tuple[str, bool]]:
        """Returns the text's parts, each with whether it is code. All of it may be one, templates and all."""
        text = text.strip()
        if text.startswith("${") and text.endswith("}") and "$" in text[2:]:
            try:
                self._engine.parse(text[2:-1])
                return [(text[2:-1], True)]
            except ScriptFailed:
                pass
        return list(_parts(text))

    def note_origins(self, text: str) -> None:
        self.origins.update(dict.fromkeys(origin.lower() for origin in _ORIGIN.findall(text)))

    def _input_of(self, name: str, value: Value) -> str:
        return (value.template or self.given(name, value.known or "").template)[2:-1]

    def _expression(self, source: str, env: Env, location: str, steps: list[Step]) -> Value:
        if source in env and not env[source].slot:
            value = env[source]
            return Value(f"${{{self._input_of(source, value)}}}", value.known, value.unset)
        if _NAME.fullmatch(source) and source not in (*env, *_NOT_VARIABLES):
            self._findings.note(unset_note(location, source))
            return Value("undefined", "undefined", (source,))
        if source == "maestro.copiedText" and self.has_copied:
            return Value(f"${{{COPIED}}}", None)
        known = self._ahead(source, env)
        return self.kept(self.script(source, env), steps) if known is None else self.given("value", known)

    def _ahead(self, source: str, env: Env) -> str | None:
        self._engine.parse(source)
        names = set(_NAME.findall(source)) & env.keys()
        if self._is_stuck:  # The flow is refused already, and each try would cost the whole limit.
            return None
        try:
            return self._engine.ahead(source, {name: env[name].known for name in names}, self.platform)
        except ScriptFailed as error:
            if error.line is None:  # Not the script's own exception, which its step may never reach.
                self._is_stuck = True
                raise BadInput(f"${{{source:.60}}} failed: {error.cause}") from None
            return None


def unset_note(location: str, name: str) -> str:
    return f'{location}: {name} is not set, so it reads "undefined". Use -e {name}=VALUE.'


def _truth(text: str) -> Value:
    answer = str(is_true(text)).lower()
    return Value(answer, answer)


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    done = 0
    for found in _EXPRESSION.finditer(text):
        if before := text[done : found.start()] + (found[0][1:] if found[1] else ""):
            yield before, False
        if found[2].strip() and not found[1]:
            yield found[2].strip(), True
        done = found.end()
    if done < len(text):
        yield text[done:], False
