"""`simlab shell`: a simulator by hand."""

import sys
from pathlib import Path

import click

from lab.errors import BadInput, LabError
from simlab.options import db_option, on_option
from simlab.terminal import end_in_order, exit_code_for, say, say_recorded


@click.command()
@click.argument("given", metavar="[APP|FILE]", required=False)
@click.option("--app", metavar="BUNDLE_ID|URL", help="The app to open; Settings by default.")
@click.option("--task", metavar="FILE", help="A task whose app, set-up, policy and checks apply.")
@on_option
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
    from recorder.store import Store
    from simlab.driving.opening import app_or_file, task_for
    from simlab.driving.shell import Shell

    if sum(each is not None for each in (given, app, task)) > 1:
        raise click.UsageError("Give one app or one task.")
    if given is not None:
        app, task = app_or_file(given)
    end_in_order()
    on = load_config().device_spec(on)
    assignment = Assignment(task=task_for("shell", app, task, secrets), agent="shell", on=on, seed=seed)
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


commands = [shell]
