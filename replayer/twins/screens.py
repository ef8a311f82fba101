"""The distinct screens of a twin: when two are one, and what a touch can land on in each."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from lab.screens.geometry import Rect
from lab.screens.screen import Element, Screen, meaning
from lab.screens.zones import names_of
from lab.virtual.elements import Box
from lab.virtual.twin.graph import Zone

Picture = Callable[[], bytes]


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class TwinScreen:
    """One redacted screen of a recording, with what a twin needs to know of it."""

    parsed: Screen
    key: str  # Equal for screens that differ only in volatile text.
    zones: tuple[Zone, ...]
    picture: Picture | None
    recorded: bool  # False if it only stands in for a screen that nobody captured.

    @classmethod
    def of(cls, screen: Screen, picture: Picture | None = None, *, recorded: bool = True) -> "TwinScreen":
        # Only heights count as position: a clock that gains a digit moves its neighbours sideways.
        parts = [
            (screen.app, screen.fingerprint, screen.size, recorded),
            [round(element.rect.y) for element in screen.elements],
            [meaning(element) for element in screen.offscreen],
        ]
        key = hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
        return cls(parsed=screen, key=key, zones=_zones(screen), picture=picture, recorded=recorded)

    def name_of(self, element: Element) -> str:
        return names_of(self.parsed).get(element.index, "")


def _zones(screen: Screen) -> tuple[Zone, ...]:
    names = names_of(screen)
    zones: list[Zone] = []
    elements = {element.index: element for element in (*screen.scrollers, *screen.elements)}
    for element in sorted(elements.values(), key=_touch_priority, reverse=True):
        name, area = names[element.index], element.shown
        if element.role == "switch":  # Only its toggle responds.
            zones.append(Zone(name, "switch", _box(element.control), element.index, element.enabled))
            if area and area != element.control:
                zones.append(Zone(f"the label of {name}", "text", _box(area), element.index))
        elif area:
            counts = element.is_control and element.enabled and element.hit is not None
            zones.append(Zone(name, element.role, _box(area), element.index, counts))
    if screen.keyboard:
        keyboard = _box(screen.keyboard)
        keys = [zone for zone in zones if zone.role == "button" and keyboard.holds(zone.box.centre)]
        others = [zone for zone in zones if zone not in keys]
        zones = [
            *(replace(key, control=False) for key in keys),
            Zone("the keyboard", "keyboard", keyboard),
            *others,
        ]
    return tuple(zones)


def _touch_priority(element: Element) -> tuple[int, int]:
    """Returns a sort key that is highest for the element that takes a touch where several overlap."""
    if element.role in ("list", "group"):
        return 0, element.index
    floats = element.role == "text" and not (element.scroller or element.holder)
    return 2 if element.is_control or floats else 1, element.index


def _box(rect: Rect) -> Box:
    return Box(*map(round, rect))
