"""Keeps passwords and launch keys out of the store, and turns tokens back into values for the device.

A task is stored before anyone knows which of its texts will go into a secure field. So every text that may
is sealed at first, and those that prove harmless are disclosed later.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, quote_plus

from lab.errors import Denied
from lab.screens.privacy.cipher import OtherKey
from lab.screens.privacy.credentials import credentials_in
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.tokens import SEALED_TOKEN, TOKEN, abbreviated, has_token
from lab.session.unshown import UnshownTexts
from lab.tasks.actions import Action, Clipboard, OpenUrl, Type
from lab.tasks.checks import Check
from lab.tasks.control import BODY_KEYS
from lab.tasks.maestro_steps import Script
from lab.tasks.placeholders import PLACEHOLDER, map_texts, names_in, texts_in
from lab.tasks.sealed_texts import (
    SHORTEST_REPEAT,
    collect,
    holds_sealed,
    literals_in,
    map_literals,
    map_script_strings,
    map_typed_texts,
    replace_repeats,
)
from lab.tasks.spelling import read_action
from lab.tasks.task import STEP_LISTS
from recorder.records import Json

LONGEST_SEALED = 6000  # The token of a longer text would not fit in a `type` step.

_PLAIN_WORD = re.compile(r"\W*(?:[^\W\d_][^\W\d_A-Z]*(?:['’][a-z]+)?)?\W*")
_SECURE_ONLY = "A sealed value is typed only into a secure field. Nothing was sent."
_CARRYING_TEXT = ("clipboard", "open_url", "push", "request")  # They may pass on what is typed later.
_PUNCTUATION = "\"'`“”‘’.,;:!?()"


class HiddenValue(Denied):
    code = "hidden_value"


class Vault:
    """What one session knows of its sealed values. Its redactor learns each that screens must not show."""

    def __init__(self, redactor: Redactor) -> None:
        self.redactor, self._cipher = redactor, redactor.cipher
        self._tokens: dict[str, str] = {}  # By value: all that has been sealed.
        self._spellings: dict[str, str] = {}  # By typed text: how the stored task spells it.
        self._private: dict[str, str] = {}  # The same, for launch keys and what went into a secure field.
        self._public: set[str] = set()  # It went into an ordinary field.
        self._typed: set[str] = set()  # It is meant for some field.
        self._unseen: set[str] = set()  # Inputs that no screen has shown.
        self._disclosed: set[str] = set()
        self.unshown = UnshownTexts(redactor)
        self._unescaped: dict[str, str] = {}  # By the escaped form in which some free text had it.

    def seal_task(self, written: Json) -> dict[str, Any]:
        """Returns the task with its launch keys sealed, and whatever may turn out to be a password."""
        task, scope = dict(written), dict(written.get("scope", {}))
        given = {name: value for name, value in task.get("inputs", {}).items() if value is not None}
        declared = {key: scope.pop(key) for key in ("fields", "constants") if key in scope}
        steps = {key: task[key] for key in (*STEP_LISTS, "interruptions") if key in task}
        templates = collect(partial(map_typed_texts, steps))

        self._note_launch_keys(task.get("launch", {}), given)
        for arguments in _arguments_in([step for key in STEP_LISTS for step in task.get(key, ())]):
            self._note_launch_keys({"arguments": arguments}, given)
        inputs = dict(replace_repeats(given, self._private))
        # An input that the task uses, but never types, is no password.
        harmless = _names_in(task | {"goal": "", "scope": scope}) - _names_in(templates)
        for name in given.keys() - harmless:
            inputs[name] = self._sealed(inputs[name])
            self._unseen.update(self._values_in([inputs[name]]))
        for template in templates:
            spelling = _filled(self._sealed(template, template=True), inputs)
            self._spellings[_filled(template, given)] = spelling
            self._typed.update(self._values_in([spelling]))

        task |= map_typed_texts(steps, partial(self._sealed, template=True))
        for key in steps.keys() & STEP_LISTS:
            task[key] = [_without_repeats(step, self._tokens, template=True) for step in task[key]]
            task[key] = map_script_strings(task[key], self.unshown.sealed)
        words = [word for text in literals_in(task.get("goal", ""), template=True) for word in text.split()]
        for text in (*texts_in(declared), *(word for word in words if not _PLAIN_WORD.fullmatch(word))):
            self._sealed(text, template=True)
        rest = {
            "inputs": task.get("inputs", {}) | inputs,
            "launch": replace_repeats(task.get("launch"), self._private, template=True),
            "goal": replace_repeats(task.get("goal"), self._tokens, template=True),
            "scope": task.get("scope", {}) | replace_repeats(declared, self._tokens, template=True),
        }
        return {key: rest.get(key, value) for key, value in task.items()}

    def expect(self, text: str) -> None:
        """Seals a text that an agent means to type, in what is recorded before its field is known."""
        forms = _written_forms(self.redactor.authored(text))
        self._typed.update(self._values_in(map(self._spelling, forms)))

    def note_field(self, action: Action, role: str) -> None:
        """Learns from the field that a step resolved to. Raises Denied if the text may not go there."""
        if not (isinstance(action, Type) and action.text):
            return
        if role != "secure" and not {*SEALED_TOKEN.findall(action.text)} <= {*self._tokens.values()}:
            raise HiddenValue(_SECURE_ONLY)
        value = self._cipher.open(action.text)
        text = self.redactor.authored(value)
        if role != "secure":
            if text not in self._private and replace_repeats(text, self._private) == text:
                fitting = [spelling for written, spelling in self._spellings.items() if _fits(text, written)]
                self._public.update([*_written_forms(text), *self._values_in(fitting)])
        elif text not in self._public and not TOKEN.fullmatch(value):
            self._keep_private(text)
            self.redactor.hide_echoes("typed", value)

    def note_screen(self, digest: str) -> None:
        """An input that a stored screen shows is in the store already."""
        self.unshown.note_screen(digest)
        if self._unseen:
            shown = digest.casefold()
            self._unseen -= {each for each in self._unseen if self.redactor.text(each).casefold() in shown}

    def authored(self, value: Any, *, undecided: bool = False) -> Any:
        """Returns what a caller wrote as it may be stored. `undecided` seals all that may yet be private."""
        written = self.redactor.authored(value)
        if undecided:
            self._seal_escaped_forms(written)
        return replace_repeats(written, self._tokens | self._private if undecided else self._private)

    def stored(self, action: Action, *, quotes_the_app: bool = False) -> Json:
        """Returns the action as it may be stored. Typed text is sealed unless its field is ordinary."""
        redact = self.redactor.json if quotes_the_app else self.redactor.authored
        written, tokens = redact(action.to_json()), self._private
        for text in collect(partial(map_typed_texts, written)):
            if text not in self._public:
                tokens = tokens | {text: self._spelling(text)}
                self._typed.update(self._values_in([tokens[text]]))
                written = map_typed_texts(written, tokens.__getitem__)
        if action.verb in _CARRYING_TEXT:
            tokens = {
                each: self._tokens[each] for each in (self._typed & self._tokens.keys()) - self._public
            } | tokens
        if "why" in written:
            written["why"] = replace_repeats(written["why"], self._tokens)
        stored: Json = map_script_strings(_without_repeats(written, tokens), self.unshown.sealed)
        return stored

    def without_private(self, text: str) -> str:
        """Returns the text with `[sealed]` for each launch key and known password, and all else as it is."""
        return abbreviated(replace_repeats(text, self._private))

    def scrubbed(self, text: str) -> str:
        """Redacts free text, such as an agent's log, which may repeat a value that was never typed."""
        self._seal_escaped_forms(text)
        return abbreviated(replace_repeats(self.redactor.text(text), self.withheld()))

    def withheld(self) -> dict[str, str]:
        """Returns the tokens of the values that have not proved harmless, by value."""
        return {value: token for value, token in self._tokens.items() if not self._is_harmless(value)}

    def disclose(self, *, ending: bool) -> dict[str, str]:
        """Returns, by token, the values that have proved harmless since the last call."""
        is_due = self._is_harmless if ending else self._public.__contains__
        due = [value for value in self._tokens if value not in self._disclosed and is_due(value)]
        self._disclosed.update(due)
        shown = self.unshown.shown(self._is_harmless) if ending else {}
        return shown | {self._tokens[value]: value for value in due}

    def opened(self, action: Action) -> Action:
        """Returns the action with values in place of its tokens. Raises Denied for one that can't be sent."""
        if isinstance(action, OpenUrl) and has_token(action.url):
            raise HiddenValue("A link cannot carry a hidden value. Nothing was sent.")
        if isinstance(action, Script):  # Only a task has one.
            return action.model_copy(update={"run": self._cipher.open(action.run)})
        if "[sealed:" in action.model_dump_json():
            # Those of other sessions are opened only to be typed, or an agent could have them read out.
            known = {
                *self._tokens.values(),
                *SEALED_TOKEN.findall((isinstance(action, Type) and action.text) or ""),
            }
            open_known = partial(
                SEALED_TOKEN.sub, lambda t: self._cipher.open(t[0]) if t[0] in known else t[0]
            )
            action = read_action(map_texts(action.to_json(), open_known))
            if isinstance(action, Check | OpenUrl) and holds_sealed(action.to_json()):
                raise Denied(str(OtherKey("The step")), code=OtherKey.code)
        if not (isinstance(action, Type | Clipboard) and action.text and "[" in action.text):
            return action
        if SEALED_TOKEN.search(action.text):
            if isinstance(action, Clipboard):
                raise HiddenValue(_SECURE_ONLY)
            raise Denied(str(OtherKey("The step")), code=OtherKey.code)
        texts = action.model_dump(include={"text", "shows"})
        return action.model_copy(update=map_texts(texts, partial(TOKEN.sub, self._copied)))

    def _copied(self, token: re.Match[str]) -> str:
        if token[1] in (None, "key"):
            why = "A secret or a key is typed only by its declared name, as `secret: NAME`"
        elif self.redactor.real_data:
            why = "On a phone, a hidden value is never copied"
        elif value := self.redactor.copy(token[0]):
            return value
        else:
            why = "No screen of this session has shown the whole of it"
        raise HiddenValue(f"{token[0]} stands for a hidden value. {why}. Nothing was sent.")

    def _note_launch_keys(self, launch: Json, inputs: Mapping[str, str]) -> None:
        filled = map_texts(launch, lambda text: _filled(text, inputs))
        spans = ((text, span) for text in texts_in(filled) for span in self.redactor.spans(text))
        recognised = [text[span.start : span.end] for text, span in spans if span.kind != "email"]
        found = credentials_in(filled.get("arguments", ()), filled.get("environment", {}))
        pieces = [*texts_in([inputs.get(name) for name in _names_in(launch)])]
        pieces += [piece for text in texts_in(launch) for piece in literals_in(text, template=True)]
        for key in (literal for text in (*recognised, *found) for literal in literals_in(text)):
            if key not in recognised:
                self.redactor.hide_echoes("launch", key)
            for value in (key, *(piece for piece in pieces if piece in key)):
                self._keep_private(value)

    def _keep_private(self, text: str) -> None:
        self._private |= {form: self._spelling(form) for form in _written_forms(text)}
        self._typed.update(self._values_in([self._private[text]]))

    def _seal_escaped_forms(self, written: object) -> None:
        """A model's arguments are JSON, and a log holds URLs. A sealed value is the same value in those."""
        texts = list(texts_in(written))
        for value in list(self._tokens.keys() - self._unescaped.keys()):
            for form in _written_forms(value):
                if form not in self._tokens and any(form in text for text in texts):
                    self._sealed(form)
                    self._unescaped[form] = value

    def _is_harmless(self, value: str) -> bool:
        value = self._unescaped.get(value, value)
        if value in self._public:
            return True
        doubtful = (self._private.keys() | self._typed | self._unseen) - self._public
        # A word of the goal comes with its punctuation, and may be one word of a longer password.
        word = value.strip(_PUNCTUATION) or value
        return not any(word in each or (len(each) >= SHORTEST_REPEAT and each in value) for each in doubtful)

    def _spelling(self, text: str) -> str:
        return self._spellings.get(text) or self._sealed(text)

    def _sealed(self, text: str, *, template: bool = False) -> str:
        def token_for(literal: str) -> str:
            if literal not in self._tokens and len(literal) <= LONGEST_SEALED:
                self._tokens[literal] = self._cipher.seal(literal)
            return self._tokens.get(literal, literal)

        return map_literals(text, token_for, template=template)

    def _values_in(self, spellings: Iterable[str]) -> list[str]:
        return [self._cipher.open(token) for text in spellings for token in SEALED_TOKEN.findall(text)]


