"""An MCP endpoint that reaches one session and nothing else."""

import json
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lab.agents.agent import AgentError, Claim
from lab.agents.tools.briefing import INSTRUCTIONS, briefing
from lab.agents.tools.catalogue import DEVICE_TOOLS
from lab.agents.tools.console import Console, DeviceTool
from lab.agents.tools.ending import CloseSession, Halt, JoinSession, SessionStatus
from lab.agents.tools.over_mcp import http_app, mcp_server
from lab.agents.tools.tool import Reply, Tool
from lab.errors import Halted
from lab.loopback import LoopbackOnly, serving
from lab.policy.progress import used_up
from lab.session.session import Session

TOOLS: tuple[type[Tool], ...] = (*DEVICE_TOOLS, JoinSession, SessionStatus, CloseSession, Halt)
POLL_SECONDS = 0.05
EXIT_GRACE_SECONDS = 10  # How long an agent may go on running once its session is over.


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str  # Its path cannot be guessed, and is all that an agent needs to act.
    console: Console

    @property
    def prompt(self) -> str:
        ending = "The app is open: start with ios_observe, and end with ios_close_session and your outcome."
        return f"{INSTRUCTIONS}\n\n{briefing(self.console.session)}\n{ending}"

    def config(self) -> str:
        """Returns the text of a configuration file that points an MCP client here."""
        return json.dumps({"mcpServers": {"simlab": {"type": "http", "url": self.url}}})

    def environment(self, seed: int) -> dict[str, str]:
        session = self.console.session
        return {
            "SIMLAB_MCP_URL": self.url,
            "SIMLAB_GOAL": session.redactor.secrets_only(session.task.goal),
            "SIMLAB_PROMPT": self.prompt,
            "SIMLAB_SEED": str(seed),
        }

    def await_agent(self, exit_status: Callable[[], int | None]) -> int | None:
        """Returns the exit status, or None if the agent outlives its session or its time limit."""
        session = self.console.session
        deadline = time.monotonic() + session.task.limits.seconds
        while (status := exit_status()) is None:
            over = session.ended or self.console.closed.is_set()
            if over:
                deadline = min(deadline, time.monotonic() + EXIT_GRACE_SECONDS)
            if time.monotonic() > deadline:
                if not over:
                    session.end(used_up(session.task.limits, "seconds"))
                break
            time.sleep(POLL_SECONDS)
        return status

    def claim(self, status: int | None, last_line: str) -> Claim | None:
        """Raises if the agent crashed or called no tool, so that no check can pass on its behalf."""
        console = self.console
        if console.closed.is_set():
            return console.claim
        if isinstance(console.session.ended, Halted):
            raise console.session.ended
        said = f" Its last output: {last_line}" if last_line else ""
        if status:
            raise AgentError(f"The agent exited with status {status}.{said}")
        if not console.calls:
            raise AgentError(
                f"The agent ended without calling a tool. Connect it to SIMLAB_MCP_URL.{said}",
                code="agent_absent",
            )
        return None


@contextmanager
def serving_session(session: Session) -> Iterator[Endpoint]:
    console = Console(session)

    def answer(_client: str, tool: Tool, cancelled: threading.Event) -> Reply:
        assert isinstance(tool, DeviceTool)
        return console.call(tool, cancelled)

    path = f"/{secrets.token_urlsafe(24)}/mcp"
    app = http_app(mcp_server(TOOLS, answer, observe=session.task.observe), path)
    with serving(LoopbackOnly(app)) as url:
        try:
            yield Endpoint(url + path, console)
        finally:
            console.close()
