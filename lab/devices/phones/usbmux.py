"""A client for usbmuxd, which carries TCP connections to the phones that are paired with this machine."""

import os
import plistlib
import re
import socket
import struct
import time
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from lab.devices.bundles import parse_plist
from lab.devices.phones.phone import Phone, plain_udid
from lab.errors import BadInput

ADDRESS_VARIABLE = "USBMUXD_SOCKET_ADDRESS"
LIST_SECONDS = 5.0
_USUAL_ADDRESS = "/var/run/usbmuxd"
_HEADER = struct.Struct("<4I")  # Length, version, type and tag.
_PLIST = 1, 8  # The version and type of a message that holds a property list.
_LARGEST_MESSAGE = 2**20


class _Attached(BaseModel):
    number: int = Field(alias="DeviceID", ge=0, lt=2**32)
    udid: str = Field(validation_alias=AliasPath("Properties", "SerialNumber"))
    link: str = Field("", validation_alias=AliasPath("Properties", "ConnectionType"))


class _Listing(BaseModel):
    devices: list[_Attached] = Field(alias="DeviceList")


def address() -> str | tuple[str, int]:
    """Reads libusbmuxd's spelling (UNIX:PATH, HOST:PORT) or go-ios's (PATH, unix://PATH, tcp://HOST:PORT)."""
    given = os.environ.get(ADDRESS_VARIABLE) or _USUAL_ADDRESS
    if given.lower().startswith("unix:"):
        return given[5:].removeprefix("//")
    if given.startswith("/"):
        return given
    host, _, port = given.removeprefix("tcp://").rpartition(":")
    if not (host and re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise BadInput(f"{ADDRESS_VARIABLE} is {given!r}. Write it as UNIX:PATH or HOST:PORT.")
    return host.strip("[]"), int(port)


def list_phones() -> list[Phone]:
    """Raises OSError if usbmuxd does not answer."""
    udids = dict.fromkeys(device.udid for device in _attached(time.monotonic() + LIST_SECONDS))
    return [Phone(udid=udid, sources=("usbmux",)) for udid in udids]


def connect(udid: str, port: int, timeout: float) -> socket.socket:
    """Connects to a phone's port. It looks the UDID up each time, since usbmuxd renumbers phones."""
    deadline = time.monotonic() + timeout
    numbers = [each.number for each in _attached(deadline) if plain_udid(each.udid) == plain_udid(udid)]
    if not numbers:
        raise OSError("the phone is no longer connected")
    sock = _dial(deadline)
    try:
        request = {"MessageType": "Connect", "DeviceID": numbers[0], "PortNumber": socket.htons(port)}
        if _exchange(sock, request, deadline).get("Number") != 0:
            raise OSError(f"nothing listens on the phone's port {port}")
    except BaseException:
        sock.close()
        raise
    return sock


def _attached(deadline: float) -> list[_Attached]:
    """Returns the attached phones, with connections by cable before those by Wi-Fi."""
    with _dial(deadline) as sock:
        reply = _exchange(sock, {"MessageType": "ListDevices"}, deadline)
    try:
        listed = _Listing.model_validate(reply).devices
    except ValueError:
        raise OSError("usbmuxd's list of devices cannot be read") from None
    return sorted(listed, key=lambda device: device.link != "USB")


def _dial(deadline: float) -> socket.socket:
    endpoint = address()
    try:
        if isinstance(endpoint, tuple):
            return socket.create_connection(endpoint, _left(deadline))
        with socket.socket(socket.AF_UNIX) as sock:
            sock.settimeout(_left(deadline))
            sock.connect(endpoint)
            return sock.dup()
    except (OSError, UnicodeError) as error:
        raise OSError(f"usbmuxd does not answer at {endpoint}: {error}") from None


def _exchange(sock: socket.socket, request: dict[str, Any], deadline: float) -> dict[str, Any]:
    client = {"ProgName": "simlab", "ClientVersionString": "simlab", "kLibUSBMuxVersion": 3}
    body = plistlib.dumps(request | client)
    sock.sendall(_HEADER.pack(_HEADER.size + len(body), *_PLIST, 1) + body)
    length = _HEADER.unpack(_read(sock, _HEADER.size, deadline))[0] - _HEADER.size
    reply = parse_plist(_read(sock, length, deadline)) if 0 < length <= _LARGEST_MESSAGE else None
    if not isinstance(reply, dict):
        raise OSError("the answer is not usbmuxd's")
    return reply


def _read(sock: socket.socket, count: int, deadline: float) -> bytes:
    """Reads exactly `count` bytes: after a Connect, whatever follows is the phone's."""
    data = bytearray()
    while len(data) < count:
        sock.settimeout(_left(deadline))
        if not (part := sock.recv(count - len(data))):
            raise OSError("usbmuxd closed the connection")
        data += part
    return bytes(data)


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError("usbmuxd did not answer in time")
    return left
