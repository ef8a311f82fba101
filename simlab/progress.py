"""A batch as a person sees it: a line for each session, a live bar on a terminal, and a closing summary."""

import os
import shlex
import sys
import textwrap
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lab.batches.results import FLAKY, GOOD, NOT_RUN, OFF_MAP, Attempt, BatchResult, JobResult, verdict_of
from lab.batches.watcher import Watcher
from lab.devices.provider import NOT_IOS, is_virtual
from lab.screens.privacy.terminal import plain
from lab.wording import counted, elapsed
from recorder.queue import Job, Totals
from simlab.terminal import VERDICT_COLOURS, db_flag, say

if TYPE_CHECKING:
    from rich.console import RenderableType

COLOURS = {**VERDICT_COLOURS, FLAKY: "yellow", NOT_RUN: "yellow", OFF_MAP: "cyan"}
MOST_RUNNING_SHOWN = 8
MOST_PROBLEMS_SHOWN = 20


@contextmanager
def progress(*, err: bool = False) -> Iterator[Watcher]:
    """A watcher that writes to standard output, or with `err` to standard error."""
    if not (sys.stderr if err else sys.stdout).isatty():
        yield Lines(err=err)
        return
    bar = Bar(err=err)
    with bar.live:
        yield bar


class Lines(Watcher):
    def __init__(self, *, err: bool) -> None:
        self._err = err
        self._jobs = self._done = 0

    def began(self, batch_id: str, totals: Totals, workers: int) -> None:
        self._jobs, self._done = totals.jobs, totals.done
        left = totals.jobs - totals.done
        size = f"{left} of {counted(totals.jobs, 'job')} left" if totals.done else counted(left, "job")
        self.note(f"Batch {batch_id}: {size}" + (f", {workers} at a time" if workers > 1 else ""))

    def ended(self, job: Job, attempt: Attempt, *, final: bool) -> None:
        if attempt.interrupted and not final:
            return
        self._done += final
        verdict = verdict_of(job, attempt.judgement.verdict, attempt.judgement.code)
        position = f"{self._done}/{self._jobs}" if final else "retry"
        self._print(
            f"{position:>{max(5, 2 * len(str(self._jobs)) + 1)}}  "
            + click.style(f"{verdict:<9}", fg=COLOURS[verdict])
            + f"  {attempt.session_id}  {plain(job.label)}  "
            + click.style(f"{counted(attempt.steps, 'step')}, {elapsed(attempt.seconds)}", dim=True)
        )

    def note(self, text: str) -> None:
        self._print(plain(text))

    def _print(self, styled: str) -> None:
        try:
            self._write(styled)
        except OSError:  # The reader has left, as `tee` does on Ctrl-C. The batch must still end in order.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), (sys.stderr if self._err else sys.stdout).fileno())

    def _write(self, styled: str) -> None:
        click.echo(styled, err=self._err)


class Bar(Lines):
    """The same lines, with the running sessions, the rate and the time left drawn below them."""

    def __init__(self, *, err: bool) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__(err=err)
        self._running: dict[int, tuple[str, str]] = {}
        self._counts: Counter[str] = Counter()
        self._steps = 0
        self._began = self._last_end = time.monotonic()
        self.live = Live(
            console=Console(stderr=err), get_renderable=self._draw, transient=True, refresh_per_second=5
        )

    def began(self, batch_id: str, totals: Totals, workers: int) -> None:
        self._began = time.monotonic()
        super().began(batch_id, totals, workers)

    def started(self, job: Job) -> None:
        self._running[job.id] = (plain(job.label), "getting a device")

    def stepped(self, job: Job, number: int, summary: str) -> None:
        self._steps += 1
        self._running[job.id] = (plain(job.label), f"step {number}: {plain(summary)}")

    def ended(self, job: Job, attempt: Attempt, *, final: bool) -> None:
        self._running.pop(job.id, None)
        if final:
            self._counts[verdict_of(job, attempt.judgement.verdict, attempt.judgement.code)] += 1
            self._last_end = time.monotonic()
        super().ended(job, attempt, final=final)

    def _write(self, styled: str) -> None:
        from rich.text import Text

        self.live.console.print(Text.from_ansi(styled), soft_wrap=True)

    def _draw(self) -> "RenderableType":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if not self._jobs:
            return Text("Getting ready", style="dim")
        running = list(self._running.values())
        lines = [Text.assemble("  ", label, "  ", (doing, "dim")) for label, doing in running]
        if len(lines) > MOST_RUNNING_SHOWN:
            lines[MOST_RUNNING_SHOWN:] = [Text(f"  and {len(lines) - MOST_RUNNING_SHOWN} more", style="dim")]
        for line in lines:
            line.no_wrap, line.overflow = True, "ellipsis"
        status = Table.grid(padding=(0, 2))
        status.add_row(ProgressBar(self._jobs, self._done, width=16), Text.from_ansi(self._status()))
        return Group("", *lines, status)

    def _status(self) -> str:
        now = time.monotonic()
        counts = self._counts.copy()  # Drawing has a thread of its own.
        parts = [f"{self._done}/{self._jobs}", f"{self._steps / max(now - self._began, 1):.1f} steps/s"]
        if counts:
            left = (self._last_end - self._began) / counts.total() * (self._jobs - self._done)
            parts += [f"{elapsed(max(left - (now - self._last_end), 1), 0)} left", _tally(counts)]
        return "  ".join(parts)


