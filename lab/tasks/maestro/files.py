"""A flow file: a header, `---`, and a list of commands."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.tasks.maestro.findings import Findings, Placed
from lab.tasks.spelling import suggestion
from lab.tasks.yaml_files import MAX_BYTES, Items, Section, read_yaml

_HEADER_KEYS = ("appId", "url", "name", "tags", "env", "onFlowStart", "onFlowComplete", "simlab")
_WITHOUT_EFFECT = ("properties", "androidWebViewHierarchy", "jsEngine")  # Nothing here turns on these.
_LOOKS_LIKE_A_FLOW = re.compile(
    rb"""^(["']?(appId|url)["']?\s*:|---[^\n]*\n(\s*#[^\n]*\n|[ \t\r]*\n)*+ *-\s)""", re.M
)


def is_flow(path: Path) -> bool:
    """Returns whether the file is meant as a Maestro flow, sound or not. No task file looks like one."""
    return _LOOKS_LIKE_A_FLOW.search(_start_of(path)) is not None


def is_task(path: Path) -> bool:
    return not is_flow(path) and re.search(rb"(?m)(^|^\{.*)app:", _start_of(path)) is not None


def is_settings(path: Path) -> bool:
    """Returns whether it does not start as a list of commands, as another `config.yaml` does not."""
    return re.match(rb"(\s*(#[^\n]*|---)\n)*+\s*- ", _start_of(path)) is None


def _start_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        start = file.read(MAX_BYTES)
    return start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")  # UTF-16 is refused when it is read.


@dataclass(frozen=True, slots=True)
class FlowFile:
    path: Path
    header: Section
    commands: Items
    name: str
    tags: list[str]

    @property
    def app_key(self) -> str:
        return "url" if self.header.get("url") else "appId"


def read_flow(path: Path, findings: Findings) -> FlowFile:
    documents = read_yaml(path, findings.note)
    header, *lists = documents or [None]
    if not isinstance(header, Section) or not lists:
        raise Placed(f"{path}:1", "a flow starts with `appId:` or `url:`, then `---`, then its commands")
    commands, places = lists[0], [getattr(each, "location", header.location) for each in lists]
    if not isinstance(commands, Items):
        raise Placed(places[0], "after `---` comes a list of commands; start each with `- `")
    if places[1:]:
        findings.note(f"{places[1]}: what follows another `---` is not run, as in Maestro")
    if text_in(header, "appId") is None and not text_in(header, "url"):  # A subflow may say `appId: ""`.
        raise Placed(header.location, "the header needs `appId`, or `url` for a web app")
    note_other_keys(header, (*_HEADER_KEYS, *_WITHOUT_EFFECT), findings)
    return FlowFile(path, header, commands, text_in(header, "name") or path.stem, texts_in(header, "tags"))


def note_other_keys(section: Section, known: Collection[str], findings: Findings) -> None:
    for key in section:
        if key not in known:
            hint = suggestion(key, known)
            hint = f"; {hint}" if hint.endswith("?") else ""
            findings.note(f"{section.locations[key]}: `{key}` has no effect{hint}")


def beside(file: Path, written: str) -> Path:
    """Returns the file that a flow names, relative to the flow."""
    path = Path(os.path.normpath(file.parent / written))
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        raise FileNotFoundError(path)
    return path


def text_in(section: Section, key: str) -> str | None:
    value = section.get(key)
    if not isinstance(value, str | None):
        raise Placed(section.locations[key], f"`{key}` should be text; put it in quotes")
    return value


def texts_in(section: Section, key: str) -> list[str]:
    value = section.get(key) or []
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, list) or not all(isinstance(each, str) for each in values):
        raise Placed(section.locations[key], f"`{key}` should be a list of texts")
    return [str(each) for each in values]


def section_in(section: Section, key: str) -> Section:
    value: Any = section.get(key) or Section(section.location)
    if not isinstance(value, Section):
        raise Placed(section.locations[key], f"`{key}` should be a mapping of `key: value` pairs")
    return value


def require_keys(section: Section, known: Collection[str], owner: str) -> None:
    for key in section:
        if key not in known:
            hint = suggestion(key, known)
            raise Placed(section.locations[key], f"{key!r} is not a key of {owner}; {hint}")
