"""One browser tab, and the operations on it that need the DevTools protocol."""

import asyncio
import base64
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

import msgspec
from playwright.async_api import CDPSession, Error, Frame, Page

from lab.virtual.device import Device
from lab.virtual.elements import Box

T = TypeVar("T")

ANNOUNCEMENT_SECONDS = 2  # From a script asking for a page until its request shows.
LARGEST_ANSWER = 16 * 2**20


class Unreadable(Exception):
    """The page has broken the script that reads it, or holds too much."""


class Status(msgspec.Struct, frozen=True):
    stamp: str  # Changes whenever the page does.
    loading: bool
    finishing: bool  # A brief timer or animation has yet to end.
    live: bool  # It may change by itself.


async def call_script(frame: Frame, answer: type[T], function: str, *arguments: object) -> T:
    """Calls a function of page/*.js. It shares a world with the page, so its answer is checked."""
    text = await frame.evaluate("([name, args]) => __simlab.call(name, args)", [function, list(arguments)])
    if not isinstance(text, str) or len(text) > LARGEST_ANSWER:
        raise Unreadable(f"it holds more than {LARGEST_ANSWER // 2**20} MB of text")
    try:
        return msgspec.json.decode(text, type=answer)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(str(error)) from None


def live_frames(parent: Frame) -> list[Frame]:
    """Returns the child frames that have a document. A call into a lazy frame would wait for one."""
    return [frame for frame in parent.child_frames if frame.url and not frame.is_detached()]


class Tab:
    def __init__(self, page: Page, protocol: CDPSession) -> None:
        self.page, self.protocol = page, protocol
        self._leaving_until = 0.0
        self._conditions: object = None
        protocol.on("Page.frameRequestedNavigation", self._announced)
        protocol.on("Page.frameStartedLoading", self._announcement_over)
        protocol.on("Page.navigatedWithinDocument", self._announcement_over)

    @classmethod
    async def of(cls, page: Page) -> Self:
        tab = cls(page, await page.context.new_cdp_session(page))
        await tab.protocol.send("Page.enable")
        return tab

    @property
    def is_leaving(self) -> bool:
        return time.monotonic() < self._leaving_until

    def _announced(self, event: dict[str, Any]) -> None:
        if event["disposition"] == "currentTab" and event["url"].startswith("http"):
            self._leaving_until = time.monotonic() + ANNOUNCEMENT_SECONDS

    def _announcement_over(self, event: object) -> None:
        self._leaving_until = min(self._leaving_until, time.monotonic() + 0.03)

    async def before_each_page(self, make_script: Callable[[], str]) -> None:
        """Has each of its pages start with a script of its own, which is made as the page before it opens."""
        latest: list[dict[str, Any]] = []

        async def renew() -> None:
            with suppress(Error):  # The tab may have closed.
                latest.append(
                    await self.protocol.send(
                        "Page.addScriptToEvaluateOnNewDocument", {"source": make_script()}
                    )
                )
                while len(latest) > 1:
                    await self.protocol.send("Page.removeScriptToEvaluateOnNewDocument", latest.pop(0))

        await renew()
        self.protocol.on(
            "Page.frameNavigated", lambda event: None if "parentId" in event["frame"] else renew()
        )

    async def follow(self, device: Device, area: Box) -> bool:
        """Takes on the phone's orientation and appearance, and says whether either changed."""
        conditions = area, device.appearance
        if conditions == self._conditions:
            return False
        await self.page.set_viewport_size({"width": area.width, "height": area.height})
        await self.page.emulate_media(color_scheme="dark" if device.appearance == "dark" else "light")
        # Playwright has set the same, but a screenshot takes its scale from the session that asks.
        wide = area.width > area.height
        metrics = {
            **dict.fromkeys(("width", "screenWidth"), area.width),
            **dict.fromkeys(("height", "screenHeight"), area.height),
            "deviceScaleFactor": device.setup.model.scale,
            "mobile": True,
            "screenOrientation": {
                "type": "landscapePrimary" if wide else "portraitPrimary",
                "angle": 90 * wide,
            },
        }
        await self.protocol.send("Emulation.setDeviceMetricsOverride", metrics)
        self._conditions = conditions
        return True

    async def status(self, *, once_drawn: bool) -> Status:
        """Returns the status of all its frames together, after the next paint if `once_drawn`."""
        main = self.page.main_frame
        if once_drawn:
            await main.evaluate("__simlab.drawn()")
        parts = await self._statuses(main)
        return Status(
            stamp=" ".join(part.stamp for part in parts),
            loading=any(part.loading for part in parts),
            finishing=any(part.finishing for part in parts),
            live=any(part.live for part in parts),
        )

    async def _statuses(self, frame: Frame) -> list[Status]:
        own = await call_script(frame, Status, "status")
        return [
            own,
            *(
                part
                for parts in await asyncio.gather(*map(self._inner, live_frames(frame)))
                for part in parts
            ),
        ]

    async def _inner(self, frame: Frame) -> list[Status]:
        with suppress(Error):
            return await self._statuses(frame)
        return [Status(stamp="", loading=False, finishing=False, live=True)]

    async def open(self, url: str) -> None:
        """Starts to load the URL, and returns without waiting for the page."""
        self._leaving_until = time.monotonic() + ANNOUNCEMENT_SECONDS
        opening = asyncio.ensure_future(self.protocol.send("Page.navigate", {"url": url}))
        opening.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([opening], timeout=ANNOUNCEMENT_SECONDS)

    async def return_to(self, entry: int) -> None:
        self._leaving_until = time.monotonic() + ANNOUNCEMENT_SECONDS
        await self.protocol.send("Page.navigateToHistoryEntry", {"entryId": entry})

    async def screenshot(self) -> bytes:
        reply = await self.protocol.send("Page.captureScreenshot", {"optimizeForSpeed": True})
        return base64.b64decode(reply["data"])

    async def earlier_entry(self) -> int | None:
        history = await self.protocol.send("Page.getNavigationHistory")
        earlier = history["entries"][: history["currentIndex"]]
        # Every tab begins on a blank page, which is no part of the app.
        return int(earlier[-1]["id"]) if earlier and earlier[-1]["url"] != "about:blank" else None
