"""Reads screens for a session. None gets past here until policy has seen it."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from lab.drivers.driver import Driver
from lab.errors import AppCrashed, Halted, StepFailed
from lab.policy.guard import Guard
from lab.screens.springboard import SPRINGBOARD, banners_in
from lab.session.observing.banners import outwait_banner
from lab.session.observing.settling import Settler
from lab.session.observing.view import View
from lab.session.waiting import RETRYABLE_CODES, Condition, Unanswered, Waiter
from recorder.records import Capture, KnownBy

T = TypeVar("T")

TREE_SECONDS = 1.0  # While waiting, the tree is read this often even if no pixel changes.


class ScreenObserver:
    def __init__(self, driver: Driver, settler: Settler, waiter: Waiter, guards: Sequence[Guard]) -> None:
        self._driver, self.settler, self.waiter, self._guards = driver, settler, waiter, guards
        self.view: View | None = None
        self.history = settler.history
        self.apps_admitted: set[str] = set()  # The history also holds screens that policy never saw.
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

    def current(self, *, read_tree: bool = False, in_full: bool = False) -> View:
        if self.crash:
            raise self.crash
        return self._admit(self.settler.current(read_tree=read_tree, in_full=in_full))

    def until(self, attempt: Callable[[View], T], seconds: float, *, read_tree: bool = False) -> T:
        """Tries on each new view until one fits, and raises the last failure once the time is up."""
        view, read_at, tries = self.current(read_tree=read_tree), time.monotonic(), 0

        def on_the_next_view() -> T:
            nonlocal view, read_at, tries
            if tries:
                stale = view.known_by is not KnownBy.TREE or time.monotonic() - read_at > TREE_SECONDS
                earlier, view = view, self.current(in_full=stale)
                read_at = read_at if view is earlier else time.monotonic()
            tries += 1
            return attempt(view)

        try:
            # No step fails on a screen that was only recognised.
            return self.waiter.until(
                on_the_next_view, seconds, is_final=lambda: view.known_by is KnownBy.TREE
            )
        except StepFailed as error:
            if RETRYABLE_CODES.get(error.code) is not Condition.REACHABLE or not banners_in(view.screen.tree):
                raise
        return attempt(outwait_banner(self.current, self.waiter, self._driver.timing.banner))

    def next_change(self, seconds: float) -> View | None:
        """Returns the screen once it has changed by itself, or None if it has not in that time."""
        layout = self.view.screen.layout if self.view else None

        def changed(view: View) -> View:
            if view.screen.layout == layout:
                raise Unanswered("Nothing had changed yet.")
            return view

        try:
            return self.until(changed, seconds)
        except Unanswered:
            return None

    def _watch_for_crash(self, front: str) -> None:
        earlier = self._judged.screen if self._judged else None
        if (
            self.expected_app
            and self.expected_app != front
            and not self._driver.is_running(self.expected_app)
        ):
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
        self.apps_admitted.add(front)
        if self.settler.memory:
            self.settler.memory.learn(view)
        return view
