"""`simlab flow vet`, `promote`, `revoke`, `status`, `keygen` and `trust`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from lab.errors import BadInput, Refused
from simlab.commands.flow import flow, place_option
from simlab.terminal import (
    FAILED,
    FILE,
    VERDICT_COLOURS,
    db_option,
    end_in_order,
    exit_code_for,
    json_option,
    say,
    say_json,
)

if TYPE_CHECKING:
    from replayer.graduation.listing import Standing

STATUS_COLOURS = {"promoted": "green", "vetted": "blue", "expired": "yellow", "revoked": "red"}

flow_argument = click.argument("path", metavar="FLOW", type=FILE)
input_option = click.option(
    "--input", "inputs", multiple=True, metavar="NAME=VALUE", help="An input's value."
)
approver_option = click.option("--approver", metavar="NAME", help="Whose key signs, if there are several.")


@flow.command()
@flow_argument
@place_option
@click.option("--runs", type=click.IntRange(3, 1000), default=5, help="How many times to replay it.")
@input_option
@click.option("--locale", metavar="LOCALE", help="That of the phones it is meant for, such as en_GB.")
@click.option("--seed", type=int, default=0, help="Sets a virtual phone's sample data.")
@json_option
@db_option
@click.pass_context
def vet(
    ctx: click.Context,
    path: Path,
    on: str | None,
    runs: int,
    inputs: tuple[str, ...],
    locale: str | None,
    seed: int,
    as_json: bool,
    db: Path,
) -> None:
    """Replay a flow on clean simulators, as evidence for its promotion.

    Every run counts for good, one that fails or is interrupted too.
    """
    from lab.batches.assignment import Assignment
    from lab.batches.session_run import check_ready
    from lab.devices.choose import prepared_slot
    from lab.tasks.config import load_config
    from recorder.store import Store
    from replayer.flows.flow import load_flow
    from replayer.graduation import vetting
    from replayer.graduation.listing import standing_of
    from replayer.graduation.parameters import named_values
    from replayer.graduation.plan import require_fit

    config = load_config()
    loaded, device_spec = load_flow(path, config), on or config.on or "virtual"
    require_fit(loaded.task)
    task = loaded.task.with_inputs(dict(named_values("--input", inputs, loaded.task)))
    check_ready(task, "script")
    vetting.require_own_devices(device_spec)
    pattern = Assignment(task=task, on=device_spec, seed=seed, locale=locale)
    end_in_order()
    with prepared_slot(device_spec, pattern.needs) as slot, Store.open(db, create=True) as store:
        for number, run in enumerate(vetting.vet(loaded, pattern, slot, store, runs), 1):
            reason = run.result.reason if run.result else ""
            if not as_json:
                line = f"Run {number} of {runs}  {run.attempt.session}  {run.verdict}  {reason}"
                say(line.rstrip(), VERDICT_COLOURS.get(run.verdict))
    standing = standing_of(loaded.hash, loaded.task.name)
    if as_json:
        say_json(_as_json(standing))
    elif standing.status == "draft":
        say(f"{task.name} is not vetted. {standing.why} Mend the flow or the app, then vet again.")
    else:
        apps = " ".join(f"--app {app}" for app in (run.result.apps if run.result else ()))
        say(f"{task.name} is {standing.status}. {standing.why}")
        say(f"Next: simlab flow promote {path} {apps} --device UDID")
        say("`simlab device list` prints each phone's UDID.")
    ctx.exit(exit_code_for([run.verdict]) or (FAILED if standing.status == "draft" else 0))


@flow.command()
@flow_argument
@click.option("--app", "apps", multiple=True, metavar="BUNDLE_ID", help="An app that may be in front.")
@click.option("--device", "devices", multiple=True, metavar="UDID", help="A phone that it may run on.")
@click.option(
    "--allow", multiple=True, metavar="NAME=VALUE", help="A value for an input; by default, as vetted."
)
@click.option("--pattern", multiple=True, metavar="NAME=REGEX", help="Allow an input every whole match.")
@click.option("--days", type=click.IntRange(1, 30), default=7, help="How long the promotion lasts.")
@click.option("-o", "--out", type=FILE, help="Also write the promotion, for another machine.")
@approver_option
@db_option
def promote(
    path: Path,
    apps: tuple[str, ...],
    devices: tuple[str, ...],
    allow: tuple[str, ...],
    pattern: tuple[str, ...],
    days: int,
    out: Path | None,
    approver: str | None,
    db: Path,
) -> None:
    """Review every step of a vetted flow, and sign that it may be run, attended, on the given phones."""
    from lab.private_files import write_private
    from recorder.store import Store
    from replayer.flows.flow import load_flow
    from replayer.graduation.approvers import key_holder
    from replayer.graduation.listing import standing_of
    from replayer.graduation.parameters import allows, read_domains
    from replayer.graduation.promoting import Terms, issue, prepare
    from replayer.graduation.review import review
    from replayer.graduation.terminal import controlling_terminal

    loaded = load_flow(path)
    terms = Terms(apps=apps, devices=devices, domains=read_domains(allow, pattern, loaded.task), days=days)
    if out and (out.exists() or not out.parent.is_dir()):
        raise BadInput(f"{out} exists already, or its folder does not. Name a new file.")
    with Store.open(db, readonly=True) as store:
        reviewer = key_holder(approver)
        draft = prepare(loaded, store, terms, reviewer)
        with controlling_terminal() as terminal:
            signed = issue(review(draft, store, terminal), terminal.unlock(reviewer))
    if out:
        write_private(out, signed.model_dump_json(indent=2))
    standing = standing_of(loaded.hash, loaded.task.name)
    say(f"{standing.name} is {standing.status}. {standing.why}")
    needed = "".join(
        f" --input {name}=VALUE"
        for name, value in loaded.task.inputs.items()
        if value is None or not allows(signed.promotion.domains[name], value)
    )
    say(f"Next: simlab device run {path} --device {devices[0]}{needed}")


@flow.command()
@click.argument("which", metavar="FLOW")
@click.option("--reason", default="", help="For the record.")
def revoke(which: str, reason: str) -> None:
    """End a flow's promotions on this machine, for a run that is under way too.

    FLOW is its file, its name, or the start of its hash. Earlier versions of that name are revoked with it.
    """
    from replayer.graduation import promoting
    from replayer.graduation.listing import standings

    named = _standings_of(which)
    names = {each.name for each in named}
    for standing in {each.hash: each for each in (*standings(), *named) if each.name in names}.values():
        promoting.revoke(standing, reason)
        note = (
            ""
            if standing.promotion
            else " It had no promotion here, and none signed until now will be taken."
        )
        say(f"Revoked {standing.name} ({standing.hash[:12]}).{note}")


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
        say_json({"flows": [_as_json(each) for each in found]})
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


@flow.command()
@click.argument("name")
def keygen(name: str) -> None:
    """Make an approver's signing key. The first on a machine is trusted at once."""
    from replayer.graduation import approvers
    from replayer.graduation.terminal import controlling_terminal

    approvers.require_no_key(name)
    with controlling_terminal() as terminal:
        passphrase = terminal.passphrase(
            f"New passphrase ({approvers.SHORTEST_PASSPHRASE} characters or more): "
        )
        approvers.require_long_enough(passphrase)
        if terminal.passphrase("The same again: ") != passphrase:
            raise BadInput("The two passphrases differ. No key was made.")
    made = approvers.make_key(name, passphrase)
    command = f"simlab flow trust {name} {made.public_key}"
    if approvers.roster():
        say(f"Made a key for {name}. It counts once a trusted approver runs:\n{command}")
    else:
        approvers.trust(name, made.public_key, by=None)
        say(f"Made a key for {name}, whom this machine now trusts. For another machine:\n{command}")


