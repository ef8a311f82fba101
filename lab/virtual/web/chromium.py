"""One phone's Chromium, and the contexts that fence a web app in.

Playwright runs on an event loop of its own: a page's dialog blocks every call, so calls must be cancellable.
Its driver exits when this process's pipe closes, and Chromium when the driver's does, so neither outlives us.
"""

import asyncio
import json
import os
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, Error, Playwright, async_playwright

from lab.virtual.device import Device
from lab.virtual.elements import Box
from lab.virtual.web.fleeting import GONE_NOTICE
from lab.virtual.web.installation import SETTING, NoBrowser, find_chromium
from lab.virtual.web.site import Site
from lab.virtual.web.traffic import POLL_NOTICE

T = TypeVar("T")

START_SECONDS, STOP_SECONDS = 50, 5
NOWHERE = "http://blocked.invalid:9"  # A proxy whose name never resolves: what is sent to it fails at once.
# The driver only passes messages on, and Node's defaults would give it 40 MB of room for garbage.
SMALL_DRIVER = {"NODE_OPTIONS": "--max-semi-space-size=1 --v8-pool-size=1", "MALLOC_ARENA_MAX": "1"}
SCRIPTS = (
    "environment",
    "fleeting",
    "watch",
    "names",
    "geometry",
    "canvas",
    "shapes",
    "layers",
    "read",
    "edit",
)
# Our lists of features replace Playwright's own, so they repeat those that keep Chromium off the network.
DISABLED_FEATURES = (
    *("AutofillServerCommunication", "AimEnabled", "MediaRouter", "NetworkTimeServiceQuerying"),
    *("OptimizationHints", "PreconnectToSearch", "Translate", "HttpsUpgrades"),
    *("HttpsFirstBalancedModeAutoEnable", "PaintHolding", "DestroyProfileOnBrowserClose"),
    *("SpareRendererForSitePerProcess", "ResamplingScrollEvents", "OverscrollHistoryNavigation"),
)
FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # The headless shell's spelling.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-gpu",
    "--num-raster-threads=1",
    "--disable-partial-raster",  # Redrawing part of a tile leaves pixels that depend on timing.
    "--enable-features=NetworkServiceInProcess2,CDPScreenshotNewSurface,SkipListAccountsWithoutGaiaCookies",
    f"--disable-features={','.join(DISABLED_FEATURES)}",
)
# It asks for mobile pages as Chrome on a phone does, and does not claim to be Safari on iOS.
USER_AGENT = (
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{} Mobile Safari/537.36"
)


