"""The `simlab` command. Each module of `simlab.commands` lists its own commands."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from typing import Any

import click

import simlab.commands
from lab.errors import LabError
from recorder.errors import StoreError
from simlab.examples import add_examples
from simlab.terminal import exit_code_of, warn

FIRST = "demo init studio run show dashboard"
SECTIONS = {
    "Write tests": "check drive shell record schema",
    "Debug": "sessions report replay diff minimise baseline digest",
    "Agents": "mcp export scope redteam clinic",
    "Real phones": "flow device",
    "Devices": "doctor clean phone twin",
    "Fleets": "scheduler worker certificates",
    "The store": "verify import prune",
}


class Simlab(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Start with these"):
            formatter.write_dl(
                [(name, self.commands[name].get_short_help_str(200)) for name in FIRST.split()]
            )
        with formatter.section("More, each with its own --help"):
            formatter.write_dl([(title, names.replace(" ", ", ")) for title, names in SECTIONS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # Closed, as by a service manager.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Screens hold text that a locale may lack.
        # Collecting garbage during imports and at exit costs a short command a fifth of its time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # The reader left, as `head` does; click ends quietly.
        except (LabError, StoreError, OSError) as error:
            warn(f"Error: {_in_words(error)}")
            ctx.exit(exit_code_of(error))


def _in_words(error: Exception) -> str:
    if isinstance(error, FileExistsError):  # From making the folder that a file is to go in.
        return f"{error.filename} is a file, where a folder is needed. Choose another path."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path, or choose another."
    return str(error)


@click.group(cls=Simlab, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="simlab")
def main() -> None:
    """Run tests and agents on iOS simulators, record every step, and replay it."""


for module in pkgutil.iter_modules(simlab.commands.__path__, "simlab.commands."):
    for command in importlib.import_module(module.name).commands:
        main.add_command(command)
add_examples(main)
