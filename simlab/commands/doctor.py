"""`simlab doctor` and `simlab clean`: what each kind of device needs, and what killed runs left there."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lab.private_files import write_private
from simlab.options import json_option
from simlab.terminal import ERROR, FAILED, say, say_json, warn

if TYPE_CHECKING:
    from lab.devices.provider import Finding

ALWAYS_THERE = "virtual"
EXTRAS = ("Web apps",)  # Findings about what many users never need.
KINDS = (ALWAYS_THERE, "docker", "apple")

on_option = click.option("--on", metavar="WHERE", help=f"Only this kind, instead of {', '.join(KINDS)}.")


@click.command()
@on_option
@click.option(
    "--selftest", is_flag=True, help="With --on apple: try a simulator, and time its reads and resets."
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="simlab-selftest.md",
    help="Where --selftest writes its report for a bug ticket.",
)
@json_option
@click.pass_context
def doctor(ctx: click.Context, on: str | None, selftest: bool, report: Path, as_json: bool) -> None:
    """Check each kind of device that sessions can run on, and say how to fix what is wrong."""
    from dataclasses import asdict

    from lab.devices.choose import provider_for

    if selftest and (on or "").partition(":")[0] != "apple":
        raise click.UsageError("--selftest tries an Apple simulator. Add --on apple.")
    if selftest and not (report.parent.is_dir() and os.access(report.parent, os.W_OK)):
        raise click.UsageError(f"--report: {report.parent} is not a folder that can be written to.")
    reports = []
    healthy = True
    for spec in [on] if on else KINDS:
        findings = provider_for(spec).diagnose()
        # A provider that does not exist on this machine says so and checks nothing more.
        available = len(findings) != 1 or findings[0].ok
        excused = not available and not on and spec != ALWAYS_THERE
        if not as_json:
            say(spec if available else f"{spec}: not available here")
            for finding in findings:
                _show(finding, excused=excused or finding.subject in EXTRAS)
        if selftest and available:
            findings += _selftest(spec, findings, report, quiet=as_json)
        healthy &= excused or all(finding.ok or finding.subject in EXTRAS for finding in findings)
        reports.append({"on": spec, "available": available, "findings": [*map(asdict, findings)]})
    if as_json:
        say_json({"ok": healthy, "places": reports})
    if not healthy:
        ctx.exit(FAILED)


@click.command()
@on_option
@click.option("--templates", is_flag=True, help="Also remove the Apple simulators kept to be cloned from.")
@json_option
@click.pass_context
def clean(ctx: click.Context, on: str | None, templates: bool, as_json: bool) -> None:
    """Remove the simulators, containers and processes that killed runs left. Live runs keep theirs."""
    from lab.devices.apple.provider import AppleProvider
    from lab.devices.choose import provider_for
    from lab.errors import DeviceError, Refused

    removed: list[str] = []
    failed = False
    for spec in [on] if on else KINDS:
        try:
            provider = provider_for(spec)
            removed += (
                provider.sweep(templates=templates)
                if isinstance(provider, AppleProvider)
                else provider.sweep()
            )
        except Refused:  # That kind does not exist on this machine.
            if on:
                raise
        except DeviceError as error:  # The other kinds can still be tidied.
            warn(f"Error: {error}")
            failed = True
    if as_json:
        say_json({"removed": removed})
    elif removed or not failed:
        say("\n".join(f"Removed {thing}" for thing in removed) or "Nothing was left behind.")
    if failed:
        ctx.exit(ERROR)


def _selftest(spec: str, checks: list["Finding"], report: Path, *, quiet: bool) -> list["Finding"]:
    from lab.batches.selftest import Selftest
    from lab.devices.apple.provider import AppleProvider

    test = Selftest(AppleProvider(spec.partition(":")[2]), tell=(lambda _: None) if quiet else _show)
    if not quiet:
        say("Self-test. It boots simulators, which can take several minutes.")
    try:
        test.run()
    finally:  # Someone who gives up on a hang needs the report most.
        write_private(report, test.report(checks))
        if not quiet:
            say(f"Report: {report}")
    return test.findings


def _show(finding: "Finding", *, excused: bool = False) -> None:
    mark, colour = ("ok", None) if finding.ok else ("-", None) if excused else ("FAIL", "red")
    say(f"  {mark:<4}  {finding.subject}: {finding.detail}", colour)
    if finding.remedy and not finding.ok:
        say(f"        {finding.remedy}")


commands = [doctor, clean]
