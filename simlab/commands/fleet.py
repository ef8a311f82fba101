"""`simlab scheduler`, `worker` and `certificates`: the parts of a fleet."""

import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from simlab.options import FOLDER, PORT, tls_option
from simlab.terminal import say, warn

HERE = "tls://127.0.0.1:8786"


@click.command()
@click.argument("address", default=HERE)
@tls_option
def scheduler(address: str, tls: Path | None) -> None:
    """Run the scheduler through which `simlab run --cluster` finds its workers.

    ADDRESS is where to listen, by default tls://127.0.0.1:8786. It is printed first, with its real
    port if you give 0. If this user has no certificates yet, they are made.
    """
    import asyncio

    from lab.batches.fleet.address import Address
    from lab.batches.fleet.certificates import certificates_in

    wanted, certificates = Address.parse(address), certificates_in(tls)
    from lab.batches.fleet.network import scheduler_at

    if wanted.tls and tls is None and not certificates.folder.exists():
        certificates.make()

    async def serve() -> None:
        async with scheduler_at(wanted, certificates, lambda who, did: say(f"Worker at {who} {did}")) as own:
            say(str(own))
            if own.tls:
                warn(f"Whoever holds {certificates.folder} can run code on this fleet.")
            else:
                warn("Without TLS, every user of this machine can run code as you.")
            await asyncio.Event().wait()

    _until_stopped(serve())


@click.command()
@click.argument("address", default=HERE)
@click.option(
    "--on",
    multiple=True,
    metavar="PLACE",
    help="virtual, docker, apple[:MODEL] or a WDA's URL. By default apple on a Mac, else virtual.",
)
@click.option("-j", "--jobs", "slots", type=int, metavar="N", help="Sessions at once; by default what fits.")
@click.option("--name", metavar="NAME", help="For messages and recordings; by default the host's name.")
@click.option("--port", type=PORT, default=0, help="For the scheduler to connect to.")
@tls_option
def worker(
    address: str, on: tuple[str, ...], slots: int | None, name: str | None, port: int, tls: Path | None
) -> None:
    """Offer this machine's devices to the scheduler at ADDRESS, by default tls://127.0.0.1:8786."""
    import socket

    from lab.batches.fleet.address import Address
    from lab.batches.fleet.certificates import certificates_in

    fleet = Address.parse(address)
    from lab.batches.fleet.worker import FleetWorker, offer_of

    specs = on or ["apple" if sys.platform == "darwin" else "virtual"]
    offer = offer_of(name or socket.gethostname(), specs, slots)
    _until_stopped(FleetWorker(offer, say).serve(fleet, certificates_in(tls), port))


@click.command()
@click.argument("folder", type=FOLDER, required=False)
def certificates(folder: Path | None) -> None:
    """Make the certificates that let machines into a fleet, in FOLDER or as this user's own."""
    from lab.batches.fleet.certificates import certificates_in

    made = certificates_in(folder)
    made.make()
    say(str(made.folder))
    warn("Copy this folder to each machine, and name it with --tls. Whoever holds it can run code on all.")


def _until_stopped(serving: Coroutine[Any, Any, None]) -> None:
    import asyncio

    async def serve() -> None:
        task = asyncio.create_task(serving)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(serve())


commands = [scheduler, worker, certificates]
