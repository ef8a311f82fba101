"""A web app from its launch until it quits: its tabs, its dialogs, and the wait until it has answered."""

import asyncio
import hashlib
import json
import time
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeVar

from playwright.async_api import BrowserContext, ConsoleMessage, Dialog, Error, Page, Request

from lab.virtual.app import AppCrashed
from lab.virtual.device import Device
from lab.virtual.web.fleeting import GONE_NOTICE, FleetingText
from lab.virtual.web.site import Site
from lab.virtual.web.tab import Status, Tab
from lab.virtual.web.traffic import POLL_NOTICE, Traffic

T = TypeVar("T")

# Seconds.
LOADING = 10.0  # How long an input waits for what it began to load. After that, a spinner shows.
FINISHING = 1.2  # How long it waits besides, for brief timers, animations and changes to stop.
LOOK_WAIT = 0.3  # How long a mere look waits for what the page loads by itself.
HUNG = 15.0
POLL = 0.01
MOST_TABS = 8
LONGEST_LOG_LINE = 2000


class Interrupted(Exception):
    """A dialog or a new page came in the way."""


@dataclass(frozen=True, slots=True)
class SettleResult:
    """The front page's state once a wait is over. `at_rest` promises that nothing is pending."""

    stamp: str
    loading: bool
    at_rest: bool


