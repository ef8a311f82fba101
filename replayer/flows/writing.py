"""A task as YAML that a person might have typed, and that reads back as the same task."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from lab.errors import BadInput
from lab.tasks.task import Task

_TEXT = "tag:yaml.org,2002:str"
_STEP_LISTS = ("setup", "steps", "check", "teardown", "interruptions")
_PATH_KEYS = {"install": "path", "looks_like": "image", "database": "path"}
_WIDEST_INLINE = 80


def flow_text(task: Task, folder: Path) -> str:
    """Paths are written relative to `folder`, where the file will lie."""
    written = _relative(task.to_json(), folder)
    if "flow" in written:
        written["flow"] = written.pop("flow")  # The steps are what people come to read.
    pairs = [(_node(key), _top_node(key, value)) for key, value in written.items()]
    root = yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    return str(yaml.serialize(root, Dumper=_Dumper, allow_unicode=True, width=2**30))


def write_flow(task: Task, path: Path, *, overwrite: bool = False) -> None:
    text = flow_text(task, path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w" if overwrite else "x", encoding="utf-8") as file:
        file.write(text)


def require_free(path: Path, *, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise BadInput(f"{path} exists, and is left as it is. Name another file with -o, or add --force.")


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
    if key not in _STEP_LISTS:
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
    pairs = [(_node(key), _node(item, inline=inner)) for key, item in value.items()]
    return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=inline)


def _holds_nothing(value: Any) -> bool:
    if isinstance(value, Mapping | list):
        return any(map(_holds_nothing, value.values() if isinstance(value, Mapping) else value))
    return value is None


def _relative(task: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The reverse of what loading does to paths."""
    steps = [step for key in _STEP_LISTS for step in task.get(key, ())]
    for part in (task, *steps, *task.get("scope", {}).get("read_back", ())):
        for key, inner in _PATH_KEYS.items():
            holder, name = (part[key], inner) if isinstance(part.get(key), dict) else (part, key)
            if Path(holder.get(name) or "").is_absolute():
                holder[name] = os.path.relpath(holder[name], folder)
    return task
