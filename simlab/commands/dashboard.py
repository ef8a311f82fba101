"""Looking at recordings in a browser: `dashboard` and `report`."""

import gc
import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lab.errors import BadInput
from simlab.options import FILE, PORT, db_option, require_remote_allowed
from simlab.terminal import say, warn

if TYPE_CHECKING:
    from dashboards.animation import Format
    from recorder.store import Store

ANIMATIONS: "dict[str, Format]" = {".mp4": "MP4", ".gif": "GIF", ".webp": "WEBP"}
EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}  # And where a browser finds the server then.


@click.command()
@db_option
@click.option("--port", type=PORT, default=8760, metavar="N", help="0 takes a free one.")
@click.option("--host", "address", default="127.0.0.1", metavar="ADDRESS", help="Where it listens.")
@click.option("--allow-remote", is_flag=True, help="Let other machines in, with no encryption.")
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    metavar="NAME",
    help="With --allow-remote, a further name by which browsers may call it.",
)
def dashboard(db: Path, port: int, address: str, allow_remote: bool, names: tuple[str, ...]) -> None:
    """Serve the store to a browser, read-only, until Ctrl-C. Its URL, with a token, comes first."""
    require_remote_allowed(address, names, allow_remote, "show every recording to other machines")
    from dashboards.app import serving_dashboard
    from dashboards.page_request import has_content
    from recorder.store import Store

    if has_content(db):
        Store.open(db, readonly=True).close()  # A wrong file is refused here rather than on every page.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    allowed = [address, *names] if allow_remote else []
    with suppress(KeyboardInterrupt), serving_dashboard(db, address, port, allowed) as url:
        gc.freeze()  # What was just imported stays, so no page should wait for it to be searched for garbage.
        host = url.removeprefix("http://").rpartition(":")[0]
        say(url.replace(host, EVERY_ADDRESS.get(host, host), 1))
        if allow_remote:
            warn(
                "Remote access is on, with no encryption. Anyone who has the address, or sees the traffic, "
                f"can read all of {db}: screenshots, screen text, typed text, model messages, logs and the "
                "audit of flows. Nobody can change anything or reach a device through it."
            )
        warn(f"Showing {db}{'' if has_content(db) else ' as soon as it exists'}. Ctrl-C stops.")
        threading.Event().wait()


@click.command()
@click.argument("wanted", metavar="[ID]", required=False)
@db_option
@click.option(
    "-o",
    "--out",
    type=FILE,
    metavar="FILE",
    help="Ends in .html, or in .mp4, .gif or .webp for an animation; by default simlab-ID.html.",
)
def report(wanted: str | None, db: Path, out: Path | None) -> None:
    """Write a session or a batch as one HTML file that works offline, or a session as an animation.

    ID may be cut short, or be `last` for the latest session. Without it, the latest batch is written.
    """
    suffix = out.suffix.lower() if out else ".html"
    if suffix not in (".html", ".htm", *ANIMATIONS):
        raise BadInput(f"Cannot tell what to write to {out}. End its name in .html, .mp4, .gif or .webp.")
    if out and out.resolve() == db.resolve():
        raise BadInput(f"{out} is the store itself. Name another file.")
    from dashboards.animation import animate
    from dashboards.report import MOST_STEPS, batch_report, file_name, session_report
    from lab.private_files import write_private
    from recorder.store import Store

    animated = suffix in ANIMATIONS
    with Store.open(db, readonly=True) as store:
        found, is_batch = _find(store, wanted or ("last" if animated else None))
        if animated and is_batch:
            raise BadInput(
                f"{found} is a batch, and an animation shows one session. Name one of its sessions."
            )
        if animated:
            content = animate(store, found, ANIMATIONS[suffix])
        else:
            written = (batch_report if is_batch else session_report)(store, found)
            content = written.html.encode()
            if written.left_out:
                warn(
                    f"A report holds about {MOST_STEPS:,} steps, failures first, so {written.left_out:,} are "
                    "left out. `simlab dashboard` shows them all."
                )
    out = out or Path(file_name(found, "html"))
    out.parent.mkdir(parents=True, exist_ok=True)
    write_private(out, content)
    say(f"Wrote {'batch' if is_batch else 'session'} {found} to {out} ({len(content) / 1e6:.1f} MB).")


def _find(store: "Store", wanted: str | None) -> tuple[str, bool]:
    """The whole id, and whether it is a batch's."""
    from recorder.reading import session_or_batch

    if wanted is None and (latest := store.batches(limit=1)):
        return latest[0].id, True
    return session_or_batch(store.database, wanted or "last")


commands = [dashboard, report]
