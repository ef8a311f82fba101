"""`simlab flow promote`, `revoke`, `accept` and `status`."""

import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lab.errors import BadInput, Refused
from lab.wording import counted
from simlab.commands.flow import flow
from simlab.options import (
    ANY_PATH,
    EXISTING_FILE,
    FOLDER,
    approver_option,
    db_option,
    flows_argument,
    json_option,
)
from simlab.terminal import FAILED, say, say_json, warn

if TYPE_CHECKING:
    from replayer.flows.flow import Flow
    from replayer.graduation.listing import Standing
    from replayer.graduation.records import Promotion

STATUS_COLOURS = {"promoted": "green", "vetted": "blue", "expired": "yellow", "revoked": "red"}


@flow.command()
@flows_argument
@click.option("--app", "apps", multiple=True, metavar="BUNDLE_ID", help="An app that may be in front.")
@click.option("--device", "devices", multiple=True, metavar="UDID", help="A phone that they may run on.")
@click.option(
    "--allow", multiple=True, metavar="NAME=VALUE", help="A value for an input; by default, as vetted."
)
@click.option("--pattern", multiple=True, metavar="NAME=REGEX", help="Allow an input every whole match.")
@click.option("--may-change", multiple=True, metavar="TEXT|id:ID", help="What may change while a card waits.")
@click.option("--days", type=click.IntRange(1, 30), default=7, help="How long a promotion lasts.")
@click.option("--evidence", type=EXISTING_FILE, help="Vetting that was done on a trusted machine.")
@click.option("--page", is_flag=True, help="Review on a page in a browser, with full screenshots.")
@click.option("-o", "--out", type=ANY_PATH, help="Also write the promotions into this folder or .json file.")
@approver_option
@db_option
def promote(
    paths: tuple[Path, ...],
    allow: tuple[str, ...],
    pattern: tuple[str, ...],
    evidence: Path | None,
    page: bool,
    out: Path | None,
    approver: str | None,
    db: Path,
    **given: Any,
) -> None:
    """Review vetted flows, and sign that they may be run, attended, on the given phones.

    A flow that has been promoted before keeps its terms, and shows only what has changed.
    """
    from lab.private_files import write_private
    from recorder.store import Store
    from replayer.flows.flow import load_flows
    from replayer.graduation import carrying, promoting, sheets
    from replayer.graduation.approvers import key_holder
    from replayer.graduation.card import Section, inert
    from replayer.graduation.evidence import accept_evidence
    from replayer.graduation.page import approval_page
    from replayer.graduation.parameters import read_domains
    from replayer.graduation.review import review
    from replayer.graduation.terminal import controlling_terminal

    flows = load_flows(paths)
    terms = promoting.Terms(domains=read_domains(allow, pattern, *(each.task for each in flows)), **given)
    file = out if out and out.suffix and not out.is_dir() else None
    if file and (file.exists() or not file.parent.is_dir() or flows[1:]):
        raise BadInput(f"{out} exists already, lacks its folder, or is for several flows. Name a folder.")
    reviewer, drafts = key_holder(approver), []
    with Store.open(db, readonly=not evidence, create=bool(evidence)) as store:
        if evidence:
            accept_evidence(evidence, store)
        for each in flows:
            try:
                drafts.append(promoting.prepare(each, store, terms, reviewer))
            except Refused as error:
                if len(flows) == 1:
                    raise
                warn(f"Left out {each.task.name}: {error}")
        if not drafts:
            raise Refused("None of the flows can be promoted.", code="not_vetted")
        promoting.require_all_used(terms.apps, drafts)
        with controlling_terminal() as terminal:
            with approval_page(terminal) if page else nullcontext(terminal) as asked:
                accepted = review(drafts, store, asked)
            if not accepted:
                raise Refused("Nothing was promoted.", code="not_approved")
            names = Section("Flows", (", ".join(each.name for each in accepted),))
            terminal.show("What you sign", inert(names, *sheets.limits(accepted)), None)
            signer = terminal.unlock(reviewer)
    for signed in [promoting.issue(each, signer) for each in accepted]:
        if file:
            write_private(file, signed.model_dump_json(indent=2))
        elif out:
            carrying.write_into(out, signed)
    say(f"Promoted {len(accepted)} of {counted(len(flows), 'flow')}.")
    say(f"Next: {_run_command(paths, flows, accepted)}")
    if len(accepted) < len(flows):
        raise click.exceptions.Exit(FAILED)


def _run_command(paths: tuple[Path, ...], flows: list["Flow"], promotions: list["Promotion"]) -> str:
    from replayer.graduation.parameters import allows

    tasks = {each.hash: each.task for each in flows}
    needed = {
        f" --input {name}=VALUE": None
        for each in promotions
        for name, value in tasks[each.flow].inputs.items()
        if value is None or not allows(each.domains[name], value)
    }
    words = ["simlab", "device", "run", *map(str, paths), "--device", promotions[0].devices[0]]
    return shlex.join(words) + "".join(needed)


