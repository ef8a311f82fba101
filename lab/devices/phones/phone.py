"""A phone as this machine knows it. Nothing here is the word of the phone's own WDA."""

import re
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
    """Returns the UDID without its dash, which some versions of usbmuxd leave out."""
    return udid.strip().replace("-", "").upper()


def is_udid(text: str) -> bool:
    """Whether it has 24 digits (phones since 2018), 40 (older ones) or 32 (a rehearsal device)."""
    return re.fullmatch(r"[0-9A-F]{24}|[0-9A-F]{32}|[0-9A-F]{40}", plain_udid(text)) is not None
