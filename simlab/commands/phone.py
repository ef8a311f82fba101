"""`simlab phone`."""

import click


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def phone(options: tuple[str, ...]) -> None:
    """Serve one virtual phone and print its URL."""
    from lab.virtual.command import main  # It parses its own options, so that it can start without click.

    main(list(options))


commands = [phone]
