"""Takes the steps of an `if`, a `repeat` or a `retry`, one by one, through the same door as any other."""

from collections.abc import Callable
from dataclasses import replace

from lab.errors import AppCrashed, Denied, ListMoved, OffMap, StepFailed
from lab.session.stepper import Result
from lab.tasks.control import Block, If, Repeat, Retry
from lab.tasks.scripts.engine import ScriptFailed
from lab.tasks.steps import Step
from lab.wording import counted

Take = Callable[[Step], Result]


def run_block(step: Step, take: Take) -> Result:
    """Returns the result of the last step that it took. `take` judges a block that has no steps."""
    block = step.action
    last: Result
    assert isinstance(block, Block)

    def holds() -> bool:
        nonlocal last
        last = take(replace(step, action=block.head()))
        return bool(last.found.get("holds"))

    def take_all(key: str) -> None:
        nonlocal last
        for inner in step.inner(key):
            last = take(inner)

    if isinstance(block, Retry):
        return _run_retry(step, block, take)
    if isinstance(block, If):
        take_all("then" if holds() else "else")
    elif isinstance(block, Repeat):
        for _ in range(block.rounds):
            if block.conditions and not holds():
                return last
            take_all("do")
        if block.most and holds():
            raise StepFailed(
                f"`{block}` still holds after {counted(block.most, 'round')}. "
                "If the app needs more, raise `max`.",
                code="too_many_rounds",
            )
    return last


def _run_retry(step: Step, block: Retry, take: Take) -> Result:
    """Only what the app failed to do is tried again, or excused. The failed steps stay in the record."""

    def attempt(key: str) -> StepFailed | None:
        try:
            results.extend(map(take, step.inner(key)))
        except StepFailed as error:
            if isinstance(error, AppCrashed | Denied | ListMoved | OffMap) or error.code == ScriptFailed.code:
                raise
            return error
        return None

    results: list[Result] = []
    for _ in range(block.retries + 1):
        if not (failure := attempt("do")):
            break
    late = attempt("finally")
    if not (failure := failure or late):
        return results[-1]
    if not block.optional:
        raise failure
    return Result(
        step=failure.step or 0, observation=None, changed=True, note=str(failure), risk="", skipped=True
    )
