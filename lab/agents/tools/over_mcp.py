"""Tools as an MCP server."""

import base64
from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from typing import Any

import fastmcp.tools
from fastmcp import FastMCP
from mcp.types import ContentBlock, ImageContent, TextContent, ToolAnnotations
from pydantic import Field

from lab.agents.tools.briefing import INSTRUCTIONS
from lab.agents.tools.showing import failure
from lab.agents.tools.tool import Reply, Tool
from lab.errors import LabError
from recorder.errors import StoreError

Answer = Callable[[Tool], Awaitable[Reply]]


def mcp_server(tools: Sequence[type[Tool]], answer: Answer) -> FastMCP:
    # An unforeseen error's text has passed no redactor, so clients are not given it.
    server = FastMCP("simlab", INSTRUCTIONS, version=version("simlab"), mask_error_details=True)
    for kind in tools:
        server.add_tool(
            _Served(
                name=kind.tool_name,
                description=kind.description(),
                parameters=kind.parameters(),
                annotations=ToolAnnotations(read_only_hint=True) if kind.read_only else None,
                kind=kind,
                answer=answer,
            )
        )
    return server


class _Served(fastmcp.tools.Tool):
    kind: type[Tool] = Field(exclude=True)
    answer: Answer = Field(exclude=True)

    async def run(self, arguments: dict[str, Any]) -> fastmcp.tools.ToolResult:
        try:
            reply = await self.answer(self.kind.called_with(arguments))
        except LabError as error:
            reply = failure(error)
        except StoreError as error:
            reply = failure(LabError(str(error), code="store"))
        content: list[ContentBlock] = [TextContent(type="text", text=reply.text)]
        if reply.png:
            content.append(
                ImageContent(type="image", data=base64.b64encode(reply.png).decode(), mime_type="image/png")
            )
        return fastmcp.tools.ToolResult(content, is_error=reply.failed)
