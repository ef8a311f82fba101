"""The proxy's HTTP side."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from lab.agents.proxy.proxy import Proxy
from lab.agents.proxy.routes import read_command
from lab.agents.proxy.wire import Reply
from lab.errors import BadInput
from lab.loopback import LoopbackOnly, serving
from recorder.errors import StoreError

MAX_BODY_BYTES = 2**20


@contextmanager
def serving_proxy(proxy: Proxy, warn: Callable[[str], None], *, port: int = 0) -> Iterator[str]:
    """Gives the URL. At the end, the command in hand is completed and the open recording is judged."""
    worker = ThreadPoolExecutor(1, "simlab-record")

    async def answer(request: Request) -> Reply:
        try:
            query = request.scope["query_string"].decode("latin-1")
            command = read_command(request.method, request.scope["path"], query, await _body(request))
        except BadInput as error:
            return Reply.for_error(error, None)
        try:
            return await asyncio.wrap_future(worker.submit(proxy.handle, command))
        except Exception as error:
            # Only the store's messages are known to hold nothing that was typed.
            cause = str(error) if isinstance(error, StoreError) else f"{type(error).__name__} in the proxy."
            warn(f"{command.route}: {cause}")
            return Reply.error(500, "unknown error", cause)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        try:
            reply = await answer(Request(scope, receive))
        except ClientDisconnect:
            return
        response = Response(reply.content, reply.status, media_type="application/json;charset=UTF-8")
        await response(scope, receive, send)

    try:
        with serving(LoopbackOnly(app), port=port) as url:
            yield url
    finally:
        worker.shutdown(cancel_futures=True)
        proxy.close()


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise BadInput(f"A request's body may have at most {MAX_BODY_BYTES // 2**20} MB.")
    return bytes(body)
