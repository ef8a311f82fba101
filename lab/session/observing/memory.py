"""Remembers screens across sessions, so that a light read and a frame can stand in for a full read.

All text comes from the device each time. The store keeps only what a light read lacks, under keyed hashes.
"""

import hashlib
import hmac
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import msgspec
import zstandard

from lab.errors import BadInput
from lab.screens.geometry import Rect
from lab.screens.light import Layout, completed, content_of, layout_of
from lab.screens.pictures.stillness import steady_hash
from lab.screens.tree import Tree
from lab.session.observing.view import View
from recorder.known_screens import KnownScreen, KnownScreens

SETTING = "SIMLAB_READS"
_MOST_LAYOUT_BYTES = 8 << 20


def reads_in_full() -> bool:
    given = os.environ.get(SETTING) or "light"
    if given not in ("light", "full"):
        raise BadInput(f"{SETTING} is {given!r}. Give `light`, the default, or `full`.")
    return given == "full"


class _Shape(msgspec.Struct, array_like=True):
    layout: Layout = ()
    fields: tuple[Rect, ...] = ()  # Where a caret may blink, in shares of the screen.


class ScreenMemory:
    def __init__(self, known: KnownScreens, key: bytes, system: str, session_id: str) -> None:
        """What was learnt under another key, or on another `system`, is never found."""
        self._known, self._session_id = known, session_id
        self._key = hmac.digest(key, b"simlab known screens " + system.encode(), "sha256")

    def route(self, start: View | None, action: str) -> bytes:
        """Names the way to a screen. `action` must be redacted."""
        return self._keyed(f"{start.shown.fingerprint if start else ''} {action}".encode())

    def at_end_of(self, route: bytes) -> list[KnownScreen]:
        return self._known.at_end_of(route)

    def looking_like(self, png: bytes) -> list[KnownScreen]:
        return self._known.looking_like(self._pixels(png, ()))

    def shown_in(self, png: bytes, screens: Sequence[KnownScreen]) -> list[KnownScreen]:
        """Returns those that have the frame's pixels."""
        file = self._keyed(png) if screens else b""
        return [each for each in screens if each.png == file] or [
            each for each in screens if each.pixels == self._pixels(png, _shape(each.layout).fields)
        ]

    def complete(
        self, light: Tree, screens: Sequence[KnownScreen], *, sliding: bool = False
    ) -> tuple[Tree, KnownScreen] | None:
        """Returns the full tree of the one that the light tree is of, if any."""
        content = self._keyed(content_of(light))
        for each in (each for each in screens if each.content == content):
            if tree := completed(light, _shape(each.layout).layout, sliding=sliding):
                return tree, each
        return None

    def learn(self, view: View) -> None:
        """Notes where the view's route leads. A screen that may show a secret leaves not even a hash."""
        if not (view.route and view.still) or view.frozen or view.may_show_a_secret:
            return
        if view.known_as:
            if view.known_as.route != view.route:
                self._known.add(replace(view.known_as, route=view.route))
            return
        tree, fields = view.screen.tree, tuple(view.fields) if view.screen.keyboard else ()
        screen = KnownScreen(
            route=view.route,
            content=self._keyed(content_of(tree)),
            pixels=self._pixels(view.png, fields),
            png=self._keyed(view.png),
            layout=zstandard.compress(msgspec.json.encode(_Shape(layout_of(tree), fields))),
            seconds=view.read_seconds,
            session_id=self._session_id,
            read_at=time.time(),
        )
        self._known.add(screen)

    def _pixels(self, png: bytes, fields: tuple[Rect, ...]) -> bytes:
        return self._keyed(steady_hash(png, fields))

    def _keyed(self, data: bytes) -> bytes:
        return hmac.digest(self._key, hashlib.sha256(data).digest(), "sha256")


@lru_cache(maxsize=8)
def _shape(packed: bytes) -> _Shape:
    """One that is damaged fits no tree, so its screen is read in full and stored again."""
    try:
        if 0 <= zstandard.frame_content_size(packed) <= _MOST_LAYOUT_BYTES:
            return msgspec.json.decode(zstandard.decompress(packed), type=_Shape)
    except (zstandard.ZstdError, msgspec.DecodeError):
        pass
    return _Shape()
