"""What the API raises."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ValidationError

from lab.errors import BadInput, Denied, DeviceError, Halted, LabError, Refused, StepFailed
from lab.session.eyes import AppCrashed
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
    "validating",
]
__tracebackhide__ = True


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
