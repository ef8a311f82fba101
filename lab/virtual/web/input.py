"""Gives a page the phone's touches and keys as real input events."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import chain

from playwright.async_api import Error

from lab.virtual.app import Touch
from lab.virtual.elements import Box, Point
from lab.virtual.web.reading import Handle
from lab.virtual.web.tab import Tab, call_script

DRAG_STEPS = 4
STILL_SECONDS = 0.12  # A finger that has rested this long starts no fling when it lifts.
LONG_PRESS_SECONDS, LONGEST_HOLD = 0.6, 5.0
DOUBLE_TAP_SECONDS, DOUBLE_TAP_POINTS = 0.45, 30
LONGEST_CODE = 10
MOST_KEY_PRESSES = 200  # A longer text goes in at once, as if pasted.


class TouchInput:
    def __init__(self) -> None:
        self._last_tap = Point(0, 0), -math.inf
        self._hovering = False

    async def touch(self, tab: Tab, touch: Touch, page: Box, zoom: float, *, hovers: bool) -> None:
        """Sends the touch. With `hovers`, its element matches `:hover` until the next touch has ended.

        As on iOS, a tap whose hover brings a control under the finger does not press it.
        """

        def in_page(point: Point) -> dict[str, float]:
            return {"x": (point.x - page.x) / zoom, "y": (point.y - page.y) / zoom}

        async def hover(position: dict[str, float]) -> None:
            await tab.protocol.send("Input.dispatchMouseEvent", {"type": "mouseMoved", **position})

        async def control_under() -> int:
            return await call_script(tab.page.main_frame, int, "controlAt", list(in_page(touch.at).values()))

        async def send(kind: str, *points: Point, **more: float) -> None:
            positions = [in_page(point) for point in points]
            await tab.protocol.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": positions, **more}
            )

        was_hovering, self._hovering = self._hovering, hovers
        if hovers:
            before = await control_under()
            await hover(in_page(touch.at))
            if await control_under() not in (0, before):
                return
        last, when = self._last_tap
        if math.dist(last, touch.at) < DOUBLE_TAP_POINTS:  # Two steps must not land as one double tap.
            await asyncio.sleep(max(0.0, when + DOUBLE_TAP_SECONDS - time.monotonic()))
        if touch.kind in ("tap", "double"):
            # All at once, or a busy machine would stretch the tap into a long press.
            taps = [
                (send("touchStart", touch.at), send("touchEnd")) for _ in range(1 + (touch.kind == "double"))
            ]
            await asyncio.gather(*chain.from_iterable(taps))
            self._last_tap = touch.at, time.monotonic()
        elif touch.kind == "hold":
            await send("touchStart", touch.at)
            await asyncio.sleep(min(max(touch.held, LONG_PRESS_SECONDS), LONGEST_HOLD))
            await send("touchEnd")
        else:
            first, *rest = (_along(touch, step / DRAG_STEPS) for step in range(1, DRAG_STEPS + 1))
            await asyncio.gather(
                send("touchStart", touch.at), _after(min(touch.held, LONGEST_HOLD), send("touchMove", first))
            )
            for point in rest:
                await send("touchMove", point)
            # Chromium's own scrolling goes by an event's stamp. A page's script may go by the clock.
            if await _is_scrolling(tab):
                await send("touchEnd", timestamp=time.time() + STILL_SECONDS)
            else:
                await asyncio.sleep(STILL_SECONDS)
                await send("touchEnd")
        if hovers or was_hovering:  # Chromium forgets a touch's own hover when the page is next laid out.
            await hover(in_page(touch.at) if hovers else {"x": -1, "y": -1})


async def _is_scrolling(tab: Tab) -> bool:
    with suppress(Error):  # The finger has to lift even if the page has gone.
        return await call_script(tab.page.main_frame, bool, "isScrolling")
    return False


async def _after(seconds: float, work: Awaitable[None]) -> None:
    await asyncio.sleep(seconds)
    await work


def _along(touch: Touch, share: float) -> Point:
    (x, y), (to_x, to_y) = touch.at, touch.to
    return Point(x + (to_x - x) * share, y + (to_y - y) * share)


async def type_keys(
    tab: Tab, text: str, field: Handle | None, length: int, settle: Callable[[], Awaitable[object]]
) -> None:
    """Types into whatever has the focus. `length` is that of the text in `field`, the focused field.

    In a code's boxes, `settle` is awaited between keys, so that each key finds the focus in the next box.
    """
    clears = text == "\b" * len(text) and len(text) >= length
    pace = await call_script(field.frame, str, "readyForKeys", text, clears) if field and text else "together"
    if not text or pace == "none":
        return
    keyboard = tab.page.keyboard
    singly = pace == "singly" and len(text) <= LONGEST_CODE
    for number, part in enumerate(text if singly else ["\b"] if clears else re.split("([\b\n\t])", text)):
        if singly and number:
            await settle()
        if key := {"\b": "Backspace", "\n": "Enter", "\t": "Tab"}.get(part):
            await keyboard.press(key)
        elif len(part) > MOST_KEY_PRESSES or not part.isprintable():  # The tab key would leave the field.
            await keyboard.insert_text(part)
        else:
            await keyboard.type(part)
