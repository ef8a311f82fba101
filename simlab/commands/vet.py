"""`simlab flow vet`."""

import shlex
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lab.errors import LabError
from simlab.commands.flow import flow, place_option
from simlab.commands.graduation import standing_as_json
from simlab.options import (
    BUNDLE,
    FILE,
    db_option,
    flows_argument,
    inputs_option,
    json_option,
    junit_option,
    make_way,
)
from simlab.terminal import VERDICT_COLOURS, end_in_order, exit_code_for, exit_code_of, say, say_json, warn

if TYPE_CHECKING:
    from replayer.graduation.many import Job


@flow.command()
@flows_argument
@place_option
@click.option("--runs", type=click.IntRange(3, 1000), default=5, help="How many times to replay each.")
@inputs_option
@click.option("--install", type=BUNDLE, help="The .app to vet them on.")
@click.option("--locale", metavar="LOCALE", help="That of the phones they are meant for, such as en_GB.")
@click.option("--seed", type=int, default=0, help="Sets a virtual phone's sample data.")
@click.option("-j", "--jobs", "at_once", type=click.IntRange(1), help="Flows at once; by default what fits.")
@click.option("--evidence", type=FILE, help="Write the signed runs and recordings, for a reviewer elsewhere.")
@junit_option
@json_option
@db_option
def vet(
    paths: tuple[Path, ...],
    runs: int,
    at_once: int | None,
    evidence: Path | None,
    junit: Path | None,
    as_json: bool,
    db: Path,
    **given: Any,
) -> None:
    """Replay flows on clean simulators, as evidence for their promotion.

    Every run counts for good, one that fails or breaks off too.
    """
    from zipfile import is_zipfile

    from dashboards.junit import write_junit
    from recorder.store import Store
    from replayer.graduation import machines
    from replayer.graduation.evidence import write_evidence
    from replayer.graduation.many import as_a_batch, vet_many

    on, jobs = _jobs(paths, **given)
    if evidence and machines.own_public_key() and evidence.exists() and not is_zipfile(evidence):
        raise click.UsageError(f"--evidence would overwrite {evidence}. Name a new file.")
    if junit:
        make_way(junit, db)
    began, numbers, is_one = time.monotonic(), count(1), len(jobs) == 1 and paths[0].is_file()

    def tell(job: "Job", ended: bool) -> None:
        if is_one and not (ended or as_json):
            run = job.runs[-1]
            line = f"Run {len(job.runs)} of {runs}  {run.attempt.session}  {run.verdict}"
            say(
                f"{line}  {run.result.reason if run.result else ''}".rstrip(),
                VERDICT_COLOURS.get(run.verdict),
            )
        elif ended and not is_one:
            verdict, reason = job.outcome
            line = f"{next(numbers)}/{len(jobs)}  {verdict:<7}  {job.flow.task.name}  {reason}".rstrip()
            warn(line) if as_json else say(line, VERDICT_COLOURS.get(verdict))

    end_in_order()
    with suppress(KeyboardInterrupt):
        vet_many(jobs, on, db, runs, at_once, tell)
    with Store.open(db) as store:
        if junit:
            write_junit(as_a_batch(jobs, on, store, time.monotonic() - began), junit)
        if evidence:
            write_evidence([job.flow.hash for job in jobs], store, evidence)
    if is_one and jobs[0].problem:
        raise jobs[0].problem
    _warn_of_unrest(jobs)
    if as_json:
        found = [standing_as_json(job.standing) | {"problem": job.outcome[1]} for job in jobs]
        say_json(found[0] if is_one else {"flows": found})
    else:
        _sum_up(jobs, paths, evidence)
    codes = [exit_code_of(job.problem) if job.problem else exit_code_for([job.outcome[0]]) for job in jobs]
    raise click.exceptions.Exit(max(codes))


def _jobs(
    paths: tuple[Path, ...], on: str | None, inputs: dict[str, str], install: str | None, **where: Any
) -> tuple[str, list["Job"]]:
    """A flow that cannot be vetted keeps no other from it."""
    from lab.batches.assignment import Assignment
    from lab.batches.preflight import check_ready
    from lab.tasks.config import load_config
    from lab.tasks.placeholders import escape
    from replayer.flows.flow import load_flows
    from replayer.graduation.many import Job
    from replayer.graduation.parameters import require_declared
    from replayer.graduation.plan import require_fit
    from replayer.graduation.vetting import require_own_devices

    config = load_config()
    jobs, on = [Job(each) for each in load_flows(paths, config)], config.device_spec(on)
    require_declared("--input", inputs.items(), *(job.flow.task for job in jobs))
    require_own_devices(on)
    for job in jobs:
        try:
            require_fit(job.flow.task)
            task = job.flow.task.with_inputs(inputs)
            task = task.model_copy(update={"install": escape(install)}) if install else task
            check_ready(task, "script")
            job.pattern = Assignment(task=task, on=on, **where)
        except LabError as error:
            if len(jobs) == 1:
                raise
            job.problem = error
    return on, jobs


def _warn_of_unrest(jobs: list["Job"]) -> None:
    from replayer.graduation.ledger import entries
    from replayer.graduation.meaning import described
    from replayer.graduation.records import Unrest

    for job in jobs:
        for at, names in next((each.steps for each in entries(Unrest, job.flow.hash, last=1)), {}).items():
            way = "is ruled harmless" if "" in names else "is harmless, or its reviewer lets that change"
            warn(
                f"Note: {job.flow.task.name} cannot run attended unless step {at + 1} {way}. "
                f"On its screen, this changes by itself: {'; '.join(map(described, names))}."
            )


def _sum_up(jobs: list["Job"], paths: tuple[Path, ...], evidence: Path | None) -> None:
    vetted = [job for job in jobs if job.outcome[0] == "passed"]
    if jobs[1:]:
        say(f"{len(vetted)} of {len(jobs)} flows are vetted.")
    elif vetted:
        say(f"{jobs[0].flow.task.name} is {jobs[0].standing.status}. {jobs[0].standing.why}")
    else:
        say(f"{jobs[0].flow.task.name} is not vetted. {jobs[0].standing.why} Mend that, and vet again.")
    if vetted:
        apps = {app: None for job in vetted for run in job.runs if run.result for app in run.result.apps}
        words = ["simlab", "flow", "promote", *paths, *(("--evidence", evidence) if evidence else ())]
        words += [*(word for app in apps for word in ("--app", app)), "--device", "UDID"]
        say(f"Next: {shlex.join(map(str, words))}\n`simlab device list` prints each phone's UDID.")


commands: list[click.Command] = []  # It belongs to the `flow` group.
