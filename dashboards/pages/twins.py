"""Twins, and the map of one."""

from starlette.responses import Response

from dashboards.content.twins import CARD_HEIGHT, CARD_WIDTH, Twin, twin_files, twin_named
from dashboards.page_request import KEEP, PageRequest, Section, page
from dashboards.pictures import on_image_thread
from lab.errors import BadInput

section = Section(45, "Twins", "/twins")


def twins(request: PageRequest) -> Response:
    found: dict[str, Twin | str] = {}
    for path in twin_files(request.db):
        try:
            found[path.name] = twin_named(request.db, path.name)
        except BadInput as error:
            found[path.name] = str(error)
    return request.render("twins.html", twins=found)


def twin_map(request: PageRequest) -> Response:
    twin = twin_named(request.db, request.text("name") or "")
    places, number = twin.coverage.places, request.number("screen")
    chosen = next(iter(places.values()), None) if number is None else places.get(number)
    if chosen is None:
        raise BadInput(f"{twin.path.name} has no such screen.")
    return request.render("twin.html", twin=twin, chosen=chosen, card_size=(CARD_WIDTH, CARD_HEIGHT))


def twin_picture(request: PageRequest) -> Response:
    twin, number = twin_named(request.db, request.text("name") or ""), request.number("number") or 0
    webp = on_image_thread(lambda: twin.picture(number, small=request.text("small") is not None))
    return Response(webp, media_type="image/webp", headers=KEEP)


routes = [
    page("/twins", twins),
    page("/twins/{name}", twin_map),
    page("/twins/{name}/screens/{number}", twin_picture),
]
