"""`simlab phone`."""

from contextlib import ExitStack

import click


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def phone(options: tuple[str, ...]) -> None:
    """Serve one virtual phone and print its URL."""
    from lab.devices.phones.rehearsal import announced
    from lab.screens.privacy.key import redaction_key
    from lab.virtual.command import main  # It parses its own options, so that it can start without click.

    with ExitStack() as stack:
        code = main(list(options), lambda udid, url: stack.enter_context(announced(udid, url)), redaction_key)
    raise SystemExit(code)


commands = [phone]
