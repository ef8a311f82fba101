"""`simlab.yaml`: a project's defaults for the command line and for every task."""

from pathlib import Path

from pydantic import Field

from lab.errors import BadInput
from lab.tasks.task import Policy, Task
from lab.tasks.yaml_files import Section, read_yaml, validated

CONFIG_NAME = "simlab.yaml"


class Config(Policy):
    on: str | None = Field(None, description="The default for --on.")
    agent: str | None = Field(None, description="The default for --agent.")
    jobs: int | None = Field(None, ge=1, description="The default for -j.")
    retries: int | None = Field(None, ge=0, description="The default for --retries.")

    def device_spec(self, given: str | None = None) -> str:
        """Returns where to run, if `given` is what `--on` says."""
        return given or self.on or "virtual"

    def applied_to(self, task: Task) -> Task:
        """A task's own setting wins, but it can only add to what is hidden, blocked and dismissed."""
        changes = {
            name: getattr(self, name)
            for name in Policy.model_fields
            if name in self.model_fields_set - task.model_fields_set
        }
        for name in ("redact", "block", "interruptions"):
            own = getattr(task, name)
            changes[name] = (*own, *(item for item in getattr(self, name) if item not in own))
        changes["limits"] = self.limits.model_copy(update=task.limits.model_dump(exclude_unset=True))
        return task.model_copy(update=changes)


def load_config() -> Config:
    path = Path(CONFIG_NAME)
    documents = read_yaml(path) if path.exists() else []
    if not documents:
        return Config()
    if len(documents) > 1 or not isinstance(documents[0], Section):
        raise BadInput(
            f"{path}:1: the file should be one mapping of `key: value` pairs, such as `on: apple`."
        )
    return validated(Config, documents[0])
