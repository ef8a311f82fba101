"""Tracks the requests that a web app's pages are waiting for, and logs those that fail."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import BrowserContext, Error, Frame, Request, Response

from lab.virtual.web.site import Site, origin_of

# These stay open by design, or change nothing when they end.
UNAWAITED = frozenset({"eventsource", "websocket", "media", "ping", "manifest", "other"})
# How the lab's proxy says that a page's request failed, and how Chromium takes its word for any other.
FAILURE_HEADER, NO_ANSWER = "simlab-failure", "net::ERR_RESPONSE_HEADERS_MULTIPLE_CONTENT_LENGTH"
POLL_NOTICE = "simlab:poll "  # The page's script logs this and a URL just before it polls that URL.


class Traffic:
    def __init__(
        self, context: BrowserContext, site: Site, log: Callable[[str], None], *, scoped: bool
    ) -> None:
        self._site, self._log, self._scoped = site, log, scoped
        self._awaited: dict[Request, float] = {}  # When each began.
        self._background: set[Request] = set()
        self._unanswered_pages: set[Request] = set()
        self._expected_polls: Counter[str] = Counter()
        self.events = 0
        self.failure = ""  # Why the last page did not open.
        self.refreshes = False  # The page's headers say that it will load again.
        context.on("request", self._began)
        context.on("response", self._answered)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._failed)

    @property
    def is_open(self) -> bool:
        return bool(self._pending() or self._background or self.refreshes)

    @property
    def navigating(self) -> bool:
        """Whether the front page is about to be replaced. Chromium answers no call into it meanwhile."""
        return not self._unanswered_pages.isdisjoint(self._pending())

    def is_waiting(self, younger_than: float = float("inf")) -> bool:
        return any(time.monotonic() - began < younger_than for began in self._pending().values())

    def expect_poll(self, url: str) -> None:
        """Leaves the next request for this URL out of what is waited for."""
        self._expected_polls[url] += 1

    def _pending(self) -> dict[Request, float]:
        """Returns the awaited requests, less those of frames that have gone, which never end."""
        for request in list(self._awaited):
            frame = _frame_of(request)
            if frame and (frame.is_detached() or frame.page.is_closed()):
                del self._awaited[request]
        return self._awaited

    def _began(self, request: Request) -> None:
        is_poll = request.url in self._expected_polls
        self._expected_polls -= Counter([request.url])
        if (is_poll or request.url.startswith(self._site.background)) and not request.is_navigation_request():
            self._background.add(request)
        elif request.resource_type not in UNAWAITED:
            self.events += 1
            self._awaited[request] = time.monotonic()
            if _opens_page(request):
                self._unanswered_pages.add(request)

    def _answered(self, response: Response) -> None:
        request = response.request
        self._unanswered_pages.discard(request)
        if cause := response.headers.get(FAILURE_HEADER):
            self._note_failure(request, cause[:200])
        elif response.status >= 400:
            self._log(f"{request.method} {_without_query(request.url)}: status {response.status}")
        if request.resource_type == "fetch" and request not in self._background:
            self._ended(request)  # A body that no script reads never ends. The page counts those it reads.
        if not request.is_navigation_request() or not _replaces_page(response):
            return
        if _opens_page(request):
            self.refreshes = "refresh" in response.headers
        frame = _frame_of(request)
        for other in [*self._awaited, *self._background]:
            if other is not request and _frame_of(other) is frame:
                self._ended(other)  # The old document's.

    def _ended(self, request: Request) -> None:
        if request in self._awaited or request in self._background:
            self.events += 1
        self._awaited.pop(request, None)
        self._background.discard(request)
        self._unanswered_pages.discard(request)

    def _failed(self, request: Request) -> None:
        self._ended(request)
        if (cause := request.failure or "") != "net::ERR_ABORTED":  # Cancelled, or a download.
            self._note_failure(request, "no answer" if cause == NO_ANSWER else cause.removeprefix("net::"))

    def _note_failure(self, request: Request, cause: str) -> None:
        origin = origin_of(request.url)
        if origin and not self._scoped and origin not in self._site.origins:
            why = f"{origin} was blocked. To allow it, list it in the task under web: origins."
        else:
            why = f"{_without_query(request.url)} did not load ({cause})."
        self._log(why)
        if _opens_page(request):
            self.failure = why


def _frame_of(request: Request) -> Frame | None:
    with suppress(Error):  # A pop-up has no frame until its first page arrives.
        return request.frame
    return None


def _opens_page(request: Request) -> bool:
    frame = _frame_of(request)
    return request.is_navigation_request() and (frame is None or frame.parent_frame is None)


def _replaces_page(response: Response) -> bool:
    is_download = response.headers.get("content-disposition", "").startswith("attachment")
    return not (is_download or response.status in (204, 205, 301, 302, 303, 307, 308))


def _without_query(url: str) -> str:
    """Returns the URL without its query, which may hold tokens."""
    return url.partition("?")[0][:200]
