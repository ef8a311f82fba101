"""`simlab device list` and `run`."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import click

from simlab.commands.flow import FILE, end_in_order
from simlab.commands.graduation import approver_option, flow_argument, input_option
from simlab.terminal import (
    VERDICT_COLOURS,
    db_option,
    exit_code_for,
    json_option,
    say,
    say_json,
    warn,
)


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
    from replayer.graduation.card import Attendant
    from replayer.graduation.clearance import cleared, refusals_audited
    from replayer.graduation.parameters import named_values
    from replayer.graduation.promoting import accept
    from replayer.graduation.terminal import controlling_terminal

    loaded = load_flow(path)
    end_in_order()
    with refusals_audited(loaded, udid), ExitStack() as stack:
        values = dict(named_values("--input", inputs, loaded.task))
        terminal = stack.enter_context(controlling_terminal())
        if promotion:
            accept(promotion)
        clearance = stack.enter_context(cleared(loaded, udid, values, wda_port))
        store = stack.enter_context(Store.open(db, create=True))
        signer = terminal.unlock(approver)
        attendant: Attendant = terminal
        if page:
            from replayer.graduation.page import approval_page

            attendant = stack.enter_context(approval_page(terminal))
        session = run_attended(clearance, store, signer, attendant, reason=reason)
    judgement = session.judgement
    assert judgement is not None
    if as_json:
        ending = {"verdict": judgement.verdict, "code": judgement.code, "reason": judgement.reason}
        say_json({"id": session.start.id, "task": session.start.name, **ending})
    else:
        line = f"{judgement.verdict}  {session.start.name}  {session.start.id}  {judgement.reason}"
        say(line.rstrip(), VERDICT_COLOURS[judgement.verdict])
    ctx.exit(exit_code_for([judgement.verdict]))


commands = [device]
