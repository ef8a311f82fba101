"""Screenshots: exact, for the stage, and small."""

from starlette.responses import Response

from dashboards.page_request import KEEP, PageRequest, page
from dashboards.pictures import on_image_thread, preview, thumbnail


def frame(request: PageRequest) -> Response:
    png = on_image_thread(lambda: request.store.png(request.text("hash") or ""))
    return Response(png, media_type="image/png", headers=KEEP)


def previewed_frame(request: PageRequest) -> Response:
    jpeg = on_image_thread(lambda: preview(request.store, request.text("hash") or ""))
    return Response(jpeg, media_type="image/jpeg", headers=KEEP)


def small_frame(request: PageRequest) -> Response:
    webp = on_image_thread(lambda: thumbnail(request.store, request.text("hash") or ""))
    return Response(webp, media_type="image/webp", headers=KEEP)


routes = [
    page("/frames/{hash}", frame),
    page("/previews/{hash}", previewed_frame),
    page("/thumbnails/{hash}", small_frame),
]
