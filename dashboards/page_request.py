"""One request to the dashboard: its parameters, its own connection to the store, and its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from dashboards.rendering import Renderer, url
from lab.errors import BadInput
from recorder.errors import BadStore
from recorder.store import Store

MOST_DIGITS = 9
KEEP = {"cache-control": "private, max-age=3600, immutable"}  # For an address that changes with its content.


@dataclass(frozen=True, slots=True, order=True)
class Section:
    """An entry of the navigation."""

    order: int
    label: str
    path: str


class NoStore(Exception):
    """The file is not there yet, or cannot be read as a store."""


class PageRequest:
    def __init__(self, http: Request) -> None:
        self._http = http
        self.db: Path = http.app.state.db
        self._store: Store | None = None

    @property
    def store(self) -> Store:
        """Opened for each request, so a store that appears or is replaced is picked up."""
        if self._store is None:
            try:
                self._store = Store.open(self.db, readonly=True)
            except BadStore as error:
                raise NoStore(str(error) if has_content(self.db) else "") from error
        return self._store

    def close(self) -> None:
        if self._store:
            self._store.close()

    def text(self, name: str) -> str | None:
        """A parameter of the path or the query; None if it is missing or blank."""
        return self._http.path_params.get(name) or self._http.query_params.get(name) or None

    def number(self, name: str) -> int | None:
        given = self.text(name)
        if given is not None and not (given.isdecimal() and len(given) <= MOST_DIGITS):
            raise BadInput(f"{name} has to be a whole number, not {given[:40]!r}.")
        return None if given is None else int(given)

    @property
    def page_number(self) -> int:
        return self.number("page") or 1

    def render(self, template: str, /, *, status: int = 200, **context: object) -> Response:
        renderer: Renderer = self._http.app.state.renderer
        return HTMLResponse(renderer.render(template, db=self.db, **context), status)

    def redirect(self, *parts: object, **query: object) -> Response:
        return RedirectResponse(self._http.scope["root_path"] + url(*parts, **query))


def has_content(db: Path) -> bool:
    return db.exists() and db.stat().st_size > 0


def page(path: str, view: Callable[[PageRequest], Response]) -> Route:
    def endpoint(http: Request) -> Response:
        request = PageRequest(http)
        try:
            return view(request)
        finally:
            request.close()

    return Route(path, endpoint, name=view.__name__)
