"""Waits for a notification banner to go, where it is in the way."""

from collections.abc import Callable
from contextlib import suppress

from lab.drivers.driver import Driver
from lab.errors import StepFailed
from lab.screens.springboard import app_behind_banner, banners_in
from lab.screens.tree import Tree
from lab.session.observing.view import View
from lab.session.waiting import Unsettled, Waiter

POLL = 0.25


def tree_and_frame(driver: Driver, waiter: Waiter, png: bytes) -> tuple[Tree, bytes]:
    """Reads the tree that goes with a frame. If a banner hides the app's, both are taken once it has gone."""
    tries = 0

    def attempt() -> tuple[Tree, bytes]:
        nonlocal tries
        frame, tries = driver.screenshot() if tries else png, tries + 1
        if app_behind_banner(tree := driver.read_tree()):
            raise Unsettled("A notification banner hid the app's tree.")
        return tree, frame

    try:
        return waiter.until(attempt, driver.timing.banner, interval=POLL)
    except Unsettled:
        raise StepFailed(
            f"A notification banner has hidden the app for {driver.timing.banner:g} s, and this device "
            "cannot read what is behind it. Update WDA, or turn the notification off.",
            code="banner",
        ) from None


def outwait_banner(look: Callable[[], View], waiter: Waiter, seconds: float) -> View:
    """Returns the first view without a banner, or the latest once the time is up."""

    def attempt() -> View:
        if banners_in((view := look()).screen.tree):
            raise Unsettled("A notification banner was in the way.")
        return view

    with suppress(Unsettled):
        return waiter.until(attempt, seconds, interval=POLL)
    return look()
