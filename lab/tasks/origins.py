"""One reading of a URL's origin, for declarations, links and requests alike."""

import ipaddress
import re
import socket
from typing import NamedTuple

from lab.tasks.placeholders import names_in

DEFAULT_PORTS = {"http": 80, "https": 443}

# Narrower than any URL parser, so that none can read another host into what this accepts.
_WEB_URL = re.compile(
    r"(https?)://([a-z0-9_.-]{1,253}|\[[0-9a-f:]{2,39}\])(?::([0-9]{1,5}))?([/?#][^\x00-\x20\x7f]*)?",
    re.IGNORECASE | re.ASCII,
)


class Origin(NamedTuple):
    scheme: str
    host: str  # An IPv6 address keeps its brackets.
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def authority(self) -> str:
        return self.host if self.port == DEFAULT_PORTS[self.scheme] else f"{self.host}:{self.port}"

    @property
    def link_local(self) -> bool:
        """However it is spelled: a resolver also reads one number, hex, octal, and IPv4 inside IPv6."""
        try:
            if self.host.startswith("["):
                address = ipaddress.IPv6Address(self.host.strip("[]"))
                return (address.ipv4_mapped or address).is_link_local
            return ipaddress.IPv4Address(socket.inet_aton(self.host.rstrip("."))).is_link_local
        except (ValueError, OSError):
            return False


def split_url(url: str) -> tuple[Origin, str] | None:
    """The origin and all that follows it, or None for anything but a plain http or https URL."""
    found = _WEB_URL.fullmatch(url)
    if not found:
        return None
    scheme = found[1].lower()
    port = int(found[3] or DEFAULT_PORTS[scheme])
    return (Origin(scheme, found[2].lower(), port), found[4] or "") if 0 < port < 65536 else None


def origin_of(url: str) -> Origin | None:
    parts = split_url(url)
    return parts[0] if parts else None


def web_url(url: str) -> str:
    """Returns the URL, or raises ValueError if a task may not name it."""
    if names_in(url):
        return url  # It is checked again once the inputs are filled in.
    parts = split_url(url)
    if parts is None:
        raise ValueError(
            f"{url!r:.80} is not a web address; write it as https://HOST or http://HOST:PORT, "
            "in ASCII, with no wildcard or user name"
        )
    if parts[0].link_local:
        raise ValueError(f"{parts[0]} is a link-local address, which a task cannot name")
    return url
