"""The command line of a virtual phone."""

import argparse
import contextlib
import os
import sys
import threading
from collections.abc import Callable, Sequence

from lab.virtual.errors import InvalidArgument
from lab.virtual.faults import KINDS
from lab.virtual.options import MODELS
from lab.virtual.server import Server


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port. Give --port or USE_PORT from 0 to 65535.")
    return int(text)


def _latency(text: str) -> tuple[str, float]:
    route, _, seconds = text.partition("=")
    try:
        return route, float(seconds)
    except ValueError:
        raise argparse.ArgumentTypeError(f"cannot read {text!r}. Write it like source=0.25.") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        epilog="Example: simlab phone --as-device --port 8100",
        prog="simlab phone",
        description="Serve one virtual phone over WebDriverAgent's protocol. It is not iOS.",
    )
    add = parser.add_argument
    add("--port", type=_port, default=os.getenv("USE_PORT") or 0, help="default: USE_PORT, or any free port")
    add("--host", default=os.getenv("USE_IP") or "127.0.0.1", help="default: USE_IP, or 127.0.0.1")
    add("--seed", type=int, help="sets the clock, the sample data and the dice of faults (default: 0)")
    add("--model", choices=MODELS, help="the screen (default: standard)")
    add("--as-device", action="store_true", help="report being a physical phone, to rehearse a device run")
    add("--simulator", action="store_true", help="take about as long as Apple's simulator does")
    add(
        "--latency", type=_latency, action="append", default=[], metavar="ROUTE=SECONDS", help="delay a route"
    )
    add("--animation", type=float, metavar="SECONDS", help="slide screens in and blink the caret")
    add(
        "--fault",
        action="append",
        default=[],
        metavar="KIND[:KEY=VALUE,...]",
        help=f"kinds: {', '.join(KINDS)}; keys: route, nth, probability, seconds",
    )
    add("--twin", metavar="FILE", help="serve this twin in place of the built-in apps")
    add(
        "--recorded-latency", action="store_true", help="a twin's steps take as long as they were recorded to"
    )
    add("--exit-with-stdin", action="store_true", help="exit when standard input closes")
    return parser


def _stop_with_stdin(server: Server) -> None:
    with contextlib.suppress(OSError):
        while os.read(0, 4096):
            pass
    server.stop()


def main(
    argv: Sequence[str] | None = None,
    announce: Callable[[str, str], object] | None = None,
    redaction_key: Callable[[], bytes] | None = None,
) -> int:
    """Returns the exit code: 2 for bad options or a taken port, 3 after an `exit` fault."""
    given = _parser().parse_args(argv)
    try:
        server = Server(
            host=given.host,
            port=given.port,
            as_device=given.as_device,
            simulator=given.simulator,
            faults=given.fault,
            upgraded_at=os.getenv("UPGRADE_TIMESTAMP"),
            seed=given.seed,
            model=given.model,
            animation=given.animation,
            latency=dict(given.latency),
        )
        if given.twin is not None:
            from lab.virtual.wda.twin_routes import serve_twin

            serve_twin(server.dispatcher.runner, given.twin, redaction_key, paced=given.recorded_latency)
        elif given.recorded_latency:
            raise InvalidArgument("--recorded-latency needs --twin FILE.")
    except InvalidArgument as error:
        print(f"simlab phone: {error}", file=sys.stderr)
        return 2
    except (OSError, TypeError) as error:  # The socket module refuses a malformed name with a TypeError.
        place = f"{given.host!r} port {given.port}"
        print(
            f"simlab phone: cannot listen on {place}: {error}. Try another --port or --host.", file=sys.stderr
        )
        return 2
    if given.as_device and announce:
        announce(server.dispatcher.runner.identity.udid, server.url)
    with contextlib.suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{server.url}\n".encode())  # Unbuffered: a reader waits for it.
    if given.exit_with_stdin:
        threading.Thread(target=_stop_with_stdin, args=(server,), daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        server.run()
    return 3 if server.died else 0
