"""Reads the tree of the app in view, also while a notification banner makes WDA answer for SpringBoard."""

import json
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from lab.drivers.wda.client import Wda, WdaError
from lab.errors import BadInput, DeviceError, NotSent, OutcomeUnknown
from lab.screens.hosted import in_screen_points, possible_guests
from lab.screens.springboard import SPRINGBOARD, app_behind_banner, banners_in
from lab.screens.tree import Tree, parse_source

_SWITCH_SECONDS = 10


class TreeReader:
    def __init__(self, wda: Wda) -> None:
        self._wda = wda
        self._behind_banner = ""  # The app, if the last read found a banner over it.
        self._app_label = ""  # Of the last root that was not SpringBoard's.
        self.last: Tree | None = None  # The last read, as WDA gave it.
        self._last_was_light = False

    def read(self) -> Tree:
        """Returns the app's tree with the banner on top, or SpringBoard's if WDA will not give it."""
        tree, self._behind_banner = self._read(), ""
        if app := app_behind_banner(tree):
            with self._answering_for(app):
                behind = self._read()
            if behind.app == app:
                self._behind_banner = app
                return _with_banners(behind, tree)
        return tree

    def hosting_source(self) -> Tree | None:
        """Returns a new read, as WDA gave it, if the last one may have had a hosted view.

        A sheet can move while the frames inside it stay the same, so only a new read places them.
        """
        if (last := self.last) is None:
            return None
        may_host = possible_guests(last) if self._last_was_light else in_screen_points(last) is not last
        return self.parsed() if may_host else None

    def past_banner(self) -> AbstractContextManager[None]:
        """Makes the element queries of the block search the app that the last read found behind a banner."""
        return self._answering_for(self._behind_banner) if self._behind_banner else nullcontext()

    @contextmanager
    def switching_to(self, app: str) -> Iterator[None]:
        """Outlasts the app that the block sends away. On a phone, reading that one stalls for a minute."""
        leaving = self._wda.front_app()
        with self._answering_for(app):
            yield
            deadline = time.monotonic() + _SWITCH_SECONDS
            try:
                while leaving not in ("", app, SPRINGBOARD) and self._wda.is_in_front(leaving):
                    if time.monotonic() > deadline:
                        break
                    time.sleep(0.1)
            except NotSent:
                raise OutcomeUnknown(f"WDA at {self._wda.url} went away after {app} was opened.") from None

    @contextmanager
    def _answering_for(self, app: str) -> Iterator[None]:
        self._prefer(app)
        try:
            yield
        finally:
            try:
                self._prefer("auto")  # Left on, the setting would hide system alerts.
            except NotSent:  # What the block sent may still have landed.
                raise OutcomeUnknown(f"WDA at {self._wda.url} went away during a command.") from None

    def _prefer(self, app: str) -> None:
        try:
            self._wda.configure({"defaultActiveApplication": app})
        except WdaError as error:
            if not error.is_refusal:
                raise

    def _read(self) -> Tree:
        """An old WDA takes a second call for the front app's id, and a banner may come or go between."""
        tree = in_screen_points(self.parsed())
        if app_behind_banner(replace(tree, app=SPRINGBOARD)):
            return replace(tree, app=SPRINGBOARD)
        if tree.app == SPRINGBOARD and tree.root.label.strip() and tree.root.label == self._app_label:
            tree = in_screen_points(self.parsed())
        if tree.app != SPRINGBOARD:
            self._app_label = tree.root.label
        return tree

    def parsed(self, *, light: bool = False) -> Tree:
        """Returns one read, as WDA gave it."""
        try:
            tree = parse_source(self._wda.source(light=light))
        except BadInput as error:
            raise DeviceError(f"WDA sent a page source that cannot be used. {error}") from None
        self.last, self._last_was_light = tree, light
        return tree if tree.app else replace(tree, app=self._wda.front_app())


def _with_banners(app: Tree, springboard: Tree) -> Tree:
    """The banner is in the screenshot and takes touches, so the tree has to describe it."""
    source = json.loads(app.to_json())
    banners = [
        {
            "type": "Other",
            "name": node.name,
            "label": node.label,
            "rect": node.rect._asdict(),
            "isAccessible": "1",
        }
        for node in banners_in(springboard)
    ]
    source["children"].append({"type": "Window", "rect": source["rect"], "children": banners})
    return parse_source(source)
