"""Serves tools over MCP, through fastmcp. No other module imports it, so its settings are fixed here."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import anyio
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp

from lab.agents.tools.briefing import INSTRUCTIONS
from lab.agents.tools.showing import failure
from lab.agents.tools.tool import Reply, Tool, UnknownTool
from lab.errors import LabError
from recorder.errors import StoreError

# On import, fastmcp would read the .env file of the user's project, which is not meant for it.
_own_env_file = "FASTMCP_ENV_FILE" not in os.environ
os.environ.setdefault("FASTMCP_ENV_FILE", os.devnull)
try:
    import fastmcp
    from fastmcp import Context, FastMCP
    from fastmcp.exceptions import NotFoundError
    from fastmcp.server.dependencies import get_http_request
    from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
    from fastmcp.tools import ToolResult
    from fastmcp.utilities.types import Image
finally:
    if _own_env_file:
        del os.environ["FASTMCP_ENV_FILE"]

# Given the client's name, its call, and an event that is set if the client cancels the call.
Answer = Callable[[str, Tool, threading.Event], Reply]
ClientOf = Callable[[Request], str]
PROGRESS_SECONDS = 5


def mcp_server(
    tools: Sequence[type[Tool]], answer: Answer, client_of: ClientOf | None = None, observe: str | None = None
) -> FastMCP:
    """Each client's calls are answered on a thread, one at a time, in the order in which they came."""
    fastmcp.settings.telemetry_mode = "off"
    fastmcp.settings.enable_subscriptions_listen = False  # The tools never change.
    logging.getLogger("fastmcp").setLevel(logging.ERROR)  # At DEBUG it would log what agents type.

    def client() -> str:
        return client_of(get_http_request()) if client_of else ""

    class ServedTool(fastmcp.tools.Tool):
        kind: type[Tool]

        async def run(self, arguments: dict[str, Any]) -> ToolResult:
            cancelled = threading.Event()
            try:
                call = self.kind.called_with(arguments)
                # A step that has begun runs to its end on its thread, so that it is recorded whole.
                reply = await anyio.to_thread.run_sync(
                    answer, client(), call, cancelled, abandon_on_cancel=True
                )
            except LabError as error:
                reply = failure(error)
            except StoreError as error:
                reply = failure(LabError(str(error), code="store"))
            except asyncio.CancelledError:
                cancelled.set()
                raise
            return _result(reply)

        def to_mcp_tool(self, **overrides: Any) -> Any:
            """Leaves out fastmcp's title and tags, which would cost tokens in every prompt."""
            return super().to_mcp_tool(**overrides | {"title": None, "_meta": None})

    served = [
        ServedTool(
            kind=kind,
            name=kind.tool_name,
            description=kind.description(),
            parameters=kind.parameters(observe),
            annotations={"read_only_hint": True} if kind.read_only else None,
        )
        for kind in tools
        if kind.suits(observe)
    ]
    return FastMCP(
        "simlab",
        INSTRUCTIONS,
        version=version("simlab"),
        tools=served,
        middleware=[_InOrder(client)],
        dereference_schemas=False,
        mask_error_details=True,  # The text of an unforeseen error has not been redacted.
    )


def http_app(server: FastMCP, path: str, *, idle: float | None = None) -> ASGIApp:
    """It keeps MCP sessions only if they have an `idle` limit. Put `LoopbackOnly` in front of it."""
    app = server.http_app(
        path,
        json_response=True,
        stateless_http=idle is None,
        session_idle_timeout=idle,
        host_origin_protection=False,  # fastmcp's check would let in a page from any port of this machine.
    )
    (endpoint,) = [route.endpoint for route in app.routes if isinstance(route, Route)]
    start = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        async with start(app):
            # Since MCP 2026-07-28 a client cancels by hanging up. fastmcp has no option for this.
            endpoint.session_manager.json_cancel_on_disconnect = True  # type: ignore[attr-defined]
            yield

    app.router.lifespan_context = lifespan
    return app


class _InOrder(Middleware):
    """Queues each client's calls, and reports progress while one waits or runs."""

    def __init__(self, client: Callable[[], str]) -> None:
        self._client = client
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def on_call_tool(
        self, context: MiddlewareContext[Any], call_next: CallNext[Any, ToolResult]
    ) -> ToolResult:
        assert context.fastmcp_context is not None
        reporting = asyncio.create_task(_report_progress(context.fastmcp_context))
        try:
            async with self._locks.setdefault(self._client(), asyncio.Lock()):
                return await call_next(context)
        except NotFoundError:
            return _result(failure(UnknownTool()))
        finally:
            reporting.cancel()


async def _report_progress(context: Context) -> None:
    """A simulator can take longer to boot than a client waits for a silent call."""
    for beat in count(1):
        await asyncio.sleep(PROGRESS_SECONDS)
        await context.session.report_progress(beat)


def _result(reply: Reply) -> ToolResult:
    content = [reply.text, Image(data=reply.png, format="png")] if reply.png else reply.text
    return ToolResult(content, is_error=reply.failed)
