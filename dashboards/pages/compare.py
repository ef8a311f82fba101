"""Two sessions side by side."""

import cv2
from starlette.responses import Response

from dashboards.content.comparison import compared, pair_at
from dashboards.content.sessions import PAGE, session_lines
from dashboards.pictures import GRADES, painted, webp
from dashboards.visit import Section, Visit, page
from lab.errors import BadInput
from replayer.diff.pictures import stored_pictures_diff
from replayer.diff.sessions import SessionDiff

RED = (48, 59, 255)

section = Section(30, "Compare", "/compare")


def choose(visit: Visit) -> Response:
    store, a, b = visit.store, visit.text("a"), visit.text("b")
    if a and b:
        return visit.redirect("compare", store.session(a).start.id, store.session(b).start.id)
    given = a or b
    chosen = store.session(given).start if given else None
    lines = session_lines(store, {"task": chosen.name} if chosen else {}, limit=PAGE)
    return visit.render("choose.html", chosen=chosen, sessions=lines)


def compare(visit: Visit) -> Response:
    diff, asked = _diff(visit), visit.number("row")
    first = next((place for place, row in enumerate(diff.rows) if row is diff.first), 0)
    shown = pair_at(visit.store, diff, first if asked is None else asked) if diff.rows else None
    return visit.render("compare.html", diff=diff, first=first, pair=shown)


def pair(visit: Visit) -> Response:
    diff = _diff(visit)
    return visit.render("pair.html", diff=diff, pair=pair_at(visit.store, diff, visit.number("row") or 0))


def difference(visit: Visit) -> Response:
    """B, faded, with the pixels that differ from A in red."""
    diff = _diff(visit)
    shown = pair_at(visit.store, diff, visit.number("row") or 0)

    def paint() -> bytes:
        found = stored_pictures_diff(visit.store, shown.a, shown.b, diff.rules)
        if found is None:
            raise BadInput("One of these steps has no screenshot.")
        faded = cv2.convertScaleAbs(found.actual, alpha=0.3, beta=178)
        faded[slice(None) if found.changed is None else found.changed > 0] = RED
        return webp(faded, GRADES[0].side, GRADES[0].quality)

    return Response(painted(paint), media_type="image/webp")


def _diff(visit: Visit) -> SessionDiff:
    return compared(visit.store, visit.text("a") or "", visit.text("b") or "")


routes = [
    page("/compare", choose),
    page("/compare/{a}/{b}", compare),
    page("/compare/{a}/{b}/rows/{row}", pair),
    page("/compare/{a}/{b}/rows/{row}/difference", difference),
]