@flow.command()
@click.argument("name", required=False)
@click.argument("public_key", required=False)
@click.option("--remove", is_flag=True, help="Stop trusting NAME, which voids the promotions they signed.")
@approver_option
def trust(name: str | None, public_key: str | None, remove: bool, approver: str | None) -> None:
    """List the trusted approvers, or add or remove one with a trusted approver's passphrase."""
    from replayer.graduation import approvers
    from replayer.graduation.terminal import controlling_terminal

    if name is None and not remove:
        lines = [f"{each}  {key}" for each, key in approvers.roster().items()]
        say("\n".join(lines) or "Nobody is trusted yet. `simlab flow keygen NAME` makes the first key.")
        return
    if name is None or remove == bool(public_key):
        raise click.UsageError("Give NAME and PUBLIC_KEY, or NAME and --remove.")
    if public_key:
        approvers.require_trustable(name, public_key)
    with controlling_terminal() as terminal:
        by = terminal.unlock(approver)
    if public_key:
        approvers.trust(name, public_key, by=by)
    else:
        approvers.distrust(name, by=by)
    say(f"{name} is {'now' if public_key else 'no longer'} trusted.")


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
        f"{day_of(run.attempt.at)}  {run.attempt.session}  {run.verdict} on {run.attempt.conditions}"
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


def _as_json(standing: "Standing") -> dict[str, object]:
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
