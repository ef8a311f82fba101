"""The task of a session that is driven by hand."""

from collections.abc import Sequence

from lab.agents.python.errors import validating
from lab.tasks.config import load_config
from lab.tasks.loading import load_task
from lab.tasks.placeholders import escape
from lab.tasks.task import Task
from lab.tasks.web import is_web_app

SETTINGS = "com.apple.Preferences"


def names_a_file(given: str) -> bool:
    return given.lower().endswith((".yaml", ".yml")) and not is_web_app(given)


def app_or_file(given: str | None) -> tuple[str | None, str | None]:
    return (None, given) if given and names_a_file(given) else (given, None)


def task_for(
    name: str, app: str | None, file: str | None, secrets: Sequence[str] = (), install: str | None = None
) -> Task:
    """A file gives its app, set-up, policy and checks. With neither a file nor an app, it is Settings."""
    with validating("The task", Task):
        if file is None:
            task = load_config().applied_to(Task(name=name, app=SETTINGS if app is None else app))
        else:
            task = load_task(file)
        changes = {"secrets": [*dict.fromkeys((*task.secrets, *secrets))]}
        return Task.model_validate(
            task.to_json() | changes | ({"install": escape(install)} if install else {})
        )
