"""`simlab run`: a batch of tasks, unattended."""

import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from lab.private_files import write_private
from simlab.commands.fleet import tls_option
from simlab.terminal import ERROR, FILE, db_option, end_in_order, exit_code_for, json_option, say_json, warn

if TYPE_CHECKING:
    from lab.batches.matrix import Matrix
    from lab.batches.pool import Pool
    from lab.batches.results import BatchResult
    from lab.batches.settings import Settings
    from lab.batches.watcher import Watcher
    from lab.tasks.task import Task

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
FOR_A_BATCH = ("workers", "retries", "max_time", "max_cost", "resume", "cluster", "junit", "as_json", "name")
SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}


def parse_duration(_ctx: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh]?)", text)):
        raise click.BadParameter(f"{text!r} is not a time. Write it as 90s, 20m or 1.5h.")
    return float(found[1]) * SECONDS_IN[found[2]]


def parse_shard(_ctx: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,9})/(\d{1,9})", "1/1" if text is None else text)):
        raise click.BadParameter(f"{text!r} is not a shard. Write the second of four as 2/4.")
    return int(found[1]), int(found[2])


def parse_inputs(_ctx: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.BadParameter(f"{name!r} is not NAME=VALUE. For a file of rows, use --inputs.")
        if name in inputs:
            raise click.BadParameter(f"{name!r} is given twice. To try several values, use --inputs.")
        inputs[name] = value
    return inputs


def parse_tags(_ctx: click.Context, _option: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    """A tag may hold a comma, so each value counts both whole and as a list."""
    return tuple(dict.fromkeys(tag.strip() for each in lists for tag in (each, *each.split(","))))


inputs_option = click.option(
    "-e",
    "--input",
    "--env",
    "inputs",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_inputs,
    help="Set one input, or a Maestro flow's variable.",
)
workspace_option = click.option(
    "--config", "workspace", type=INPUT, help="Another config.yaml for Maestro flows."
)


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--on",
    multiple=True,
    metavar="PLACE",
    help="virtual (default), docker, apple[:MODEL[:VERSION]] or a WDA's URL.",
)
@click.option("--agent", "agents", multiple=True, metavar="AGENT", help="Who acts; script by default.")
@click.option(
    "--locale", "locales", multiple=True, metavar="LOCALE", help="The device's locale, such as de_DE."
)
@click.option("--inputs", "rows", type=INPUT, help="A CSV or JSON file; tasks run once for each row.")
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
@click.option(
    "--install",
    type=click.Path(exists=True, resolve_path=True),
    metavar="APP",
    help="An .app for tasks that name none.",
)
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
@click.option("--junit", type=FILE, help="Also write the results as JUnit XML.")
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
    if ctx.get_parameter_source("tls") is ParameterSource.COMMANDLINE and not ctx.params["cluster"]:
        raise click.UsageError("--tls is for a fleet. Name its scheduler with --cluster ADDRESS.")
    for each in ctx.command.params if ctx.params["watch"] else ():
        if each.name in FOR_A_BATCH and ctx.get_parameter_source(each.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(
                f"--watch runs one session at a time and no batch, so it takes no {each.opts[0]}."
            )
    if resume is None:
        if ctx.params["rerun_unknown"]:
            raise click.UsageError("--rerun-unknown goes with --resume. For a new batch, use --retries.")
        if not selection["paths"]:
            raise click.UsageError("Name a task file or a folder of them. `simlab init` writes a first task.")
        return
    for parameter in ctx.command.params:
        name = parameter.name or ""
        if name in selection and ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(
                f"--resume runs the jobs that the batch already has, so it takes no {parameter.opts[0]}."
            )


def make_way(junit: Path, db: Path) -> None:
    """Fail now rather than after the batch, and leave CI no earlier run's report if this one is killed."""
    if (junit.is_file() and junit.suffix.lower() != ".xml") or junit.resolve() == db.resolve():
        # A slip such as `--junit task.yaml other.yaml` must not cost a file.
        raise click.UsageError(f"--junit would overwrite {junit}. Name a file that ends in .xml.")
    junit.parent.mkdir(parents=True, exist_ok=True)
    write_private(junit, b"")


def _start(
    db: Path,
    settings: "Settings",
    watcher: "Watcher",
    pool: "Pool",
    name: str | None,
    selection: dict[str, Any],
) -> "BatchResult":
    from lab.batches.run import run_batch
    from lab.tasks.config import load_config

    config, (tasks, matrix, notes) = load_config(), _selected(**selection)
    for note in notes:
        warn(f"Note: {note}")
    settings = settings.over({"workers": config.jobs, "retries": config.retries})
    return run_batch(tasks, db, matrix, settings, name=name or "", watcher=watcher, pool=pool)


def _watch(db: Path, selection: dict[str, Any]) -> None:
    from simlab.watching import Jobs, watch

    def load() -> Jobs:
        tasks, matrix, _ = _selected(**selection)
        return matrix.expand(tasks)

    watch(load, db)


def _selected(
    *,
    paths: tuple[Path, ...],
    tags: tuple[str, ...],
    skip_tags: tuple[str, ...],
    on: tuple[str, ...],
    agents: tuple[str, ...],
    rows: Path | None,
    inputs: dict[str, str],
    workspace: Path | None,
    install: str | None,
    **axes: Any,
) -> tuple[list["Task"], "Matrix", list[str]]:
    """Returns the tasks, what to run them with, and the loader's notes."""
    from lab.batches.matrix import Matrix, select_tasks
    from lab.batches.rows import read_rows
    from lab.tasks.config import load_config
    from lab.tasks.loading import load_suite
    from lab.tasks.maestro.findings import in_brief
    from lab.tasks.maestro.workspaces import FlowOptions
    from lab.tasks.placeholders import escape

    config = load_config()
    suite = load_suite(
        paths, config, FlowOptions(env=inputs, tags=tags, skip_tags=skip_tags, config=workspace)
    )
    flows = [task for task in suite.runnable() if task.maestro]  # They are chosen, and have their inputs.
    tasks = [task for task in suite.tasks if not task.maestro]
    tasks = select_tasks(tasks, tags, skip_tags, may_be_none=bool(flows)) + flows
    if flows:
        inputs = {key: value for key, value in inputs.items() if any(key in task.inputs for task in tasks)}
    if install:
        tasks = [task.model_copy(update={"install": task.install or escape(install)}) for task in tasks]
    matrix = Matrix(
        on=on or [config.on or "virtual"],
        agents=agents or [config.agent or "script"],
        rows=read_rows(rows, {name for task in tasks for name in task.inputs}) if rows else (),
        inputs=inputs,
        **axes,
    )
    return tasks, matrix, list(in_brief(suite.findings.notes))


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
