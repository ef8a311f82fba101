"""A flow as it was loaded, and the hash that names its meaning."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lab.errors import BadInput
from lab.tasks.config import Config
from lab.tasks.loading import load_tasks
from lab.tasks.task import Task

# Raise the number whenever a default or the meaning of a key changes, since defaults are not hashed.
_TAG = b"simlab flow 1\n"


@dataclass(frozen=True)
class Flow:
    """Run `task`, never the file again: it may have changed since it was hashed."""

    task: Task

    @cached_property
    def hash(self) -> str:
        """Comments, layout and the order of keys do not count. All else does, the inputs' values too."""
        canonical = json.dumps(self.task.to_json(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(_TAG + canonical.encode()).hexdigest()


def load_flow(path: Path | str, config: Config | None = None) -> Flow:
    """Files that it `use`s and the project's `simlab.yaml` are part of the task, and so of the hash."""
    if Path(path).is_dir():
        raise BadInput(f"{path} is a folder. Name one flow's file.")
    tasks = load_tasks([path], config)
    if len(tasks) > 1:
        raise BadInput(f"{path} holds {len(tasks)} tasks. A flow has a file to itself.")
    return Flow(tasks[0])
