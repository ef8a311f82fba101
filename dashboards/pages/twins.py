"""Twins, and the map of one."""

from starlette.responses import Response

from dashboards.content.twins import CARD_HEIGHT, CARD_WIDTH, Twin, twin_files, twin_named
from dashboards.pictures import painted
from dashboards.visit import Section, Visit, page
from lab.errors import BadInput

section = Section(45, "Twins", "/twins")


def twins(visit: Visit) -> Response:
    found: dict[str, Twin | str] = {}
    for path in twin_files(visit.db):
        try:
            found[path.name] = twin_named(visit.db, path.name)
        except BadInput as error:
            found[path.name] = str(error)
    return visit.render("twins.html", twins=found)


def twin_map(visit: Visit) -> Response:
    twin = twin_named(visit.db, visit.text("name") or "")
    places, number = twin.coverage.places, visit.number("screen")
    chosen = next(iter(places.values()), None) if number is None else places.get(number)
    if chosen is None:
        raise BadInput(f"{twin.path.name} has no such screen.")
    return visit.render("twin.html", twin=twin, chosen=chosen, card_size=(CARD_WIDTH, CARD_HEIGHT))


def twin_picture(visit: Visit) -> Response:
    twin, number = twin_named(visit.db, visit.text("name") or ""), visit.number("number") or 0
    webp = painted(lambda: twin.picture(number, small=visit.text("small") is not None))
    return Response(webp, media_type="image/webp")


routes = [
    page("/twins", twins),
    page("/twins/{name}", twin_map),
    page("/twins/{name}/screens/{number}", twin_picture),
]
