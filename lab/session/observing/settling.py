"""Waits for a screen to come to rest.

A tree costs ten screenshots, so frames say when to read it, and one more says that it still holds.
"""

import time
from collections.abc import Callable

from lab.drivers.wda.client import Wda, WdaError
from lab.errors import BadInput, DeviceError
from lab.screens.geometry import Rect
from lab.screens.hosted import in_screen_points
from lab.screens.pictures.stillness import alike, identical
from lab.screens.privacy.redaction import Redactor
from lab.screens.screen import Screen
from lab.screens.tree import Tree, parse_source
from lab.session.observing.view import View

# Seconds.
REST = 0.05  # Three refreshes of the display: anything that moves has moved by then.
SLIDING_REST = 0.4  # For a screen that looks caught in a transition.
FRAME_PATIENCE = 1.0  # After this, moving frames are taken for a video or a spinner, and trees decide.
FIRST_RESPONSE = 0.5  # Apps pause before they answer; a tree read started sooner would be wasted.
QUIET = 1.0  # An action that changed nothing for this long changed nothing.
LIMIT = 3.0
FRESH = 0.1  # A view this young is as good as any new look could be.
POLL = 0.02


class Settler:
    def __init__(self, wda: Wda, redactor: Redactor, warm: Callable[[bytes], None], *, virtual: bool) -> None:
        self._wda, self._redactor, self._warm, self._virtual = wda, redactor, warm, virtual
        self._view: View | None = None
        self._confirmed_at = 0.0
        self.secret_typed = False

    def is_idle(self) -> bool:
        """Only a virtual phone can promise that nothing is pending."""
        try:
            return self._virtual and self._wda.call("GET", "/simlab/idle") is True
        except WdaError:
            self._virtual = False
            return False

    def pause_until(self, deadline: float) -> None:
        """Gives the app time to answer."""
        while (left := deadline - time.monotonic()) > 0 and not self.is_idle():
            time.sleep(min(left, REST))

    def settle(self, expected: View | None = None) -> View:
        """The screen that an action produced. With `expected`, the same pixels stand in for a tree read."""
        before, started = self._view, time.monotonic()
        if expected and before and identical(before.png, expected.png):
            expected = None  # Pixels cannot tell whether the app has answered yet.
        earlier: View | None = None
        while True:
            if self.is_idle():
                png = self._wda.screenshot()
                return self._keep(self._new_view(self._tree(), png))
            png, since = self._still_frame(before, expected, started)
            if expected and identical(png, expected.png):
                expected.png, expected.by_frame = png, True
                return self._keep(expected)
            view = self._read(png, since, earlier)
            waited = time.monotonic() - started
            unanswered = before and waited < QUIET and view.screen.layout == before.screen.layout
            loading = view.screen.busy and not (before and before.screen.busy)
            done = view.at_rest and not (unanswered or loading or view.screen.problem == "failed")
            if done or (waited > LIMIT and earlier):
                return self._keep(view)
            earlier = view
            time.sleep(POLL)

    def current(self, *, read_tree: bool = False) -> View:
        """The screen as it is now, at the least cost that proves it."""
        view = self._view
        if view is None:
            return self.settle()
        if not read_tree and view.at_rest and time.monotonic() - self._confirmed_at < FRESH:
            return view
        asked_at, png = time.monotonic(), self._wda.screenshot()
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
        """A frame, and since when it has shown."""
        since, png = time.monotonic(), self._wda.screenshot()
        while not (expected and identical(png, expected.png)):
            asked_at, latest = time.monotonic(), self._wda.screenshot()
            waited = time.monotonic() - started
            if not alike(png, latest):
                since = asked_at
            elif waited > FIRST_RESPONSE or not (before and alike(before.png, latest)):
                return latest, since
            if waited > FRAME_PATIENCE:
                return latest, since
            png = latest
            time.sleep(max(0.0, asked_at + POLL - time.monotonic()))
        return png, since

    def _read(self, png: bytes, since: float, earlier: View | None) -> View:
        self._warm(png)
        view = self._new_view(self._tree(), png, earlier)
        rest = SLIDING_REST if _looks_mid_slide(view.screen) else REST
        time.sleep(max(0.0, since + rest - time.monotonic()))
        view.still = alike(png, self._wda.screenshot(), _fields(view.screen))
        same_tree = earlier is not None and earlier.screen.layout == view.screen.layout
        view.at_rest = view.still or same_tree
        return view

    def _tree(self) -> Tree:
        source = self._wda.source()
        try:
            return in_screen_points(parse_source(source, app=self._wda.front_app()))
        except BadInput as error:
            raise DeviceError(f"WDA sent a page source that cannot be used. {error}") from None

    def _new_view(self, tree: Tree, png: bytes, earlier: View | None = None) -> View:
        view = View(tree, png, self._redactor)
        previous = filter(None, (earlier, self._view))
        view.after_hidden = any(other.masks or other.screen.app != tree.app for other in previous)
        view.secret_typed = self.secret_typed
        if (last := self._view) and last.png == png and not self._virtual:
            view.frozen = last.frozen or (last.still and last.screen.fingerprint != view.screen.fingerprint)
        return view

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
