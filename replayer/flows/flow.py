"""A flow as it was loaded, and the hash that names its meaning."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lab.errors import BadInput
from lab.tasks.config import Config
from lab.tasks.loading import AS_A_FLOW, PATH_KEYS, load_suite, load_tasks
from lab.tasks.task import STEP_LISTS, Task

# Raise the number whenever a default or the meaning of a key changes, since defaults are not hashed.
_TAG = b"simlab flow 1\n"


@dataclass(frozen=True)
class Flow:
    """Run `task`, never the file again: it may have changed since it was hashed."""

    task: Task
    folder: Path | None = None  # Where its file lies.

    @cached_property
    def hash(self) -> str:
        """Covers the whole task, but not comments, layout, the order of keys or the project's location."""
        written = with_paths(self.task, self._from_the_file)
        canonical = json.dumps(written, sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(_TAG + canonical.encode()).hexdigest()

    def _from_the_file(self, path: Path) -> str:
        """Returns the path as the file spelled it. Loading only put the file's folder before it."""
        if self.folder and path.is_relative_to(self.folder):
            return f"./{path.relative_to(self.folder)}"
        return str(path)


def load_flow(path: Path | str, config: Config | None = None) -> Flow:
    """Files that it `use`s and the project's `simlab.yaml` are part of the task, and so of the hash."""
    if Path(path).is_dir():
        raise BadInput(f"{path} is a folder. Name one flow's file.")
    tasks = load_tasks([path], config)
    if len(tasks) > 1:
        raise BadInput(f"{path} holds {len(tasks)} tasks. A flow has a file to itself.")
    return Flow(tasks[0], Path(path).parent.absolute())


def load_flows(paths: Sequence[Path], config: Config | None = None) -> list[Flow]:
    """Returns the flows in these files and folders. A task that has been compiled is left out."""
    suite = load_suite(paths, config)
    names, flows = {task.name for task in suite.runnable()}, []
    for task in (task for task in suite.tasks if task.name + AS_A_FLOW not in names):
        own = task.name.removesuffix(AS_A_FLOW)
        folder = Path(suite.locations[task.name].rpartition(":")[0]).parent.absolute()
        flows.append(Flow(task.model_copy(update={"name": own}) if own in names else task, folder))
    return flows


def values_of(task: Task) -> dict[str, str]:
    return {name: value for name, value in task.inputs.items() if value is not None}


def with_paths(task: Task, spell: Callable[[Path], str]) -> dict[str, Any]:
    """Returns the task as JSON, with each path that loading made absolute as `spell` gives it."""
    written = task.to_json()
    steps = [step for key in STEP_LISTS for step in written.get(key, ())]
    for part in (written, *steps, *written.get("scope", {}).get("read_back", ())):
        for key, inner in PATH_KEYS.items():
            holder, name = (part[key], inner) if isinstance(part.get(key), dict) else (part, key)
            if (path := Path(holder.get(name) or "")).is_absolute():
                holder[name] = spell(path)
    return written
