"""The MCP server, and its stdio transport."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any

from anyio import to_thread
from fastmcp import FastMCP
from fastmcp.prompts import Prompt, PromptArgument

from lab.agents.tools.briefing import INSTRUCTIONS
from lab.agents.tools.over_mcp import mcp_server
from lab.agents.tools.tool import Reply, Tool
from simlab.mcp.host import Host
from simlab.mcp.tools import TOOLS


class _OperatorPrompt(Prompt):
    offered: str

    async def render(self, arguments: dict[str, Any] | None = None) -> str:
        ending = "Start with ios_open_session, and end with ios_close_session."
        goal = (arguments or {}).get("goal")
        return "\n".join([INSTRUCTIONS, self.offered, ending, f"Goal: {goal}" if goal else ""]).strip()


def build_server(host: Host, caller: Callable[[], str]) -> FastMCP:
    """`caller` names the client of the request that is being served."""

    async def answer(tool: Tool) -> Reply:
        # A call that its client gives up on runs to its end, so that its step is recorded whole.
        return await to_thread.run_sync(host.answer, caller(), tool, abandon_on_cancel=True)

    server = mcp_server(TOOLS, answer)
    server.add_prompt(
        _OperatorPrompt(
            name="ios_operator",
            description="How to operate the simulator, and what is on offer.",
            arguments=[PromptArgument(name="goal")],
            offered=host.describe(),
        )
    )
    return server


def serve_stdio(host: Host, stop: threading.Event) -> None:
    """Returns when the one client goes, or at `stop`."""
    server = build_server(host, lambda: "stdio")

    def run() -> None:
        try:
            asyncio.run(server.run_stdio_async(show_banner=False, log_level="WARNING"))
        finally:
            stop.set()

    # A read of stdin cannot be interrupted, so it is kept off the thread that has to end the sessions.
    threading.Thread(target=run, daemon=True).start()
    stop.wait()
