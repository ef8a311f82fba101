"""A flow's steps in the order that a run takes them, and what keeps a flow off phones."""

from collections.abc import Iterator

from lab.errors import Refused
from lab.screens.springboard import SPRINGBOARD
from lab.tasks import actions, checks
from lab.tasks.actions import Action
from lab.tasks.control import Block
from lab.tasks.keeping import Read
from lab.tasks.maestro_steps import Holds, Script
from lab.tasks.network import RequestPattern
from lab.tasks.placeholders import names_in, root_of, texts_in
from lab.tasks.steps import Step, steps_of
from lab.tasks.task import Task

_FIXED_ORDER = "while a phone takes exactly the reviewed steps in their order"


def planned_steps(task: Task) -> tuple[Step, ...]:
    return steps_of(task, "setup", "steps", "judge", "check", "teardown")


def planned(task: Task) -> tuple[Action, ...]:
    return tuple(step.action for step in planned_steps(task))


def answers(task: Task) -> tuple[Action, ...]:
    return tuple(rule.then for rule in task.interruptions)


def only_reads(action: Action) -> bool:
    """Whether the step leaves the app as it is, so that there is nothing to rule on or to account for."""
    return isinstance(action, checks.Check | actions.Wait | actions.Pause | Read)


def require_fit(task: Task) -> None:
    """Refuses a flow that could never be promoted, before any device is started."""
    if not task.check:
        problems = ["it has no `check`, so no run can show that it works"]
    elif all(map(only_reads, task.steps)):
        problems = ["it has no step that acts"]
    elif task.app.lower() == SPRINGBOARD:
        problems = ["its app is the home screen, which leads everywhere"]
    else:
        problems = [f"`{action}` {why}" for action in task.actions() for why in _objections(action)]
        problems += _uses_of_what_it_read(task)
    if problems:
        raise Refused(
            f"Flow {task.name!r} cannot be vetted: {'; '.join(problems)}. Nothing was started.",
            code="not_vettable",
        )


def _uses_of_what_it_read(task: Task) -> Iterator[str]:
    """A screen's text may help to find an element. Anywhere else, the screen would choose what is sent."""
    read = {action.into for action in task.actions() if isinstance(action, Read)}
    for action in (each for each in task.actions() if not isinstance(each, checks.Check)):
        finding = {"screen", "listed", "why", "shows", *(name for name, _ in action.targets())}
        sent = texts_in(action.model_dump(mode="json", exclude=finding))
        if name := next((name for text in sent for name in names_in(text) if root_of(name) in read), None):
            yield (
                f"`{action}` sends ${{{name}}}, which it read from the screen and no reviewer has seen, "
                "so make that an input"
            )


def _objections(action: Action) -> Iterator[str]:
    if any(target.maestro for _, target in action.targets()):
        yield "takes the first match of a Maestro selector, so name its element by label, id or row"
    elif any(target.is_positional for _, target in action.targets()):
        yield "finds its element by position, so name it by label, id or row"
    if action.optional:
        yield f"is optional, {_FIXED_ORDER}, so make it an interruption or a plain step"
    match action:
        case Block():
            yield f"chooses its steps as it runs, {_FIXED_ORDER}, so write them out or use `interruptions`"
        case Script() | Holds():
            yield "rests on a script, whose result no reviewer has seen, so use inputs, `read` and `request`"
        case actions.Type(into=None):
            yield "types wherever the keyboard is, so give it `into`"
        case actions.OpenUrl(app=None):
            yield "lets iOS choose an app, so give it `app`"
        case checks.LooksLike():
            yield "rests on a picture that the flow's hash does not cover, so check text or values"
        case checks.State(http=None, database=None):
            yield "reads the app's own files, which a phone does not give out, so use `http` or `judge`"
        case RequestPattern():
            yield "needs the app's requests, which a phone never shows the lab, so use `state` or remove it"
        case checks.Reported() | checks.Function():
            yield "needs an agent or a program, and a phone runs the flow alone, so remove it"
        case actions.Press(button="home") | actions.Open(app="com.apple.springboard") | actions.Terminate():
            yield "goes to the home screen, which leads everywhere, so use `open`"
        case actions.Clipboard():
            yield "would reach a phone's clipboard, so use `type`"
        case actions.Privileged():
            yield "is for simulators alone, so remove it (a permission alert can be an interruption)"
