"""`python:MODULE:FUNCTION`, where a folder may lead the module, as in `python:agents/mine.py:run`."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from lab.errors import BadInput


@dataclass(frozen=True, slots=True)
class FunctionSpec:
    folder: str
    module: str
    function: str

    @classmethod
    def read(cls, detail: str) -> Self:
        if not (found := re.fullmatch(r"(.*/)?([\w.-]+?)(?:\.py)?:(\w+)", detail)):
            raise BadInput(f"--agent python:{detail} names no function. Write python:MODULE:FUNCTION.")
        return cls(found[1] or "", found[2], found[3])

    @property
    def source(self) -> str:
        """The module's file, or its package's folder. It is empty for one that is installed."""
        return next((each for each in self.possible_sources if Path(each).exists()), "")

    @property
    def possible_sources(self) -> tuple[str, str]:
        top = Path(self.folder, self.module.partition(".")[0])
        return f"{top}.py", str(top)

    def load(self) -> Callable[..., Any]:
        if (folder := str(Path(self.folder).absolute())) not in sys.path:
            sys.path.insert(0, folder)
        function: Callable[..., Any] = getattr(import_module(self.module), self.function)
        if not callable(function):
            raise TypeError(f"{self.function} is not a function")
        return function


if __name__ == "__main__":
    FunctionSpec.read(sys.argv[1]).load()
