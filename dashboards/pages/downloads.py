"""What `simlab report` writes, as downloads."""

from starlette.responses import Response

from dashboards.animation import animate
from dashboards.report import batch_report, file_name, session_report
from dashboards.visit import Visit, page


def report_of_session(visit: Visit) -> Response:
    session_id = visit.store.session(visit.text("id") or "").start.id
    return _download(session_report(visit.store, session_id).html, session_id, "html", "text/html")


def report_of_batch(visit: Visit) -> Response:
    batch_id = visit.store.batch(visit.text("id") or "").id
    return _download(batch_report(visit.store, batch_id).html, batch_id, "html", "text/html")


def animation(visit: Visit) -> Response:
    session_id = visit.store.session(visit.text("id") or "").start.id
    return _download(animate(visit.store, session_id, "GIF"), session_id, "gif", "image/gif")


def _download(content: str | bytes, name: str, suffix: str, media_type: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{file_name(name, suffix)}"'}
    return Response(content, media_type=media_type, headers=headers)


routes = [
    page("/sessions/{id}/report", report_of_session),
    page("/sessions/{id}/animation", animation),
    page("/batches/{id}/report", report_of_batch),
]
