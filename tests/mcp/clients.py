"""A real MCP client with a plain, blocking face, and the servers to point it at."""

import os
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import httpx
from anyio.from_thread import start_blocking_portal
from mcp import Client

from simlab.mcp.host import Host
from simlab.mcp.offer import Offer
from simlab.mcp.server import build_server

BOLD_TEXT = """\
name: bold-text
app: com.apple.Preferences
goal: Turn on Bold Text
check:
  - value: {of: Bold Text, is: on}
"""


@dataclass
class Answer:
    text: str
    failed: bool
    image: str | None

    def ref(self, label):
        return re.findall(rf'(e\d+) (?!text)\w+ "{re.escape(label)}', self.text)[0]

    @property
    def session(self):
        return re.findall(r"Session (\w{12})", self.text)[-1]


class Ios:
    """`ios.tap(...)` calls ios_tap and expects success. `ios.attempt("tap", ...)` expects nothing."""

    def __init__(self, portal, client):
        self.portal, self.client, self.heard = portal, client, []

    def attempt(self, tool, /, **arguments):
        result = self.portal.call(self.client.call_tool, f"ios_{tool}", arguments)
        text, *images = result.content
        self.heard.append(text.text)
        return Answer(text.text, result.is_error, images[0].data if images else None)

    def begin(self, tool, /, **arguments):
        """A future of the call's result. Cancelling it cancels the call."""
        return self.portal.start_task_soon(self.client.call_tool, f"ios_{tool}", arguments)

    def refused(self, tool, /, **arguments):
        answer = self.attempt(tool, **arguments)
        assert answer.failed, answer.text
        return answer.text

    def __getattr__(self, tool):
        def call(**arguments):
            answer = self.attempt(tool, **arguments)
            assert not answer.failed, answer.text
            return answer

        return call


@contextmanager
def connected(server, **options):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **options)) as client,
    ):
        yield Ios(portal, client)


@contextmanager
def in_process(db, mode="auto", **offer):
    with (
        closing(Host(Offer(**offer), db)) as host,
        connected(build_server(host)._mcp_server, mode=mode) as ios,
    ):
        yield ios


@contextmanager
def server_process(*arguments, cwd):
    command = [sys.executable, "-m", "simlab", "mcp", *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=cwd, env=os.environ, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def turn_on_bold_text(ios):
    screen = ios.observe()
    screen = ios.tap(ref=screen.ref("Accessibility"), why="Bold Text is a vision setting")
    screen = ios.tap(ref=screen.ref("Display & Text Size"))
    return ios.set_value(ref=screen.ref("Bold Text"), value="on")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


def state_of(virtual):
    return httpx.get(f"{virtual.url}/simlab/state", trust_env=False).json()["value"]
