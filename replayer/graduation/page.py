"""The page of one sitting or review. Its address is given only to the terminal, and works in one browser."""

import base64
import hashlib
import queue
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Protocol
from urllib.parse import parse_qs

from jinja2 import Environment
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from lab.errors import Refused
from lab.loopback import LoopbackOnly, serving
from lab.screens.privacy.terminal import plain
from replayer.graduation.account import Account
from replayer.graduation.card import Answer, Card, Sheet

LINGER_SECONDS = 60  # How long the outcome is served after the run, unless Enter ends that.
_DECLINED = "it was declined on the page"
_COOKIE = "simlab-approval"
_LONGEST_FORM = 200_000
REVIEW_SECONDS = 900
_SCRIPT = (files(__package__) / "page.js").read_text("utf-8")
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
_TITLES = {
    "passed": "The run passed",
    "failed": "The run failed",
    "halted": "The run was halted",
    "error": "The run ended in an error",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    f"script-src 'sha256-{_SCRIPT_HASH}'; connect-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # With none at all, a browser would post with no Origin either.
    "X-Content-Type-Options": "nosniff",
}


def _inert(value: object) -> object:
    """Spells out the characters that would reorder or hide text. Escaping sees to markup."""
    return plain(value, lines=True) if type(value) is str else value


_TEMPLATE = Environment(autoescape=True, finalize=_inert).from_string(
    (files(__package__) / "page.html").read_text("utf-8")
)


class Console(Protocol):
    """What the page needs of the terminal."""

    def say(self, text: str = "") -> None: ...

    def prompt(self, question: str) -> None: ...

    def line(self, seconds: float) -> str | None: ...


@dataclass(frozen=True, slots=True)
class _Question:
    card: Card | Sheet
    png: bytes | None
    deadline: float  # By the monotonic clock.
    answers: queue.SimpleQueue[bool] = field(default_factory=queue.SimpleQueue)
    chosen: set[str] = field(default_factory=set)  # Filled in before the answer is put.


@contextmanager
def approval_page(terminal: Console) -> Iterator["Page"]:
    page = Page(terminal)
    with serving(LoopbackOnly(page.app)) as url:
        terminal.say(f"Answer at {url}/{page.ticket}")
        terminal.say("Only the first browser to open it gets in. If that is not yours, press Enter here.")
        try:
            yield page
        finally:
            page.end()


