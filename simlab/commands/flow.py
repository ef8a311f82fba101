"""`simlab flow`: compile a session into a flow, and repair one."""

import re
from pathlib import Path

import click

from simlab.terminal import db_option, json_option, say, say_json

FILE = click.Path(dir_okay=False, path_type=Path)

force_option = click.option("--force", is_flag=True, help="Replace the file if it exists.")


@click.group()
def flow() -> None:
    """Turn a passed session into a flow that needs no model, and look after it."""


@flow.command("compile")
@click.argument("session_id", metavar="ID")
@click.option("-o", "--out", type=FILE, help="The flow to write; by default NAME.flow.yaml.")
@force_option
@json_option
@db_option
def compile_(session_id: str, out: Path | None, force: bool, as_json: bool, db: Path) -> None:
    """Write a passed session as a flow. ID may be cut short, or be `last`."""
    from recorder.store import Store
    from replayer.flows.compiling import compile_flow
    from replayer.flows.flow import load_flow
    from replayer.flows.writing import require_free, write_flow

    with Store.open(db, readonly=True) as store:
        draft = compile_flow(store, session_id)
        out = out or Path(re.sub(r"[^\w-]+", "-", draft.frame.name).strip("-")[:100] + ".flow.yaml")
        require_free(out, overwrite=force)
    write_flow(draft.task, out, overwrite=force)
    written = load_flow(out)
    if as_json:
        say_json(
            {"file": str(out), "hash": written.hash, "task": written.task.to_json(), "notes": draft.notes}
        )
    else:
        say("\n".join([f"Wrote {out}: {len(draft.steps)} steps.", *draft.notes]))


commands = [flow]
