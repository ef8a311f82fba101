"""Search over screen text, actions, causes and logs."""

from starlette.responses import Response

from dashboards.content.filters import conditions
from dashboards.content.sessions import choices, unjudged
from dashboards.page_request import PageRequest, Section, page
from recorder.search import search as find

FIRST_HITS, MOST_HITS = 40, 400

section = Section(50, "Search", "/search")


def search(request: PageRequest) -> Response:
    store, query = request.store, request.text("q") or ""
    filters = {
        name: value for name in ("batch", "task", "verdict", "agent", "app") if (value := request.text(name))
    }
    limit = min(request.number("limit") or FIRST_HITS, MOST_HITS)
    hits = find(store.database, query, *conditions(store, filters), limit + 1)
    return request.render(
        "search.html",
        query=query,
        hits=[(hit, hit.verdict or unjudged(store, hit.session_id)) for hit in hits[:limit]],
        more=len(hits) > limit,
        next_limit=MOST_HITS if limit < MOST_HITS else None,
        filters=filters,
        choices=choices(store),
    )


routes = [page("/search", search)]
