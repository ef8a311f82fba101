"""From the short form of a command, such as `tap e3`, to the action that a task file would spell out."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from lab.errors import BadInput
from lab.screens.targets import Target
from lab.session.planning.touches import OPPOSITE
from lab.session.refs import RefBook
from lab.tasks.actions import Action
from lab.tasks.problems import first_problem
from lab.tasks.spelling import read_action, suggestion
from lab.tasks.yaml_files import parse_value

VERBS = (
    *("tap", "double", "hold", "type", "secret", "set", "scroll", "swipe", "alert", "back", "home", "press"),
    *("open", "launch", "open_url", "wait", "visible", "absent"),
    *("look", "read", "screenshot", "logs", "network", "save", "help", "quit"),
)
_REF = re.compile(r"e\d+")
_LEADING_TARGET = re.compile(r'(e\d+|"[^"]*"|\{.*?\})\s+(.*)')


def words_of(line: str) -> list[str]:
    """Splits a line as a shell would have: the verb, any target that comes first, and the rest."""
    verb, rest = (*line.split(maxsplit=1), "", "")[:2]
    if verb.endswith(":") or verb == "-" or verb.startswith("{"):
        return [line.removeprefix("- ")]
    if verb in ("type", "set", "secret") and (led := _LEADING_TARGET.fullmatch(rest)):
        return [verb, _unquoted(led[1]), led[2] if verb == "type" else _unquoted(led[2])]
    if verb in ("set", "secret", "swipe"):
        parts = rest.split(" ", 1) if verb == "swipe" else rest.rsplit(" ", 1)
        return [verb, *(_unquoted(part) for part in parts if part)]
    return [verb, rest if verb == "type" else _unquoted(rest)] if rest else [verb]


def action_of(words: Sequence[str], refs: RefBook) -> Action:
    """A first word with a colon in it is a whole step, as a task file writes it."""
    try:
        if ":" in words[0]:
            return read_action(parsed(" ".join(words)))
        return _Spelling(refs).action(words[0], list(words[1:]))
    except ValidationError as error:
        raise BadInput(f"That step cannot be used: {first_problem(error, Action).message}.") from None
    except ValueError as error:
        raise BadInput(f"That step cannot be read: {error}") from None


def parsed(step: str) -> object:
    try:
        return parse_value(step, "")
    except BadInput as error:  # It starts with a file and a line, which a prompt does not have.
        raise ValueError(str(error).partition(": ")[2]) from None


class _Spelling:
    def __init__(self, refs: RefBook) -> None:
        self._refs, self._used_a_ref = refs, False

    def action(self, verb: str, rest: list[str]) -> Action:
        step = self._step(verb, rest)
        return read_action(step | ({"screen": self._refs.place} if self._used_a_ref else {}))

    def _step(self, verb: str, rest: list[str]) -> dict[str, Any]:
        whole, after_first = " ".join(rest), " ".join(rest[1:])
        if verb not in VERBS:
            raise BadInput(f"{verb!r:.60} is not a command; {suggestion(verb, VERBS)}. `help` explains them.")
        if verb in ("back", "home"):
            return {"press": verb}
        if verb == "scroll":
            return {verb: (whole or "down") if whole in ("", *OPPOSITE) else {"until": self._target(whole)}}
        if not rest:
            raise BadInput(f"`{verb}` needs more after it. `help` shows what.")
        match verb:
            case "tap" | "wait" | "visible" | "absent":
                return {verb: self._target(whole)}
            case "double" | "hold":
                return {"tap": {"target": self._target(whole), verb: True if verb == "double" else 1}}
            case "type":
                return {verb: {"into": self._target(rest[0]), "text": after_first} if rest[1:] else whole}
            case "set" | "secret" if not rest[1:]:
                raise BadInput(f"`{verb}` needs an element and then a value. `help` shows how.")
            case "set":
                return {verb: {"target": self._target(rest[0]), "to": after_first}}
            case "secret":
                return {"type": {"into": self._target(rest[0]), "secret": after_first}}
            case "swipe":
                return {
                    verb: {"direction": rest[0]} | ({"on": self._target(after_first)} if rest[1:] else {})
                }
        return {"open" if verb == "launch" else verb: whole}

    def _target(self, text: str) -> Target:
        if _REF.fullmatch(text):
            self._used_a_ref = True
            return self._refs.target(text)
        return Target.model_validate(parsed(text)) if re.match(r"\{\w+: ", text) else Target(label=text)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text