def _arguments_in(steps: Iterable[Json]) -> Iterator[list[str]]:
    """Yields the launch arguments of each `open` that has its own."""
    for step in steps:
        if isinstance(step.get("open"), Mapping):
            yield step["open"].get("arguments", [])
        for key in BODY_KEYS:
            yield from _arguments_in(step.get(key, ()))


def _written_forms(text: str) -> list[str]:
    """The text as it is, inside a JSON string and inside a URL."""
    in_json = [json.dumps(text, ensure_ascii=escape)[1:-1] for escape in (True, False)]
    in_url = [encode(text, safe="", errors="surrogatepass") for encode in (quote, quote_plus)]
    return list(dict.fromkeys([text, *in_json, *(() if has_token(text) else in_url)]))


def _without_repeats(step: Json, tokens: Mapping[str, str], *, template: bool = False) -> Json:
    replaced: Json = replace_repeats(step, tokens, template=template)
    try:
        return replaced if replaced == step or read_action(replaced) else step
    except ValueError:  # A password such as "down" is also one of the step's keywords.
        return step


def _fits(text: str, written: str) -> bool:
    """Whether the text is what the task wrote, with any text for the values that come at run time."""
    if text == written or not names_in(written):
        return text == written
    position = 0
    for literal in literals_in(written, template=True):
        if (position := text.find(literal, position)) < 0:
            return False
        position += len(literal)
    return True


def _names_in(written: object) -> set[str]:
    return {name for text in texts_in(written) for name in names_in(text)}


def _filled(template: str, inputs: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(
        lambda found: found[0][1:] if found[1] else inputs.get(found[2], found[0]), template
    )
