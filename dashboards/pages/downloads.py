"""What `simlab report` writes, as downloads."""

from starlette.responses import Response

from dashboards.animation import animate
from dashboards.page_request import PageRequest, page
from dashboards.report import batch_report, file_name, session_report


def report_of_session(request: PageRequest) -> Response:
    session_id = request.store.session(request.text("id") or "").start.id
    return _download(session_report(request.store, session_id).html, session_id, "html", "text/html")


def report_of_batch(request: PageRequest) -> Response:
    batch_id = request.store.batch(request.text("id") or "").id
    return _download(batch_report(request.store, batch_id).html, batch_id, "html", "text/html")


def animation(request: PageRequest) -> Response:
    session_id = request.store.session(request.text("id") or "").start.id
    return _download(animate(request.store, session_id, "GIF"), session_id, "gif", "image/gif")


def _download(content: str | bytes, name: str, suffix: str, media_type: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{file_name(name, suffix)}"'}
    return Response(content, media_type=media_type, headers=headers)


routes = [
    page("/sessions/{id}/report", report_of_session),
    page("/sessions/{id}/animation", animation),
    page("/batches/{id}/report", report_of_batch),
]
