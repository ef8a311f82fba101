"""Screenshots: exact, for the stage, and small."""

from starlette.responses import Response

from dashboards.pictures import painted, preview, thumbnail
from dashboards.visit import Visit, page

KEEP = {"cache-control": "private, max-age=3600, immutable"}  # A frame is named by its pixels.


def frame(visit: Visit) -> Response:
    png = painted(lambda: visit.store.png(visit.text("hash") or ""))
    return Response(png, media_type="image/png", headers=KEEP)


def previewed_frame(visit: Visit) -> Response:
    jpeg = painted(lambda: preview(visit.store, visit.text("hash") or ""))
    return Response(jpeg, media_type="image/jpeg", headers=KEEP)


def small_frame(visit: Visit) -> Response:
    webp = painted(lambda: thumbnail(visit.store, visit.text("hash") or ""))
    return Response(webp, media_type="image/webp", headers=KEEP)


routes = [
    page("/frames/{hash}", frame),
    page("/previews/{hash}", previewed_frame),
    page("/thumbnails/{hash}", small_frame),
]
