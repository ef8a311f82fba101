"""`simlab device list` and `run`."""

from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from simlab.commands.graduation import approver_option, flow_argument, input_option
from simlab.terminal import (
    FILE,
    VERDICT_COLOURS,
    db_option,
    end_in_order,
    exit_code_for,
    json_option,
    say,
    say_json,
    warn,
)

if TYPE_CHECKING:
    from replayer.graduation.account import Account


@click.group()
def device() -> None:
    """Run a promoted flow on a physical phone, with a person approving."""


@device.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the phones and rehearsal devices that this machine knows of."""
    from lab.devices.phones.inventory import take_inventory

    found = take_inventory()
    if as_json:
        devices = [asdict(phone) | {"reachable": phone.reachable} for phone in found.phones]
        say_json({"devices": devices, "problems": found.problems})
        return
    for phone in found.phones:
        facts = (phone.udid, phone.kind, phone.model, phone.os, f"(from {', '.join(phone.sources)})")
        say("  ".join(filter(None, facts)) + ("" if phone.reachable else "  not connected"))
    if not found.phones:
        say("No phone is connected. `simlab phone --as-device` starts a rehearsal device.")
    for problem in found.problems:
        warn(f"Note: {problem}")


@device.command("run")
@flow_argument
@click.option("--device", "udid", required=True, metavar="UDID", help="The phone. None is ever assumed.")
@input_option
@click.option("--reason", default="", help="Why it is asked for; quoted on each card.")
@click.option("--page", is_flag=True, help="Answer on a page in a browser, which shows full screenshots.")
@click.option("--promotion", type=FILE, help="A promotion that was signed on another machine.")
@click.option("--wda-port", type=click.IntRange(1, 65535), default=8100, help="WDA's port on the phone.")
@approver_option
@json_option
@db_option
@click.pass_context
def run_(
    ctx: click.Context,
    path: Path,
    udid: str,
    inputs: tuple[str, ...],
    reason: str,
    page: bool,
    promotion: Path | None,
    wda_port: int,
    approver: str | None,
    as_json: bool,
    db: Path,
) -> None:
    """Run a promoted flow, asking at the start and before each step that is not marked harmless."""
    from recorder.store import Store
    from replayer.flows.flow import load_flow
    from replayer.graduation.attended import run_attended
    from replayer.graduation.clearance import cleared, refusals_audited
    from replayer.graduation.parameters import named_values
    from replayer.graduation.promoting import accept
    from replayer.graduation.terminal import controlling_terminal

    loaded = load_flow(path)
    end_in_order()
    with ExitStack() as talking:  # The page outlasts the run, but the phone's lock does not.
        with refusals_audited(loaded, udid), ExitStack() as running:
            values = dict(named_values("--input", inputs, loaded.task))
            terminal = talking.enter_context(controlling_terminal())
            if promotion:
                accept(promotion)
            clearance = running.enter_context(cleared(loaded, udid, values, wda_port))
            store = running.enter_context(Store.open(db, create=True))
            signer = terminal.unlock(approver)
            terminal.note_signals()
            browser = None
            if page:
                from replayer.graduation.page import approval_page

                browser = talking.enter_context(approval_page(terminal))

            def tell(account: "Account") -> None:
                if browser:
                    browser.show(account)
                with suppress(OSError):  # The audit must get its end even if the terminal has been closed.
                    _print_ending(account, loaded.task.name, as_json)

            session = run_attended(
                clearance,
                store,
                signer,
                browser or terminal,
                reason=reason,
                on_account=tell,
                gone=lambda: terminal.gone,
            )
        if browser:
            browser.linger()
    assert session.judgement is not None
    ctx.exit(exit_code_for([session.judgement.verdict]))


def _print_ending(account: "Account", name: str, as_json: bool) -> None:
    if (judgement := account.judgement) is None:
        return
    if as_json:
        ending = {"verdict": judgement.verdict, "code": judgement.code, "reason": judgement.reason}
        say_json({"id": account.session, "task": name, **ending, "steps": list(map(asdict, account.steps))})
        return
    line = f"{judgement.verdict}  {name}  {account.session}  {judgement.reason}"
    say(line.rstrip(), VERDICT_COLOURS[judgement.verdict])
    if judgement.verdict != "passed":
        width = max((len(step.delivery) for step in account.steps), default=0)
        for step in account.steps:
            commands = f" ({', '.join(step.commands)})" if step.commands else ""
            say(f"  {step.delivery:{width}}  {step.title}: {step.action}{commands}")
    say(account.summary)


commands = [device]
