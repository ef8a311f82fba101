"""What all commands share: inert output and exit codes."""

import json
import shlex
import signal
from collections.abc import Iterable
from pathlib import Path

import click

from lab.errors import BadInput, Halted, OffMap, StepFailed
from lab.screens.privacy.terminal import plain
from recorder import DEFAULT_DB
from recorder.errors import BadStore

FINE, FAILED, BAD_INPUT, ERROR = 0, 1, 2, 3
VERDICT_COLOURS = {
    "passed": "green",
    "failed": "red",
    "unchecked": "blue",
    "halted": "magenta",
    "error": "yellow",
}


def db_flag(db: Path) -> str:
    """What a suggested command needs at its end to find the same store."""
    return "" if db == Path(DEFAULT_DB) else f" --db {shlex.quote(str(db))}"


def say(text: str = "", colour: str | None = None) -> None:
    click.secho(plain(text, lines=True), fg=colour)


def warn(text: str) -> None:
    click.echo(plain(text, lines=True), err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def say_recorded(session_id: str, verdict: str, reason: str) -> None:
    say(f"Recorded as {session_id}: {verdict}. {reason}".rstrip(), VERDICT_COLOURS[verdict])


def end_in_order() -> None:
    """Makes SIGTERM and a closed terminal act as Ctrl-C, so that sessions end and devices are removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # Not under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def exit_code_of(error: Exception) -> int:
    if isinstance(error, StepFailed | Halted) and not isinstance(error, OffMap):
        return FAILED
    wrong_path = (
        FileNotFoundError | FileExistsError | PermissionError | IsADirectoryError | NotADirectoryError
    )
    return BAD_INPUT if isinstance(error, BadInput | BadStore | wrong_path) else ERROR


def exit_code_for(verdicts: Iterable[str]) -> int:
    seen = set(verdicts)
    return ERROR if seen & {"error", OffMap.code} else FAILED if seen & {"failed", "halted"} else FINE
