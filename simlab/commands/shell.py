"""`simlab shell`: a simulator by hand."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lab.errors import BadInput, LabError
from simlab.terminal import db_option, end_in_order, exit_code_for, say, say_recorded

if TYPE_CHECKING:
    from lab.tasks.config import Config
    from lab.tasks.task import Task

SETTINGS = "com.apple.Preferences"


@click.command()
@click.argument("given", metavar="[APP|FILE]", required=False)
@click.option("--app", metavar="BUNDLE_ID|URL", help="The app to open; Settings by default.")
@click.option("--task", metavar="FILE", help="A task whose app, set-up, policy and checks apply.")
@click.option(
    "--on", metavar="PLACE", help="virtual (default), docker, apple[:MODEL[:VERSION]] or a WDA's URL."
)
@click.option("--secret", "secrets", multiple=True, metavar="NAME", help="A secret that may be typed.")
@click.option("--seed", default=0, metavar="S", help="Seeds the virtual phone.")
@db_option
@click.pass_context
def shell(
    ctx: click.Context,
    /,
    given: str | None,
    app: str | None,
    task: str | None,
    on: str | None,
    secrets: tuple[str, ...],
    seed: int,
    db: Path,
) -> None:
    """Drive a simulator by hand, recorded. Commands may also be piped in.

    APP is short for --app APP, and a FILE that ends in .yaml for --task FILE.
    """
    from lab.batches.assignment import Assignment
    from lab.batches.session_run import Run
    from lab.devices.choose import prepared_slot
    from lab.tasks.config import load_config
    from lab.tasks.web import is_web_app
    from recorder.store import Store
    from simlab.shell import Shell

    if sum(each is not None for each in (given, app, task)) > 1:
        raise click.UsageError("Give one app or one task.")
    if given is not None:
        is_file = given.lower().endswith((".yaml", ".yml")) and not is_web_app(given)
        app, task = (None, given) if is_file else (given, None)
    end_in_order()
    config = load_config()
    on = on or config.on or "virtual"
    assignment = Assignment(task=_task_for(app, task, secrets, config), agent="shell", on=on, seed=seed)
    with prepared_slot(on, assignment.needs) as slot, Store.open(db, create=True) as store:
        run = Run(assignment, slot, store)
        try:
            with run.judged():
                session = run.start()
                if sys.stdin.isatty():
                    say(f"Recording session {session.id} on {on}. `help` lists the commands.", "cyan")
                Shell(session, store).run()
        except BadInput:
            raise
        except LabError:
            pass  # It is the verdict now.
        judgement = run.finish().judgement
    assert judgement is not None
    say_recorded(assignment.session_id, judgement.verdict, judgement.reason if judgement.code else "")
    ctx.exit(exit_code_for([judgement.verdict]))


def _task_for(app: str | None, file: str | None, secrets: tuple[str, ...], config: "Config") -> "Task":
    from lab.tasks.loading import load_task
    from lab.tasks.task import Task
    from simlab.api.errors import validating

    with validating("The task", Task):
        if file is None:
            task = config.applied_to(Task(name="shell", app=SETTINGS if app is None else app))
        else:
            task = load_task(file)
        return Task.model_validate(task.to_json() | {"secrets": [*dict.fromkeys(task.secrets + secrets)]})


commands = [shell]
