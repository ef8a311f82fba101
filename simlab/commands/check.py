"""`simlab check`: everything that can be found wrong with tasks and flows before a device starts."""

from pathlib import Path

import click

from lab.wording import counted
from simlab.options import ANY_PATH, inputs_option, json_option, workspace_option
from simlab.terminal import BAD_INPUT, FINE, say, say_json


@click.command()
@click.argument("paths", nargs=-1, required=True, type=ANY_PATH)
@inputs_option
@workspace_option
@json_option
@click.pass_context
def check(
    ctx: click.Context, paths: tuple[Path, ...], inputs: dict[str, str], workspace: Path | None, as_json: bool
) -> None:
    """Load tasks and Maestro flows with no device, and list every problem.

    A file of shared steps, or a subflow, can be named alone. The exit code is 0 if all are sound, else 2.
    """
    from lab.batches.checking import check_files
    from lab.tasks.maestro.findings import in_brief

    suite = check_files(paths, inputs, workspace)
    problems, notes = list(suite.findings.problems), [*suite.findings.needs, *suite.findings.notes]
    if as_json:
        say_json({"tasks": [task.name for task in suite.tasks], "problems": problems, "notes": notes})
    else:
        for line in (*(f"Note: {note}" for note in in_brief(notes)), *problems):
            say(line)
        flows = f" ({counted(suite.flow_files, 'Maestro file')})" if suite.flow_files else ""
        found = counted(len(problems), "problem") if problems else "no problems"
        say(f"{counted(len(suite.tasks), 'task')}{flows}: {found}.")
    ctx.exit(BAD_INPUT if problems else FINE)


commands = [check]
