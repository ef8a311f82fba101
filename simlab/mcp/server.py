"""The MCP server, and its stdio transport."""

import asyncio
import threading
from collections.abc import Callable

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from starlette.requests import Request

from lab.agents.tools.briefing import INSTRUCTIONS
from lab.agents.tools.over_mcp import mcp_server
from simlab.mcp.host import Host
from simlab.mcp.tools import TOOLS

PROMPT = "ios_operator"


def build_server(host: Host, client_of: Callable[[Request], str] | None = None) -> Server:
    async def list_prompts(_context: ServerRequestContext, _params: object) -> types.ListPromptsResult:
        prompt = types.Prompt(
            name=PROMPT,
            description="How to operate the simulator, and what is on offer.",
            arguments=[types.PromptArgument(name="goal", required=False)],
        )
        return types.ListPromptsResult(prompts=[prompt])

    async def get_prompt(
        _context: ServerRequestContext, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if params.name != PROMPT:
            raise MCPError(types.INVALID_PARAMS, f"The only prompt is {PROMPT}.")
        lines = [
            INSTRUCTIONS,
            host.describe(),
            "Start with ios_open_session, and end with ios_close_session.",
        ]
        if goal := (params.arguments or {}).get("goal"):
            lines.append(f"Goal: {goal}")
        message = types.PromptMessage(role="user", content=types.TextContent(text="\n".join(lines)))
        return types.GetPromptResult(messages=[message])

    server = mcp_server(TOOLS, host.answer, client_of)
    server.add_request_handler("prompts/list", types.PaginatedRequestParams, list_prompts)
    server.add_request_handler("prompts/get", types.GetPromptRequestParams, get_prompt)
    return server


def serve_stdio(host: Host) -> threading.Thread:
    """The thread ends when the one client goes. It is a daemon, as nothing interrupts its read of stdin."""
    server = build_server(host)

    async def serve() -> None:
        try:
            async with stdio_server() as (read, write):
                await server.run(read, write, server.create_initialization_options())
        except* BrokenPipeError:
            pass  # The client went while it was being answered.

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    return thread
