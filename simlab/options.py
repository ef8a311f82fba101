"""The options that several commands take, and the checks of their values."""

import re
from collections.abc import Container, Sequence
from pathlib import Path

import click
from click.core import ParameterSource

from lab.errors import Refused
from lab.private_files import write_private
from recorder import DEFAULT_DB

PLACES = "virtual, docker, apple[:MODEL[:VERSION]] or a WDA's URL"
SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}

ANY_PATH = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
BUNDLE = click.Path(exists=True, resolve_path=True)
PORT = click.IntRange(0, 65535)


def parse_duration(_ctx: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh]?)", text)):
        raise click.BadParameter(f"{text!r} is not a time. Write it as 90s, 20m or 1.5h.")
    return float(found[1]) * SECONDS_IN[found[2]]


def parse_inputs(_ctx: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals:
            raise click.BadParameter(f"{name!r} is not NAME=VALUE. For a file of rows, use --inputs.")
        if name in inputs:
            raise click.BadParameter(f"{name!r} is given twice. To try several values, use --inputs.")
        inputs[name] = value
    return inputs


db_option = click.option("--db", type=FILE, default=DEFAULT_DB, metavar="FILE", help="The store.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
on_option = click.option("--on", metavar="PLACE", help=f"{PLACES}; by default as in simlab.yaml, or virtual.")
junit_option = click.option("--junit", type=FILE, help="Also write the results as JUnit XML.")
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
    "--config", "workspace", type=EXISTING_FILE, help="Another config.yaml for Maestro flows."
)
tls_option = click.option(
    "--tls",
    type=FOLDER,
    envvar="SIMLAB_TLS",
    metavar="FOLDER",
    help="The fleet's certificates; by default SIMLAB_TLS, or this user's own.",
)
flows_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=ANY_PATH)
approver_option = click.option("--approver", metavar="NAME", help="Whose key signs, if there are several.")


def make_way(junit: Path, db: Path) -> None:
    """Fail now rather than after the batch, and leave CI no earlier run's report if this one is killed."""
    if (junit.is_file() and junit.suffix.lower() != ".xml") or junit.resolve() == db.resolve():
        # A slip such as `--junit task.yaml other.yaml` must not cost a file.
        raise click.UsageError(f"--junit would overwrite {junit}. Name a file that ends in .xml.")
    junit.parent.mkdir(parents=True, exist_ok=True)
    write_private(junit, b"")


def require_remote_allowed(address: str, names: Sequence[str], allowed: bool, exposure: str) -> None:
    """Raises if a server would let other machines in without --allow-remote. `exposure` says to what end."""
    from lab.loopback import is_loopback

    if not allowed and (names or not is_loopback(address)):
        raise Refused(
            f"{'--allow-host' if names else f'--host {address}'} would {exposure}, with no encryption. "
            "Nothing was started. Add --allow-remote if that is meant."
        )


def first_given(ctx: click.Context, names: Container[str]) -> str:
    """Returns the flag of the first of these parameters that is on the command line, or ""."""
    for each in ctx.command.params:
        if (
            each.name
            and each.name in names
            and ctx.get_parameter_source(each.name) is ParameterSource.COMMANDLINE
        ):
            return next((flag for flag in each.opts if flag.startswith("--")), each.opts[0])
    return ""
