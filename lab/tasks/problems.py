"""pydantic's errors, in the words of someone who wrote a YAML file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lab.screens.targets import Target
from lab.tasks.actions import ANNOTATIONS, Action
from lab.tasks.checks import Check
from lab.tasks.spelling import VERBS, suggestion

_SHAPES = {
    "string_type": "should be text; put it in quotes if it starts with [ or {, or holds a colon",
    "tuple_type": "should be a list, each item on a line that starts with `- `",
    "dict_type": "should be a mapping of `key: value` pairs",
    "model_type": "should be a mapping of `key: value` pairs",
    "string_too_short": "is empty",
    "bool_parsing": "should be true or false",
    "float_parsing": "should be a plain number, such as 2.5",
    "int_parsing": "should be a whole number",
}


@dataclass(frozen=True, slots=True)
class Problem:
    path: tuple[str | int, ...]
    message: str


def problems(error: ValidationError, model: type[BaseModel], given: object = None) -> list[Problem]:
    if model is Action:
        model = next((kind for kind in VERBS.values() if kind.__name__ == error.title), model)
    details = error.errors(include_url=False)
    # A misspelt key is also a missing one; the spelling is the cause.
    misspelt = {detail["loc"][:-1] for detail in details if detail["type"] == "extra_forbidden"}
    return [
        Problem(detail["loc"], _explain(detail, model, given))
        for detail in details
        if detail["type"] != "missing" or detail["loc"][:-1] not in misspelt
    ]


def first_problem(error: ValidationError, model: type[BaseModel]) -> Problem:
    return problems(error, model)[0]


def _explain(detail: ErrorDetails, model: type[BaseModel], given: object) -> str:
    names = [part for part in detail["loc"] if isinstance(part, str) and part != "[key]"]
    key = names[-1] if names else "the file"
    match detail["type"]:
        case "value_error":
            return detail["msg"].removeprefix("Value error, ").rstrip(".")
        case "missing":
            return f"`{key}` is missing"
        case "extra_forbidden" if detail["input"] is None:
            return f"{key!r} is not a key; inside {{ }}, put text that holds a comma in quotes"
        case "extra_forbidden":
            return f"{key!r} is not a key here; {_key_hint(key, _holders(detail['loc'][:-1], model, given))}"
        case "string_pattern_mismatch":
            return f"{detail['input']!r:.60} is not valid for `{key}`; {_pattern_hint(key)}"
        case "model_type" if detail["ctx"]["class_name"] == "Target" and detail["input"] is not None:
            return f"`{key}` {_SHAPES['string_type']}"
        case kind if kind in _SHAPES:
            return f"`{key}` {'has no value' if detail['input'] is None else _SHAPES[kind]}"
    return f"`{key}`: {detail['msg'][0].lower()}{detail['msg'][1:]}"


def _pattern_hint(key: str) -> str:
    if key == "url":
        return "start it with a scheme, such as https:"
    if key in ("app", "apps", "block", "unblock"):
        return "give a bundle id, such as com.apple.Preferences"
    return "use letters, digits, - and _"


def _key_hint(key: str, holders: list[type[BaseModel]]) -> str:
    known = [
        field.alias or name
        for holder in holders
        for name, field in holder.model_fields.items()
        if not (issubclass(holder, Action) and name in ANNOTATIONS)
    ]
    if holders == [Target] and key in ("text", "name"):
        return "did you mean 'label'?"
    return suggestion(key, dict.fromkeys(known))


def _holders(path: Iterable[str | int], model: type[BaseModel], given: object) -> list[type[BaseModel]]:
    """The models that `path` may lead to. Only `given` tells which action a step is."""
    holders = [model]
    for part in path:
        with suppress(LookupError, TypeError):
            given = given[part]  # type: ignore[index]
        fields = [
            field.annotation
            for holder in holders
            for name, field in holder.model_fields.items()
            if part in (name, field.alias)
        ]
        holders = [found for field in fields for found in _models_in(field)] or holders
        if isinstance(given, Mapping):
            holders = [VERBS[verb] for verb in given if VERBS.get(verb) in holders] or holders
    return holders


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if annotation in (Action, Check):
        yield from VERBS.values()
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
