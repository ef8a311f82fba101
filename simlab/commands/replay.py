"""Debugging from recordings: `replay`, `diff`, `minimise` and `baseline`."""

from pathlib import Path

import click

from simlab.terminal import FAILED, FINE, db_option, json_option, say, say_json


@click.command()
@click.argument("session_id", metavar="ID")
@click.option("--on", metavar="PLACE")
@json_option
@db_option
@click.pass_context
def replay(ctx: click.Context, session_id: str, on: str | None, as_json: bool, db: Path) -> None:
    """Confirm a recording from the store alone or, with --on, play it on a device."""
    from recorder.store import Store
    from replayer.replay.live import replay_live
    from replayer.replay.offline import replay_offline

    with Store.open(db, readonly=on is None) as store:
        report = replay_live(store, session_id, on) if on else replay_offline(store, session_id)
    say_json(report.to_json()) if as_json else say(report.text())
    ctx.exit(FAILED if report.diverged else FINE)


commands = [replay]
