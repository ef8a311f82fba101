"""Tools as an MCP server."""

import asyncio
import base64
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from itertools import count
from weakref import WeakValueDictionary

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import ASGIApp

from lab.agents.tools.briefing import INSTRUCTIONS
from lab.agents.tools.showing import failure
from lab.agents.tools.tool import Reply, Tool, read_call
from lab.errors import LabError
from recorder.errors import StoreError

# Given the client's name, its call, and an event that is set if the client gives the call up.
Answer = Callable[[str, Tool, threading.Event], Reply]
PROGRESS_SECONDS = 5


def mcp_server(
    tools: Sequence[type[Tool]], answer: Answer, client_of: Callable[[Request], str] | None = None
) -> Server:
    """Each client's calls are answered on a thread, one at a time, in the order in which they came."""
    by_name = {kind.tool_name: kind for kind in tools}
    turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def list_tools(_context: ServerRequestContext, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(kind) for kind in tools])

    async def call_tool(
        context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        client = client_of(context.request) if client_of and context.request else ""
        async with _reporting_progress(context), turns.setdefault(client, asyncio.Lock()):
            return _result(await reply_to(client, params))

    async def reply_to(client: str, params: types.CallToolRequestParams) -> Reply:
        cancelled = threading.Event()
        try:
            tool = read_call(by_name, params.name, params.arguments or {})
            # A step that has begun runs to its end on its thread, so that it is recorded whole.
            return await anyio.to_thread.run_sync(answer, client, tool, cancelled, abandon_on_cancel=True)
        except LabError as error:
            return failure(error)
        except StoreError as error:
            return failure(LabError(str(error), code="store"))
        except asyncio.CancelledError:
            cancelled.set()
            raise

    return Server(
        "simlab",
        version=version("simlab"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def http_app(server: Server, path: str, *, idle: float | None = None) -> ASGIApp:
    """It keeps MCP sessions only if they have an `idle` limit. Put `LoopbackOnly` in front of it."""
    return server.streamable_http_app(
        streamable_http_path=path,
        json_response=True,
        json_cancel_on_disconnect=True,
        stateless_http=idle is None,
        session_idle_timeout=idle,
        # The SDK's own check would let in a page from any port of this machine.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )


@asynccontextmanager
async def _reporting_progress(context: ServerRequestContext) -> AsyncIterator[None]:
    """A simulator can take longer to boot than a client waits for a silent call."""

    async def report() -> None:
        for beat in count(1):
            await asyncio.sleep(PROGRESS_SECONDS)
            await context.session.report_progress(beat)

    reporting = asyncio.create_task(report())
    try:
        yield
    finally:
        reporting.cancel()


def _listed(kind: type[Tool]) -> types.Tool:
    return types.Tool(
        name=kind.tool_name,
        description=kind.description(),
        input_schema=kind.parameters(),
        annotations=types.ToolAnnotations(read_only_hint=True) if kind.read_only else None,
    )


def _result(reply: Reply) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=reply.text)]
    if reply.png:
        content.append(types.ImageContent(data=base64.b64encode(reply.png).decode(), mime_type="image/png"))
    return types.CallToolResult(content=content, is_error=reply.failed)
