"""`- use: sign-in.yaml` splices another file's steps in. The task that results stands alone."""

import os
import re
from collections.abc import Mapping
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

from lab.errors import BadInput
from lab.tasks.control import BODY_KEYS
from lab.tasks.placeholders import PLACEHOLDER, Allowance
from lab.tasks.spelling import suggestion
from lab.tasks.task import STEP_LISTS
from lab.tasks.yaml_files import MAX_VALUES, Items, Section, read_yaml

MAX_STEPS = 10_000
MAX_NESTING = 10
MAX_COPIED = 5 * MAX_VALUES  # A value is copied once for each file that it passes through.


class Splicer:
    def __init__(self) -> None:
        self.used: set[Path] = set()
        self._read = cache(read_yaml)  # A shared file may be used thousands of times.
        self._spliced, self._copied, self._allowance = 0, 0, Allowance("")

    def splice_task(self, task: Section, path: Path) -> None:
        self._spliced, self._copied, self._allowance = 0, 0, Allowance(task.location)
        for key in STEP_LISTS:
            if isinstance(task.get(key), Items):
                task[key] = self._splice(task[key], (path,))

    def _splice(self, steps: Items, chain: tuple[Path, ...]) -> Items:
        spliced = Items(steps.location)
        for step, location in zip(steps, steps.locations, strict=True):
            self._spliced += 1
            if self._spliced > MAX_STEPS:
                raise BadInput(f"{location}: the task has more than {MAX_STEPS:,} steps. Split it.")
            if isinstance(step, Section) and "use" in step:
                inner = self.steps_of(step, chain)
                spliced.extend(inner)
                spliced.locations.extend(inner.locations)
            else:
                spliced.add(self._with_bodies_spliced(step, chain), location)
        return spliced

    def _with_bodies_spliced(self, step: Any, chain: tuple[Path, ...]) -> Any:
        """Returns a copy, since a shared file's steps are read once and spliced many times."""
        if not isinstance(step, Section) or step.keys().isdisjoint(BODY_KEYS):
            return step
        block = copy(step)
        for key in step.keys() & BODY_KEYS:
            body = step[key]
            if isinstance(body, Section):  # One step needs no list around it.
                body = Items(body.location)
                body.add(step[key], body.location)
            block[key] = self._splice(body, chain) if isinstance(body, Items) else body
        return block

    def steps_of(self, step: Section, chain: tuple[Path, ...]) -> Items:
        given = step.get("with") or {}
        if set(step) - {"use", "with"} or not isinstance(step["use"], str) or not isinstance(given, dict):
            raise BadInput(
                f"{step.location}: write `use: FILE`, with `with: {{input: value}}` under it if needed."
            )
        path = chain[-1].parent / step["use"]
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
            raise BadInput(f"{step.location}: {path} does not exist. The path is relative to this file.")
        if path.resolve() in [earlier.resolve() for earlier in chain] or len(chain) > MAX_NESTING:
            raise BadInput(
                f"{step.location}: {path} uses itself, or files nest more than {MAX_NESTING} deep."
            )
        self.used.add(path.resolve())
        flow = next(iter(self._read(path)), None)
        if not isinstance(flow, Section) or not isinstance(flow.get("steps"), Items):
            raise BadInput(f"{path}:1: a file that is used by another needs a `steps:` list.")
        if "name" not in flow and (extra := sorted(set(flow) - {"inputs", "steps"})):
            raise BadInput(
                f"{flow.locations[extra[0]]}: a shared file holds only `inputs` and `steps`. "
                f"Move `{extra[0]}` to the task."
            )
        declared = flow["inputs"] if isinstance(flow.get("inputs"), Section) else {}
        for name in given.keys() - declared.keys():
            raise BadInput(f"{step.location}: {path} has no input {name!r}; {suggestion(name, declared)}")
        values = {name: value for name, value in {**declared, **given}.items() if isinstance(value, str)}

        steps: Items = self._substituted(self._splice(flow["steps"], (*chain, path)), values)
        return steps

    def _substituted(self, value: Any, values: Mapping[str, str]) -> Any:
        """Names that the file gives no value stay, for the task's own inputs to fill."""
        self._copied += 1
        if self._copied > MAX_COPIED:
            raise BadInput(
                f"{self._allowance.location}: its shared steps hold too many values. Split the task."
            )

        def replace(found: re.Match[str]) -> str:
            return found[0] if found[1] else self._allowance.take(values.get(found[2], found[0]))

        if isinstance(value, Section):
            section = Section(value.location)
            section.update({key: self._substituted(item, values) for key, item in value.items()})
            section.locations = value.locations
            return section
        if isinstance(value, Items):
            items = Items(value.location)
            for item, location in zip(value, value.locations, strict=True):
                items.add(self._substituted(item, values), location)
            return items
        if isinstance(value, str) and PLACEHOLDER.search(self._allowance.take(value)):
            return PLACEHOLDER.sub(replace, value)
        return value


def spliced_sizes(task: Section, key: str, path: Path) -> list[int]:
    """Returns how many steps each line of one of the task's lists stands for."""
    lines, splicer = task.get(key) or (), Splicer()
    return [len(splicer.steps_of(each, (path,))) if "use" in each else 1 for each in lines]
