"""Search over screen text and actions."""

from starlette.responses import Response

from dashboards.content.sessions import choices
from dashboards.visit import Section, Visit, page

FIRST_HITS, MOST_HITS = 40, 400

section = Section(50, "Search", "/search")


def search(visit: Visit) -> Response:
    store, query = visit.store, visit.text("q") or ""
    filters = {
        name: value for name in ("batch", "task", "verdict", "agent", "app") if (value := visit.text(name))
    }
    limit = min(visit.number("limit") or FIRST_HITS, MOST_HITS)
    hits = store.search(
        query,
        batch=filters.get("batch"),
        name=filters.get("task"),
        verdict=filters.get("verdict"),
        agent=filters.get("agent"),
        app=filters.get("app"),
        limit=limit + 1,
    )
    return visit.render(
        "search.html",
        query=query,
        hits=hits[:limit],
        more=len(hits) > limit,
        next_limit=MOST_HITS if limit < MOST_HITS else None,
        filters=filters,
        choices=choices(store),
    )


routes = [page("/search", search)]
