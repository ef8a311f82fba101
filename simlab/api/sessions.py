"""Sessions that Python code drives: a block with a phone, or an agent function on a task."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Self, Unpack

from lab.agents.python.agent import AgentFunction, claim_of
from lab.agents.python.phone import Phone
from lab.agents.python.recorded import Recording, recording, show_command
from lab.errors import BadInput, LabError
from recorder import DEFAULT_DB
from simlab.api.checks import OutcomeCheck, with_functions
from simlab.api.device_fixture import DeviceFixture, Options, TaskLike

__tracebackhide__ = True


class Lab:
    """Keeps one device for many sessions, and resets it before each. Close it, or use it in `with`."""

    def __init__(self, *, on: str | None = None, db: str | PathLike[str] = DEFAULT_DB) -> None:
        self._fixture = DeviceFixture(on, db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._fixture.close()

    @contextmanager
    def phone(self, app: str, **options: Unpack[Options]) -> Iterator[Phone]:
        """Yields a clean phone with `app` in front. The session is judged when the block ends."""
        run = self._fixture.begin_scripted(app, "python", options)
        try:
            with run.judged():
                yield Phone(run.start(), self._fixture.db, options.get("seed", 0))
        except Exception as error:
            error.add_note(f"Recorded: {show_command(run.journal.session_id, self._fixture.db)}")
            raise

    def run_agent(
        self,
        agent: AgentFunction,
        task: TaskLike,
        *,
        check: OutcomeCheck | Sequence[OutcomeCheck] = (),
        inputs: Mapping[str, str] | None = None,
        seed: int = 0,
        locale: str | None = None,
    ) -> Recording:
        """Calls `agent` with a phone, under the task's policy and limits. Only checks judge it.

        `check` adds functions to the task's checks.
        A failure of the app or the device becomes the verdict. The agent's own bugs are raised.
        """
        if not callable(agent):
            raise BadInput("Give the agent first, as a function that takes a phone, and then the task.")
        fixture, name = self._fixture, f"python:{getattr(agent, '__name__', type(agent).__name__)}"
        whole, functions = with_functions(fixture.task_from(task), check)
        run = fixture.begin(
            whole, name, seed=seed, locale=locale, inputs=inputs, steered=True, functions=functions
        )
        with suppress(LabError), run.judged():
            run.claim = claim_of(agent, Phone(run.start(), fixture.db, seed, judges=False))
        return recording(run.journal.session_id, db=fixture.db)


@contextmanager
def phone(
    app: str, *, on: str | None = None, db: str | PathLike[str] = DEFAULT_DB, **options: Unpack[Options]
) -> Iterator[Phone]:
    """Does as `Lab.phone` on a device of its own, which is removed when the block ends."""
    with Lab(on=on, db=db) as lab, lab.phone(app, **options) as held:
        yield held


def run_agent(
    agent: AgentFunction,
    task: TaskLike,
    *,
    on: str | None = None,
    db: str | PathLike[str] = DEFAULT_DB,
    check: OutcomeCheck | Sequence[OutcomeCheck] = (),
    inputs: Mapping[str, str] | None = None,
    seed: int = 0,
    locale: str | None = None,
) -> Recording:
    """Does as `Lab.run_agent` on a device of its own."""
    with Lab(on=on, db=db) as lab:
        return lab.run_agent(agent, task, check=check, inputs=inputs, seed=seed, locale=locale)
