"""The studio's page and the few requests that it makes. It can act, so it is apart from the dashboard."""

import hashlib
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from dashboards.app import STATIC_ROUTES, with_headers
from dashboards.page_request import KEEP
from dashboards.rendering import Links, Renderer
from lab.devices.provider import is_virtual
from lab.errors import BadInput, LabError
from lab.loopback import LoopbackOnly, TokenRequired, serving
from lab.screens.geometry import Point
from lab.screens.privacy.secrets import variable_for
from lab.screens.privacy.terminal import plain
from lab.session.observing.view import Observation
from lab.tasks.task import STEP_LISTS
from recorder.errors import StoreError
from replayer.flows.writing import spelled
from simlab.studio.pointing import Gesture, description_of, element_under, question_for
from simlab.studio.studio import Studio

LARGEST_REQUEST = 2 * 2**20
Place = Annotated[int, msgspec.Meta(ge=0)]


class Order(msgspec.Struct, forbid_unknown_fields=True):
    do: Literal[
        "look", "gesture", "add", "edit", "delete", "move", "undo", "source", "save", "run", "up_to", "stop"
    ]
    revision: str = ""  # Of the text or the screen that the page showed.
    list: str = "steps"
    at: Place = 0
    to: Place = 0
    text: str = ""
    gesture: Gesture | None = None


class Server:
    def __init__(self, studio: Studio, token: str) -> None:
        self._studio, self._turn = studio, threading.Lock()
        self._renderer = Renderer(Links(f"/{token}"), variable_for=variable_for)
        self._running = False

    def page(self, _: Request) -> Response:
        return HTMLResponse(self._render("studio.html"))

    def picture(self, request: Request) -> Response:
        shown = self._studio.shown
        if not (shown and shown.capture.png and _name_of(shown) == request.path_params["name"]):
            return Response(status_code=204)  # The page is about to learn of a later one.
        return Response(shown.capture.png, media_type="image/png", headers=KEEP)

    def element(self, request: Request) -> Response:
        try:
            point = Point(*(float(request.query_params[name]) for name in "xy"))
        except (KeyError, ValueError):
            return JSONResponse({"problem": "Give x and y as numbers."}, 400)
        found = description_of(shown.screen, point) if (shown := self._studio.shown) else None
        if found:
            found |= {name: plain(found[name]) for name in ("label", "id")}
            found["target"] = found["target"] and spelled(found["target"], inline=True)
        return JSONResponse(found)

    async def order(self, request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            if len(body := body + chunk) > LARGEST_REQUEST:
                return JSONResponse({"problem": "A request holds at most 2 MB."}, 413)
        try:
            order = msgspec.json.decode(body, type=Order)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            return JSONResponse({"problem": f"That is not one of the studio's requests: {error}"}, 400)
        return JSONResponse(await run_in_threadpool(self._answer, order))

    def wait_until_idle(self) -> None:
        self._studio.stop()
        self._turn.acquire()

    def _answer(self, order: Order) -> dict[str, Any]:
        """A look never waits its turn, so the page can follow a run."""
        answer: dict[str, Any] = {}
        if order.do == "stop":
            self._studio.stop()
        elif self._turn.acquire(blocking=order.do != "look"):
            try:
                self._running = order.do in ("run", "up_to")
                answer = self._carry_out(order) or {}
            except (LabError, StoreError, OSError) as error:
                answer = {"problem": plain(str(error), lines=True)}
            finally:
                self._running = False
                self._turn.release()
        return answer | {"html": self._render("studio_parts.html")}

    def _carry_out(self, order: Order) -> dict[str, Any] | None:
        studio, line = self._studio, (order.list, order.at)
        if order.do in ("edit", "delete", "move", "source") and order.revision != self._revision:
            raise BadInput("The task had changed since this page showed it, so nothing was done.")
        if order.do in ("edit", "delete", "move") and order.at >= len(studio.draft.spans.get(order.list, ())):
            raise BadInput("The task has no such step.")
        match order.do:
            case "look":
                studio.look()
            case "gesture" if order.gesture:
                return self._perform(order.gesture, order.revision)
            case "add":
                studio.add(order.text)
            case "edit":
                studio.edit(line, order.text)
            case "delete":
                studio.delete(line)
            case "move":
                studio.move(line, order.to)
            case "undo" | "source":
                studio.rewrite(order.text if order.do == "source" else None)
            case "save":
                studio.draft.save(order.text)
            case "run":
                studio.run_whole()
            case "up_to":
                studio.run_up_to(order.at)
        return None

    def _perform(self, gesture: Gesture, layout: str) -> dict[str, Any] | None:
        shown = self._studio.shown
        if shown and shown.screen.layout != layout:
            raise BadInput("The screen had changed, so nothing was sent.")
        if shown and self._studio.session and (question := question_for(shown.screen, gesture)):
            field = element_under(shown.screen, gesture.at)
            assert field is not None
            name = plain(field.label or field.placeholder)
            return {
                "ask": {"kind": question, "name": name, "filled": bool(field.value), "rect": list(field.area)}
            }
        self._studio.perform(gesture)
        return None

    @property
    def _revision(self) -> str:
        return hashlib.sha256(self._studio.draft.document.text.encode()).hexdigest()[:16]

    def _render(self, template: str) -> str:
        studio, shown = self._studio, self._studio.shown
        lists = {key: studio.draft.document.items(key) for key in STEP_LISTS}
        return self._renderer.render(
            template,
            studio=studio,
            draft=studio.draft,
            progress=replace(studio.progress, marks=dict(studio.progress.marks)),
            lists={key: items for key, items in lists.items() if items or key == "steps"},
            shown=shown,
            picture_name=shown and _name_of(shown),
            revision=self._revision,
            running=self._running,
            virtual=is_virtual(studio.on),
        )


def _name_of(shown: Observation) -> str:
    return hashlib.blake2b(shown.capture.png or b"", digest_size=8).hexdigest()


@contextmanager
def serving_studio(studio: Studio, port: int = 0) -> Iterator[str]:
    """Serves on loopback, and gives a URL whose token lasts only as long as the server does."""
    token = secrets.token_hex(16)
    server = Server(studio, token)
    routes = [
        Route("/", server.page),
        Route("/pictures/{name}", server.picture),
        Route("/element", server.element),
        Route("/orders", server.order, methods=["POST"]),
        *STATIC_ROUTES,
    ]
    try:
        with serving(
            with_headers(LoopbackOnly(TokenRequired(Starlette(routes=routes), token))), port=port
        ) as url:
            yield f"{url}/{token}/"
    finally:
        server.wait_until_idle()
