"""`simlab device list` and `run`."""

from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simlab.options import approver_option, db_option, flows_argument, inputs_option, json_option
from simlab.terminal import VERDICT_COLOURS, end_in_order, exit_code_for, say, say_json, warn

if TYPE_CHECKING:
    from recorder.records import Judgement
    from replayer.graduation.account import Account
    from replayer.graduation.page import Page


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
@flows_argument
@click.option("--device", "udid", required=True, metavar="UDID", help="The phone. None is ever assumed.")
@inputs_option
@click.option("--reason", default="", help="Why it is asked for; quoted on each card.")
@click.option("--page", is_flag=True, help="Answer on a page in a browser, which shows full screenshots.")
@click.option(
    "--promotion",
    type=click.Path(exists=True, path_type=Path),
    help="A promotion from elsewhere, or a folder.",
)
@click.option("--wda-port", type=click.IntRange(1, 65535), default=8100, help="WDA's port on the phone.")
@approver_option
@json_option
@db_option
@click.pass_context
def run_(
    ctx: click.Context,
    paths: tuple[Path, ...],
    udid: str,
    inputs: dict[str, str],
    reason: str,
    page: bool,
    promotion: Path | None,
    wda_port: int,
    approver: str | None,
    as_json: bool,
    db: Path,
) -> None:
    """Run promoted flows, asking at each one's start and before each step that is not marked harmless.

    All are checked before the first begins, and the first that does not pass ends the sitting.
    """
    from recorder.store import Store
    from replayer.flows.flow import load_flows
    from replayer.graduation.attended import run_attended
    from replayer.graduation.carrying import accept
    from replayer.graduation.clearance import cleared, refusals_audited
    from replayer.graduation.page import approval_page
    from replayer.graduation.parameters import require_declared
    from replayer.graduation.terminal import controlling_terminal

    flows = load_flows(paths)
    sitting = _Sitting(
        [each.task.name for each in flows], as_json, is_one=not flows[1:] and paths[0].is_file()
    )
    end_in_order()
    with ExitStack() as stack:  # The page outlasts the runs, but the phone's lock does not.
        with refusals_audited(flows[0], udid):
            require_declared("--input", inputs.items(), *(each.task for each in flows))
            terminal = stack.enter_context(controlling_terminal())
            for note in accept(promotion) if promotion else ():
                warn(note)
        values = [{name: inputs[name] for name in inputs if name in each.task.inputs} for each in flows]
        for each, own in zip(flows, values, strict=True):
            with refusals_audited(each, udid), cleared(each, udid, own, wda_port):
                pass
        with refusals_audited(flows[0], udid):
            store = stack.enter_context(Store.open(db, create=True))
            signer = terminal.unlock(approver)
        terminal.note_signals()
        sitting.page = stack.enter_context(approval_page(terminal)) if page else None
        try:
            for each, own in zip(flows, values, strict=True):
                with refusals_audited(each, udid), cleared(each, udid, own, wda_port) as clearance:
                    asked, gone = sitting.page or terminal, lambda: terminal.gone
                    run_attended(
                        clearance, store, signer, asked, reason=reason, on_account=sitting.tell, gone=gone
                    )
                if sitting.is_over:
                    break
        finally:
            sitting.sum_up()
        if sitting.page:
            sitting.page.linger()
    ctx.exit(exit_code_for(run["verdict"] for run in sitting.runs))


@dataclass(slots=True)
class _Sitting:
    names: list[str]
    as_json: bool
    is_one: bool
    page: "Page | None" = None
    runs: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_over(self) -> bool:
        """After a run that did not pass, nobody has looked at where it left the phone."""
        return len(self.runs) == len(self.names) or any(run["verdict"] != "passed" for run in self.runs)

    def tell(self, account: "Account") -> None:
        if judgement := account.judgement:
            name = self.names[len(self.runs)]
            ending = {"verdict": judgement.verdict, "code": judgement.code, "reason": judgement.reason}
            self.runs.append(
                {"id": account.session, "task": name, **ending, "steps": [*map(asdict, account.steps)]}
            )
            with suppress(OSError):  # The audit must get its end even if the terminal has been closed.
                if not self.as_json:
                    _print_ending(account, judgement, name)
        if self.page:
            self.page.show(account, is_last=self.is_over, sitting=() if self.is_one else self._lines())

    def sum_up(self) -> None:
        with suppress(OSError):
            if self.as_json and self.runs:
                say_json(
                    self.runs[0]
                    if self.is_one
                    else {"runs": self.runs, "not_run": self.names[len(self.runs) :]}
                )
            elif not (self.is_one or self.as_json):
                say("\n".join(["", *self._lines()]))

    def _lines(self) -> list[str]:
        verdicts = [run["verdict"] for run in self.runs] + ["not run"] * (len(self.names) - len(self.runs))
        tally = ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).items())
        return [*(f"{verdict:8} {name}" for verdict, name in zip(verdicts, self.names, strict=True)), tally]


def _print_ending(account: "Account", judgement: "Judgement", name: str) -> None:
    line = f"{judgement.verdict}  {name}  {account.session}  {judgement.reason}"
    say(line.rstrip(), VERDICT_COLOURS[judgement.verdict])
    if judgement.verdict != "passed":
        width = max((len(step.delivery) for step in account.steps), default=0)
        for step in account.steps:
            commands = f" ({', '.join(step.commands)})" if step.commands else ""
            say(f"  {step.delivery:{width}}  {step.title}: {step.action}{commands}")
    say(account.summary)


commands = [device]
