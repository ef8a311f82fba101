"""The list of batches with their trends, and one batch."""

from pathlib import Path

from starlette.responses import Response

from dashboards.content.batch import MOST_CAUSES, BatchView, running_phones
from dashboards.content.sessions import session_lines
from dashboards.content.totals import totals_of
from dashboards.page_request import PageRequest, Section, page
from dashboards.plots import trends
from recorder.store import Store

LATEST, PAGE = 15, 20

section = Section(10, "Batches", "/")


def batches(request: PageRequest) -> Response:
    store, name = request.store, request.text("name")
    found = store.batches(name=name, limit=PAGE + 1, skip=(request.page_number - 1) * PAGE)
    lines = [totals_of(store, each.id) for each in found[:PAGE]]
    latest = session_lines(store, {}, limit=LATEST) if not lines and name is None else []
    if not (lines or latest or name):
        return request.render("empty.html", problem="")
    return request.render(
        "batches.html",
        lines=lines,
        latest=latest,
        name=name,
        page=request.page_number,
        more=len(found) > PAGE,
        trends=trends(lines),
        phones=running_phones(store, [line.batch.id for line in lines if line.live]),
    )


def warm_front_page(db: Path) -> None:
    with Store.open(db, readonly=True) as store:
        for each in store.batches(limit=PAGE):
            totals_of(store, each.id)


def batch(request: PageRequest) -> Response:
    store = request.store
    with store.database.snapshot():
        view = BatchView(store, request.text("id") or "", request.text("by"))
        return request.render(
            "batch.html",
            view=view,
            causes=view.causes[:MOST_CAUSES],
            phones=running_phones(store, [view.id]) if view.live else [],
            sessions=session_lines(store, {"batch": view.id}, limit=LATEST),
        )


routes = [page("/", batches), page("/batches", batches), page("/batches/{id}", batch)]
