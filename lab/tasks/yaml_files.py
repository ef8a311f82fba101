"""YAML as people write it: every scalar keeps its spelling, and every value knows its line."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from lab.errors import BadInput
from lab.tasks.placeholders import Unquoted
from lab.tasks.problems import problems

MAX_BYTES = 2**20
MAX_VALUES = 100_000
MAX_DEPTH = 20
MOST_PROBLEMS = 10

M = TypeVar("M", bound=BaseModel)


class Section(dict[str, Any]):
    def __init__(self, location: str) -> None:
        self.location = location
        self.locations: dict[str, str] = {}


class Items(list[Any]):
    def __init__(self, location: str) -> None:
        self.location = location
        self.locations: list[str] = []

    def add(self, item: object, location: str) -> None:
        self.append(item)
        self.locations.append(location)


def read_yaml(path: Path, doubt: Callable[[str], None] | None = None) -> list[Any]:
    """Returns the file's documents, made of text, Sections, Items, and None where nothing is written.

    With `doubt`, the file is read as other tools read it, and what looks like a slip is only reported.
    """
    if not path.is_file():
        raise BadInput(f"{path}: there is no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path}: the file is larger than 1 MB. Split it into several tasks.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: the file is not UTF-8 text. Save it as UTF-8.") from None
    return parse_yaml(text, str(path), doubt)


def parse_value(text: str, name: str) -> Any:
    """Parses a step or a check that was given alone. It is None for a blank text."""
    value, *more = parse_yaml(text, name) or [None]
    if more:
        raise BadInput(f"{name}:1: this holds several YAML documents. Give one, with no `---`.")
    return value


def parse_yaml(text: str, path: str, doubt: Callable[[str], None] | None = None) -> list[Any]:
    """Parses YAML text as `read_yaml` does, and calls it `path` in errors."""
    try:
        return [document for document in _Reader(path, text, doubt).documents() if document is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        number = mark.line if mark else 0
        hint = _syntax_hint("".join(text.split("\n")[max(number - 1, 0) : number + 1]))
        raise BadInput(f"{path}:{number + 1}: this is not valid YAML ({error.problem}). {hint}") from None
    except yaml.reader.ReaderError as error:
        raise BadInput(
            f"{path}: the file holds a control character ({error.character:#04x}). Save it as UTF-8."
        ) from None


def validated(model: type[M], section: Section) -> M:
    try:
        return model.model_validate(section)
    except ValidationError as error:
        found = problems(error, model, section)[:MOST_PROBLEMS]
        raise BadInput(
            "\n".join(f"{location_of(section, p.path)}: {sentence(p.message)}" for p in found)
        ) from None


def sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else text + "."


def location_of(root: Section, path: Iterable[str | int]) -> str:
    """Returns the file and line of the deepest value that a pydantic location leads to."""
    value: Any = root
    location = root.location
    for part in path:
        if isinstance(value, Section) and part not in value:  # A step's fields lie under its verb.
            value = next((v for v in value.values() if isinstance(v, Section) and part in v), value)
        held = (
            isinstance(part, int) and part < len(value)  # A missing item has a location too.
            if isinstance(value, Items)
            else isinstance(value, Section) and part in value
        )
        if held:
            location, value = value.locations[part], value[part]
    return location


def _syntax_hint(line: str) -> str:
    if "```" in line:
        return "Remove the ``` lines that came with it from Markdown."
    if "\t" in line:
        return "Indent with spaces, not tabs."
    if "\xa0" in line:
        return "This line or the one above holds a no-break space; use plain spaces."
    if "${" in line:
        return 'Inside { }, put "${name}" in quotes.'
    return "Check the indentation, and put text that holds a colon or starts with a symbol in quotes."


def _refuse(message: str) -> None:
    raise BadInput(message)


class _Reader:
    """Builds values from the parser's events, so that limits hold before anything large exists."""

    def __init__(self, path: str, text: str, doubt: Callable[[str], None] | None) -> None:
        self._path, self._doubt = path, doubt or _refuse
        self._deepest = 3 * MAX_DEPTH if doubt else MAX_DEPTH  # A flow nests four deep for each `runFlow`.
        self._lines = text.split("\n")
        self._events = yaml.parse(text, yaml.CBaseLoader)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._value(event, 0)

    def _value(self, event: Any, depth: int) -> Any:
        location, before = self._location(event), self._values
        if depth > self._deepest:
            raise BadInput(f"{location}: values are nested more than {self._deepest} deep. Flatten them.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise BadInput(
                    f"{location}: *{event.anchor} names no anchor. If it is text, put it in quotes."
                )
            value, size = self._anchors[event.anchor]
            self._count(size, location)
            return value
        if event.tag:
            raise BadInput(f"{location}: YAML reads {event.tag} as a tag. If it is text, put it in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            self._count(1 + len(event.value) // 100, location)
            value = self._scalar(event, location)
        else:
            self._count(1, location)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = self._items(location, depth) if is_list else self._section(location, depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _scalar(self, event: Any, location: str) -> str | None:
        if event.style:
            return str(event.value)
        rest = "".join(self._lines[event.end_mark.line : event.end_mark.line + 1])[event.end_mark.column :]
        if event.value and (cut := re.match(r" #\w+", rest)):
            self._doubt(
                f"{location}: YAML would drop {cut[0].strip()!r} as a comment. "
                "If it is part of the text, put the text in quotes; if not, add a space after the #."
            )
        return Unquoted(event.value) if event.value else None

    def _items(self, location: str, depth: int) -> Items:
        items = Items(location)
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.add(self._value(event, depth + 1), self._location(event))
        return items

    def _section(self, location: str, depth: int) -> Section:
        section = Section(location)
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, here = self._value(event, depth + 1), self._location(event)
            if not isinstance(key, str):
                raise BadInput(f"{here}: a key should be plain text. Put text that starts with {{ in quotes.")
            key = str(key)
            if key in section:
                self._doubt(
                    f"{here}: {key!r} is given twice (first at {section.locations[key]}). "
                    "Remove one, or start a new step with `- `."
                )
            section[key], section.locations[key] = self._value(next(self._events), depth + 1), here
        return section

    def _count(self, values: int, location: str) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise BadInput(f"{location}: the file holds more than {MAX_VALUES:,} values. Split it.")

    def _location(self, event: Any) -> str:
        return f"{self._path}:{event.start_mark.line + 1}"