class Chromium:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="chromium", daemon=True)
        self._thread.start()
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._hosts: set[str] = set()
        self._recipe: tuple[Browser, dict[str, Any], str] | None = None  # Of the latest context.
        self._repeats = False
        self._spare: asyncio.Future[BrowserContext] | None = None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def close(self) -> None:
        self.run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def browser(self, site: Site, proxy: str | None = None) -> Browser:
        """Returns a browser that resolves only the site's and the proxy's names, even to prefetch."""
        hosts = {origin.host.strip("[]") for origin in site.origins}
        hosts |= {"127.0.0.1", urlsplit(proxy or "").hostname or "127.0.0.1"}
        if self._browser is None or not self._browser.is_connected() or hosts != self._hosts:
            await self.discard()
            self._browser, self._hosts = await self._launch(hosts), hosts
        return self._browser

    async def context(self, site: Site, device: Device, area: Box) -> BrowserContext:
        """Returns an unused context with one blank page. It reaches only what is allowed, by any route."""
        browser = await self.browser(site, device.proxy)
        direct = ["<-loopback>"]  # Without this, loopback is always reached directly.
        if not device.proxy:
            direct += [str(origin) for origin in site.origins]
            direct += [str(origin).replace("http", "ws", 1) for origin in site.origins]
        options = {
            "proxy": {"server": device.proxy or NOWHERE, "bypass": ",".join(direct)},
            "ignore_https_errors": bool(device.proxy) and device.proxy_terms.is_the_labs,
            "service_workers": "block",
            "accept_downloads": False,
            "viewport": {"width": area.width, "height": area.height},
            "device_scale_factor": device.setup.model.scale,
            "is_mobile": True,
            "has_touch": True,
            "user_agent": USER_AGENT.format(browser.version),
            "locale": device.setup.locale.replace("_", "-"),
            "timezone_id": "UTC",
            "color_scheme": "dark" if device.appearance == "dark" else "light",
        }
        recipe, spare, self._spare = (browser, options, page_script(site)), self._spare, None
        self._repeats, self._recipe = recipe == self._recipe, recipe
        if spare:
            with suppress(Error, TimeoutError):
                context = await asyncio.wait_for(spare, STOP_SECONDS)
                if self._repeats:
                    await asyncio.wait_for(context.pages[0].evaluate("0"), STOP_SECONDS)  # It may have died.
                    return context
                await asyncio.wait_for(context.close(), STOP_SECONDS)
        return await _new_context(*recipe)

    def prepare_next(self) -> None:
        """Starts on a spare context, if the last two were alike. Call it on the loop."""
        if self._recipe and self._repeats and not self._spare:
            self._spare = asyncio.ensure_future(_new_context(*self._recipe))
            self._spare.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def discard(self) -> None:
        if self._spare:
            self._spare.cancel()
        browser, self._browser, self._spare, self._recipe = self._browser, None, None, None
        if browser:
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(browser.close(), STOP_SECONDS)

    async def _launch(self, hosts: set[str]) -> Browser:
        path = find_chromium()
        self._playwright = self._playwright or await _start_driver()
        resolver = ", ".join(["MAP * ~NOTFOUND", *(f"EXCLUDE {host}" for host in sorted(hosts))])
        try:
            return await self._playwright.chromium.launch(
                executable_path=path,
                args=[*FLAGS, f"--host-resolver-rules={resolver}"],
                proxy={"server": NOWHERE},  # For the browser's own calls.
                chromium_sandbox=os.geteuid() != 0,  # As root it refuses to start with one.
                timeout=START_SECONDS * 1000,
            )
        except Error as error:
            if "sandboxing failed" in error.message or "No usable sandbox" in error.message:
                raise NoBrowser(
                    "Chromium cannot start its sandbox, and simlab does not run pages without it.",
                    "Allow unprivileged user namespaces, or install the chromium-sandbox package.",
                ) from None
            raise NoBrowser(
                f"{path} did not start: {first_line(error)[:100]}.", f"Set {SETTING} to a working Chromium."
            ) from None

    async def _stop(self) -> None:
        await self.discard()
        if self._playwright:
            await self._playwright.stop()


async def _new_context(browser: Browser, options: dict[str, Any], script: str) -> BrowserContext:
    context = await browser.new_context(**options)
    await context.add_init_script(script)
    await context.new_page()
    return context


async def _start_driver() -> Playwright:
    """Starts Playwright's driver with SMALL_DRIVER, which it can only take from our own environment."""
    added = {name: value for name, value in SMALL_DRIVER.items() if name not in os.environ}
    os.environ.update(added)
    try:
        return await async_playwright().start()
    finally:
        for name in added:
            os.environ.pop(name, None)


def first_line(error: Error) -> str:
    """Returns the error's cause, without the name of Playwright's call before it or its log after."""
    return error.message.partition("\n")[0].partition(": ")[2] or error.message


def page_script(site: Site) -> str:
    """Returns the script that runs in every frame before the page's own code."""
    clock = site.clock and site.clock.timestamp() * 1000
    settings = json.dumps(
        {
            "clock": clock,
            "seed": site.seed,
            "background": site.background,
            "css": site.css,
            "pollNotice": POLL_NOTICE,
            "goneNotice": GONE_NOTICE,
        }
    )
    return f"(settings => {{ 'use strict'; if (window.__simlab) return;\n{_sources()}\n}})({settings})"


@cache
def _sources() -> str:
    folder = files(__package__) / "page"
    return "\n".join((folder / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
