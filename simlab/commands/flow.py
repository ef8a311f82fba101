"""`simlab flow`: compile a session into a flow, and repair one."""

import re
from dataclasses import asdict
from pathlib import Path

import click

from lab.errors import BadInput
from simlab.options import FILE, db_option, inputs_option, json_option
from simlab.terminal import end_in_order, say, say_json

OWN_PLACES = "virtual, docker or apple[:MODEL[:VERSION]]"
DIFF_COLOURS = {"+": "green", "-": "red"}

place_option = click.option(
    "--on", metavar="PLACE", help=f"{OWN_PLACES}; by default as in simlab.yaml, or virtual."
)
force_option = click.option("--force", is_flag=True, help="Replace the file given with -o if it exists.")


@click.group()
def flow() -> None:
    """Turn a passed session into a flow that needs no model, and look after it."""


@flow.command("compile")
@click.argument("session_id", metavar="ID")
@click.option("-o", "--out", type=FILE, help="The flow to write; by default NAME.flow.yaml.")
@click.option(
    "--on", metavar="PLACE", help=f"Replay it on {OWN_PLACES}, and drop the detours it can do without."
)
@click.option(
    "--with",
    "others",
    multiple=True,
    metavar="ID",
    help="Another passed session of the task. A row's text or id that differs there is left out.",
)
@click.option("--keep-detours", is_flag=True, help="Start no device, not even a virtual phone.")
@force_option
@json_option
@db_option
def compile_(
    session_id: str,
    out: Path | None,
    on: str | None,
    others: tuple[str, ...],
    keep_detours: bool,
    force: bool,
    as_json: bool,
    db: Path,
) -> None:
    """Write a passed session as a flow. ID may be cut short, or be `last`."""
    from recorder.store import Store
    from replayer.flows.compiling import compile_flow
    from replayer.flows.detours import proved
    from replayer.flows.flow import load_flow
    from replayer.flows.writing import require_free, write_flow

    if on and keep_detours:
        raise click.UsageError("--keep-detours starts no device, so it cannot be used with --on.")
    with Store.open(db, readonly=True) as store:
        draft = compile_flow(store, session_id, others)
        name = re.sub(r"[^\w-]+", "-", draft.frame.name).strip("-_")[:50] or "flow"
        out = out or Path(f"{name}.flow.yaml")
        require_free(out, overwrite=force)
        end_in_order()
        draft = proved(draft, on, keep_detours=keep_detours)
    write_flow(draft.task, out, overwrite=force)
    written = load_flow(out)
    if as_json:
        task = written.task.to_json()
        say_json({"file": str(out), "hash": written.hash, "task": task, "notes": draft.notes})
        return
    steps = [f"{number:3} {action}" for number, action in enumerate(draft.task.steps, 1)]
    say("\n".join([f"Wrote {out}:", *steps, *draft.notes, f"Run it with: simlab run {out}"]))


@flow.command()
@click.argument("path", metavar="FLOW", type=FILE)
@place_option
@click.option("--agent", metavar="AGENT", help="A model to ask where no rule applies.")
@inputs_option
@click.option("-o", "--out", type=FILE, help="Save the proposal as a new flow.")
@force_option
@json_option
@db_option
def repair(
    path: Path,
    on: str | None,
    agent: str | None,
    inputs: dict[str, str],
    out: Path | None,
    force: bool,
    as_json: bool,
    db: Path,
) -> None:
    """Propose a change to a flow that no longer passes, and prove it on a clean simulator.

    FLOW is never changed. The exit code is 1 if no safe change makes it pass.
    """
    from lab.agents.choose import agent_for
    from lab.tasks.config import Config, load_config
    from recorder.store import Store
    from replayer.flows.flow import load_flow
    from replayer.flows.repairing import repair_flow
    from replayer.flows.writing import require_free, write_flow

    config, broken = load_config(), load_flow(path, Config())
    if out and out.exists() and out.samefile(path):
        raise BadInput(f"A repaired flow is a new flow, so {path} is never replaced. Name another file.")
    if out:
        require_free(out, overwrite=force)
    if agent in ("script", "explore"):
        raise BadInput(f"--agent {agent} cannot answer a question. Name a model, or leave --agent out.")
    if unknown := sorted(inputs.keys() - broken.task.inputs.keys()):
        names = ", ".join(broken.task.inputs) or "none"
        raise BadInput(f"{path} has no input {unknown[0]!r}. Its inputs: {names}.")
    model = agent_for(agent, db) if agent else None
    end_in_order()
    with Store.open(db, create=True) as store:
        place = config.device_spec(on)
        found = repair_flow(
            broken, store, place, agent=model, agent_name=agent or "", inputs=inputs, config=config
        )
    saved = out if found.changes else None
    if saved:
        write_flow(found.task, saved, overwrite=force)
    if as_json:
        changes = [asdict(change) for change in found.changes]
        file = str(saved) if saved else None
        say_json({"changes": changes, "diff": found.diff(path), "proof": found.proof, "file": file})
        return
    if not found.changes:
        say(f"{path} passes as it is (session {found.proof}). There is nothing to repair.")
        return
    for line in found.diff(path).split("\n"):
        say(line, DIFF_COLOURS.get(line[:1]))
    for change in found.changes:
        say(f"Step {change.step}: {change.what}, says {'the model' if change.by_model else 'a rule'}.")
    say(f"With that, it passes on a clean simulator (session {found.proof}). {path} is unchanged.")
    say(f"Wrote {saved}. It is a new flow: vet it again." if saved else "To keep it, add -o NEW_FILE.")


commands = [flow]
