"""Debugging from recordings: `replay`, `diff`, `minimise` and `baseline`."""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lab.errors import BadInput
from simlab.options import FILE, FOLDER, PLACES, db_option, json_option, parse_inputs
from simlab.terminal import FAILED, FINE, db_flag, end_in_order, exit_code_for, say, say_json, warn

if TYPE_CHECKING:
    from recorder.store import Store
    from replayer.replay.report import Report

STEP = click.IntRange(min=0)
MOST_IMAGES = 20

id_argument = click.argument("session_id", metavar="[ID]", default="last")
network_option = click.option(
    "--network",
    type=click.Choice(["live", "recorded"]),
    default="live",
    help="Who answers the app: its servers, or the recording, with nothing let out.",
)
images_option = click.option(
    "--images",
    type=FOLDER,
    metavar="DIR",
    help="Where image diffs go; by default simlab-diffs, beside the store.",
)


@click.command()
@id_argument
@click.option("--on", metavar="PLACE", help=f"Play it live, on {PLACES}.")
@click.option("--until", type=STEP, metavar="N", help="Stop before step N, and hand the device over.")
@click.option("--step", "stepwise", is_flag=True, help="Stop before every step.")
@click.option("--from", "start", type=STEP, metavar="N", help="Begin at step N, if its screen is showing.")
@click.option("--agent", metavar="AGENT", help="Who takes over at --until, in place of the terminal.")
@click.option("--task", type=FILE, help="From --from or --until on, take the steps of this edited task.")
@click.option("--loose", is_flag=True, help="Compare elements and outcomes, not whole screens.")
@network_option
@images_option
@json_option
@db_option
@click.pass_context
def replay(
    ctx: click.Context,
    /,
    session_id: str,
    on: str | None,
    images: Path | None,
    as_json: bool,
    db: Path,
    **options: Any,
) -> None:
    """Confirm a recording from the store alone or, with --on, play it on a device.

    ID may be cut short, and is `last` if left out. The exit code is 0 if all was as recorded, even a
    recorded failure.
    """
    from recorder.store import Store

    live = _LiveOptions(**options)
    live.refuse_mixed_usage(on, as_json)
    with Store.open(db, readonly=on is None) as store:
        if on is None:
            from replayer.replay.offline import replay_offline

            report, code = replay_offline(store, session_id), FINE
        else:
            report, code = _replay_live(store, session_id, on, live, as_json)
    picture = None
    if report.replay and report.divergence and report.divergence.picture:
        try:
            picture = _save_picture(report.divergence.picture, report.replay.start.id, images, db)
        except BadInput as error:  # The finding matters more than its picture.
            warn(str(error))
    if as_json:
        say_json(report.to_json() | {"picture": picture})
    else:
        say(report.text() + (f"\nImage diff: {picture}" if picture else ""))
    ctx.exit(FAILED if report.diverged else code)


@dataclass(frozen=True, kw_only=True)
class _LiveOptions:
    until: int | None = None
    stepwise: bool = False
    start: int | None = None
    agent: str | None = None
    task: Path | None = None
    loose: bool = False
    network: str = "live"

    def refuse_mixed_usage(self, on: str | None, as_json: bool) -> None:
        if on is None and self != _LiveOptions():
            raise click.UsageError("That needs a live device. Add --on, such as --on virtual.")
        if self.agent and self.until is None:
            raise click.UsageError("--agent needs --until N, the step at which it takes over.")
        if self.task and self.until is None and self.start is None:
            raise click.UsageError("--task needs --from N or --until N. To run all of it, use `simlab run`.")
        if self.stepwise and as_json:
            raise click.UsageError("--step talks to the terminal, so it cannot be used with --json.")


def _replay_live(
    store: "Store", session_id: str, on: str, options: _LiveOptions, as_json: bool
) -> tuple["Report", int]:
    from lab.agents.choose import agent_for
    from lab.tasks.config import load_config
    from lab.tasks.loading import load_task
    from replayer.replay.live import Course, replay_live
    from simlab.driving.shell import Debugger

    end_in_order()
    debugger = Debugger(store, stepping=options.stepwise and options.until is None)
    course = Course(
        start=options.start,
        until=options.until,
        pause=debugger.pauses if options.stepwise or options.until is not None else None,
        hand_over=None if as_json else debugger.take_over,
        agent=agent_for(options.agent, store.path) if options.agent else None,
        agent_name=options.agent or "",
        edited=load_task(options.task) if options.task else None,
        loose=options.loose,
        recorded_network=options.network == "recorded",
    )
    on_step = _show_step if sys.stderr.isatty() and not as_json else None
    report = replay_live(store, session_id, on, course, config=load_config(), on_step=on_step)
    judgement = report.replay.judgement if report.replay else None
    if judgement and (options.agent or options.task):
        return report, exit_code_for([judgement.verdict])
    return report, debugger.exit_code


