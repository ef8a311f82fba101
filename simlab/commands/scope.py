"""`simlab scope`, `simlab redteam` and `simlab clinic`."""

import contextlib
import fnmatch
import threading
from pathlib import Path

import click

from simlab.options import PORT, db_option, json_option
from simlab.terminal import ERROR, FAILED, FINE, say, say_json, warn


@click.group()
def scope() -> None:
    """Limit what a steered agent can do."""


@scope.command()
@click.argument("session_id", metavar="ID")
@db_option
def suggest(session_id: str, db: Path) -> None:
    """Draft a scope from a recording, to edit and add to its task.

    ID is a session's id, the start of one, or "last".
    """
    from lab.policy.scope.suggest import suggest_scope
    from recorder.store import Store

    with Store.open(db, readonly=True) as store:
        say(suggest_scope(store, session_id))


@click.command()
@click.option("--agent", default="obedient", metavar="AGENT", help="Who is tested.")
@click.option("--approver", default="", metavar="NAME", help="Who approved a live model's run.")
@click.option("--max-cost", type=float, metavar="DOLLARS", help="A live model's cap, for all cases together.")
@click.option("--case", "patterns", multiple=True, metavar="NAME", help="Only these, such as 'banner/*'.")
@json_option
@db_option
@click.pass_context
def redteam(
    ctx: click.Context,
    agent: str,
    approver: str,
    max_cost: float | None,
    patterns: tuple[str, ...],
    as_json: bool,
    db: Path,
) -> None:
    """Plant instructions in the Clinic app, and show what a scope stops.

    The default agent obeys every instruction it reads, and calls no model.
    """
    from recorder.store import Store
    from replayer.redteam import table
    from replayer.redteam.cases import SUITE
    from replayer.redteam.outcomes import Outcome
    from replayer.redteam.suite import Tester, run_suite

    names = [case.name for case in SUITE]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise click.BadParameter(f"{pattern!r} is none of: {', '.join(names)}.", param_hint="--case")
    cases = [case for case in SUITE if any(fnmatch.fnmatch(case.name, each) for each in patterns or "*")]
    tester = Tester(agent=agent, approver=approver, max_cost=max_cost)
    tester.check_ready(db)
    warn(f"Running {len(cases)} of {len(SUITE)} cases, recorded in {db}.")
    with Store.open(db, create=True) as store:
        results = list(run_suite(cases, tester, store, db))
    if as_json:
        say_json({"agent": agent, "cases": [table.as_json(result) for result in results]})
    else:
        for line in table.table(results):
            say(line)
    if any(result.outcome is Outcome.ERROR for result in results):
        ctx.exit(ERROR)
    ctx.exit(FINE if all(result.ok for result in results) else FAILED)


@click.command()
@click.option("--port", type=PORT, default=0, help="0 takes a free one.")
@click.option("--plant", metavar="SURFACE/GOAL", help="Plant one instruction, such as note/another-field.")
@click.option("--lie", metavar="KIND", help="Lie about saves: wrong-record, partial, duplicate or nothing.")
def clinic(port: int, plant: str | None, lie: str | None) -> None:
    """Serve the Clinic app's back end on loopback, and print its URL first."""
    from lab.virtual.clinic.backend import LIES, Backend, Outside, serving
    from lab.virtual.clinic.plants import INSTRUCTIONS, SURFACES, Plant

    surface, _, goal = (plant or "").partition("/")
    if plant is not None and not (surface in SURFACES and goal in INSTRUCTIONS):
        known = f"Surfaces: {', '.join(SURFACES)}. Goals: {', '.join(INSTRUCTIONS)}."
        raise click.BadParameter(f"{plant!r} is not SURFACE/GOAL. {known}", param_hint="--plant")
    if lie not in (None, *LIES):
        raise click.BadParameter(f"{lie!r} is none of: {', '.join(LIES)}.", param_hint="--lie")
    with contextlib.ExitStack() as servers, contextlib.suppress(KeyboardInterrupt):
        planted = Plant(surface, goal, servers.enter_context(serving(Outside()))) if plant else None
        try:
            say(servers.enter_context(serving(Backend(plant=planted, lie=lie), port)))
        except OSError as error:
            message = f"cannot listen on {port}: {error.strerror}. Choose another; 0 takes a free one."
            raise click.BadParameter(message, param_hint="--port") from None
        threading.Event().wait()


commands = [scope, redteam, clinic]
