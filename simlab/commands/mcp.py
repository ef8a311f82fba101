"""`simlab mcp`: the lab as an MCP server."""

import signal
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simlab.options import (
    ANY_PATH,
    PLACES,
    PORT,
    db_option,
    first_given,
    inputs_option,
    require_remote_allowed,
)
from simlab.terminal import say, warn

if TYPE_CHECKING:
    from simlab.mcp.host import Host

HTTP_OPTIONS = ("address", "port", "allow_remote", "allow_hosts", "idle")
POLL_SECONDS = 0.2


@click.command()
@click.option("--on", multiple=True, metavar="PLACE", help=f"{PLACES}. Repeat to offer a choice.")
@click.option(
    "--task",
    "paths",
    multiple=True,
    type=ANY_PATH,
    metavar="FILE|DIR",
    help="Offer only these tasks, judged by their checks.",
)
@inputs_option
@click.option("--app", "apps", multiple=True, metavar="BUNDLE_ID|URL", help="Allow only these apps.")
@click.option(
    "--grant",
    "grants",
    multiple=True,
    metavar="ACTION",
    help="Allow terminate, install, permission, device or clipboard.",
)
@click.option("--secret", "secrets", multiple=True, metavar="NAME", help="Let clients type this secret.")
@click.option("--transport", type=click.Choice(["stdio", "http"]), default="stdio")
@click.option("--host", "address", default="127.0.0.1", metavar="ADDRESS", help="Where HTTP listens.")
@click.option("--port", type=PORT, default=8765, metavar="N", help="0 takes a free one.")
@click.option("--allow-remote", is_flag=True, help="Let other machines in, with no encryption.")
@click.option(
    "--allow-host",
    "allow_hosts",
    multiple=True,
    metavar="NAME",
    help="Another name by which they call this one.",
)
@click.option(
    "--idle",
    type=click.IntRange(1, 86_400),
    default=1800,
    metavar="SECONDS",
    help="End the session of an HTTP client that has been gone this long.",
)
@db_option
@click.pass_context
def mcp(ctx: click.Context, /, transport: str, db: Path, **options: Any) -> None:
    """Serve simulators to MCP clients. Every step is recorded and guarded, as in `simlab run`."""
    http = {name: options.pop(name) for name in HTTP_OPTIONS}
    if transport == "stdio" and (given := first_given(ctx, HTTP_OPTIONS)):
        raise click.UsageError(f"{given} needs --transport http.")
    exposure = "let other machines drive the simulators"
    require_remote_allowed(http["address"], http["allow_hosts"], http["allow_remote"], exposure)
    from simlab.mcp.host import Host
    from simlab.mcp.offer import Offer
    from simlab.mcp.server import serve_stdio

    offer = Offer(**options)
    # A handler must not raise, which would cut the judging short, nor take a lock that its thread may hold.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    with closing(Host(offer, db)) as host:
        if transport == "stdio":
            serving = serve_stdio(host)
            while serving.is_alive() and not signals:
                serving.join(POLL_SECONDS)
        else:
            _serve_http(host, signals, db, **http)


def _serve_http(
    host: "Host",
    signals: list[int],
    db: Path,
    *,
    address: str,
    port: int,
    allow_remote: bool,
    allow_hosts: tuple[str, ...],
    idle: int,
) -> None:
    from simlab.mcp.http import own_names, serving_http

    allow = [address, *allow_hosts, *own_names()] if allow_remote else []
    with serving_http(host, address=address, port=port, allow=allow, idle=idle) as (url, clients):
        if allow_remote:
            warn(_exposure(host, db))
        say(url)
        while not signals:
            time.sleep(POLL_SECONDS)
            clients.disconnect_idle(idle)


def _exposure(host: "Host", db: Path) -> str:
    policies = host.offer.policies
    secrets = sorted({name for task in policies for name in task.secrets})
    grants = sorted({name for task in policies for name in task.grants})
    return (
        "Remote access is on, with no encryption. Anyone who has the address, or sees the traffic, can:\n"
        f"  drive simulators ({', '.join(host.offer.devices)}), and whatever their network reaches\n"
        f"  read the recordings in {db}\n"
        f"  have these secrets typed into any field: {', '.join(secrets) or 'none'}\n"
        f"  use these grants: {', '.join(grants) or 'none'}"
    )


commands = [mcp]
