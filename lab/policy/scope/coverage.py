"""Refuses a scope that leaves part of its task undeclared."""

from lab.errors import Refused
from lab.tasks.origins import origin_of
from lab.tasks.placeholders import names_in, texts_in
from lab.tasks.task import Task
from lab.tasks.web import is_web_app


def check_scope(task: Task) -> None:
    """Takes the task as written, before its inputs are filled in. One with no scope always passes."""
    if task.scope is None:
        return
    covered = {name for text in texts_in(task.scope.model_dump(mode="json")) for name in names_in(text)}
    if left_out := [name for name in task.inputs if name not in covered]:
        listed = ", ".join(f"${{{name}}}" for name in left_out)
        raise Refused(
            f"scope_refused: the scope of task {task.name!r} does not cover {listed}. Nothing was started. "
            "Declare each input in it: as the `record`, under `fields` or under `constants`.",
            code="scope_refused.uncovered_input",
        )
    bound = task.bound()
    assert bound.scope is not None
    if not all(map(origin_of, (*bound.scope.origins, *bound.scope.drop))):
        raise Refused(  # An input's value that looks like a placeholder gets past the model's own check.
            f"scope_refused: an input of task {task.name!r} does not make an origin. Nothing was started. "
            "Write it as https://HOST or http://HOST:PORT.",
            code="scope_refused.bad_origin",
        )
    reachable = set(map(origin_of, bound.scope.origins))
    if is_web_app(bound.app) and (origin_of(bound.app) not in reachable or (bound.web and bound.web.origins)):
        raise Refused(
            f"scope_refused: the web app of task {task.name!r} may reach only its scope's `origins`. "
            "Nothing was started. List the app's own origin there, and any from `web` too.",
            code="scope_refused.bad_origin",
        )
    if not set(bound.scope.secrets) <= set(bound.secrets):
        # Not named: someone may have put the value where the name belongs.
        raise Refused(
            f"scope_refused: the scope of task {task.name!r} uses a secret that the task does not declare. "
            "Nothing was started. Add its name to `secrets`.",
            code="scope_refused.undeclared_secret",
        )
