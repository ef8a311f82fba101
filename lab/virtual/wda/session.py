"""A WebDriver session, and the element ids it has handed out."""

import uuid
from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

from lab.virtual.elements import Element

CACHED_ELEMENTS = 1024
DEFAULT_SETTINGS: dict[str, object] = {
    "snapshotMaxDepth": 50,
    "respectSystemAlerts": False,
    "defaultActiveApplication": "auto",
    "defaultAlertAction": "",
    "shouldUseCompactResponses": True,
    "elementResponseAttributes": "type,label",
    # Clients set these and read them back. They tune XCTest, so here they change nothing.
    "waitForIdleTimeout": 10,
    "animationCoolOffTimeout": 2,
    "useFirstMatch": False,
    "maxTypingFrequency": 60,
    "screenshotQuality": 3,
    "mjpegServerFramerate": 10,
    "mjpegServerScreenshotQuality": 25,
    "mjpegScalingFactor": 100,
}


def identities(root: Element, owner: str) -> dict[Element, str]:
    """Name each element by its ancestry, so that the name outlives a redraw but not the element."""
    names = {root: owner}
    for parent in root.walk():
        seen: Counter[str] = Counter()
        for child in parent.children:
            step = f"{child.kind}:{child.key or child.name}"
            seen[step] += 1
            anchored = child.key and child.key.startswith("/")
            names[child] = f"{owner if anchored else names[parent]}/{step}:{seen[step]}"
    return names


def id_of(identity: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, ascii(identity))).upper()


class Cached(NamedTuple):
    identity: str
    by_focus: bool  # It was last found as the element that has the keyboard.


@dataclass(eq=False)
class Session:
    id: str = field(default_factory=lambda: str(uuid.uuid4()).upper())
    pinned: str | None = None  # The bundle id from the capabilities.
    expects_running: bool = True
    terminates: bool = True
    settings: dict[str, object] = field(default_factory=DEFAULT_SETTINGS.copy)
    elements: OrderedDict[str, Cached] = field(default_factory=OrderedDict)

    def remember(self, identity: str, *, by_focus: bool) -> str:
        element_id = id_of(identity)
        self.elements[element_id] = Cached(identity, by_focus)
        self.elements.move_to_end(element_id)
        if len(self.elements) > CACHED_ELEMENTS:
            self.elements.popitem(last=False)
        return element_id
