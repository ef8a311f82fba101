"""Waits for a screen to come to rest.

A tree costs ten screenshots, so frames say when to read it, and one more says that it still holds.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from lab.drivers.driver import Driver
from lab.screens.geometry import Rect
from lab.screens.pictures.stillness import alike, identical
from lab.screens.privacy.redaction import Redactor
from lab.screens.screen import Screen
from lab.session.observing.banners import tree_and_frame
from lab.session.observing.history import ScreenHistory
from lab.session.observing.view import View
from lab.session.waiting import Unanswered, Unsettled, Waiter

POLL = 0.02


class Settler:
    def __init__(
        self, driver: Driver, waiter: Waiter, redactor: Redactor, warm: Callable[[bytes], None]
    ) -> None:
        self._driver, self._timing, self._waiter = driver, driver.timing, waiter
        self._redactor, self._warm = redactor, warm
        self._view: View | None = None
        self._confirmed_at = 0.0
        self.secret_typed, self.history = False, ScreenHistory()

    def pause_until(self, deadline: float) -> None:
        """Gives the app until then to answer, unless the device proves that nothing is pending."""

        def require_idle() -> None:
            if time.monotonic() < deadline and not self._driver.is_idle():
                raise Unanswered("The app may still be about to answer.")

        with suppress(Unanswered):
            self._waiter.until(require_idle, deadline - time.monotonic())

    def settle(self, expected: View | None = None) -> View:
        """Returns the screen that an action produced. The pixels of `expected` stand in for a tree read."""
        before, started, timing = self._view, time.monotonic(), self._timing
        if expected and before and identical(before.png, expected.png):
            expected = None  # Pixels cannot tell whether the app has answered yet.
        earlier: View | None = None

        def attempt() -> View:
            nonlocal earlier
            if self._driver.is_idle():
                return self._new_view(self._screenshot())
            png, since = self._still_frame(before, expected, started)
            if expected and identical(png, expected.png):
                expected.png, expected.by_frame = png, True
                return expected
            view = self._read(png, since, earlier)
            waited, is_first, earlier = time.monotonic() - started, earlier is None, view
            if waited > timing.settle_limit and not is_first:
                return view
            if not view.at_rest or view.screen.problem == "failed":
                raise Unsettled("The screen was changing.")
            if view.screen.busy and not (before and before.screen.busy):
                raise Unsettled("The screen was loading.")
            if before and waited < timing.quiet and view.screen.layout == before.screen.layout:
                raise Unanswered("Nothing had changed yet.")
            return view

        return self._keep(self._waiter.until(attempt, math.inf, interval=POLL))

    def current(self, *, read_tree: bool = False) -> View:
        """Returns the screen as it is now, at the least cost that proves it."""
        view = self._view
        if view is None:
            return self.settle()
        if not read_tree and view.at_rest and time.monotonic() - self._confirmed_at < self._timing.fresh:
            return view
        asked_at, png = time.monotonic(), self._screenshot()
        unchanged = alike(view.png, png, _fields(view.screen))
        if unchanged and view.at_rest and not (read_tree or view.frozen):
            return self._keep(view)
        if view.still and not unchanged:
            return self.settle()
        return self._keep(self._read(png, 0.0 if unchanged else asked_at, view))

    def disturb(self) -> None:
        """Something is about to be sent, so the last view can no longer be taken on trust."""
        self._confirmed_at = 0.0

    def _still_frame(self, before: View | None, expected: View | None, started: float) -> tuple[bytes, float]:
        """Returns a frame, and since when it has shown."""
        since, png = time.monotonic(), self._screenshot()

        def attempt() -> None:
            nonlocal since, png
            if expected and identical(png, expected.png):
                return
            asked_at, last, png = time.monotonic(), png, self._screenshot()
            if not alike(last, png):
                since = asked_at
                raise Unsettled("The screen was changing.")
            if (
                time.monotonic() - started <= self._timing.first_response
                and before
                and alike(before.png, png)
            ):
                raise Unanswered("Nothing had changed yet.")

        with suppress(Unsettled, Unanswered):
            self._waiter.until(
                attempt, started + self._timing.frame_patience - time.monotonic(), interval=POLL
            )
        return png, since

    def _read(self, png: bytes, since: float, earlier: View | None) -> View:
        self._warm(png)
        view = self._new_view(png, earlier)
        rest = self._timing.sliding_rest if _looks_mid_slide(view.screen) else self._timing.rest
        time.sleep(max(0.0, since + rest - time.monotonic()))
        view.still = alike(view.png, self._screenshot(), _fields(view.screen))
        same_tree = earlier is not None and earlier.screen.layout == view.screen.layout
        view.at_rest = view.still or same_tree
        return view

    def _new_view(self, png: bytes, earlier: View | None = None) -> View:
        tree, png = tree_and_frame(self._driver, self._waiter, png)
        view = View(tree, png, self._redactor)
        previous = filter(None, (earlier, self._view))
        view.after_hidden = any(other.masks or other.screen.app != tree.app for other in previous)
        view.secret_typed = self.secret_typed
        if (last := self._view) and last.png == png and self._driver.pixels_can_lag:
            view.frozen = last.frozen or (last.still and last.screen.fingerprint != view.screen.fingerprint)
        self.history.saw(view)
        return view

    def _screenshot(self) -> bytes:
        png = self._driver.screenshot()
        self.history.looked()
        return png

    def _keep(self, view: View) -> View:
        self._view, self._confirmed_at = view, time.monotonic()
        return view


def _fields(screen: Screen) -> list[Rect]:
    width, height = screen.size.width or 1, screen.size.height or 1
    rects = (element.rect for element in screen.elements if element.is_input)
    return [Rect(r.x / width, r.y / height, r.width / width, r.height / height) for r in rects]


def _looks_mid_slide(screen: Screen) -> bool:
    width = screen.size.width
    return any(
        node.visible and node.rect.width == width and 0 < node.rect.x < width for node in screen.tree.nodes
    )
