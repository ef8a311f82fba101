"""From tasks and a matrix to the list of jobs."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

from lab.batches.assignment import Assignment
from lab.errors import BadInput
from lab.tasks.task import Task
from recorder.records import Json

MOST_JOBS = 100_000
MOST_SEED = 2**62  # With every repeat added, it still fits an SQLite integer.


@dataclass(frozen=True, slots=True, kw_only=True)
class Matrix:
    on: Sequence[str] = ("virtual",)
    agents: Sequence[str] = ("script",)
    locales: Sequence[str] = ()
    rows: Sequence[Mapping[str, str]] = ()  # A task runs once for each, if it uses any of their names.
    inputs: Mapping[str, str] = field(default_factory=dict)
    repeat: int = 1
    seed: int = 0
    vary_seed: bool = False  # Repeats take seed, seed + 1, and so on.
    shard: tuple[int, int] = (1, 1)

    def __post_init__(self) -> None:
        index, count = self.shard
        if not 1 <= index <= count <= MOST_JOBS:
            raise BadInput(f"--shard {index}/{count} does not exist. Shards are counted from 1, as in 1/4.")
        if self.repeat < 1:
            raise BadInput(f"--repeat must be 1 or more, not {self.repeat}.")
        if not 0 <= self.seed <= MOST_SEED:
            raise BadInput(f"--seed must be from 0 to {MOST_SEED}, not {self.seed}.")
        for option, values in (("--on", self.on), ("--agent", self.agents), ("--locale", self.locales)):
            if isinstance(values, str):
                raise BadInput(f"{option} takes a list, such as [{values!r}].")
            _refuse_broken_text(option, {value: value for value in values})
            if len(set(values)) < len(values):
                raise BadInput(f"{option} has the same value twice. To run tasks again, use --repeat.")
        for locale in self.locales:
            if not re.fullmatch(r"[a-z]{2,3}([_-][A-Za-z0-9]{2,8}){0,3}", locale):
                raise BadInput(f"--locale {locale!r} is not a locale. Write it as de_DE or zh-Hans_CN.")
        columns = self._columns()
        for number, row in enumerate(self.rows, start=1):
            for name in sorted(columns - row.keys()):
                raise BadInput(f"Row {number} of the inputs has no {name!r}, which other rows have. Add it.")
            _refuse_broken_text(f"Row {number} of the inputs", row)
        _refuse_broken_text("--input", self.inputs)
        for name in sorted(columns & self.inputs.keys()):
            raise BadInput(f"{name!r} is given by both --input and --inputs. Keep one.")

    def expand(self, tasks: Sequence[Task]) -> list[tuple[str, Assignment]]:
        """Returns this shard's jobs, each with a label that tells it from the others."""
        if not (tasks and self.on and self.agents):
            raise BadInput("There is nothing to run: a batch needs a task, a place and an agent.")
        self._refuse_stray_inputs({name for task in tasks for name in task.inputs})
        columns = self._columns()
        rows_of = [self.rows if columns & task.inputs.keys() else () for task in tasks]
        locales = self.locales or [""]
        total = sum(len(rows) or 1 for rows in rows_of) * self.repeat
        total *= len(self.on) * len(self.agents) * len(locales)
        if total > MOST_JOBS:
            raise BadInput(f"That is {total:,} jobs, and a batch holds at most {MOST_JOBS:,}. Split it.")
        cases = [case for task, rows in zip(tasks, rows_of, strict=True) for case in self._cases(task, rows)]
        # Changing place or locale is slow, so they vary least; each case runs once before any runs twice.
        cells = product(self.on, locales, range(self.repeat), cases, self.agents)
        index, count = self.shard
        return [self._job(*cell) for cell in islice(cells, index - 1, None, count)]

    def to_json(self) -> Json:
        return {
            "on": list(self.on),
            "agents": list(self.agents),
            "locales": list(self.locales),
            "rows": len(self.rows),
            "repeat": self.repeat,
            "seed": self.seed,
            "vary_seed": self.vary_seed,
            "shard": list(self.shard),
        }

    def _columns(self) -> set[str]:
        return {name for row in self.rows for name in row}

    def _refuse_stray_inputs(self, known: set[str]) -> None:
        """Raises for an input that no task takes: the task would run with its default, and could pass."""
        taken = f"The tasks take {', '.join(sorted(known)) or 'no inputs'}."
        for name in sorted(self.inputs.keys() - known):
            raise BadInput(f"No task has an input named {name!r}. {taken}")
        columns = self._columns()
        unfilled = {name.casefold(): name for name in known - columns - self.inputs.keys()}
        for column in sorted(columns - known):
            for meant in difflib.get_close_matches(column.casefold(), unfilled, n=1, cutoff=0.75):
                raise BadInput(
                    f"No task has an input named {column!r}. Rename that column {unfilled[meant]!r}."
                )
        if self.rows and not columns & known:
            raise BadInput(
                f"No task uses any column of the inputs ({', '.join(sorted(columns))}). {taken} "
                "The file's first line must name them."
            )

    def _cases(self, task: Task, rows: Sequence[Mapping[str, str]]) -> Iterator[tuple[Task, int | None]]:
        if not rows:
            yield task.with_inputs(self.inputs), None
        for number, row in enumerate(rows, start=1):
            try:
                yield task.with_inputs({**self.inputs, **row}), number
            except BadInput as error:
                raise BadInput(f"Row {number} of the inputs: {error}") from None

    def _job(
        self, on: str, locale: str, repeat: int, case: tuple[Task, int | None], agent: str
    ) -> tuple[str, Assignment]:
        task, row = case
        variant = {name: str(value) for name, value in (("row", row), ("locale", locale)) if value}
        marks = [
            f"row {row}" if row else "",
            agent if len(self.agents) > 1 else "",
            locale,
            on if len(self.on) > 1 else "",
            f"#{repeat + 1}" if self.repeat > 1 else "",
        ]
        cell = ", ".join(filter(None, marks))
        seed = self.seed + repeat if self.vary_seed else self.seed
        assignment = Assignment(
            task=task, agent=agent, on=on, seed=seed, locale=locale or None, variant=variant
        )
        return f"{task.name} [{cell}]" if cell else task.name, assignment


def _refuse_broken_text(source: str, values: Mapping[str, str]) -> None:
    for name, value in values.items():
        if re.search("[\ud800-\udfff]", value):
            raise BadInput(f"{source}: the value of {name!r} is not valid Unicode. Give it as UTF-8.")


def select_tasks(
    tasks: Sequence[Task], tags: Collection[str], skip_tags: Collection[str], *, may_be_none: bool = False
) -> list[Task]:
    """Returns the tasks that have any of `tags` (all, if there are none) and none of `skip_tags`."""
    known = {tag for task in tasks for tag in task.tags}
    hint = f"Their tags are: {', '.join(sorted(known))}." if known else "They have no tags."
    chosen = [task for task in tasks if not tags or set(tags) & set(task.tags)]
    chosen = [task for task in chosen if not set(skip_tags) & set(task.tags)]
    if not (chosen or may_be_none):
        raise BadInput(f"--tag and --skip-tag leave none of the tasks. {hint}")
    return chosen
