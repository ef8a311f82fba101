"""`simlab drive`: one session over many commands."""

import os
from pathlib import Path
from typing import Any

import click

from lab.errors import LabError
from simlab.driving.help import HELP
from simlab.options import (
    BUNDLE,
    db_option,
    first_given,
    inputs_option,
    json_option,
    on_option,
    parse_duration,
)
from simlab.terminal import exit_code_of, say, say_json, warn

SKILL = Path(__file__).parents[1] / "driving" / "SKILL.md"
ABOUT = f"""Keep a session open between commands, for a coding agent or a script. Every step is recorded.

\b
  open [APP|FILE]    start a session on a clean device, and print its screen
  close              end it, and print its verdict
  skill              print a skill file that teaches a coding agent the rest

\b
{HELP}
"""


@click.command(help=ABOUT, short_help="Keep a session open between commands, for a coding agent or a script.")
@click.argument("words", metavar="VERB [ARGUMENT]...", nargs=-1, required=True)
@click.option("-s", "--session", "name", default="default", envvar="SIMLAB_SESSION", help="Which session.")
@json_option
@on_option
@click.option("--install", type=BUNDLE, help="An .app to install first.")
@click.option("--secret", multiple=True, metavar="NAME", help="A secret that may be typed.")
@inputs_option
@click.option("--seed", default=0, metavar="S", help="Seeds the virtual phone.")
@click.option(
    "--idle", default="15m", metavar="TIME", callback=parse_duration, help="When it ends by itself."
)
@db_option
@click.pass_context
def drive(ctx: click.Context, /, words: tuple[str, ...], name: str, as_json: bool, **opening: Any) -> None:
    from simlab.driving.client import ask

    if words[0] in ("skill", "help"):
        say(SKILL.read_text("utf-8") if words[0] == "skill" else ctx.get_help())
        return
    try:
        answer = ask(name, _message(ctx, words, opening))
    except LabError as error:
        problem = {"code": error.code, "message": str(error)}
        answer = {"text": "", "json": {"ok": False, "error": problem}, "exit": exit_code_of(error)}
    if as_json:
        say_json(answer["json"])
    elif "error" in answer["json"]:
        warn(f"Error: {answer['json']['error']['message']}")
    if answer["text"] and not as_json:
        say(answer["text"])
    ctx.exit(answer["exit"])


def _message(ctx: click.Context, words: tuple[str, ...], opening: dict[str, Any]) -> dict[str, Any]:
    if words[0] != "open":
        if given := first_given(ctx, opening.keys() - {"db"}):
            raise click.UsageError(f"{given} goes with `open`.")
        return {"words": words}
    if len(words) > 2 or not 0 < opening["idle"] <= 86_400:
        raise click.UsageError("`open` takes one app or one task, and an --idle of up to 24h.")
    secrets = {name: value for name, value in os.environ.items() if name.startswith("SIMLAB_SECRET_")}
    return {
        "open": opening | {"given": "".join(words[1:]) or None, "db": str(opening["db"]), "secrets": secrets}
    }


commands = [drive]
