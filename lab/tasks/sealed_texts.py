"""Finds and replaces the texts of a written task that may be private, and opens a sealed task."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from operator import methodcaller
from typing import Any

from lab.errors import BadInput
from lab.screens.privacy.cipher import Cipher
from lab.screens.privacy.secrets import load_secrets
from lab.screens.privacy.tokens import SEALED_TOKEN, TOKEN
from lab.tasks.control import BODY_KEYS
from lab.tasks.placeholders import PLACEHOLDER, escape, map_texts
from lab.tasks.task import Task

SHORTEST_REPEAT = 3  # A shorter value is sealed only where it is typed, or given as an input.
WHOLE_WORD_BELOW = 8  # A shorter value is repeated only where it stands alone.
SECRET_MARK = "\ue000secret:{}\ue000"  # How the queue writes a declared secret that a task spells out.

_TOKENS = re.compile("|".join([TOKEN.pattern, SEALED_TOKEN.pattern, SECRET_MARK.format(r"[\w-]+")]))
_TOKENS_AND_PLACEHOLDERS = re.compile(f"{_TOKENS.pattern}|{PLACEHOLDER.pattern}")
# A comment, or a string of any kind. A quote in a regular expression misleads it for the rest of that line.
_QUOTED = re.compile(
    r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?|`(?:[^`\\]|\\(?s:.))*+`?"""
)

Change = Callable[[str], str]


def opened_task(task: Task, cipher: Cipher) -> Task:
    """Returns a stored task with the values that this machine can put back.

    Those are the tokens that its key opens, and the declared secrets that `launch` spelled out.
    """
    written = task.to_json()
    opened = map_texts(written, cipher.open) if holds_sealed(written) else dict(written)
    for name in task.secrets:
        for key in ("launch", "inputs") if "launch" in opened else ():
            if (token := f"[secret:{name}]") in json.dumps(opened.get(key)):
                with suppress(BadInput):
                    value = load_secrets([name]).reveal(name)
                    put_back = methodcaller("replace", token, escape(value) if key == "launch" else value)
                    opened[key] = map_texts(opened[key], put_back)
    return task if opened == written else Task.model_validate(opened)


def holds_sealed(written: Any) -> bool:
    return SEALED_TOKEN.search(json.dumps(written)) is not None


def map_literals(text: str, change: Change, *, template: bool = False) -> str:
    """Changes each stretch of the text between its tokens and, in a template, its placeholders."""
    pieces, done = [], 0
    for kept in (_TOKENS_AND_PLACEHOLDERS if template else _TOKENS).finditer(text):
        pieces += [change(text[done : kept.start()]) if kept.start() > done else "", kept[0]]
        done = kept.end()
    return "".join(pieces) + (change(text[done:]) if done < len(text) else "")


def literals_in(text: str, *, template: bool = False) -> list[str]:
    return collect(lambda note: map_literals(text, note, template=template))


def map_typed_texts(written: Any, change: Change) -> Any:
    """Returns a copy of written steps, however nested, with the text of each `type` changed."""
    if isinstance(written, list):
        return [map_typed_texts(each, change) for each in written]
    if not isinstance(written, Mapping) or written.keys() & {"request", "state"}:
        return written  # Those two hold the app's data.
    match written.get("type"):
        case str(text):
            return {**written, "type": change(text)}
        case {"text": str(text)}:
            return {**written, "type": {**written["type"], "text": change(text)}}
    return {key: map_typed_texts(each, change) for key, each in written.items()}


def map_script_strings(written: Any, change: Change) -> Any:
    """Returns a copy of written steps, however nested, with each script's strings and comments changed."""

    def inside(found: re.Match[str]) -> str:
        text = found[0]
        start, end = (
            (2, len(text)) if text[0] == "/" else (1, len(text) - (len(text) > 1 and text[-1] == text[0]))
        )
        return text[:start] + map_literals(text[start:end], change, template=True) + text[end:]

    if isinstance(written, list):
        return [map_script_strings(each, change) for each in written]
    match written:
        case {"script": str(source)}:
            return {**written, "script": _QUOTED.sub(inside, source)}
        case {"script": {"run": str(source)}}:
            return {**written, "script": {**written["script"], "run": _QUOTED.sub(inside, source)}}
    return {
        key: map_script_strings(each, change) if key in BODY_KEYS else each for key, each in written.items()
    }


def collect(walk: Callable[[Change], object]) -> list[str]:
    """Returns the texts that one of the mapping functions visits."""
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    walk(note)
    return found


def replace_repeats(written: Any, tokens: Mapping[str, str], *, template: bool = False) -> Any:
    """Returns a copy with each of these values replaced by its token, wherever a text holds it."""
    values = sorted((value for value in tokens if len(value) >= SHORTEST_REPEAT), key=len, reverse=True)
    if not values:
        return written
    pattern = re.compile(
        "|".join(
            re.escape(value) if len(value) >= WHOLE_WORD_BELOW else rf"(?<!\w){re.escape(value)}(?!\w)"
            for value in values
        )
    )

    def replaced(literal: str) -> str:
        return pattern.sub(lambda found: tokens[found[0]], literal)

    return map_texts(written, lambda text: map_literals(text, replaced, template=template))