def say_summary(batch: BatchResult, db: Path, *, resume_flags: Sequence[str] = ()) -> None:
    """Each problem with its step, its cause and the command that shows it; then the totals."""
    flag = db_flag(db)
    problems: dict[tuple[str, ...], list[tuple[JobResult, Attempt]]] = defaultdict(list)
    for job in batch.jobs:
        if job.last and job.verdict not in GOOD:
            attempt = job.setbacks[-1] if job.verdict == FLAKY and job.setbacks else job.last
            problems[job.verdict, job.task, attempt.cause].append((job, attempt))
    for (job, attempt), *alike in list(problems.values())[:MOST_PROBLEMS_SHOWN]:
        say()
        say(
            f"{job.verdict}  {plain(job.label)}" + (f" and {len(alike)} more" if alike else ""),
            COLOURS[job.verdict],
        )
        lines = attempt.cause, attempt.waits, f"simlab show {attempt.session_id}{flag}"
        say(textwrap.indent("\n".join(filter(None, lines)), "  "))
        if attempt.judgement.code in ("no_baseline", "looks_different"):
            say(f"  simlab baseline {attempt.session_id}{flag}")
    if len(problems) > MOST_PROBLEMS_SHOWN:
        say(f"\nAnd {counted(len(problems) - MOST_PROBLEMS_SHOWN, 'other problem')}: simlab sessions{flag}")
    for task in dict.fromkeys(
        job.task for job in batch.jobs if job.vacuous and job.verdict in (*GOOD, FLAKY)
    ):
        say(f"\nvacuous  {plain(task)}", "yellow")
        say("  Every check already held before the agent acted. Add a check that only the task makes true.")
    if any(job.agent.partition(":")[0] not in ("script", "explore") for job in batch.jobs):
        from simlab.comparing import agents_in, table

        say(f"\n{table(agents_in(db, batch.id))}")
    say()
    cost = f" for ${batch.cost:.2f}" if batch.cost else ""
    virtual = any(is_virtual(job.on) or (job.last and job.last.device_kind in NOT_IOS) for job in batch.jobs)
    where = " (virtual phones, not iOS)" if virtual else ""
    click.echo(f"{_tally(batch.counts) or 'No jobs in this shard'} in {elapsed(batch.seconds)}{cost}{where}")
    if batch.stopped:
        say(batch.stopped, "yellow")
    resume = shlex.join(["simlab", "run", "--resume", batch.id, *resume_flags])
    if unknown := sum(job.finished and job.outcome_unknown for job in batch.jobs):
        jobs = counted(unknown, "job")
        say(
            f"Check the app's server. To repeat the {jobs} of unknown outcome: {resume} --rerun-unknown{flag}"
        )
    if batch.unfinished:
        say(f"To run the {counted(batch.unfinished, 'job')} left: {resume}{flag}")
    elif not problems and batch.jobs and (last := batch.jobs[-1].last):
        say(f"See its steps: simlab show {last.session_id}{flag}")


def _tally(counts: Counter[str]) -> str:
    words = {verdict: f"{count} {verdict.replace('_', ' ')}" for verdict, count in counts.items()}
    words["error"] = counted(counts["error"], "error")
    return ", ".join(
        click.style(words[verdict], fg=colour) for verdict, colour in COLOURS.items() if counts[verdict]
    )
