"""Finds task files and validates all of them before any device is touched."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.errors import BadInput
from lab.tasks.actions import Action, Strict
from lab.tasks.config import CONFIG_NAME, Config, load_config
from lab.tasks.control import BODY_KEYS
from lab.tasks.keeping import Keeping
from lab.tasks.made_values import is_made
from lab.tasks.maestro.files import is_flow
from lab.tasks.maestro.findings import Findings
from lab.tasks.maestro.workspaces import NO_OPTIONS, FlowLoader, FlowOptions, is_workspace
from lab.tasks.placeholders import names_in, root_of
from lab.tasks.spelling import VERBS, WrittenAction
from lab.tasks.subflows import Splicer
from lab.tasks.task import STEP_LISTS, Name, Task
from lab.tasks.upgrading import upgraded
from lab.tasks.yaml_files import Items, Section, parse_yaml, read_yaml, validated

PATH_KEYS = {
    "install": "path",
    "looks_like": "image",
    "media": "path",
    "database": "path",
    "state": "database",
}
AS_A_FLOW = " (flow)"
_ORDER = {key: at for at, key in enumerate((*STEP_LISTS, *BODY_KEYS, "goal"))}  # Whatever the file's order.
_BARE_ADDRESS = re.compile(r"[\w.-]+(:\d|/)")  # No bundle id has a port or a path.


@dataclass(frozen=True, slots=True)
class Suite:
    tasks: list[Task]
    findings: Findings
    locations: dict[str, str]  # Of each task, by its name.
    flow_files: int  # How many Maestro flows were read, subflows included.

    def runnable(self) -> list[Task]:
        """Raises one BadInput that gives the file, line and cause of every problem."""
        if stops := self.findings.problems | self.findings.needs:
            raise BadInput("\n".join(stops))
        return self.tasks


def load_tasks(paths: Iterable[Path | str], config: Config | None = None) -> list[Task]:
    """Raises one BadInput that gives the file, line and cause of every problem."""
    return load_suite(paths, config).runnable()


def load_suite(
    paths: Iterable[Path | str], config: Config | None = None, options: FlowOptions = NO_OPTIONS
) -> Suite:
    """Reads task files and Maestro flows. It goes on after a problem, so that it can tell of them all."""
    config, splicer, findings = config or load_config(), Splicer(), Findings()
    named, flows = [Path(path) for path in paths], FlowLoader(findings, options)
    found: list[tuple[Task, str]] = []
    nameless: dict[Path, str] = {}
    shared = 0
    for path in _files(named, flows, findings):
        try:
            if options.every_file and path in named and _holds_shared_steps(path):
                _check_shared_steps(path, splicer)
                shared += 1
            else:
                found.extend(_tasks_of(read_yaml(path), path, splicer, in_folder=path not in named))
        except _Nameless as error:
            nameless[path.resolve()] = str(error)
        except BadInput as error:
            findings.problems[str(error)] = None
    taken: dict[str, str] = {}
    for task, location in (found := _told_apart(found + flows.tasks())):
        if task.name in taken:
            findings.problems[
                f"{location}: the name {task.name!r} is taken at {taken[task.name]}. Rename one."
            ] = None
        taken.setdefault(task.name, location)
    findings.problems.update(
        {message: None for path, message in nameless.items() if path not in splicer.used}
    )
    listed = ", ".join(map(str, named))
    if not found and flows.left_out:
        findings.needs[f"{listed}: the tags that are included and excluded leave no flow."] = None
    elif not (found or shared or findings.problems or findings.needs):
        findings.problems[f"No task in {listed}. `simlab init` writes a starter task."] = None
    return Suite([config.applied_to(task) for task, _ in found], findings, taken, flows.files_read)


def load_task(path: Path | str) -> Task:
    tasks = load_tasks([path])
    if len(tasks) > 1:
        raise BadInput(f"{path} holds {len(tasks)} tasks. Name a file that holds one.")
    return tasks[0]


def load_text(text: str, path: Path) -> list[Task]:
    """Returns the tasks that the file would hold with this text. Raises BadInput for its first problem."""
    found = _tasks_of(parse_yaml(text, str(path)), path, Splicer(), in_folder=False)
    return [load_config().applied_to(task) for task, _ in found]


def _told_apart(found: list[tuple[Task, str]]) -> list[tuple[Task, str]]:
    """A compiled flow has the name of its task, and often lies beside it."""
    sources = {task.name for task, _ in found if not task.flow}
    return [
        (
            task.model_copy(update={"name": task.name + AS_A_FLOW})
            if task.flow and task.name in sources
            else task,
            at,
        )
        for task, at in found
    ]


class _SharedSteps(Strict):
    inputs: dict[Name, str | None] | None = None
    steps: tuple[WrittenAction, ...]


class _Nameless(BadInput):
    """No fault, if some task turns out to `use` the file."""


def _files(paths: list[Path], flows: FlowLoader, findings: Findings) -> list[Path]:
    """Returns the task files, and hands Maestro's to `flows`."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            findings.problems[f"{path}: there is no such file or folder."] = None
        elif is_flow(path):
            flows.add_file(path)
        else:
            for file in _files_under(path, set(), flows) if path.is_dir() else [path]:
                found.setdefault(file.resolve(), file)
    return list(found.values())


