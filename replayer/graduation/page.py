"""The approval page of one run. Its address works once, and is given only to the terminal."""

import base64
import queue
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Protocol
from urllib.parse import parse_qs

from jinja2 import Environment
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from lab.loopback import LoopbackOnly, serving
from replayer.graduation.card import Answer, Card

_COOKIE = "simlab-approval"
_LONGEST_FORM = 200
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # With none at all, a browser would post with no Origin either.
    "X-Content-Type-Options": "nosniff",
}
_TEMPLATE = Environment(autoescape=True).from_string((files(__package__) / "page.html").read_text("utf-8"))


class Line(Protocol):
    """What the page needs of the terminal."""

    def say(self, text: str = "") -> None: ...

    def prompt(self, question: str) -> None: ...

    def line(self, seconds: float) -> str | None: ...


@dataclass(frozen=True, slots=True)
class _Question:
    card: Card
    png: bytes | None
    answers: queue.SimpleQueue[bool] = field(default_factory=queue.SimpleQueue)


@contextmanager
def approval_page(terminal: Line) -> Iterator["Page"]:
    page = Page(terminal)
    with serving(LoopbackOnly(page.app)) as url:
        terminal.say(f"Answer at {url}/{page.ticket}")
        terminal.say("That address opens once. If it does not open for you, press Enter here.")
        try:
            yield page
        finally:
            page.end()


class Page:
    def __init__(self, terminal: Line) -> None:
        self._terminal = terminal
        self.ticket: str | None = secrets.token_urlsafe(24)
        # Browsers send a cookie to every port of a host, so the path is a secret too.
        self._path, self._cookie = f"/run/{secrets.token_urlsafe(24)}", secrets.token_urlsafe(24)
        self._question: _Question | None = None
        self._ended = False
        self._news = threading.Condition()
        self._told_of_end = threading.Event()
        routes = [Route("/run/{path}", self._serve, methods=["GET", "POST"]), Route("/{ticket}", self._admit)]
        self.app = Starlette(routes=routes)

    def ask(self, card: Card, png: bytes | None, seconds: float) -> Answer:
        question, deadline = _Question(card, png), time.monotonic() + seconds
        self._terminal.prompt(f"{card.heading}. Answer on the page; Enter here refuses. ")
        self._put(question)
        try:
            while time.monotonic() < deadline:
                if self._terminal.line(0) is not None:
                    return Answer(False, "terminal", "it was declined")
                with suppress(queue.Empty):
                    approved = question.answers.get(timeout=0.05)
                    self._terminal.say("Approved." if approved else "Refused.")
                    return Answer(approved, "page", "" if approved else "it was declined")
            return Answer(False, "page", "nobody answered in time")
        finally:
            self._put(None)

    def end(self) -> None:
        self._ended = True
        self._put(None)
        if self.ticket is None:
            self._told_of_end.wait(1.5)  # A waiting page asks again each second.

    def _put(self, question: _Question | None) -> None:
        with self._news:
            self._question = question
            self._news.notify_all()

    async def _admit(self, request: Request) -> Response:
        if not (
            self.ticket and request.method == "GET" and _same(request.path_params["ticket"], self.ticket)
        ):
            return _turned_away()
        self.ticket = None
        response = RedirectResponse(self._path, 303, _HEADERS)
        response.set_cookie(_COOKIE, self._cookie, path=self._path, httponly=True, samesite="lax")
        return response

    async def _serve(self, request: Request) -> Response:
        if not (
            _same(request.url.path, self._path) and _same(request.cookies.get(_COOKIE, ""), self._cookie)
        ):
            return _turned_away()
        if request.method != "POST":
            return HTMLResponse(await run_in_threadpool(self._render), headers=_HEADERS)
        length = request.headers.get("content-length", "")
        if "origin" not in request.headers or not length.isdecimal() or int(length) > _LONGEST_FORM:
            return _turned_away()
        form = parse_qs((await request.body()).decode(errors="replace"))
        with self._news:
            question = self._question
            if question and form.get("card") == [question.card.digest]:  # Not a card from before.
                question.answers.put(form.get("answer") == ["approve"])
                self._question = None
        return RedirectResponse(self._path, 303, _HEADERS)

    def _render(self) -> str:
        with self._news:
            self._news.wait_for(lambda: self._question or self._ended, 1)
            question = self._question
        if question is None:
            if ended := self._ended:
                self._told_of_end.set()
            return _TEMPLATE.render(card=None, ended=ended)
        return _TEMPLATE.render(
            card=question.card,
            picture=base64.b64encode(question.png).decode() if question.png else None,
            until=time.strftime("%H:%M:%S", time.localtime(question.card.expires_at)),
        )


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _turned_away() -> Response:
    return PlainTextResponse("This address has been used, or is not this run's.", 404, _HEADERS)
