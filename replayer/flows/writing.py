"""A task as YAML that a person might have typed, and that reads back as the same task."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from lab.errors import BadInput
from lab.private_files import write_private
from lab.tasks.task import STEP_LISTS, Task
from replayer.flows.flow import with_paths

_TEXT = "tag:yaml.org,2002:str"
_WIDEST_INLINE = 80


def flow_text(task: Task, folder: Path) -> str:
    """Paths are written relative to `folder`, where the file will lie."""
    written = with_paths(task, lambda path: _relative(path, folder))
    if "flow" in written:
        written["flow"] = written.pop("flow")  # The steps are what people come to read.
    pairs = [(_node(key), _top_node(key, value)) for key, value in written.items()]
    root = yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    return str(yaml.serialize(root, Dumper=_Dumper, allow_unicode=True, width=2**30))


def spelled(written: Any, *, inline: bool = False) -> str:
    """Returns a step as its lines in a task file, without the dash, or `inline` any value as one line."""
    node = _node(written, inline=True) if inline else _mapping(written, inline=False, inner=True)
    text = yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=2**30)
    return str(text).removesuffix("\n...\n").strip()


def write_flow(task: Task, path: Path, *, overwrite: bool = False) -> None:
    text = flow_text(task, path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_private(path, text, overwrite=overwrite)


def require_free(path: Path, *, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise BadInput(f"{path} exists, and is left as it is. Name another file with -o, or add --force.")


def _relative(path: Path, folder: Path) -> str:
    """From where the folder really is: `..` does not lead back out of a link."""
    return os.path.relpath(path.parent.resolve() / path.name, folder.resolve())


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012  # Every scalar is text, so `on` needs no quotes.

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def choose_scalar_style(self) -> str:
        return '"' if super().choose_scalar_style() else ""

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        self.allow_unicode = text.isprintable()  # What cannot be seen is spelled out, for the reviewer.
        super().write_double_quoted(text, split)
        self.allow_unicode = True


def _top_node(key: str, value: Any) -> yaml.Node:
    if key not in (*STEP_LISTS, "interruptions"):
        return _node(value, inline=False if key in ("flow", "scope") else None)
    steps = [_mapping(step, inline=False, inner=True) for step in value]
    return yaml.SequenceNode("tag:yaml.org,2002:seq", steps, flow_style=False)


def _node(value: Any, *, inline: bool | None = None) -> yaml.Node:
    if inline is None:  # Inside braces, nothing at all would be read as an empty text.
        inline = len(str(value)) <= _WIDEST_INLINE and not _holds_nothing(value)
    if isinstance(value, Mapping):
        return _mapping(value, inline=inline, inner=inline or None)
    if isinstance(value, list):
        items = [_node(item, inline=inline or None) for item in value]
        return yaml.SequenceNode("tag:yaml.org,2002:seq", items, flow_style=inline)
    if isinstance(value, str):
        return yaml.ScalarNode(_TEXT, value, style=None if value and value.isprintable() else '"')
    spelled = "" if value is None else str(value).lower().removesuffix(".0")
    return yaml.ScalarNode(_TEXT, spelled)


def _mapping(value: Mapping[str, Any], *, inline: bool, inner: bool | None) -> yaml.Node:
    pairs = [
        (_node(key), _json_node(item) if key == "json" else _node(item, inline=inner))
        for key, item in value.items()
    ]
    return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=inline)


def _json_node(value: Any) -> yaml.Node:
    """In a request's body, the quotes are what tells "2" from 2."""
    if isinstance(value, Mapping):
        pairs = [(_node(key), _json_node(item)) for key, item in value.items()]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=True)
    if isinstance(value, list):
        return yaml.SequenceNode("tag:yaml.org,2002:seq", list(map(_json_node, value)), flow_style=True)
    return (
        yaml.ScalarNode(_TEXT, value, style='"')
        if isinstance(value, str)
        else yaml.ScalarNode(_TEXT, json.dumps(value))
    )


def _holds_nothing(value: Any) -> bool:
    if isinstance(value, Mapping | list):
        return any(map(_holds_nothing, value.values() if isinstance(value, Mapping) else value))
    return value is None
