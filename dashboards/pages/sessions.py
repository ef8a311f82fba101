"""The list of sessions, one session, and the parts of its page that load as one moves through it."""

from starlette.responses import Response

from dashboards.content.screens import inspect
from dashboards.content.session import SessionView
from dashboards.content.sessions import FILTERS, PAGE, choices, session_lines
from dashboards.visit import Section, Visit, page

section = Section(20, "Sessions", "/sessions")


def sessions(visit: Visit) -> Response:
    filters = {name: value for name in FILTERS if (value := visit.text(name))}
    lines = session_lines(visit.store, filters, limit=PAGE + 1, skip=(visit.page_number - 1) * PAGE)
    return visit.render(
        "sessions.html",
        sessions=lines[:PAGE],
        more=len(lines) > PAGE,
        page=visit.page_number,
        filters=filters,
        choices=choices(visit.store),
    )


def session(visit: Visit) -> Response:
    view, number = SessionView(visit.store, visit.text("id") or ""), visit.number("step")
    if view.id != visit.text("id"):  # `last` would come to mean another session while the page is open.
        return visit.redirect("sessions", view.id, step=number, tab=visit.text("tab"))
    return visit.render("session.html", view=view, step=view.opening if number is None else view.step(number))


def step(visit: Visit) -> Response:
    view = SessionView(visit.store, visit.text("id") or "")
    return visit.render("step.html", view=view, step=view.step(visit.number("step") or 0))


def screen(visit: Visit) -> Response:
    return visit.render("screen.html", screen=inspect(visit.store, visit.number("id") or 0))


routes = [
    page("/sessions", sessions),
    page("/sessions/{id}", session),
    page("/sessions/{id}/steps/{step}", step),
    page("/screens/{id}", screen),
]
