"""`simlab record`: records an existing Appium or facebook-wda suite."""

import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lab.errors import BadInput
from simlab.options import PORT, db_option
from simlab.terminal import end_in_order, exit_code_for, say, say_recorded, warn

if TYPE_CHECKING:
    from lab.tasks.config import Config
    from lab.tasks.task import Task
    from recorder.records import Session
    from recorder.store import Store


@click.command()
@click.option("--on", metavar="PLACE", help="virtual (default), apple[:MODEL[:VERSION]] or a WDA's URL.")
@click.option(
    "--port", type=PORT, default=0, metavar="N", help="The proxy's port on 127.0.0.1; 0 takes a free one."
)
@click.option("--app", metavar="BUNDLE_ID", help="The app to launch for a session that names none.")
@click.option("--name", metavar="NAME", help="The recordings' name.")
@click.option("--task", "task_file", metavar="FILE", help="A task whose policy, set-up and checks apply.")
@db_option
@click.pass_context
def record(
    ctx: click.Context,
    /,
    on: str | None,
    port: int,
    app: str | None,
    name: str | None,
    task_file: str | None,
    db: Path,
) -> None:
    """Record any WDA client: give it the URL that this prints in place of WDA's.

    Each WDA session becomes one recording. Stop with Ctrl-C.
    """
    from lab.agents.proxy.proxy import Listener
    from lab.agents.proxy.server import serving_proxy
    from lab.batches.assignment import Assignment
    from lab.batches.proxied import recording_proxy
    from lab.devices.choose import prepared_slot
    from lab.drivers.wda.client import wda_timeout
    from lab.policy.scope.coverage import check_scope
    from lab.screens.privacy.secrets import load_secrets
    from lab.tasks.config import load_config
    from recorder.store import Store

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start without it.
    end_in_order()
    config = load_config()
    on, task = config.device_spec(on), _task_for(task_file, app, name, config)
    check_scope(task)
    load_secrets(task.bound().secrets)
    wda_timeout()
    needs = Assignment(task=task.bound()).needs
    verdicts: list[str] = []
    with prepared_slot(on, needs) as slot, Store.open(db, create=True) as store:
        listener = Listener(
            warn=lambda text: warn(f"      {text}"),
            recorded=lambda session: verdicts.append(_announce(session, store)),
        )
        proxy = recording_proxy(
            task,
            on,
            slot,
            store,
            listener,
            any_app=task_file is None,
            on_step=lambda number, summary: warn(f"{number:4}  {summary}"),
        )
        with serving_proxy(proxy, listener.warn, port=port) as url, suppress(KeyboardInterrupt):
            say(url)
            warn(f"Recording on {on}. Give your client this URL in place of WDA's. Ctrl-C stops.")
            threading.Event().wait()
    ctx.exit(exit_code_for(verdicts))


def _task_for(task_file: str | None, app: str | None, name: str | None, config: "Config") -> "Task":
    from lab.agents.python.errors import validating
    from lab.screens.springboard import SPRINGBOARD
    from lab.tasks.loading import load_task
    from lab.tasks.task import Task

    if task_file and app:
        raise BadInput("Give --task or --app, not both: a task names its own app.")
    with validating("The task", Task):
        if task_file:
            task = load_task(task_file)
            return task if name is None else Task.model_validate(task.to_json() | {"name": name})
        task = config.applied_to(Task(name="record" if name is None else name, app=app or SPRINGBOARD))
    if "grants" in config.model_fields_set:
        return task
    # A suite's author wrote its commands, as a task's author writes its steps.
    return task.model_copy(update={"grants": ("terminate", "device", "clipboard")})


def _announce(session: "Session", store: "Store") -> str:
    from lab.screens.privacy.secrets import variable_for

    judgement = session.judgement
    assert judgement is not None
    with suppress(BrokenPipeError):  # A script may read the URL and no more; its suite must go on.
        say_recorded(session.start.id, judgement.verdict, judgement.reason if judgement.code else "")
    typed = (step.action.get("type") for step in store.steps(session.start.id))
    names = dict.fromkeys(what["secret"] for what in typed if isinstance(what, dict) and "secret" in what)
    if names:
        warn(f"      A replay on a device needs {', '.join(map(variable_for, names))}.")
    return judgement.verdict


commands = [record]
