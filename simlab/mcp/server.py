"""The MCP server, and its stdio transport."""

import asyncio
import threading
from typing import TYPE_CHECKING

from lab.agents.tools.briefing import INSTRUCTIONS
from lab.agents.tools.over_mcp import ClientOf, mcp_server
from simlab.mcp.developing import DevelopingTool
from simlab.mcp.host import Host
from simlab.mcp.tools import TOOLS

if TYPE_CHECKING:
    from fastmcp import FastMCP


def build_server(host: Host, client_of: ClientOf | None = None) -> "FastMCP":
    offered = tuple(tool for tool in TOOLS if not (host.offer.tasks and issubclass(tool, DevelopingTool)))
    server = mcp_server(offered, host.answer, client_of)

    @server.prompt
    def ios_operator(goal: str = "") -> str:
        """How to operate the simulator, and what is on offer."""
        ending = "Start with ios_open_session, and end with ios_close_session."
        return "\n".join([INSTRUCTIONS, host.describe(), ending, *([f"Goal: {goal}"] if goal else [])])

    return server


def serve_stdio(host: Host) -> threading.Thread:
    """The thread ends when the client disconnects. It is a daemon, as nothing interrupts a read of stdin."""
    server = build_server(host)

    async def serve() -> None:
        try:
            await server.run_stdio_async(show_banner=False)  # The banner would look for updates online.
        except* BrokenPipeError:
            pass  # The client disconnected while it was being answered.

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    return thread
