"""The dashboard as an ASGI app. It only reads, and it finds its pages in `dashboards.pages`."""

import importlib
import logging
import pkgutil
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import dashboards.pages
from dashboards.page_request import NoStore, PageRequest
from dashboards.pages.batches import warm_front_page
from dashboards.rendering import FONTS, POLICY, SCRIPTS, STATIC, STYLES, Links, Renderer
from lab.errors import BadInput, LabError
from lab.loopback import LOOPBACK, LoopbackOnly, TokenRequired, server_token, serving
from recorder.errors import BadStore, StoreError

HEADERS = {
    "content-security-policy": (
        f"{POLICY}; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
    ),
    "cache-control": "no-cache",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",  # Another site may not even show a screenshot.
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}
STATIC_ROUTES = (
    Mount("/static/fonts", StaticFiles(directory=str(FONTS))),
    Mount("/static", StaticFiles(directory=str(STATIC))),
)


@contextmanager
def serving_dashboard(
    db: Path, host: str = LOOPBACK, port: int = 0, allow_hosts: Collection[str] = ()
) -> Iterator[str]:
    """Serves the store on a thread, and gives its URL, which ends in this user's token."""
    token = server_token("dashboard")
    app = TokenRequired(_dashboard_app(db, Links(f"/{token}")), token)
    with serving(with_headers(LoopbackOnly(app, allow_hosts)), host=host, port=port) as url:
        yield f"{url}/{token}"


def _dashboard_app(db: Path, links: Links) -> ASGIApp:
    found = pkgutil.iter_modules(dashboards.pages.__path__, "dashboards.pages.")
    modules = [importlib.import_module(module.name) for module in found]
    app = Starlette(
        routes=[
            *(route for module in modules for route in module.routes),
            *STATIC_ROUTES,
        ],
        exception_handlers=dict.fromkeys((HTTPException, NoStore, LabError, StoreError, Exception), _explain),
        lifespan=_warm_up,
    )
    sections = sorted(module.section for module in modules if hasattr(module, "section"))
    app.state.db = db
    app.state.renderer = Renderer(links, sections=sections, styles=STYLES, scripts=SCRIPTS)
    app.state.renderer.compile_all()
    return app


@asynccontextmanager
async def _warm_up(app: Starlette) -> AsyncIterator[None]:
    """The first page would otherwise wait for the thread pool's imports and for every sum."""
    with suppress(Exception):  # Whatever is wrong with the store, that page will explain it.
        await run_in_threadpool(warm_front_page, app.state.db)
    yield


def _explain(http: Request, error: Exception) -> Response:
    request = PageRequest(http)
    match error:
        case NoStore():
            return request.render("empty.html", problem=str(error))
        case HTTPException(status_code=405):
            status, heading, text = 405, "Read only", "The dashboard never changes anything."
        case HTTPException():
            status, heading, text = error.status_code, "Not found", "There is no page at this address."
        case BadInput() | BadStore():
            status, heading, text = 404, "Not found", str(error)
        case LabError() | StoreError():
            status, heading, text = 500, "This cannot be read", str(error)
        case _:
            path = http.url.path.removeprefix(http.scope["root_path"])  # Logs get passed on.
            logging.getLogger(__name__).error("%r could not be shown.", path, exc_info=error)
            status, heading = 500, "This cannot be shown"
            text = "The terminal has the cause. `simlab verify` says whether the store is damaged."
    return request.render("problem.html", status=status, heading=heading, text=text)


def with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return guarded
