"""What has been on screen since the last action. One screen cannot show that something never appeared."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lab.screens.screen import Element
from lab.screens.words import as_typed, caseless
from lab.session.observing.view import View
from lab.tasks.actions import Action, Open, Type

MOST_VIEWS = 200


class ScreenHistory:
    def __init__(self) -> None:
        self.sent_at = 0.0
        self.scripted_at = 0.0  # When a script last ended. It may have told the server to change the screen.
        self.touched: Element | None = None  # On the screen that was acted on.
        self.before: tuple[View, ...] = ()  # The screen that was acted on, and what its alert hid.
        self.since: deque[tuple[int, View]] = deque(maxlen=MOST_VIEWS)  # Each with a rising number.
        self.typed: set[str] = set()  # What fields hold because it was typed, since the app was started.
        self.waited_out: set[str] = set()  # Labels that a `wait` has seen go.
        self.longest_gap = 0.0  # Seconds between two looks.
        self.on_view: Callable[[View], None] = lambda view: None
        self._looked_at: float | None = None
        self._under_alert: View | None = None
        self._count, self._paused = 0, False

    def begin(
        self, action: Action, acted_on: View | None, now: View | None, touched: Element | None, sent_at: float
    ) -> None:
        """Starts afresh after an action whose last command ended at `sent_at`. `now` is the latest view."""
        self.sent_at, self.touched, self.longest_gap = sent_at, touched, 0.0
        self._looked_at = time.monotonic()
        hidden = self._under_alert if acted_on and acted_on.screen.alert else None
        self.before = tuple(view for view in (acted_on, hidden) if view)
        self.since.clear()
        self.waited_out.clear()
        if now and now is not acted_on:
            self.saw(now)
        if isinstance(action, Open) and action.fresh:
            self.before, self.typed, self._looked_at = (), set(), None
        if isinstance(action, Type) and (text := as_typed(action.text or "")):
            held = as_typed(touched.value if touched else "")
            self.typed |= {text, as_typed(action.shows or text), held + text if held in self.typed else text}

    def saw(self, view: View) -> None:
        """Is told of every tree that is read, even one of a screen that was still moving."""
        self.looked()
        self.on_view(view)
        if not view.screen.alert:
            self._under_alert = view
        if self._paused:
            return
        if self.since and _content(self.since[-1][1]) == _content(view):
            self.since.pop()
        self._count += 1
        self.since.append((self._count, view))

    def looked(self) -> None:
        now = time.monotonic()
        if self._looked_at and not self._paused:
            self.longest_gap = max(self.longest_gap, now - self._looked_at)
        self._looked_at = now

    def resume(self) -> None:
        """The time that an agent takes between its steps is not the machine's slowness."""
        self._looked_at = time.monotonic()

    def note_waited_out(self, label: str) -> None:
        self.waited_out.add(caseless(label))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """What one check scrolls past is no evidence for another."""
        self._paused = True
        try:
            yield
        finally:
            self._paused = False


def _content(view: View) -> tuple[str, set[str]]:
    return view.screen.fingerprint, view.screen.tree.texts()
