"""`simlab studio`: write a task by pointing at a live phone."""

import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import click

from lab.errors import LabError
from simlab.options import BUNDLE, FILE, PORT, db_option, inputs_option, on_option
from simlab.terminal import end_in_order, say, warn


@click.command()
@click.argument("given", metavar="[APP|FILE]", required=False)
@click.option("-o", "--out", type=FILE, help="The file of a new task; by default tasks/new-task.yaml.")
@click.option("--task", "name", metavar="NAME", help="Which of the file's tasks; by default the first.")
@on_option
@click.option("--install", type=BUNDLE, help="An .app for a new task.")
@inputs_option
@click.option("--port", type=PORT, default=8770, metavar="N", help="0 takes a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@db_option
def studio(
    given: str | None,
    out: Path | None,
    name: str | None,
    on: str | None,
    install: str | None,
    inputs: dict[str, str],
    port: int,
    no_browser: bool,
    db: Path,
) -> None:
    """Write a task by pointing at a live phone in the browser, until Ctrl-C.

    Give a bundle id or a URL for a new task, or a task's file to go on with it. The default is Settings.
    """
    from lab.devices.choose import WarmDevices
    from lab.tasks.config import load_config
    from recorder.store import Store
    from replayer.flows.saving import require_new
    from simlab.driving.opening import SETTINGS, names_a_file
    from simlab.studio.draft import Draft
    from simlab.studio.server import serving_studio
    from simlab.studio.studio import Studio

    if given and names_a_file(given):
        if out or install or not Path(given).is_file():
            raise click.UsageError(f"To start {given}, give its app: simlab studio APP -o {given}")
        draft = Draft(Path(given), {}, inputs, name)
    else:
        free = (Path(f"tasks/new-task{f'-{count}' * (count > 1)}.yaml") for count in range(1, 10_000))
        require_new(path := out or next(each for each in free if not each.exists()))
        draft = Draft(path, {"app": given or SETTINGS} | ({"install": install} if install else {}), inputs)
    end_in_order()
    with Store.open(db, create=True) as store, closing(WarmDevices()) as devices:
        work = Studio(draft, load_config().device_spec(on), store, devices)
        with closing(work), suppress(KeyboardInterrupt):
            work.run_up_to(0)
            if work.shown is None and work.progress.failure:
                raise LabError(work.progress.failure[1])
            try:
                with serving_studio(work, port) as url:
                    say(url)
                    warn("The studio is open. Ctrl-C stops it.")
                    if sys.stdout.isatty() and not no_browser:
                        click.launch(url)
                    threading.Event().wait()
            finally:
                if draft.has_unsaved_work:
                    warn(f"What was not saved is in {draft.keep_aside()}.")


commands = [studio]
