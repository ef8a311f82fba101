"""The list of batches with their trends, and one batch."""

from pathlib import Path

from starlette.responses import Response

from dashboards.content.batch import MOST_CAUSES, BatchView, running_phones
from dashboards.content.sessions import session_lines
from dashboards.content.sums import sums_of
from dashboards.plots import trends
from dashboards.visit import Section, Visit, page
from recorder.store import Store

LATEST, PAGE = 15, 20

section = Section(10, "Batches", "/")


def batches(visit: Visit) -> Response:
    store, name = visit.store, visit.text("name")
    found = store.batches(name=name, limit=PAGE + 1, skip=(visit.page_number - 1) * PAGE)
    lines = [sums_of(store, each.id) for each in found[:PAGE]]
    latest = session_lines(store, {}, limit=LATEST) if not lines and name is None else []
    if not (lines or latest or name):
        return visit.render("empty.html", problem="")
    return visit.render(
        "batches.html",
        lines=lines,
        latest=latest,
        name=name,
        page=visit.page_number,
        more=len(found) > PAGE,
        trends=trends(lines),
        phones=running_phones(store, [line.batch.id for line in lines if line.live]),
    )


def sum_front_page(db: Path) -> None:
    with Store.open(db, readonly=True) as store:
        for each in store.batches(limit=PAGE):
            sums_of(store, each.id)


def batch(visit: Visit) -> Response:
    store = visit.store
    with store.database.snapshot():
        view = BatchView(store, visit.text("id") or "", visit.text("by"))
        return visit.render(
            "batch.html",
            view=view,
            causes=view.causes[:MOST_CAUSES],
            phones=running_phones(store, [view.id]) if view.live else [],
            sessions=session_lines(store, {"batch": view.id}, limit=LATEST),
        )


routes = [page("/", batches), page("/batches/{id}", batch)]
