"""pydantic's errors, in the words of someone who wrote a YAML file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lab.tasks.actions import ACTIONS
from lab.tasks.spelling import suggestion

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


def problems(error: ValidationError, model: type[BaseModel]) -> list[Problem]:
    details = error.errors(include_url=False)
    # A misspelt key is also a missing one; the spelling is the cause.
    misspelt = {detail["loc"][:-1] for detail in details if detail["type"] == "extra_forbidden"}
    return [
        Problem(detail["loc"], _explain(detail, model))
        for detail in details
        if detail["type"] != "missing" or detail["loc"][:-1] not in misspelt
    ]


def first_problem(error: ValidationError, model: type[BaseModel]) -> Problem:
    return problems(error, model)[0]


def _explain(detail: ErrorDetails, model: type[BaseModel]) -> str:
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
            known = _keys(model) if len(detail["loc"]) == 1 else _nested_keys(model)
            return f"{key!r} is not a key here; {suggestion(key, sorted(set(known) - {key}))}"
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


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _nested_keys(model: type[BaseModel]) -> Iterator[str]:
    pending: list[object] = [model, *ACTIONS.values()]
    while pending:
        kind = pending.pop()
        pending += get_args(kind)
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from _keys(kind) if kind is not model else ()
            pending += [field.annotation for field in kind.model_fields.values()]
