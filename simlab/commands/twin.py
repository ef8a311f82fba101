"""`simlab twin`."""

import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lab.screens.privacy.terminal import plain
from lab.wording import counted
from simlab.options import FILE, db_option, json_option
from simlab.terminal import say, say_json, warn

if TYPE_CHECKING:
    from lab.virtual.twin.coverage import Coverage

MOST_GAPS_SHOWN = 4


@click.group()
def twin() -> None:
    """Rebuild an app from its recordings, to run anywhere."""


@twin.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("-o", "--output", type=FILE, required=True, help="The twin to write, such as shop.twin.")
@click.option("--app", metavar="BUNDLE_ID", help="Take only the sessions of this app.")
@json_option
@db_option
def build(sources: tuple[str, ...], output: Path, app: str | None, as_json: bool, db: Path) -> None:
    """Merge recordings of one app into a twin.

    A SOURCE is a session, a batch, "last" for the last batch, or a script of saved page sources: a YAML file,
    or a folder with a twin.yaml.
    """
    from lab.virtual.twin.coverage import Coverage
    from recorder.store import Store
    from replayer.twins.building import build_twin

    scripts = [source for source in sources if not source.isalnum() or Path(source, "twin.yaml").is_file()]
    names = [source for source in sources if source not in scripts]
    with Store.open(db, readonly=True) if names else nullcontext() as store:
        built = build_twin(output, store, names, [Path(script) for script in scripts], app)
    for warning in built.warnings:
        warn(warning)
    coverage = Coverage(built.graph)
    if as_json:
        return say_json(_described(coverage) | {"warnings": built.warnings})
    say(_headline(coverage, output))
    if any(edge.gesture.secret for state in built.graph.states for edge in state.edges):
        say("It takes each secret's present value for the one that was recorded, and accepts no other.")
    return say(f"Run on it with: simlab run TASK --on {shlex.quote(f'twin:{output}')}")


@twin.command()
@click.argument("file", type=FILE)
@json_option
def show(file: Path, as_json: bool) -> None:
    """List a twin's screens, and the controls that no recording has tried."""
    from lab.devices.twin import opened_twin
    from lab.virtual.twin.coverage import Coverage

    with opened_twin(file) as archive:
        coverage = Coverage(archive.graph)
    if as_json:
        return say_json(_described(coverage))
    say(_headline(coverage, file))
    for screen in coverage.places.values():
        gaps = screen.gaps
        say(f"\n{len(screen.controls) - len(gaps):>4}/{len(screen.controls):<4} {plain(screen.name)}")
        if gaps:
            more = f" and {len(gaps) - MOST_GAPS_SHOWN} more" if gaps[MOST_GAPS_SHOWN:] else ""
            say(f"{'':10}not recorded: {plain(', '.join(gaps[:MOST_GAPS_SHOWN]))}{more}")
    if coverage.covered < coverage.controls:
        say(f"\nTo record the rest: simlab run TASK --on apple --agent {shlex.quote(f'explore:{file}')}")
    return None


def _headline(coverage: "Coverage", path: Path) -> str:
    graph = coverage.graph
    return (
        f"{path}: a twin of {plain(graph.app)}, from {counted(len(graph.sources), 'recording')}.\n"
        f"{counted(len(coverage.places), 'screen')} in {counted(coverage.states, 'state')}, "
        f"{counted(coverage.actions, 'action')}; {coverage.covered} of {coverage.controls} controls recorded."
    )


def _described(coverage: "Coverage") -> dict[str, object]:
    from lab.virtual.twin.graph import describe

    graph = coverage.graph
    screens = [
        {
            "title": screen.name,
            "states": screen.states,
            "actions": list(dict.fromkeys(describe(edge.gesture) for edge in screen.edges)),
            "not_recorded": screen.gaps,
        }
        for screen in coverage.places.values()
    ]
    return {
        "app": graph.app,
        "app_version": graph.app_version,
        "sources": [{"id": each.id, "task": each.name, "device": each.device} for each in graph.sources],
        "states": coverage.states,
        "actions": coverage.actions,
        "controls": coverage.controls,
        "covered": coverage.covered,
        "screens": screens,
    }


commands = [twin]