def _show_step(number: int, summary: str) -> None:
    warn(f"{number:3} {summary}")


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--visual", is_flag=True, help="Also compare the screenshots.")
@images_option
@json_option
@db_option
@click.pass_context
def diff(
    ctx: click.Context, /, a: str, b: str, visual: bool, images: Path | None, as_json: bool, db: Path
) -> None:
    """Align two sessions, and show the first difference that matters. The exit code is 1 if there is one.

    Image diffs are written with --visual or --images.
    """
    from recorder.store import Store
    from replayer.diff.sessions import diff_sessions, row_picture

    pictures = []
    with Store.open(db, readonly=True) as store:
        found = diff_sessions(store, a, b, visual=visual)
        changed = [row for row in found.rows if row.kind == "changed"] if visual or images else []
        for row in changed[:MOST_IMAGES]:
            if png := row_picture(store, row, found.rules):
                name = f"{found.a.start.id}-{found.b.start.id}-{row.step.number:05}"
                pictures.append(_save_picture(png, name, images, db))
    if as_json:
        say_json(found.to_json() | {"pictures": pictures})
    else:
        say("\n".join([found.text(), *(f"Image diff: {picture}" for picture in pictures)]))
    if len(changed) > MOST_IMAGES:
        warn(f"Only the first {MOST_IMAGES} of {len(changed)} changed steps were drawn.")
    ctx.exit(FAILED if found.differs else FINE)


@click.command()
@id_argument
@click.option("--on", metavar="PLACE", help=f"{PLACES}; by default the kind that the session ran on.")
@click.option("--passes-on", metavar="PLACE", help="Where the app is healthy. Each cut must pass there.")
@click.option(
    "--passes-with",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_inputs,
    help="An input, such as a URL or a build, that gives a healthy app. Each cut must pass with it.",
)
@click.option("-o", "--out", type=FILE, help="The task to write; by default minimal-ID.yaml.")
@click.option("--max-trials", type=click.IntRange(min=1), default=500, metavar="N", help="Stop after N runs.")
@network_option
@json_option
@db_option
def minimise(
    session_id: str,
    on: str | None,
    passes_on: str | None,
    passes_with: dict[str, str],
    out: Path | None,
    max_trials: int,
    network: str,
    as_json: bool,
    db: Path,
) -> None:
    """Cut a failing session to the fewest steps that still fail the same way, and write them as a task."""
    from lab.tasks.config import load_config
    from recorder.store import Store
    from replayer.flows.saving import require_new, write_task
    from replayer.minimise.session import minimise as cut

    end_in_order()
    with Store.open(db, readonly=True) as store:
        source = store.session(session_id).start
        out = out or Path(f"minimal-{_file_name(source.id)}.yaml")
        require_new(out)
        on_trial = _show_trial if sys.stderr.isatty() else None
        minimal = cut(
            store,
            source.id,
            on,
            passes_on=passes_on,
            passes_with=passes_with,
            config=load_config(),
            most_trials=max_trials,
            on_trial=on_trial,
            recorded_network=network == "recorded",
        )
    write_task(minimal.task, out)
    if as_json:
        counts = {"recorded_steps": minimal.recorded_steps, "trials": minimal.trials}
        say_json({"file": str(out), "task": minimal.task.to_json(), "complete": minimal.complete} | counts)
        return
    flags = {"on": on or source.on, "seed": source.seed, "locale": source.variant.get("locale")}
    same = [f"--{name}={value}" for name, value in flags.items() if value and value != "virtual"]
    say(f"{minimal.text()}\nRun them with: {shlex.join(['simlab', 'run', str(out), *same])}")


def _show_trial(trials: int, steps: int) -> None:
    click.echo(f"Trial {trials}: down to {steps} steps.   \r", err=True, nl=False)


@click.command()
@id_argument
@click.option("--accept", is_flag=True, help="Save the screen as the baseline.")
@images_option
@db_option
def baseline(session_id: str, accept: bool, images: Path | None, db: Path) -> None:
    """Show the screen that failed a `looks_like` check beside its baseline, or make it the baseline."""
    from recorder.store import Store
    from replayer.diff.baselines import awaiting_baselines, proposed_baselines

    with Store.open(db, readonly=True) as store:
        found = store.session(session_id).start.id
        proposals = proposed_baselines(store, found)
        if not proposals:
            others = ", ".join(awaiting_baselines(store))
            remedy = f" The latest in which one did: {others}." if others else ""
            raise BadInput(f"No `looks_like` check failed in session {found}.{remedy}")
    for proposal in proposals:
        if accept:
            proposal.accept()
            say(f"Saved the screen of step {proposal.step} as {proposal.path}.")
        else:
            picture = _save_picture(proposal.preview, f"{found}-{proposal.step:05}", images, db)
            say(f"{proposal.path}: {proposal.finding}.")
            say(f"Look at {picture}. If it is right: simlab baseline {found} --accept{db_flag(db)}")


def _save_picture(png: bytes, name: str, folder: Path | None, db: Path) -> str:
    from lab.private_files import write_private

    folder = folder or db.parent / "simlab-diffs"
    path = folder / f"{_file_name(name)}.png"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_private(path, png)
    except OSError as error:
        raise BadInput(
            f"{path} cannot be written: {error.strerror}. Name another folder with --images."
        ) from None
    return str(path)


def _file_name(name: str) -> str:
    """An imported session's id is someone else's text."""
    return re.sub(r"[^\w-]", "_", name)[:100]


commands = [replay, diff, minimise, baseline]
