"""What the API raises."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, validate_call

from lab.errors import AppCrashed, BadInput, Denied, DeviceError, Halted, LabError, Refused, StepFailed
from lab.tasks.problems import first_problem
from recorder.errors import StoreError

__all__ = [
    "AppCrashed",
    "BadInput",
    "Denied",
    "DeviceError",
    "ExpectationFailed",
    "GaveUp",
    "Halted",
    "LabError",
    "Refused",
    "StepFailed",
    "StoreError",
    "checked",
    "validating",
]
__tracebackhide__ = True
P = ParamSpec("P")
R = TypeVar("R")


class ExpectationFailed(StepFailed, AssertionError):
    """An expectation did not hold in time. Catching it does not save the verdict."""


class GaveUp(Exception):
    """Raised by an agent function that cannot finish. The task's checks still give the verdict."""


@contextmanager
def validating(what: str, model: type[BaseModel]) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise BadInput(f"{what}: {first_problem(error, model).message}.") from None
    except ValueError as error:
        raise BadInput(f"{what}: {error}.") from None


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Makes an argument that does not fit its annotation raise BadInput. A number will do for a text."""
    validated = validate_call(config=ConfigDict(coerce_numbers_to_str=True, defer_build=True))(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            if error.title != function.__qualname__:
                raise
            problem, names = error.errors()[0], list(signature(function).parameters)
            argument = problem["loc"][0]
            name = names[argument] if isinstance(argument, int) and argument < len(names) else argument
            raise BadInput(f"`{name}` cannot be used: {problem['msg'].lower()}.") from None

    return call
