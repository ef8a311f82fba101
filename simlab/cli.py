"""The `simlab` command. Each module of `simlab.commands` lists its own commands."""

import importlib
import io
import pkgutil
import sys
from typing import Any

import click

import simlab.commands
from lab.errors import LabError
from recorder.errors import StoreError
from simlab.terminal import exit_code_of, warn


class Simlab(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # Screens hold text that a locale may lack.
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # The reader left, as `head` does; click ends quietly.
        except (LabError, StoreError, OSError) as error:
            warn(f"Error: {error}")
            ctx.exit(exit_code_of(error))


@click.group(cls=Simlab, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="simlab")
def main() -> None:
    """Run agents on iOS simulators, record every step, and replay it. Start with `simlab demo`."""


for module in pkgutil.iter_modules(simlab.commands.__path__, "simlab.commands."):
    for command in importlib.import_module(module.name).commands:
        main.add_command(command)
