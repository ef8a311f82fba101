"""A task file's text, and edits to its lists of steps that leave all else, comments too, as it was."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import yaml

from lab.errors import BadInput
from lab.tasks.task import STEP_LISTS

_ORDER = ("name", "app", "secrets", *STEP_LISTS)
_DASH = re.compile(r"^ *-(?=\s)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)(#.*)")


@dataclass(frozen=True, slots=True)
class Item:
    source: str  # Without its dash and indentation.
    above: str = ""  # The comments and blank lines that come before it.
    lines: str = ""  # As it stands in the file, if it does.


@dataclass(slots=True)
class _Entry:
    """Where a top-level key, its value and the value's items lie in the text."""

    start: int
    end: int
    is_a_block: bool = False
    items: list[tuple[int, int]] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    """The text has to be valid YAML, with newlines for line ends. `which` picks one of its tasks."""

    text: str
    which: int = 0

    def items(self, key: str) -> list[Item]:
        entry, text, found = self._entries.get(key), self.text, []
        if entry is None:
            return []
        after = self._line_end(entry.start) if entry.is_a_block else entry.start
        for start, end in entry.items:
            if entry.is_a_block:
                dash, end = next(_DASH.finditer(text, after)), self._line_end(end - 1)
                lines = text[dash.start() : end]
                source = textwrap.dedent(lines.replace("-", " ", 1)).strip()
                found.append(Item(source, text[after : dash.start()], lines))
            else:
                comments = "".join(f"  {each}\n" for each in _COMMENT.findall(text[after:start]))
                found.append(Item(re.sub(r"\n\s*", "\n  ", text[start:end]), comments))
            after = end
        return found

    def with_items(self, key: str, items: list[Item], orphans: str = "") -> "Document":
        """A list in brackets becomes one of dashes, and an empty one is removed. `orphans` go after it."""
        if self._is_in_braces:
            raise BadInput("This task is written inside braces, so change it under Source.")
        entry, text = self._entries.get(key), self.text
        indent = next((_DASH.findall(each.lines)[0][:-1] for each in self.items(key) if each.lines), "  ")
        body = "".join(each.above + _indented(each, indent) for each in items) + orphans
        if entry is None:
            later = [
                each.start for name, each in self._entries.items() if name in _ORDER[_ORDER.index(key) :]
            ]
            earlier = [
                each.end for each in self._entries.values() if each.end <= min(later, default=len(text))
            ]
            start = end = self._line_end(max(earlier) - 1) if earlier else min(later)
            remark = ""
        else:
            start, end = entry.start, self._line_end(entry.end - 1)
            rest = text[entry.items[-1][1] if entry.items else start : end]
            line = text[start : self._line_end(start)] if entry.is_a_block else rest
            remark = "".join(found[0] for found in re.finditer(r" *#.*", line))
        head = f"{key}:{remark}\n" if items else f"{remark.strip()}\n" * bool(remark)
        return replace(self, text=text[:start] + head + body + text[end:])

    def inserted(self, key: str, at: int, item: Item) -> "Document":
        items = self.items(key)
        return self.with_items(key, [*items[:at], item, *items[at:]])

    def changed(self, key: str, at: int, source: str) -> "Document":
        items = self.items(key)
        return self.with_items(key, [*items[:at], Item(source, items[at].above), *items[at + 1 :]])

    def moved(self, key: str, at: int, to: int) -> "Document":
        """Its comments go with it."""
        items = self.items(key)
        items.insert(to, items.pop(at))
        return self.with_items(key, items)

    def without(self, key: str, at: int) -> "Document":
        """The comments above it stay, since they may be about the steps after it too."""
        items = self.items(key)
        above = items.pop(at).above
        if at < len(items):
            items[at], above = replace(items[at], above=above + items[at].above), ""
        return self.with_items(key, items, above)

    def _line_end(self, at: int) -> int:
        return self.text.find("\n", at) + 1 or len(self.text)

    @cached_property
    def _events(self) -> list[Any]:
        """Those of its own document, without the start and the end."""
        documents: list[list[Any]] = []
        # The parser counts in bytes, so it is given one for each character.
        for event in yaml.parse(re.sub(r"[^\0-\x7f]", "x", self.text), yaml.CBaseLoader):
            if isinstance(event, yaml.DocumentStartEvent):
                documents.append([])
            elif isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
                documents[-1].append(event)
        return [each for each in documents if len(each) > 1][self.which]

    @property
    def _is_in_braces(self) -> bool:
        return bool(self._events[0].flow_style)

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        entries, events = {}, iter(self._events[1:-1])
        for key in events:
            start = (first := next(events)).start_mark.index
            entry = entries[key.value] = _Entry(key.start_mark.index, key.end_mark.index)
            if isinstance(first, yaml.SequenceStartEvent):
                entry.is_a_block = not first.flow_style
                for event in events:
                    start, entry.end = event.start_mark.index, event.end_mark.index
                    if isinstance(event, yaml.SequenceEndEvent):
                        break
                    entry.items.append((start, self._end_of(event, events)))
                entry.end = entry.items[-1][1] if entry.is_a_block else entry.end
            else:
                entry.end = self._end_of(first, events)
                is_one_name = isinstance(first, yaml.ScalarEvent) and first.value
                entry.items += [(start, entry.end)] if is_one_name else []
        return entries

    def _end_of(self, first: Any, events: Iterator[Any]) -> int:
        """Reads to the end of a value, and returns where its last character ends."""
        depth, end, event = 0, first.start_mark.index, first
        while True:
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            start = event.start_mark.index
            if written := self.text[start : event.end_mark.index].rstrip():  # A block's end is not written.
                end = start + len(written)
            if not depth:
                return int(end)
            event = next(events)


def _indented(item: Item, indent: str) -> str:
    if item.lines and item.lines.startswith(f"{indent}-"):
        return item.lines.removesuffix("\n") + "\n"
    return f"{indent}- " + textwrap.indent(item.source, f"{indent}  ").lstrip() + "\n"
