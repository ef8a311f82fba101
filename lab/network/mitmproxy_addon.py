"""Runs inside mitmdump, and imports nothing of simlab. It hands each decrypted request to the lab's proxy."""

import os
import shutil
import sys
import threading
from typing import Any

from mitmproxy import ctx  # type: ignore[import-not-found]

LAB_PORT = int(os.environ["SIMLAB_LAB_PORT"])


def running() -> None:
    print(f"simlab-port {ctx.master.addons.get('proxyserver').listen_addrs()[0][1]}", flush=True)
    threading.Thread(target=_exit_with_the_lab, daemon=True).start()


def _exit_with_the_lab() -> None:
    sys.stdin.read()
    shutil.rmtree(ctx.options.confdir, ignore_errors=True)  # It holds the authority's key.
    os._exit(0)


def requestheaders(flow: Any) -> None:
    request = flow.request
    url = request.url
    request.stream = True
    request.scheme, request.host, request.port = "http", "127.0.0.1", LAB_PORT
    request.path = url


def server_connect(data: Any) -> None:
    if tuple(data.server.address) != ("127.0.0.1", LAB_PORT):
        data.server.error = "Only the lab's proxy reaches servers."


def responseheaders(flow: Any) -> None:
    flow.response.stream = True


def error(flow: Any) -> None:
    """A request that failed fails for the app too, in place of mitmproxy's own error page."""
    if flow.killable:
        flow.kill()
