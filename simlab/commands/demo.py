"""`simlab demo`."""

from contextlib import closing
from pathlib import Path

import click

from simlab.options import db_option
from simlab.terminal import ERROR, FAILED, db_flag, say

TASKS = Path(__file__).parents[1] / "demo"
BUGGY_TASK = "rebuild-index"


@click.command()
@click.option("--on", default="virtual", metavar="PLACE", help="Virtual phones elsewhere, such as docker.")
@db_option
@click.pass_context
def demo(ctx: click.Context, on: str, db: Path) -> None:
    """Run the bundled batch on virtual phones, replay it, and look into its one failure."""
    from lab.batches.matrix import Matrix
    from lab.batches.run import run_batch
    from lab.batches.settings import Settings
    from lab.devices.choose import provider_for
    from lab.tasks.config import Config
    from lab.tasks.loading import load_tasks
    from recorder.store import Store
    from replayer.replay.live import replay_live
    from replayer.replay.offline import replay_offline
    from simlab.progress import progress

    _heading("Running a batch on virtual phones. They speak WebDriverAgent, but they are not iOS.")
    settings = Settings(workers=3 if on == "virtual" else None)
    with progress() as watcher:
        batch = run_batch(load_tasks([TASKS], Config()), db, Matrix(on=[on]), settings, watcher=watcher)
    attempts = {job.task: job.last for job in batch.jobs if job.last}
    surprises = [
        job for job in batch.jobs if job.verdict != ("failed" if job.task == BUGGY_TASK else "passed")
    ]
    for job in surprises:
        say(f"{job.task} should not have ended as {job.verdict}. {job.reason}", "red")
    if surprises:
        ctx.exit(ERROR)

    _heading(f"Replaying each recording in {db}: first with no device, then on a reset phone.")
    with Store.open(db) as store, closing(provider_for(on).slot()) as slot:
        for task, attempt in attempts.items():
            offline = replay_offline(store, attempt.session_id)
            live = replay_live(store, attempt.session_id, on, slot=slot)
            for report in (offline, live):
                if report.diverged:
                    say(report.text(), "red")
                    ctx.exit(FAILED)
            say(f"  {task:18} {offline.steps} steps confirmed, {live.steps} replayed")
        failure = attempts[BUGGY_TASK]
        crash = store.attachments(failure.session_id).get("crash.txt", "")

    _heading(f"{BUGGY_TASK} failed, and fails the same way on replay: the app has a bug.")
    say(f"  {failure.cause}", "red")
    say("\n".join(f"    {line}" for line in crash.splitlines()))
    _suggest(db, failure.session_id, attempts["bold-text"].session_id)


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _suggest(db: Path, failed: str, passed: str) -> None:
    flag = db_flag(db)
    ideas = {
        f"simlab show {failed}{flag}": "its steps, and the screen where it went wrong",
        f"simlab dashboard{flag}": "the same with pictures, in a browser",
        f"simlab replay {failed} --on virtual --until 4{flag}": "stop just before the crash and look around",
        f"simlab flow compile {passed}{flag}": "turn a good run into a flow",
        "simlab init": "write a task of your own",
        "simlab doctor": "see whether this machine can run Apple's simulators",
    }
    _heading("Try next")
    width = max(map(len, ideas))
    for command, purpose in ideas.items():
        say(f"  {command:{width}}  # {purpose}")


commands = [demo]
