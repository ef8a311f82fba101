"""Starting a project: `init` and `schema`."""

import json
from pathlib import Path

import click

from simlab.terminal import say

STARTER = Path(__file__).parents[1] / "starter"
KINDS = ("task", "config")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a commented starter task and config. Files of yours are never overwritten."""
    for name, source in (("simlab.yaml", "simlab.yaml"), ("tasks/bold-text.yaml", "task.yaml")):
        path = folder / name
        if path.exists():
            say(f"Kept {path}")
        else:
            _write(path, (STARTER / source).read_text(encoding="utf-8"))
    for kind in KINDS:
        _write(folder / ".simlab" / f"{kind}.schema.json", _schema_text(kind))
    say(f"\nNext: {'' if folder == Path() else f'cd {folder}, then '}simlab run tasks/")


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