class Page:
    """Shows the waiting card, or else what became of the earlier cards and of the run."""

    def __init__(self, terminal: Console) -> None:
        self._terminal = terminal
        self.ticket = secrets.token_urlsafe(24)
        # Browsers send a cookie to every port of a host, so the path is a secret too.
        self._path, self._cookie = f"/run/{secrets.token_urlsafe(24)}", secrets.token_urlsafe(24)
        self._opened = self._is_a_review = False
        self._question: _Question | None = None
        self._last_answer = ""
        self._sitting: Sequence[str] = ()
        self._account: Account | None = None
        self._closes_at: float | None = None  # Set once the run has ended.
        self._version = 0  # It changes whenever the page does.
        self._changed = threading.Condition()
        self._end_shown = threading.Event()
        routes = [Route("/run/{path}", self._serve, methods=["GET", "POST"]), Route("/{ticket}", self._admit)]
        self.app = Starlette(routes=routes)

    def ask(self, card: Card, png: bytes | None, seconds: float) -> Answer:
        return self._put(_Question(card, png, time.monotonic() + seconds))

    def decide(self, sheet: Sheet) -> set[str] | None:
        self._is_a_review = True
        answer = self._put(question := _Question(sheet, None, time.monotonic() + REVIEW_SECONDS))
        if not answer.approved and answer.reason != _DECLINED:
            raise Refused(f"Nothing was promoted, since {answer.reason}.", code="not_approved")
        return question.chosen & set(sheet.choices) if answer.approved else None

    def _put(self, question: _Question) -> Answer:
        self._terminal.prompt(f"{question.card.heading}. Answer on the page; Enter here refuses. ")
        with self._changing():
            self._question = question
        answer = Answer(False, "terminal", "the question was cut short")
        try:
            answer = self._await_answer(question)
        finally:
            with self._changing():
                self._question = None
                self._last_answer = "Approved." if answer.approved else f"Refused: {answer.reason}."
        self._terminal.say(self._last_answer)
        return answer

    def show(self, account: Account, *, is_last: bool = True, sitting: Sequence[str] = ()) -> None:
        """`sitting` has a line for each flow, if there are several."""
        with self._changing():
            self._account, self._last_answer, self._sitting = account, "", sitting
            if account.judgement and is_last:
                self._closes_at = time.time() + LINGER_SECONDS

    def linger(self) -> None:
        """Goes on serving the outcome until Enter, Ctrl-C or the time limit, if a browser has the page."""
        if self._opened:
            with suppress(EOFError, KeyboardInterrupt):
                self._terminal.prompt(f"The page shows this for {LINGER_SECONDS} s more. Enter ends now. ")
                if self._terminal.line(LINGER_SECONDS) is None:
                    self._terminal.say()

    def end(self) -> None:
        if self._closes_at is None:
            with self._changing():
                self._closes_at = time.time()
        if self._opened:
            self._end_shown.wait(1.5)  # An open page is about to ask for it.

    def _await_answer(self, question: _Question) -> Answer:
        while time.monotonic() < question.deadline:
            try:
                if self._terminal.line(0) is not None:
                    return Answer(False, "terminal", "it was declined in the terminal")
            except EOFError as ended:
                return Answer(False, "terminal", str(ended))
            with suppress(queue.Empty):
                approved = question.answers.get(timeout=0.05)
                return Answer(approved, "page", "" if approved else _DECLINED)
        return Answer(False, "page", "nobody answered in time")

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._changed:
            yield
            self._version += 1
            self._changed.notify_all()

    def _has_cookie(self, request: Request) -> bool:
        return _same(request.cookies.get(_COOKIE, ""), self._cookie)

    async def _admit(self, request: Request) -> Response:
        ticket_fits = request.method == "GET" and _same(request.path_params["ticket"], self.ticket)
        if not ticket_fits or (self._opened and not self._has_cookie(request)):
            return _turned_away()
        self._opened = True
        response = RedirectResponse(self._path, 303, _HEADERS)
        for path in (self._path, f"/{self.ticket}"):
            response.set_cookie(_COOKIE, self._cookie, path=path, httponly=True, samesite="lax")
        return response

    async def _serve(self, request: Request) -> Response:
        if not (_same(request.url.path, self._path) and self._has_cookie(request)):
            return _turned_away()
        if request.method != "POST":
            if shown := request.query_params.get("after"):
                return JSONResponse(await run_in_threadpool(self._state_after, shown), headers=_HEADERS)
            return HTMLResponse(self._render(), headers=_HEADERS)
        length = request.headers.get("content-length", "")
        if "origin" not in request.headers or not length.isdecimal() or int(length) > _LONGEST_FORM:
            return _turned_away()
        form = parse_qs((await request.body()).decode(errors="replace"))
        with self._changing():
            question = self._question
            if question and form.get("card") == [question.card.digest]:  # Not a card from before.
                question.chosen.update(form.get("harmless", ()))
                question.answers.put(form.get("answer") == ["approve"])
                self._question = None
        return RedirectResponse(self._path, 303, _HEADERS)

    def _state_after(self, shown: str) -> dict[str, float]:
        """Waits up to a second for the page to differ from the version that the browser shows."""
        with self._changed:
            self._changed.wait_for(lambda: str(self._version) != shown, 1)
            return {"version": self._version, "seconds": self._seconds_left()}

    def _seconds_left(self) -> float:
        return max(self._question.deadline - time.monotonic(), 0) if self._question else 0

    def _render(self) -> str:
        with self._changed:
            question, account, ended = self._question, self._account, self._closes_at is not None
            judgement = account.judgement if account else None
            if ended:
                self._end_shown.set()
            until = time.time() + self._seconds_left() if question else self._closes_at
            asked = question and question.card
            return _TEMPLATE.render(
                version=self._version,
                script=_SCRIPT,
                card=asked if isinstance(asked, Card) else None,
                sheet=asked if isinstance(asked, Sheet) else None,
                is_a_review=self._is_a_review,
                encoded=lambda png: base64.b64encode(png).decode(),
                picture=base64.b64encode(question.png).decode() if question and question.png else None,
                seconds=self._seconds_left(),
                until=time.strftime("%H:%M:%S", time.localtime(until)),
                last_answer=self._last_answer,
                account=account,
                sitting=self._sitting,
                ended=ended,
                title=_TITLES.get(judgement.verdict if judgement else "", "The run broke off"),
            )


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _turned_away() -> Response:
    text = (
        "This address is not this run's, or another browser opened it first. Use that browser, "
        "or press Enter in the run's terminal to refuse, and start again."
    )
    return PlainTextResponse(text, 404, _HEADERS)
