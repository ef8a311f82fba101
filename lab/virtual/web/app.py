"""A URL as an app of the virtual phone."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from playwright.async_api import BrowserContext, Error

from lab.virtual.app import Adjust, AppCrashed, AppInfo, Event, Keys, Launch, OpenUrl, Touch, View
from lab.virtual.device import Device
from lab.virtual.elements import Element, Point
from lab.virtual.errors import InvalidArgument, InvalidElementState, WdaError
from lab.virtual.web.browsing import BrowserSession, Interrupted, SettleResult
from lab.virtual.web.chromium import STOP_SECONDS, Chromium, first_line
from lab.virtual.web.dialogs import OpenDialog, failure_dialog, options_sheet, page_dialog
from lab.virtual.web.input import TouchInput, type_keys
from lab.virtual.web.reading import Handle, PageTree, read_page
from lab.virtual.web.site import Site, origin_of
from lab.virtual.web.tab import Unreadable, call_script
from lab.virtual.web.window import (
    NAME,
    Window,
    canvas_for,
    dialog_window,
    loading_window,
    page_box,
    page_window,
)

OPEN_SECONDS = 15
FRESH_SECONDS = 0.03  # One command looks several times.
BACK_EDGE, BACK_SWIPE = 8, 100


class WebApp:
    """An app whose bundle id is its URL. Cookies and storage outlast a relaunch, as an app's data does."""

    def __init__(self, site: Site, chromium: Chromium) -> None:
        self.info = AppInfo(site.url, NAME, "language", "#007aff", ("http", "https"))
        self._site, self._chromium = site, chromium
        self._context: BrowserContext | None = None
        self._proxy: str | None = None
        self._session: BrowserSession | None = None
        self._touch_input = TouchInput()
        self._dialog: OpenDialog | None = None
        self._window: Window | None = None
        self._settled: SettleResult | None = None
        self._conditions: object = None
        self._seen_at = 0.0

    def reset(self, device: Device) -> None:
        self._device = device
        self._chromium.run(self._forget())

    def launch(self, launch: Launch) -> None:
        self._dialog = self._window = None
        try:
            self._chromium.run(self._open())
        except (Error, AppCrashed) as error:
            self._chromium.run(self._forget())
            cause = first_line(error) if isinstance(error, Error) else str(error)
            raise WdaError(f"The page did not open: {cause}") from None

    def stop(self) -> None:
        if self._session:
            with suppress(Error):
                self._chromium.run(self._session.close())

    def view(self) -> View:
        return self._current().view

    def handle(self, event: Event) -> Element | None:
        window = self._current()
        self._seen_at = 0.0
        match event:
            case OpenUrl():
                self._act(partial(self._go_to, self._allowed(event.url)))
            case Touch() if zone := window.canvas.responder(event):
                return zone.element
            case Keys() if window.canvas.focused:
                window.canvas.focused[0].type(window.canvas, event.text)
                return window.canvas.focused[1]
            case Touch() if window.contents:
                return self._touch(event, window.contents)
            case Keys() if window.contents:
                self._type(event.text, window.contents)
                return window.contents.focus
            case Adjust() if window.contents:
                self._adjust(event, window.contents)
                return event.element
        return None

    def state(self) -> Mapping[str, object]:
        contents = self._window and self._window.contents
        return {"page": contents.title if contents else None, "data": {}}

    def fleeting_texts(self) -> list[str]:
        async def collect() -> list[str]:
            return list(self._session.fleeting.lines) if self._session else []

        return self._chromium.run(collect())

    # Starting and stopping.

    @property
    def _running(self) -> BrowserSession:
        if self._session is None:
            raise AppCrashed("Chromium has gone.")
        return self._session

    async def _forget(self) -> None:
        context, self._context, self._session = self._context, None, None
        if context:
            try:
                await asyncio.wait_for(context.close(), STOP_SECONDS)
            except (Error, TimeoutError):
                await self._chromium.discard()

    async def _open(self) -> None:
        device, site = self._device, self._site
        if self._proxy != device.proxy or (self._session and self._session.has_crashed):
            await self._forget()
        if self._context is None:
            self._context, self._proxy = (
                await self._chromium.context(site, device, page_box(device)),
                device.proxy,
            )
            self._session = BrowserSession(self._context, site, device)
            self._conditions = None
        else:
            await self._context.new_page()
        session = self._running
        session.traffic.failure = ""
        session.fleeting.start_afresh()
        await self._follow_device()
        tab = await session.front()
        with suppress(Error):  # The session has noted why, or shows a spinner.
            await tab.page.goto(site.url, wait_until="commit", timeout=OPEN_SECONDS * 1000)
        if not session.traffic.navigating:
            await session.settle(after_input=True)
        if session.traffic.failure or session.traffic.navigating:
            raise AppCrashed(
                session.traffic.failure or f"Its server gave no answer in {OPEN_SECONDS} seconds."
            )
        self._chromium.prepare_next()

    async def _follow_device(self) -> None:
        device, session = self._device, self._running
        if await (await session.front()).follow(device, page_box(device)):
            self._settled = None
        conditions = device.location, device.permission(self._site.url, "location")
        if conditions != self._conditions:
            self._conditions = conditions
            await session.context.clear_permissions()
            if device.location and conditions[1]:
                await session.context.grant_permissions(["geolocation"])
                await session.context.set_geolocation(
                    {"latitude": device.location[0], "longitude": device.location[1]}
                )

    # Output.

    def _current(self) -> Window:
        if self._proxy != self._device.proxy:
            self.launch(Launch())  # No page may run on outside a proxy that has been set.
        if self._window is None or time.monotonic() - self._seen_at > FRESH_SECONDS or self._is_outdated():
            try:
                self._window = self._chromium.run(self._look())
            except Unreadable as error:
                raise AppCrashed(f"The page cannot be read: {error}.") from None
            self._seen_at = time.monotonic()
        return self._window

    def _is_outdated(self) -> bool:
        shown, due = self._window and self._window.canvas, canvas_for(self._device)
        return not shown or (shown.screen, shown.theme) != (due.screen, due.theme)

    async def _look(self) -> Window:
        session, device = self._running, self._device
        try:
            if not (self._dialog or session.is_blocked or session.is_leaving):
                await session.attempt(self._follow_device(), reads=True)
            if not self._dialog and (status := await session.settle(after_input=False)):
                if status.at_rest and status == self._settled and self._window and self._window.contents:
                    return self._window
                self._settled = None
                window = await session.attempt(self._read(status), reads=True)
                self._settled = status
                return window
        except Interrupted as why:
            session.note_unread(why)
        if not self._dialog and session.dialogs:
            self._dialog = page_dialog(session.dialogs[0], self._answer)
        elif not self._dialog and session.traffic.failure:
            self._dialog = failure_dialog(session.traffic.failure, self._leave_failed_page)
        if opened := self._dialog:
            failed = bool(session.traffic.failure)
            return dialog_window(device, opened.dialog, opened.state, self._close_dialog, failed=failed)
        return loading_window(device, self._go_back)

    async def _read(self, status: SettleResult) -> Window:
        session, device = self._running, self._device
        main = (await session.front()).page.main_frame
        contents, can_go_back = await asyncio.gather(read_page(main, page_box(device)), session.can_go_back())
        back = self._go_back if can_go_back else None
        return page_window(
            device, contents, self._screenshot, back=back, loading=status.loading, at_rest=status.at_rest
        )

    def _screenshot(self) -> bytes | None:
        async def take() -> bytes:
            return await (await self._running.front()).screenshot()

        try:
            return self._chromium.run(self._running.attempt(take(), reads=True))
        except (Interrupted, AppCrashed):
            self._window = None  # The next look finds out what happened.
            return None

    # Input.

    def _act(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        """Sends an input once, and waits for the page's answer."""

        async def act() -> None:
            self._running.fleeting.start_afresh()
            with suppress(Interrupted):
                await self._running.attempt(work(), reads=False)
            await self._running.settle(after_input=True)

        self._window = None
        with suppress(Unreadable):  # The next look reports it.
            self._chromium.run(act())

    def _touch(self, touch: Touch, contents: PageTree) -> Element | None:
        async def send() -> None:
            # A tap on no control is how a phone's user brings up what a page shows on hover.
            hovers = touch.kind == "tap" and not contents.menu and (not hit or hit.kind == "StaticText")
            await self._touch_input.touch(
                await self._running.front(), touch, box, contents.zoom, hovers=hovers
            )

        box, hit = page_box(self._device), _element_at(contents, touch.at)
        if (
            contents.menu
            and contents.menu_button
            and box.holds(touch.at)
            and not contents.menu.box.holds(touch.at)
        ):
            # With no backdrop, the touch would also press what lies there. The menu's button only closes it.
            touch, hit = Touch("tap", contents.menu_button, contents.menu_button), None
        if touch.at.x <= BACK_EDGE and touch.to.x - touch.at.x > BACK_SWIPE:
            self._go_back()
        elif box.holds(touch.at):
            self._act(send)
            if hit and hit.kind == "PickerWheel" and hit.enabled and touch.kind == "tap":
                handle = contents.handles[hit]
                self._dialog = options_sheet(hit.label, self._options(handle), partial(self._set, handle))
            return hit
        return None

    def _type(self, text: str, contents: PageTree) -> None:
        async def send() -> None:
            session, length = self._running, len(field.value or "") if field else 0
            await type_keys(
                await session.front(), text, handle, length, partial(session.settle, after_input=True)
            )

        field = contents.focus
        handle = contents.handles[field] if field else None
        self._act(send)

    def _adjust(self, event: Adjust, contents: PageTree) -> None:
        # A page that changes by itself is read afresh for each look, so compare places, not objects.
        wanted = event.element
        found = [
            at for each, at in contents.handles.items() if (each.key, each.box) == (wanted.key, wanted.box)
        ]
        if len(found) != 1:
            raise InvalidElementState("The control moved before it could be set.")
        if wanted.kind == "PickerWheel" and (options := self._options(found[0])).count(event.value) != 1:
            if event.value in options:
                raise InvalidElementState(f"It has several options {event.value!r}.")
            raise InvalidElementState(  # In XCTest's words, which clients look for.
                f"Requested adjust to value '{event.value}' which is not one of the possible values "
                f"{', '.join(options)} for the picker wheel"
            )
        self._set(found[0], event.value)

    def _options(self, handle: Handle) -> list[str]:
        with suppress(Interrupted):
            asking = call_script(handle.frame, list[str], "optionsOf", handle.key)
            return self._chromium.run(self._running.attempt(asking, reads=True))
        return []

    def _set(self, handle: Handle, value: str) -> None:
        self._act(partial(call_script, handle.frame, type(None), "adjust", handle.key, value))

    def _go_back(self) -> None:
        self._act(self._running.go_back)

    def _close_dialog(self) -> None:
        self._dialog = self._window = None

    def _answer(self, accept: bool, text: str | None) -> None:
        self._chromium.run(self._running.answer(accept=accept, text=text))
        self._act(partial(asyncio.sleep, 0))

    def _leave_failed_page(self) -> None:
        self._act(partial(self._running.leave_failed_page, self._site.url))

    def _allowed(self, url: str) -> str:
        origin = origin_of(url)
        if origin is None:
            raise InvalidArgument("A web app opens only http and https URLs.")
        if not self._device.is_scoped and origin not in self._site.origins:
            raise InvalidArgument(f"{origin} is not the app's own origin, nor listed under web: origins.")
        return url

    async def _go_to(self, url: str) -> None:
        await (await self._running.front()).open(url)


def _element_at(contents: PageTree, point: Point) -> Element | None:
    """Returns the control at the point, or else the text or image there."""
    under = [each for each in contents.handles if each.visible and each.accessible and each.box.holds(point)]
    return min(under, key=lambda each: each.kind in ("StaticText", "Image"), default=None)
