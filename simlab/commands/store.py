"""Look after a store: verify, export, import and prune."""

import re
from dataclasses import asdict
from pathlib import Path

import click

from lab.errors import BadInput
from lab.wording import counted
from simlab.options import EXISTING_FILE, FILE, db_option, json_option
from simlab.terminal import FAILED, VERDICT_COLOURS, say, say_json

MAX_LINES = 50
OTHER_FORMATS = (
    ".json",
    ".csv",
    ".tsv",
    ".parquet",
    ".arrow",
    ".xml",
    ".html",
    ".yaml",
    ".txt",
    ".zip",
    ".gz",
)
SECONDS_IN = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _say_some(lines: list[str]) -> None:
    for line in lines[:MAX_LINES]:
        say(" ".join(line.splitlines()))
    if len(lines) > MAX_LINES:
        say(f"... and {len(lines) - MAX_LINES:,} more; --json lists them all.")


@click.command()
@db_option
@json_option
def verify(db: Path, as_json: bool) -> None:
    """Check that nothing in the store has been altered or lost.

    Exits with 1 and names each step, screenshot or session that has been.
    """
    from recorder import verify as checking
    from recorder.errors import Damaged
    from recorder.store import Store

    try:
        with Store.open(db, readonly=True) as store:
            report = checking.verify(store)
    except Damaged as error:
        report = checking.Report(problems=[str(error)])
    if as_json:
        say_json({"ok": not report.problems, **asdict(report)})
    elif report.problems:
        _say_some(report.problems)
        say(f"{db} is damaged: {counted(len(report.problems), 'problem')}.", "red")
    else:
        held = {"session": report.sessions, "step": report.steps, "screenshot": report.screenshots}
        say(f"{db} is intact: {', '.join(counted(number, noun) for noun, number in held.items())}.", "green")
    if report.problems:
        raise click.exceptions.Exit(FAILED)


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--to", "path", type=FILE, required=True, metavar="FILE", help="The file to make.")
@db_option
@json_option
def export(ids: tuple[str, ...], path: Path, db: Path, as_json: bool) -> None:
    """Copy sessions or whole batches to a new store, or to FILE.jsonl as trajectories.

    An ID is a session's or a batch's, or the start of one; `last` is the newest session.
    """
    from recorder import transfer
    from recorder.store import Store

    if path.suffix.lower() in OTHER_FORMATS:
        raise BadInput(f"There is no export as {path.suffix}. Name a .jsonl file, or a .db for a store.")
    with Store.open(db, readonly=True) as store:
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            from replayer.trajectories import export_trajectories

            export_trajectories(store, sessions := transfer.sessions_named(store, ids), path)
        else:
            sessions = transfer.export(store, ids, path)
    if as_json:
        say_json({"file": str(path), "sessions": sessions})
    else:
        say(f"Exported {counted(len(sessions), 'session')} to {path} ({_size(path.stat().st_size)}).")


@click.command("import")
@click.argument("path", metavar="FILE", type=EXISTING_FILE)
@db_option
@json_option
def import_(path: Path, db: Path, as_json: bool) -> None:
    """Add the sessions of an export or another store.

    FILE is verified first. Sessions that are here already are skipped.
    """
    from recorder.opening import scratch_beside
    from recorder.store import Store
    from recorder.transfer import import_file

    if db.exists():
        with Store.open(db, create=True) as store:
            result = import_file(store, path)
    else:  # A new store gets its name only once it holds something.
        with scratch_beside(db) as scratch:
            with Store.open(scratch, create=True) as store:
                result = import_file(store, path)
            if db.exists():
                raise BadInput(f"{db} was made by something else meanwhile. Import again.")
            store.path.rename(db)
    if as_json:
        say_json(asdict(result))
    else:
        skipped = f"; it had {len(result.already_here):,} already" if result.already_here else ""
        say(f"Imported {counted(len(result.added), 'session')} into {db}{skipped}.")


def _age(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    # No "m": taking six months for six minutes would remove nearly everything.
    age = re.fullmatch(r"(\d+(?:\.\d+)?) *(s|min|h|d|w)", text.strip().lower())
    if not age:
        raise click.BadParameter(f"{text!r} is not an age. Use s, min, h, d or w, as in 30d or 12h.")
    return float(age[1]) * SECONDS_IN[age[2]]


@click.command()
@click.option(
    "--older-than", metavar="AGE", callback=_age, help="Only sessions this old, such as 30d or 12h."
)
@click.option(
    "--verdict",
    "verdicts",
    type=click.Choice(list(VERDICT_COLOURS), case_sensitive=False),
    multiple=True,
    help="Only sessions with this verdict. Repeat it for several.",
)
@click.option("--dry-run", is_flag=True, help="List what would go, and remove nothing.")
@db_option
@json_option
def prune(
    older_than: float | None, verdicts: tuple[str, ...], dry_run: bool, db: Path, as_json: bool
) -> None:
    """Remove sessions by age or verdict, and free their space.

    Running sessions stay, and so do those that a promotion relies on.
    """
    from lab.batches.orphans import judge_orphans
    from recorder import prune as pruning
    from recorder.store import Store

    judge_orphans(db)
    with pruning.needing_room(db), Store.open(db, readonly=dry_run) as store:
        result = pruning.prune(store, older_than=older_than, verdicts=verdicts, dry_run=dry_run)
        if as_json:
            say_json({"dry_run": dry_run, **asdict(result)})
            return
        if dry_run:
            for session in map(store.session, result.removed[:MAX_LINES]):
                _say_some([f"{session.start.id}  {session.verdict:10} {session.start.name}"])
            more = "; --json lists them all" if len(result.removed) > MAX_LINES else ""
            say(f"Would remove {counted(len(result.removed), 'session')}{more}.")
        else:
            say(f"Removed {counted(len(result.removed), 'session')} and freed {_size(result.freed_bytes)}.")
    if result.pinned:
        say(f"Kept {counted(len(result.pinned), 'pinned session')}, which a promotion relies on.")
    if result.running:
        say(f"Kept {counted(len(result.running), 'session')} not yet finished, or in a running batch.")


commands = [verify, export, import_, prune]
