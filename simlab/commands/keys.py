"""`simlab flow keygen` and `trust`."""

import click

from lab.errors import BadInput
from simlab.commands.flow import flow
from simlab.options import approver_option
from simlab.terminal import say


@flow.command()
@click.argument("name")
@click.option(
    "--machine", is_flag=True, help="Print this machine's key, which only vouches for vetting runs."
)
def keygen(name: str, machine: bool) -> None:
    """Make an approver's signing key. The first on a machine is trusted at once."""
    from replayer.graduation import approvers, machines
    from replayer.graduation.terminal import controlling_terminal

    if machine:
        say(f"An approver can trust it with:\nsimlab flow trust {name} {machines.own_public_key()}")
        return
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
@click.option("--remove", is_flag=True, help="Stop trusting NAME, which voids what they signed.")
@approver_option
def trust(name: str | None, public_key: str | None, remove: bool, approver: str | None) -> None:
    """List the trusted approvers and machines, or add or remove one with a trusted approver's passphrase."""
    from replayer.graduation import approvers
    from replayer.graduation.terminal import controlling_terminal

    if name is None and not remove:
        lines = [f"{each}  {key}" for each, key in (approvers.roster() | approvers.roster("machine")).items()]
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


commands: list[click.Command] = []  # These belong to the `flow` group.
