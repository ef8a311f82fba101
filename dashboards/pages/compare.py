"""Two sessions side by side."""

import cv2
from starlette.responses import Response

from dashboards.content.comparison import compared, pair_at
from dashboards.content.sessions import PAGE, session_lines, unjudged
from dashboards.page_request import PageRequest, Section, page
from dashboards.pictures import QUALITIES, on_image_thread, webp
from lab.errors import BadInput
from replayer.diff.pictures import stored_pictures_diff
from replayer.diff.sessions import SessionDiff

RED = (48, 59, 255)

section = Section(30, "Compare", "/compare")


def choose(request: PageRequest) -> Response:
    store, a, b = request.store, request.text("a"), request.text("b")
    if a and b:
        return request.redirect("compare", store.session(a).start.id, store.session(b).start.id)
    given = a or b
    chosen = store.session(given).start if given else None
    lines = session_lines(store, {"task": chosen.name} if chosen else {}, limit=PAGE)
    return request.render("choose.html", chosen=chosen, sessions=lines)


def compare(request: PageRequest) -> Response:
    diff, asked = _diff(request), request.number("row")
    first = next((index for index, row in enumerate(diff.rows) if row is diff.first), 0)
    shown = pair_at(request.store, diff, first if asked is None else asked) if diff.rows else None
    verdicts = {
        each.start.id: each.judgement.verdict if each.judgement else unjudged(request.store, each.start.id)
        for each in (diff.a, diff.b)
    }
    return request.render("compare.html", diff=diff, first=first, pair=shown, verdicts=verdicts)


def pair(request: PageRequest) -> Response:
    diff = _diff(request)
    return request.render(
        "pair.html", diff=diff, pair=pair_at(request.store, diff, request.number("row") or 0)
    )


def difference(request: PageRequest) -> Response:
    """B, faded, with the pixels that differ from A in red."""
    diff = _diff(request)
    shown = pair_at(request.store, diff, request.number("row") or 0)

    def paint() -> bytes:
        found = stored_pictures_diff(request.store, shown.a, shown.b, diff.rules)
        if found is None:
            raise BadInput("One of these steps has no screenshot.")
        faded = cv2.convertScaleAbs(found.actual, alpha=0.3, beta=178)
        faded[slice(None) if found.changed is None else found.changed > 0] = RED
        return webp(faded, QUALITIES[0].side, QUALITIES[0].quality)

    return Response(on_image_thread(paint), media_type="image/webp")


def _diff(request: PageRequest) -> SessionDiff:
    return compared(request.store, request.text("a") or "", request.text("b") or "")


routes = [
    page("/compare", choose),
    page("/compare/{a}/{b}", compare),
    page("/compare/{a}/{b}/rows/{row}", pair),
    page("/compare/{a}/{b}/rows/{row}/difference", difference),
]