def _files_under(folder: Path, seen: set[Path], flows: FlowLoader) -> Iterator[Path]:
    if is_workspace(folder):
        yield from filter(_is_read, flows.add_workspace(folder))
        return
    seen.add(folder.resolve())
    for entry in filter(_is_read, sorted(folder.iterdir())):
        if entry.is_dir():
            yield from () if entry.resolve() in seen else _files_under(entry, seen, flows)
        elif entry.suffix.lower() in (".yaml", ".yml"):
            yield entry


def _is_read(entry: Path) -> bool:
    return not entry.name.startswith((".", "_")) and entry.name != CONFIG_NAME


def _tasks_of(
    documents: list[Any], path: Path, splicer: Splicer, *, in_folder: bool
) -> Iterator[tuple[Task, str]]:
    if not documents:
        raise BadInput(f"{path}:1: the file is empty. A task needs at least `name` and `app`.")
    for document in documents:
        if not isinstance(document, Section):
            location = document.location if isinstance(document, Items) else f"{path}:1"
            raise BadInput(f"{location}: a task is a mapping that starts with `name:` and `app:`.")
        if in_folder and set(document) <= {"inputs", "steps"}:
            raise _Nameless(
                f"{document.location}: `name` and `app` are missing. If the file only holds shared steps, "
                "start its name with _."
            )
        _refuse_blanks(document)
        splicer.splice_task(document, path)
        for part in (document, *(document.get(key) for key in STEP_LISTS)):
            _anchor_paths(part)
        if isinstance(document.get("scope"), Section):
            _anchor_paths(document["scope"].get("read_back"))
        task = validated(Task, document)
        _check_names(document, document.location, task, set())
        if _BARE_ADDRESS.match(task.app):
            raise BadInput(
                f"{document.locations['app']}: start a web app's address with http:// or https://."
            )
        yield upgraded(task, document.location), document.location


def _holds_shared_steps(path: Path) -> bool:
    first = next(iter(read_yaml(path)), None)
    return isinstance(first, Section) and "steps" in first and set(first) <= {"inputs", "steps"}


def _check_shared_steps(path: Path, splicer: Splicer) -> None:
    """What the steps may name, and where they may stand, is up to the task that uses them."""
    document = read_yaml(path)[0]
    splicer.splice_task(document, path)
    _anchor_paths(document["steps"])
    validated(_SharedSteps, document)


def _refuse_blanks(task: Section) -> None:
    """Raises for a key that a slip of indentation left blank, which would check or limit nothing."""
    for key in ("judge", "check", "scope", "apps"):
        if key in task and task[key] is None:
            raise BadInput(
                f"{task.locations[key]}: `{key}` is empty. Indent its contents under it, or remove it."
            )


def _check_names(value: Any, location: str, task: Task, kept: set[str]) -> None:
    """Raises unless every name and secret is declared, or in `kept`, to which each `into` adds in turn."""
    if isinstance(value, str):
        for name in names_in(value):
            if not (name in task.inputs or is_made(name) or root_of(name) in kept):
                raise BadInput(f"{location}: {_why_unknown(name, task)}")
    elif isinstance(value, Items):
        for item, here in zip(value, value.locations, strict=True):
            _check_names(item, here, task, kept)
    elif isinstance(value, Section):
        secret = value.get("secret")
        if isinstance(secret, str) and not names_in(secret) and secret not in task.secrets:
            raise BadInput(
                f"{value.locations['secret']}: the secret is not declared. "
                f"Add its name to `secrets` in the task {task.name!r}."
            )
        for key in sorted(value, key=lambda key: _ORDER.get(key, -1)):
            if key not in ("inputs", "redact", "flow") or "name" not in value:
                _check_names(value[key], value.locations[key], task, kept)
            keeps = issubclass(VERBS.get(key, Action), Keeping) and isinstance(value[key], Section)
            if keeps and isinstance(value[key].get("into"), str):
                kept.add(value[key]["into"])


def _why_unknown(name: str, task: Task) -> str:
    if name in task.secrets:
        ways = f"Type it with `secret: {name}`. In a request, write {{secret: {name}}}."
        return f"{name} is a secret, not an input. {ways}"
    if root_of(name) in task.kept_names:
        return f"${{{name:.60}}} is used before the step that keeps it. Move that step up."
    if name.startswith("today"):
        return f"${{{name:.60}}} is no date. Write ${{today}}, ${{today+7}} or ${{today:%d/%m/%Y}}."
    return f"${{{name:.60}}} is not declared. Add it under `inputs`."


def _anchor_paths(value: Any) -> None:
    """Makes each path relative to the file that names it, wherever the task is then run from."""
    if isinstance(value, Items):
        for item in value:
            _anchor_paths(item)
    elif isinstance(value, Section):
        for key in BODY_KEYS:
            _anchor_paths(value.get(key))
        for key, inner in PATH_KEYS.items():
            holder, name = (value[key], inner) if isinstance(value.get(key), Section) else (value, key)
            if isinstance(holder.get(name), str):
                holder[name] = _anchored(holder[name], holder.locations[name], key)


def _anchored(written: str, location: str, key: str) -> str:
    """Resolves a path against its file. It uses os.path, since pathlib raises for `~nobody`."""
    path = (Path(location.rpartition(":")[0]).parent / os.path.expanduser(written)).absolute()  # noqa: PTH111
    if key == "install" and not os.path.exists(path) and not names_in(written):  # noqa: PTH110
        if written.endswith((".app", ".app/")) or "/" in written:
            raise BadInput(f"{location}: {path} does not exist. The path is relative to this file.")
        return written  # A bundle id: a virtual phone installs its built-in apps by name.
    return str(path)