@flow.command()
@click.argument("which", metavar="FLOW")
@click.option("--reason", default="", help="For the record.")
@click.option("-o", "--out", type=FOLDER, help="Also sign it, and write it into this folder for others.")
@approver_option
def revoke(which: str, reason: str, out: Path | None, approver: str | None) -> None:
    """End a flow's promotions, for a run that is under way too.

    FLOW is its file, its name, or the start of its hash. Earlier versions of that name are revoked with it.
    """
    from replayer.graduation import carrying, promoting
    from replayer.graduation.listing import standings
    from replayer.graduation.records import SignedRevocation
    from replayer.graduation.terminal import controlling_terminal

    named, made = _standings_of(which), []
    names = {each.name for each in named}
    for standing in {each.hash: each for each in (*standings(), *named) if each.name in names}.values():
        made.append(promoting.revoke(standing, reason))
        note = " It had no promotion here, and none signed until now will be taken." * (
            not standing.promotion
        )
        say(f"Revoked {standing.name} ({standing.hash[:12]}).{note}")
    if out:  # It holds here already, whatever becomes of the passphrase.
        with controlling_terminal() as terminal:
            signer = terminal.unlock(approver)
        for each in made:
            carrying.write_into(out, SignedRevocation(revocation=each, signature=signer.sign(each)))
        say(f"Signed, in {out}. Other machines take it with: simlab flow accept {out}")


@flow.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@db_option
def accept(paths: tuple[Path, ...], db: Path) -> None:
    """Take in evidence files, and promotions and revocations or folders of them, that others have signed."""
    from zipfile import is_zipfile

    from recorder.store import Store
    from replayer.graduation import carrying
    from replayer.graduation.evidence import accept_evidence

    for path in paths:
        if path.is_file() and is_zipfile(path):
            with Store.open(db, create=True) as store:
                say(f"Took {counted(accept_evidence(path, store), 'new run')} from {path}.")
        else:
            for note in carrying.accept(path):
                warn(note)
            say(f"Took what {path} holds.")
    say("`simlab flow status` says where each flow stands.")


@flow.command()
@click.argument("which", metavar="[FLOW]", required=False)
@json_option
def status(which: str | None, as_json: bool) -> None:
    """List flows as draft, vetted, promoted, expired or revoked.

    With FLOW (a file, a name or the start of a hash), also show its runs, terms and history.
    """
    from replayer.graduation.listing import standings

    found = _standings_of(which) if which else standings()
    if as_json:
        say_json({"flows": [standing_as_json(each) for each in found]})
        return
    width = max((len(each.name) for each in found), default=0)
    for each in found:
        say(
            f"{each.name:{width}}  {each.hash[:12]}  {each.status:8}  {each.why}",
            STATUS_COLOURS.get(each.status),
        )
        for line in _details(each) if which else ():
            say(f"  {line}")
    if not found:
        say("No flow has been vetted yet. `simlab flow vet FLOW` does that.")


def _standings_of(which: str) -> list["Standing"]:
    from replayer.graduation.listing import standing_of, standings

    if Path(which).is_file():
        from replayer.flows.flow import load_flow

        loaded = load_flow(which)
        return [standing_of(loaded.hash, loaded.task.name)]
    found = [
        each for each in standings() if each.name == which or (len(which) > 5 and each.hash.startswith(which))
    ]
    if not found:
        raise Refused(
            f"{which} is no file, and no flow's name or hash. `simlab flow status` lists the flows."
        )
    return found


def _details(standing: "Standing") -> list[str]:
    from replayer.graduation.listing import day_of, history

    lines = [
        f"{day_of(run.attempt.at)}  {run.attempt.session}  {run.verdict} "
        f"on {run.attempt.conditions}{run.vouched}"
        for run in standing.runs
    ]
    if promotion := standing.promotion:
        lines += [f"Apps: {', '.join(promotion.apps)}", f"Devices: {', '.join(promotion.devices)}"]
        lines += [f"Input {name}: {domain}" for name, domain in promotion.domains.items()]
        lines += [f"{'harmless' if each.harmless else 'asks':8}  {each.action}" for each in promotion.steps]
    for each in reversed(history(standing.hash, limit=20)):
        by = f"by {each.approver}" if each.outcome in ("promoted", "revoked") else ""
        facts = (day_of(each.at), each.session, each.outcome, by, each.action, each.reason)
        lines.append("  ".join(filter(None, facts)))
    return lines


def standing_as_json(standing: "Standing") -> dict[str, object]:
    from replayer.graduation.listing import audit, history

    return {
        "name": standing.name,
        "hash": standing.hash,
        "status": standing.status,
        "why": standing.why,
        "runs": [run.attempt.model_dump(mode="json") | {"verdict": run.verdict} for run in standing.runs],
        "promotion": standing.promotion and standing.promotion.model_dump(mode="json"),
        "decisions": [each.model_dump(mode="json") for each in audit(standing.hash)],
        "history": [each.model_dump(mode="json") for each in history(standing.hash)],
    }


commands: list[click.Command] = []  # These belong to the `flow` group.
