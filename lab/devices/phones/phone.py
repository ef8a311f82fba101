"""A phone as this machine knows it. Nothing here is the word of the phone's own WDA."""

from dataclasses import dataclass
from typing import Literal

PhoneKind = Literal["phone", "rehearsal"]
Source = Literal["usbmux", "devicectl", "go-ios", "simlab phone"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Phone:
    udid: str
    sources: tuple[Source, ...]
    kind: PhoneKind = "phone"
    model: str = ""
    os: str = ""
    address: str = ""  # A rehearsal device's URL, or the phone's end of Xcode's tunnel.

    @property
    def reachable(self) -> bool:
        return bool(self.address) or "usbmux" in self.sources


def plain_udid(udid: str) -> str:
    """Some versions of usbmuxd leave out the dash that Apple's tools print."""
    return udid.strip().replace("-", "").upper()
