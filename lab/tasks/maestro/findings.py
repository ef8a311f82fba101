"""What loading has to tell: the problems that stop a run, and what will run otherwise than it reads."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lab.errors import BadInput
from lab.tasks.yaml_files import sentence


@dataclass(slots=True)
class Findings:
    """Each starts with its file and line, and is kept once, however many flows share the file."""

    problems: dict[str, None] = field(default_factory=dict)
    needs: dict[str, None] = field(default_factory=dict)  # The flow is sound, but needs `-e` to run.
    notes: dict[str, None] = field(default_factory=dict)

    def note(self, message: str) -> None:
        self.notes[sentence(message)] = None

    @contextmanager
    def collecting(self, location: str) -> Iterator[None]:
        """Keeps a BadInput and goes on. One that does not say where it is gets this location."""
        try:
            yield
        except BadInput as error:
            placed = isinstance(error, Placed) or re.match(r"[^\n`]+?\.ya?ml(:\d+)?: ", str(error), re.I)
            self.problems[sentence(str(error) if placed else f"{location}: {error}")] = None


def in_brief(findings: Iterable[str]) -> list[str]:
    """Returns each message once, at the first of its places."""
    places: dict[str, list[str]] = {}
    for place, _, message in (each.partition(": ") for each in findings):
        places.setdefault(message, []).append(place)
    more = {message: f" (and {len(each) - 1} more)" if each[1:] else "" for message, each in places.items()}
    return [f"{each[0]}{more[message]}: {message}" for message, each in places.items()]


class Placed(BadInput):
    def __init__(self, location: str, message: str) -> None:
        super().__init__(f"{location}: {sentence(message)}")
