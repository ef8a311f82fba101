"""Two sessions side by side."""

import cv2
from starlette.responses import RedirectResponse, Response

from dashboards.content.screens import size_of
from dashboards.content.sessions import PAGE, session_lines
from dashboards.pictures import GRADES, painted, webp
from dashboards.rendering import url
from dashboards.visit import Section, Visit, page
from lab.errors import BadInput
from lab.screens.geometry import Rect
from replayer.diff.pictures import stored_pictures_diff
from replayer.diff.sessions import Row, SessionDiff, diff_sessions

RED = (48, 59, 255)

section = Section(30, "Compare", "/compare")


def choose(visit: Visit) -> Response:
    store, a, b = visit.store, visit.text("a"), visit.text("b")
    if a and b:
        return RedirectResponse(url("compare", store.session(a).start.id, store.session(b).start.id))
    given = a or b
    chosen = store.session(given).start if given else None
    lines = session_lines(store, {"task": chosen.name} if chosen else {}, limit=PAGE)
    return visit.render("choose.html", chosen=chosen, sessions=lines)


def compare(visit: Visit) -> Response:
    diff, asked = _diff(visit), visit.number("row")
    first = next((place for place, row in enumerate(diff.rows) if row is diff.first), 0)
    index = first if asked is None else asked
    row = _row(diff, index) if diff.rows else None
    sizes = _sizes(visit, row) if row else []
    return visit.render("compare.html", diff=diff, first=first, index=index, row=row, sizes=sizes)


def pair(visit: Visit) -> Response:
    diff, index = _diff(visit), visit.number("row") or 0
    row = _row(diff, index)
    return visit.render("pair.html", diff=diff, index=index, row=row, sizes=_sizes(visit, row))


def difference(visit: Visit) -> Response:
    """B, faded, with the pixels that differ from A in red."""
    diff = _diff(visit)
    row = _row(diff, visit.number("row") or 0)

    def paint() -> bytes:
        found = stored_pictures_diff(visit.store, row.screen_a, row.screen_b, diff.rules)
        if found is None:
            raise BadInput("One of these steps has no screenshot.")
        faded = cv2.convertScaleAbs(found.actual, alpha=0.3, beta=178)
        faded[slice(None) if found.changed is None else found.changed > 0] = RED
        return webp(faded, *GRADES[0])

    return Response(painted(paint), media_type="image/webp")


def _diff(visit: Visit) -> SessionDiff:
    return diff_sessions(visit.store, visit.text("a") or "", visit.text("b") or "")


def _row(diff: SessionDiff, index: int) -> Row:
    if index >= len(diff.rows):
        raise BadInput(f"This comparison has {len(diff.rows)} rows, numbered from 0.")
    return diff.rows[index]


def _sizes(visit: Visit, row: Row) -> list[Rect | None]:
    return [size_of(visit.store, screen) for screen in (row.screen_a, row.screen_b)]


routes = [
    page("/compare", choose),
    page("/compare/{a}/{b}", compare),
    page("/compare/{a}/{b}/rows/{row}", pair),
    page("/compare/{a}/{b}/rows/{row}/difference", difference),
]
