"""A session's sight: no screen gets past here until policy has seen it."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from lab.drivers.wda.client import Wda
from lab.errors import Halted, StepFailed
from lab.policy.guard import Guard
from lab.screens.springboard import SPRINGBOARD
from lab.session.observing.rows_seen import RowsSeen
from lab.session.observing.settling import Settler
from lab.session.observing.view import View
from recorder.records import Capture

T = TypeVar("T")

POLL_SECONDS = 0.05
TREE_SECONDS = 1.0  # While waiting, the tree is read this often even if no pixel changes.


class AppCrashed(StepFailed):
    code = "app_crashed"

    def __init__(self, app: str) -> None:
        super().__init__(f"{app} crashed: it is no longer running, and nothing asked it to quit.")


class ScreenObserver:
    def __init__(self, wda: Wda, settler: Settler, guards: Sequence[Guard]) -> None:
        self._wda, self.settler, self._guards = wda, settler, guards
        self.view: View | None = None
        self.rows = RowsSeen()
        self.expected_app: str | None = None  # The app that should be running.
        self.sent_home = False  # Until an app is opened again.
        self.crash: AppCrashed | None = None  # Until an app is opened again.
        self._withheld: Capture | None = None
        self._judged: View | None = None

    @property
    def capture(self) -> Capture | None:
        return self.view.observation.capture if self.view else self._withheld

    def settle(self, expected: View | None = None) -> View:
        return self._admit(self.settler.settle(expected))

    def current(self, *, read_tree: bool = False) -> View:
        if self.crash:
            raise self.crash
        return self._admit(self.settler.current(read_tree=read_tree))

    def until(self, attempt: Callable[[View], T], seconds: float, *, read_tree: bool = False) -> T:
        """Tries on each new view until one fits, and raises the last failure once the time is up."""
        view = self.current(read_tree=read_tree)
        read_at = time.monotonic()
        deadline = read_at + seconds
        while True:
            try:
                return attempt(view)
            except StepFailed as error:
                if error.code not in RETRYABLE_CODES or (time.monotonic() >= deadline and not view.by_frame):
                    raise
            time.sleep(POLL_SECONDS)
            stale = view.by_frame or time.monotonic() - read_at > TREE_SECONDS
            earlier, view = view, self.current(read_tree=stale)
            read_at = read_at if view is earlier else time.monotonic()

    def next_change(self, seconds: float) -> View | None:
        layout = self.view.screen.layout if self.view else None

        def changed(view: View) -> View:
            if view.screen.layout == layout:
                raise StepFailed("Nothing changed.", code="unsettled")
            return view

        try:
            return self.until(changed, seconds)
        except AppCrashed:
            raise
        except StepFailed:
            return None

    def _watch_for_crash(self, front: str) -> None:
        earlier = self._judged.screen if self._judged else None
        if self.expected_app and self.expected_app != front and not self._wda.is_running(self.expected_app):
            self.crash, self.expected_app = AppCrashed(self.expected_app), None
        elif front != SPRINGBOARD and earlier and earlier.app == SPRINGBOARD and not earlier.alert:
            # Opened by its icon. Any other newcomer may be a system sheet, whose process ends by itself.
            self.expected_app, self.sent_home = front, False

    def _admit(self, view: View) -> View:
        if view is self._judged and self.view:
            return view
        self._watch_for_crash(view.screen.app)
        self._judged, self.view, front = view, view, view.screen.app
        view.strayed = front == SPRINGBOARD and bool(self.expected_app) and not self.sent_home
        try:
            for guard in self._guards:
                guard.seen(view.screen)
        except Halted as halt:
            why = "the session was halted on this screen"
            digest = f"Withheld: {why} ({halt.code})."
            self._withheld = Capture(
                app=front, title="", fingerprint="", digest=digest, tree="", png=None, withheld=why
            )
            self.view = None
            if not self.crash:
                raise
        if self.crash:
            raise self.crash
        for screen in {view.screen, view.shown}:  # A target may name a hidden value or its token.
            self.rows.note(screen)
        return view


# Failures that a slow app explains, and that are therefore worth waiting out.
RETRYABLE_CODES = {
    "ambiguous",
    "app_missing",
    "covered",
    "disabled",
    "looks_different",
    "no_alert",
    "no_focus",
    "no_match",
    "not_set",
    "not_visible",
    "out_of_reach",
    "present",
    "unexpected_alert",
    "unproven",
    "unsettled",
    "wrong_screen",
    "wrong_value",
}
