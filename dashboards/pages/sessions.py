"""The list of sessions, one session, and the parts of its page that load as one moves through it."""

from starlette.responses import PlainTextResponse, Response

from dashboards.content.filters import FILTERS
from dashboards.content.screens import inspect
from dashboards.content.session import SessionView
from dashboards.content.sessions import PAGE, choices, session_lines
from dashboards.page_request import PageRequest, Section, page
from lab.network.archive import Archive
from lab.network.listing import listed_one
from lab.screens.privacy.terminal import plain

section = Section(20, "Sessions", "/sessions")


def sessions(request: PageRequest) -> Response:
    filters = {name: value for name in FILTERS if (value := request.text(name))}
    lines = session_lines(request.store, filters, limit=PAGE + 1, skip=(request.page_number - 1) * PAGE)
    return request.render(
        "sessions.html",
        sessions=lines[:PAGE],
        more=len(lines) > PAGE,
        page=request.page_number,
        filters=filters,
        choices=choices(request.store),
    )


def session(request: PageRequest) -> Response:
    view, number = SessionView(request.store, request.text("id") or ""), request.number("step")
    if view.id != request.text("id"):  # `last` would come to mean another session while the page is open.
        return request.redirect(
            "sessions", view.id, step=number, tab=request.text("tab"), side=request.text("side")
        )
    return request.render(
        "session.html", view=view, step=view.opening if number is None else view.step(number)
    )


def step(request: PageRequest) -> Response:
    view = SessionView(request.store, request.text("id") or "")
    return request.render("step.html", view=view, step=view.step(request.number("step") or 0))


def app_request(request: PageRequest) -> Response:
    found = listed_one(Archive(request.store, request.text("id") or ""), request.number("number") or 0)
    return PlainTextResponse(plain(found.text(), lines=True))


def screen(request: PageRequest) -> Response:
    return request.render("screen.html", screen=inspect(request.store, request.number("id") or 0))


routes = [
    page("/sessions", sessions),
    page("/sessions/{id}", session),
    page("/sessions/{id}/steps/{step}", step),
    page("/sessions/{id}/requests/{number}", app_request),
    page("/screens/{id}", screen),
]
