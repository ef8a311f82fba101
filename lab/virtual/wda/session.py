"""A WebDriver session, and the element ids it has handed out."""

import uuid
from collections import Counter, OrderedDict
from dataclasses import dataclass, field

from lab.virtual.elements import Element
from lab.virtual.errors import NotFound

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


@dataclass(eq=False)
class Session:
    id: str = field(default_factory=lambda: str(uuid.uuid4()).upper())
    pinned: str | None = None  # The bundle id from the capabilities.
    expects_running: bool = True
    terminates: bool = True
    settings: dict[str, object] = field(default_factory=DEFAULT_SETTINGS.copy)
    elements: OrderedDict[str, str] = field(default_factory=OrderedDict)

    def remember(self, identity: str) -> str:
        element_id = str(uuid.uuid5(uuid.NAMESPACE_OID, ascii(identity))).upper()
        self.elements[element_id] = identity
        self.elements.move_to_end(element_id)
        if len(self.elements) > CACHED_ELEMENTS:
            self.elements.popitem(last=False)
        return element_id

    def recall(self, element_id: str, names: dict[Element, str]) -> Element:
        wanted = self.elements.get(element_id)
        for element, identity in names.items():
            if identity == wanted:
                return element
        raise NotFound(
            "stale element reference",
            f"The element {element_id!r} is not on the screen, or has expired from the cache.",
        )