class BrowserSession:
    def __init__(self, context: BrowserContext, site: Site, device: Device) -> None:
        self.context, log = context, partial(device.log, site.url)
        self.traffic = Traffic(context, site, log, scoped=device.is_scoped)
        self._device, self._visits = device, count()
        self.dialogs: list[Dialog] = []
        self.fleeting = FleetingText()
        self._log = log
        self._pages: list[Page] = []
        self._tabs: dict[Page, Tab] = {}
        self._pop_up_until = 0.0
        self.has_crashed = False
        self._stamp = ""
        for page in context.pages:
            self._opened(page)
        context.on("page", self._opened)
        context.on("dialog", lambda dialog: self.dialogs.append(dialog))
        context.on("requestfailed", self._failed)
        context.on("console", self._printed)
        context.on("weberror", lambda event: log(f"Uncaught: {event.error.message[:LONGEST_LOG_LINE]}"))

    @property
    def is_blocked(self) -> bool:
        """Whether an alert has to be answered before the page can be read."""
        return bool(self.dialogs or self.traffic.failure)

    @property
    def is_leaving(self) -> bool:
        leaving = any(tab.is_leaving for tab in self._tabs.values())
        return leaving or self.traffic.navigating or time.monotonic() < self._pop_up_until

    async def front(self) -> Tab:
        """Returns the newest open tab. Raises AppCrashed if there is none, or one has crashed."""
        if self.has_crashed or not self._pages:
            raise AppCrashed("The page crashed." if self.has_crashed else "The last page closed.")
        page = self._pages[-1]
        if page not in self._tabs:
            self._tabs[page] = tab = await Tab.of(page)
            tab.protocol.on("Page.windowOpen", self._expect_pop_up)
            if self._device.proxy_terms.entropy:
                await tab.before_each_page(self._next_visit)
        return self._tabs[page]

    def _next_visit(self) -> str:
        """Returns the script that gives the next page a clock and randomness that a replay can repeat."""
        terms = self._device.proxy_terms
        seed = hashlib.sha256(f"{terms.entropy} {next(self._visits)}".encode()).hexdigest()[:32]
        return f"window.__simlab?.call('pinVisit', {json.dumps([seed, terms.clock_shift * 1000])})"

    async def can_go_back(self) -> bool:
        return len(self._pages) > 1 or await (await self.front()).earlier_entry() is not None

    async def go_back(self) -> None:
        tab = await self.front()
        if self.is_leaving:
            self._pop_up_until = 0.0
            await tab.protocol.send("Page.stopLoading")
        elif (entry := await tab.earlier_entry()) is not None:
            await tab.return_to(entry)
        elif len(self._pages) > 1:
            await tab.page.close()

    async def leave_failed_page(self, home: str) -> None:
        self.traffic.failure, self._pop_up_until = "", 0.0
        entry = None
        for _ in range(100):  # Chromium refuses until its error page has taken its place in the history.
            with suppress(Error):
                tab = await self.front()
                await tab.status(once_drawn=True)
                entry = await tab.earlier_entry()
                break
            await asyncio.sleep(POLL)
        tab = await self.front()
        if entry is not None:
            await tab.return_to(entry)
        else:
            await (tab.page.close() if len(self._pages) > 1 else tab.open(home))

    async def close(self) -> None:
        for page in list(self._pages):
            await page.close()

    async def attempt(self, work: Coroutine[Any, Any, T], *, reads: bool) -> T:
        """Awaits the work. Raises Interrupted once it can no longer end, and AppCrashed if the page hangs."""
        task, deadline = asyncio.ensure_future(work), time.monotonic() + HUNG
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # It may be left behind.
        while not (await asyncio.wait([task], timeout=POLL))[0]:
            hung = time.monotonic() > deadline
            if hung or self.dialogs or self.has_crashed or (reads and self.traffic.navigating):
                task.cancel()
                if self.has_crashed or (hung and not self.traffic.navigating):
                    raise AppCrashed(
                        "The page crashed." if self.has_crashed else "The page stopped responding."
                    )
                raise Interrupted
        try:
            return task.result()
        except Error as error:
            raise Interrupted(error.message) from None

    async def settle(self, *, after_input: bool) -> SettleResult | None:
        """Waits for the page to settle and returns its state, or None if no page can be read now."""
        patience, spare = (LOADING, FINISHING) if after_input else (LOOK_WAIT, 0.0)
        deadline = time.monotonic() + patience
        # Between inputs, a page that has not changed since the last look needs no second one.
        last, looks = ("" if after_input else self._stamp), 0
        while not self.is_blocked:
            began = time.monotonic()
            patient = began < deadline
            if self.is_leaving or (patient and self.traffic.is_waiting(patience)):
                if not patient:
                    return None
                await asyncio.sleep(POLL)
                continue
            try:
                status = await self.attempt(self._status(once_drawn=looks > 0), reads=True)
            except Interrupted as why:
                if began > deadline + LOOK_WAIT:
                    self.note_unread(why)
                    return None
                await asyncio.sleep(POLL)
                continue
            stamp, looks = f"{status.stamp} {self.traffic.events}", looks + 1
            steady, last = stamp == last and not status.finishing, stamp
            overdue = self.traffic.is_waiting()  # The wait above has left only such, or has just missed one.
            more_to_come = self.traffic.is_waiting(patience) or (status.loading and not overdue)
            if self.is_blocked or self.is_leaving or (patient and more_to_come):
                continue
            spare -= time.monotonic() - began
            if steady or (spare <= 0 and looks > 1):
                self._stamp, loading = stamp, status.loading or overdue
                # The page that opened a pop-up runs on unwatched, and can change it.
                may_wake = status.live or self.traffic.is_open or len(self._pages) > 1
                return SettleResult(stamp, loading, steady and not (loading or may_wake))
        return None

    def note_unread(self, why: Interrupted) -> None:
        if why.args:
            self._log(f"The page could not be read. {str(why)[:200]}")

    async def _status(self, *, once_drawn: bool) -> Status:
        tab = await self.front()
        status = await tab.status(once_drawn=once_drawn)
        if tab.page.url.startswith("chrome-error:") and not self.is_leaving:
            # It is blank, so anything would be absent from it.
            self.traffic.failure = self.traffic.failure or "The page did not load."
        return status

    def _opened(self, page: Page) -> None:
        self._pop_up_until = 0.0
        self._pages.append(page)
        page.on("close", self._closed)
        page.on("crash", self._note_crash)
        if len(self._pages) > MOST_TABS:
            self._log(f"More than {MOST_TABS} pages were open at once.")
            self.has_crashed = True

    def _closed(self, page: Page) -> None:
        self._pages.remove(page)
        self._tabs.pop(page, None)
        self.dialogs[:] = [dialog for dialog in self.dialogs if dialog.page is not page]

    def _note_crash(self, page: Page) -> None:
        self.has_crashed = True

    def _expect_pop_up(self, event: dict[str, Any]) -> None:
        if event["url"].startswith(("http", "about:blank")):
            self._pop_up_until = time.monotonic() + LOADING

    def _failed(self, request: Request) -> None:
        if request.is_navigation_request() and request.failure == "net::ERR_ABORTED":
            self._pop_up_until = 0.0  # It was a download.

    def _printed(self, message: ConsoleMessage) -> None:
        if message.text.startswith(POLL_NOTICE):
            self.traffic.expect_poll(message.text.removeprefix(POLL_NOTICE))
        elif message.text.startswith(GONE_NOTICE):
            self.fleeting.note(message.text)
        elif not message.text.startswith("Failed to load resource"):  # Traffic has said it better.
            self._log(f"console.{message.type}: {message.text[:LONGEST_LOG_LINE]}")

    async def answer(self, *, accept: bool, text: str | None = None) -> None:
        dialog = self.dialogs.pop(0)
        with suppress(Error):  # Its page may have closed it.
            await (dialog.accept(text) if accept else dialog.dismiss())
