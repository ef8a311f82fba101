import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lab.virtual.server import serving
from lab.virtual.web.installation import NoBrowser, find_chromium
from tests.support.needs import missing
from tests.support.phones import live_session, run_task, task_of

HEAD = (
    "<!doctype html><meta charset=utf-8><meta name=viewport content='width=device-width'><title>Test</title>"
)


class Site(ThreadingHTTPServer):
    """`pages` maps a path to HTML, to (status, headers, body), or to a function that gives either.

    A body that is no string is sent piece by piece.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Pages)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.seen, self.connections = {}, [], 0

    def verify_request(self, request, address):
        self.connections += 1
        return True


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.seen.append((self.command, self.path, body))
        page = self.server.pages.get(self.path.partition("?")[0], (404, {}, "Not found"))
        page = page() if callable(page) else page
        status, headers, text = (200, {}, HEAD + page) if isinstance(page, str) else page
        with suppress(OSError):
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [text] if isinstance(text, str) else text:
                self.wfile.write(piece.encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def _serving_site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site():
    with _serving_site() as server:
        yield server


@pytest.fixture
def outside():
    """A second server on loopback, which stands for any other origin."""
    with _serving_site() as server:
        yield server


@pytest.fixture(scope="session")
def chromium():
    try:
        return find_chromium()
    except NoBrowser as error:
        missing(error.cause)


@pytest.fixture(scope="session")
def phone(chromium):
    with serving() as served:
        yield served


@pytest.fixture
def run(phone, site, store):
    """Runs a task on a page, and gives the judged session."""

    def run_on(page, task="", **fields):
        site.pages["/"] = page
        return run_task(task_of(task, app=site.url + "/", **fields), phone.url, store)

    return run_on


@pytest.fixture
def visit(phone, site, store):
    """Opens a page, and gives the live session."""

    def open_page(page, task="", **fields):
        site.pages["/"] = page
        return live_session(task_of(task, app=site.url + "/", **fields), phone.url, store)

    return open_page
