"""`simlab run`: a batch of tasks, unattended."""

import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simlab.options import (
    ANY_PATH,
    BUNDLE,
    EXISTING_FILE,
    PLACES,
    db_option,
    first_given,
    inputs_option,
    json_option,
    junit_option,
    make_way,
    parse_duration,
    tls_option,
    workspace_option,
)
from simlab.terminal import ERROR, end_in_order, exit_code_for, say_json, warn

if TYPE_CHECKING:
    from lab.batches.pool import Pool
    from lab.batches.results import BatchResult
    from lab.batches.settings import Settings
    from lab.batches.watcher import Watcher

FOR_A_BATCH = ("workers", "retries", "max_time", "max_cost", "resume", "cluster", "junit", "as_json", "name")


def parse_shard(_ctx: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,9})/(\d{1,9})", "1/1" if text is None else text)):
        raise click.BadParameter(f"{text!r} is not a shard. Write the second of four as 2/4.")
    return int(found[1]), int(found[2])


def parse_tags(_ctx: click.Context, _option: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    """A tag may hold a comma, so each value counts both whole and as a list."""
    return tuple(dict.fromkeys(tag.strip() for each in lists for tag in (each, *each.split(","))))


@click.command()
@click.argument("paths", nargs=-1, type=ANY_PATH)
@click.option(
    "--on", multiple=True, metavar="PLACE", help=f"{PLACES}; by default as in simlab.yaml, or virtual."
)
@click.option("--agent", "agents", multiple=True, metavar="AGENT", help="Who acts; script by default.")
@click.option(
    "--locale", "locales", multiple=True, metavar="LOCALE", help="The device's locale, such as de_DE."
)
@click.option("--inputs", "rows", type=EXISTING_FILE, help="A CSV or JSON file; tasks run once for each row.")
@inputs_option
@click.option(
    "--tag",
    "--include-tags",
    "tags",
    multiple=True,
    metavar="TAG",
    callback=parse_tags,
    help="Only tasks with this tag.",
)
@click.option(
    "--skip-tag",
    "--exclude-tags",
    "skip_tags",
    multiple=True,
    metavar="TAG",
    callback=parse_tags,
    help="No tasks with this tag.",
)
@workspace_option
@click.option("--install", type=BUNDLE, metavar="APP", help="An .app for tasks that name none.")
@click.option("--name", metavar="NAME", help="Name the batch. The dashboard shows trends for each name.")
@click.option("--shard", metavar="I/N", callback=parse_shard, help="Only the I-th of N shares of the jobs.")
@click.option("--repeat", default=1, metavar="K", help="Run everything K times.")
@click.option("--seed", default=0, metavar="S", help="Seeds the virtual phone and the agent.")
@click.option("--vary-seed", is_flag=True, help="Give the repeats seeds S, S+1, ...")
@click.option(
    "-j", "--jobs", "workers", type=int, metavar="N", help="Sessions at once; by default what fits."
)
@click.option("--retries", type=int, metavar="N", help="Further attempts after a failure or an error.")
@click.option("--max-time", metavar="TIME", callback=parse_duration, help="Stop after 90s, 20m or 8h.")
@click.option("--max-cost", type=float, metavar="DOLLARS", help="The most that models may cost in all.")
@click.option(
    "--resume",
    is_flag=False,
    flag_value="last",
    metavar="[BATCH]",
    help="Finish a batch; by default the last.",
)
@click.option(
    "--rerun-unknown", is_flag=True, help="With --resume: also rerun jobs that were lost after a risky step."
)
@click.option("--watch", is_flag=True, help="Run each task again when it or its app changes, until Ctrl-C.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of this scheduler.")
@tls_option
@junit_option
@json_option
@db_option
@click.pass_context
def run(
    ctx: click.Context,
    /,
    workers: int | None,
    retries: int | None,
    max_time: float | None,
    max_cost: float | None,
    resume: str | None,
    rerun_unknown: bool,
    watch: bool,
    cluster: str | None,
    tls: Path | None,
    junit: Path | None,
    as_json: bool,
    db: Path,
    **selection: Any,
) -> None:
    """Run the tasks and Maestro flows in these files and folders, and record every step.

    Give --on, --agent or --locale more than once to run every combination.
    """
    _refuse_mixed_usage(ctx, resume, selection)
    if junit:
        make_way(junit, db)
    end_in_order()
    name = selection.pop("name")
    if watch:
        _watch(db, selection)
        return
    with closing(_pool(db, cluster, tls)) as pool:
        from lab.batches.run import BatchInterrupted, resume_batch
        from lab.batches.settings import Settings
        from simlab.progress import progress

        settings = Settings(workers=workers, retries=retries, max_seconds=max_time, max_cost=max_cost)
        try:
            with progress(err=as_json) as watcher:
                if resume is None:
                    batch = _start(db, settings, watcher, pool, name, selection)
                else:
                    batch = resume_batch(
                        resume, db, settings, rerun_unknown=rerun_unknown, watcher=watcher, pool=pool
                    )
        except BatchInterrupted as interrupt:
            batch = interrupt.result
    fleet = ["--cluster", cluster, *(["--tls", str(tls)] if tls else [])] if cluster else []
    _report(batch, db, junit, as_json, fleet)
    ctx.exit(ERROR if batch.unfinished else exit_code_for(job.verdict for job in batch.jobs))


def _pool(db: Path, cluster: str | None, tls: Path | None) -> "Pool":
    if cluster is None:
        from lab.batches.local import LocalPool

        pool = LocalPool(db)
        pool.warm_up()
        return pool
    from lab.batches.fleet.address import Address
    from lab.batches.fleet.certificates import certificates_in

    address = Address.parse(cluster)
    from lab.batches.fleet.pool import FleetPool

    return FleetPool(db, address, certificates_in(tls), say=warn)


def _refuse_mixed_usage(ctx: click.Context, resume: str | None, selection: dict[str, Any]) -> None:
    if first_given(ctx, ["tls"]) and not ctx.params["cluster"]:
        raise click.UsageError("--tls is for a fleet. Name its scheduler with --cluster ADDRESS.")
    if ctx.params["watch"] and (given := first_given(ctx, FOR_A_BATCH)):
        raise click.UsageError(f"--watch runs one session at a time and no batch, so it takes no {given}.")
    if resume is None:
        if ctx.params["rerun_unknown"]:
            raise click.UsageError("--rerun-unknown goes with --resume. For a new batch, use --retries.")
        if not selection["paths"]:
            raise click.UsageError("Name a task file or a folder of them. `simlab init` writes a first task.")
    elif given := first_given(ctx, selection):
        raise click.UsageError(f"--resume runs the jobs that the batch already has, so it takes no {given}.")


def _start(
    db: Path,
    settings: "Settings",
    watcher: "Watcher",
    pool: "Pool",
    name: str | None,
    selection: dict[str, Any],
) -> "BatchResult":
    from lab.batches.run import run_batch
    from simlab.selecting import select

    tasks, matrix, notes, defaults = select(**selection)
    for note in notes:
        warn(f"Note: {note}")
    return run_batch(tasks, db, matrix, settings.over(defaults), name=name or "", watcher=watcher, pool=pool)


def _watch(db: Path, selection: dict[str, Any]) -> None:
    from simlab.selecting import select
    from simlab.watching import Jobs, watch

    def load() -> Jobs:
        chosen = select(**selection)
        return chosen.matrix.expand(chosen.tasks)

    watch(load, db)


def _report(batch: "BatchResult", db: Path, junit: Path | None, as_json: bool, fleet: list[str]) -> None:
    from simlab.progress import say_summary

    if junit:  # First, since whoever reads the rest may have left.
        from dashboards.junit import write_junit

        write_junit(batch, junit)
    if as_json:
        from simlab.comparing import agents_in

        say_json({**batch.to_json(), "agents": [each.to_json() for each in agents_in(db, batch.id)]})
        if batch.stopped:
            warn(batch.stopped)
    else:
        say_summary(batch, db, resume_flags=fleet)


commands = [run]
