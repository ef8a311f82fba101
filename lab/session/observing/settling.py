"""Waits for a screen to come to rest.

A tree costs ten screenshots, so frames say when to read it, and one more says that it still holds. A screen
that has been read in full before is recognised by a frame and a light tree.
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from lab.drivers.driver import Driver
from lab.screens.light import agree
from lab.screens.pictures.stillness import alike, identical
from lab.screens.privacy.redaction import Redactor
from lab.screens.screen import Screen
from lab.screens.tree import Tree
from lab.session.observing.banners import tree_and_frame
from lab.session.observing.history import ScreenHistory
from lab.session.observing.memory import ScreenMemory
from lab.session.observing.view import View
from lab.session.waiting import Unanswered, Unsettled, Waiter
from recorder.known_screens import KnownScreen
from recorder.records import KnownBy

POLL = 0.02


class Settler:
    def __init__(
        self,
        driver: Driver,
        waiter: Waiter,
        redactor: Redactor,
        warm: Callable[[bytes], None],
        memory: ScreenMemory | None,
    ) -> None:
        self._driver, self._timing, self._waiter = driver, driver.timing, waiter
        self._redactor, self._warm, self.memory = redactor, warm, memory
        self._view: View | None = None
        self._confirmed_at, self._asked_at, self._action = 0.0, 0.0, ""
        self.secret_typed, self.history = False, ScreenHistory()

    def pause_until(self, deadline: float) -> None:
        """Gives the app until then to answer, unless the device proves that nothing is pending."""

        def require_idle() -> None:
            if time.monotonic() < deadline and not self._driver.is_idle():
                raise Unanswered("The app may still be about to answer.")

        with suppress(Unanswered):
            self._waiter.until(require_idle, deadline - time.monotonic())

    def settle(self, expected: View | None = None, *, in_full: bool = False) -> View:
        """Returns the screen that an action produced. The pixels of `expected` stand in for a tree read."""
        before, started, timing = self._view, time.monotonic(), self._timing
        memory = None if in_full else self.memory
        if expected and before and identical(before.png, expected.png):
            expected = None  # Pixels cannot tell whether the app has answered yet.
        route = memory.route(before, self._action) if memory else b""
        usual = memory.at_end_of(route) if memory and not expected else []
        earlier: View | None = None

        def is_awaited(png: bytes) -> bool:
            return identical(png, expected.png) if expected else bool(memory and memory.shown_in(png, usual))

        def attempt() -> View:
            nonlocal earlier
            if self._driver.is_idle():
                final = self._new_view(self._screenshot())
                final.after_idle = True
                return final
            # This read takes the time that a transition would otherwise spend on useless frames.
            light = self._light_tree() if usual and not earlier else None
            first = self._screenshot()
            png, since = self._still_frame(first, is_awaited, before, started)
            if expected and identical(png, expected.png):
                expected.png, expected.known_by = png, KnownBy.FRAME
                return expected
            view = self._recognise(png, usual, light, sliding=png is not first) if light else None
            if memory and not view:
                view = self._recall(memory, png, usual, since, started)
            view = view or self._read(png, since, earlier)
            waited, is_first, earlier, view.route = time.monotonic() - started, earlier is None, view, route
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

    def current(self, *, read_tree: bool = False, in_full: bool = False) -> View:
        """Returns the screen as it is now, at the least cost that proves it.

        With `read_tree`, a frame is no proof. With `in_full`, neither is a light tree.
        """
        view, read_tree = self._view, read_tree or in_full
        if view is None:
            return self.settle()
        if not read_tree and view.at_rest and time.monotonic() - self._confirmed_at < self._timing.fresh:
            return view
        asked_at, png = time.monotonic(), self._screenshot()
        unchanged = alike(view.png, png, view.fields)
        if unchanged and view.at_rest and not (read_tree or view.frozen):
            return self._keep(view)
        if view.still and not unchanged:
            self._action = ""  # It has changed by itself.
            return self.settle(in_full=in_full)
        if (
            (self.memory and unchanged and view.still and not (in_full or view.frozen))
            and agree(self._light_tree(), view.screen.tree)
            and alike(png, self._screenshot(), view.fields)
        ):
            return self._keep(self._view_of(view.screen.tree, png, known_by=KnownBy.MEMORY))
        now = self._read(png, 0.0 if unchanged else asked_at, view)
        if unchanged and view.known_as and agree(now.screen.tree, view.screen.tree):
            now.route, now.frozen = view.route, view.frozen  # It overrules what was remembered.
        return self._keep(now)

    def disturb(self, action: str) -> None:
        """That action is about to be sent, so the last view can no longer be taken on trust."""
        self._confirmed_at, self._action = 0.0, action

    def _still_frame(
        self, png: bytes, is_awaited: Callable[[bytes], bool], before: View | None, started: float
    ) -> tuple[bytes, float]:
        """Goes on from this frame to one that is still or awaited. Returns it, and since when it shows."""
        since, answer_due = self._asked_at, started + self._timing.first_response

        def attempt() -> None:
            nonlocal since, png
            last, png = png, self._screenshot()
            if is_awaited(png):
                since = self._asked_at
            elif not alike(last, png):
                since = self._asked_at
                raise Unsettled("The screen was changing.")
            elif before and time.monotonic() <= answer_due and alike(before.png, png):
                raise Unanswered("Nothing had changed yet.")

        if not is_awaited(png):
            with suppress(Unsettled, Unanswered):
                self._waiter.until(
                    attempt, started + self._timing.frame_patience - time.monotonic(), interval=POLL
                )
        return png, since

    def _recognise(
        self, png: bytes, screens: Sequence[KnownScreen], light: Tree, *, sliding: bool = False
    ) -> View | None:
        """Returns the one of these screens that the frame and the light tree both show, if any."""
        memory = self.memory
        found = memory and memory.complete(light, memory.shown_in(png, screens), sliding=sliding)
        if not found:
            return None
        view = self._view_of(found[0], png, known_by=KnownBy.MEMORY)
        view.known_as = found[1]
        return view

    def _recall(
        self, memory: ScreenMemory, png: bytes, usual: Sequence[KnownScreen], since: float, started: float
    ) -> View | None:
        """Reads a light tree if the frame is a known one, and returns the screen if that is known too."""
        screens, until = memory.shown_in(png, usual), 0.0
        if not screens and (screens := memory.looking_like(png)):
            # By a new route the app may be only passing through it, as through a list that then reloads.
            until = min(since + screens[0].seconds, started + self._timing.quiet)
        if not screens:
            return None
        light = self._light_tree()
        time.sleep(max(0.0, until - time.monotonic()))
        return self._recognise(self._screenshot(), screens, light)

    def _read(self, png: bytes, since: float, earlier: View | None) -> View:
        self._warm(png)
        began = time.monotonic()
        view = self._new_view(png, earlier)
        view.read_seconds = time.monotonic() - began
        rest = self._timing.sliding_rest if _looks_mid_slide(view.screen) else self._timing.rest
        time.sleep(max(0.0, since + rest - time.monotonic()))
        view.still = alike(view.png, self._screenshot(), view.fields)
        same_tree = earlier is not None and earlier.screen.layout == view.screen.layout
        view.at_rest = view.still or same_tree
        return view

    def _new_view(self, png: bytes, earlier: View | None = None) -> View:
        return self._view_of(*tree_and_frame(self._driver, self._waiter, png), earlier)

    def _view_of(
        self, tree: Tree, png: bytes, earlier: View | None = None, known_by: KnownBy = KnownBy.TREE
    ) -> View:
        view = View(tree, png, self._redactor)
        previous = filter(None, (earlier, self._view))
        view.after_hidden = any(other.masks or other.screen.app != tree.app for other in previous)
        view.secret_typed, view.known_by = self.secret_typed, known_by
        if (last := self._view) and last.png == png and self._driver.pixels_can_lag:
            view.frozen = last.frozen or (last.still and last.screen.fingerprint != view.screen.fingerprint)
        self.history.saw(view)
        return view

    def _light_tree(self) -> Tree:
        tree = self._driver.read_light_tree()
        self.history.looked()
        return tree

    def _screenshot(self) -> bytes:
        self._asked_at = time.monotonic()
        png = self._driver.screenshot()
        self.history.looked()
        return png

    def _keep(self, view: View) -> View:
        self._view, self._confirmed_at = view, time.monotonic()
        return view


def _looks_mid_slide(screen: Screen) -> bool:
    width = screen.size.width
    return any(
        node.visible and node.rect.width == width and 0 < node.rect.x < width for node in screen.tree.nodes
    )
