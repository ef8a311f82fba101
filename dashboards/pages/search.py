"""Search over screen text and actions."""

from starlette.responses import Response

from dashboards.content.sessions import choices
from dashboards.page_request import PageRequest, Section, page

FIRST_HITS, MOST_HITS = 40, 400

section = Section(50, "Search", "/search")


def search(request: PageRequest) -> Response:
    store, query = request.store, request.text("q") or ""
    filters = {
        name: value for name in ("batch", "task", "verdict", "agent", "app") if (value := request.text(name))
    }
    limit = min(request.number("limit") or FIRST_HITS, MOST_HITS)
    hits = store.search(
        query,
        batch=filters.get("batch"),
        name=filters.get("task"),
        verdict=filters.get("verdict"),
        agent=filters.get("agent"),
        app=filters.get("app"),
        limit=limit + 1,
    )
    return request.render(
        "search.html",
        query=query,
        hits=hits[:limit],
        more=len(hits) > limit,
        next_limit=MOST_HITS if limit < MOST_HITS else None,
        filters=filters,
        choices=choices(store),
    )


routes = [page("/search", search)]
