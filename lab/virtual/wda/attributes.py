"""An element's attributes, by the names that predicates and /attribute use."""

from collections.abc import Callable

from lab.virtual.elements import Element
from lab.virtual.wda.source import PREFIX

READERS: dict[str, Callable[[Element], object]] = {
    "type": lambda element: PREFIX + element.kind,
    "name": lambda element: element.name,
    "identifier": lambda element: element.identifier,
    "label": lambda element: element.label,
    "value": lambda element: element.value,
    "placeholdervalue": lambda element: element.placeholder,
    "traits": lambda element: element.traits,
    "enabled": lambda element: element.enabled,
    "visible": lambda element: element.visible,
    "hittable": lambda element: element.visible,
    "accessible": lambda element: element.accessible,
    "accessibilitycontainer": lambda element: bool(element.children) and not element.accessible,
    "selected": lambda element: "Selected" in element.traits,
    "focused": lambda element: False,  # On iOS this is tvOS-style focus, never the keyboard's.
    "rect": lambda element: element.box._asdict(),
    "frame": lambda element: element.box._asdict(),
    "rect.x": lambda element: element.box.x,
    "rect.y": lambda element: element.box.y,
    "rect.width": lambda element: element.box.width,
    "rect.height": lambda element: element.box.height,
}


def reader(name: str) -> Callable[[Element], object] | None:
    """Accepts WDA's aliases too: `wdName`, `isVisible`, `isWDEnabled`."""
    return READERS.get(name.lower().removeprefix("is").removeprefix("wd"))
