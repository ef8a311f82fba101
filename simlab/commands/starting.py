"""Starting a project: `init` and `schema`."""

import json
from pathlib import Path

import click

from simlab.options import FOLDER
from simlab.terminal import say

STARTER = Path(__file__).parents[1] / "starter"
SUITE = Path(__file__).parents[1] / "suite"
KINDS = ("task", "config")


@click.command()
@click.argument("folder", type=FOLDER, default=".")
@click.option("--suite", is_flag=True, help="Also write 30 tasks for comparing agents.")
def init(folder: Path, suite: bool) -> None:
    """Write a commented starter task and config. Files of yours are never overwritten."""
    files = {"simlab.yaml": STARTER / "simlab.yaml", "tasks/bold-text.yaml": STARTER / "task.yaml"}
    files |= {f"suite/{each.name}": each for each in sorted(SUITE.glob("*.yaml")) if suite}
    for name, source in files.items():
        path = folder / name
        if path.exists():
            say(f"Kept {path}")
        else:
            _write(path, source.read_text(encoding="utf-8"))
    for kind in KINDS:
        _write(folder / ".simlab" / f"{kind}.schema.json", _schema_text(kind))
    then = "" if folder == Path() else f"cd {folder}, then "
    say(f"\nNext: {then}simlab run {'suite' if suite else 'tasks'}/")


@click.command()
@click.argument("kind", type=click.Choice(KINDS), default="task")
def schema(kind: str) -> None:
    """Print the JSON Schema of task files, or of simlab.yaml, for an editor."""
    click.echo(_schema_text(kind), nl=False)


def _schema_text(kind: str) -> str:
    from lab.tasks.config import Config
    from lab.tasks.schema import json_schema
    from lab.tasks.task import Task

    return json.dumps(json_schema(Task if kind == "task" else Config), indent=1) + "\n"


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    say(f"Wrote {path}")


commands = [init, schema]
