"""What every kind of device offers the lab. A device knows nothing of tasks."""

import os
import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from lab.devices.footprint import Footprint
from lab.drivers.host import Host
from lab.errors import Refused

if TYPE_CHECKING:  # Listing sessions loads this module, and needs no screens.
    from lab.drivers.driver import Connection

NOT_IOS = ("virtual", "rehearsal", "twin")  # Kinds of device, as sessions record them.


def is_virtual(on: str) -> bool:
    """Whether this `--on` value gives virtual phones, whose results must never be taken for iOS's."""
    return on.partition(":")[0] in ("virtual", "docker", "compose", "twin")


def given_path(text: str) -> Path:
    """`Path.expanduser` would raise for a name such as ~old.app."""
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111


@dataclass(frozen=True, slots=True, kw_only=True)
class WebNeeds:
    origins: tuple[str, ...] = ()
    background: tuple[str, ...] = ()
    css: tuple[str, ...] = ()
    clock: str | None = None  # ISO 8601.
    seed: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Needs:
    """What has to be true of a device before a session starts on it."""

    app: str
    seed: int = 0
    locale: str | None = None
    install: str | None = None  # Path of an .app bundle.
    replays: str | None = None  # The session that is being replayed, which a twin then follows.
    as_is: bool = False  # Go on from where an attached device is, with no reset.
    scoped: bool = False  # The session will have a request guard.
    web: WebNeeds | None = None  # Set exactly when `app` is a URL.

    def require_native(self) -> None:
        if self.web:
            raise Refused(
                f"{self.app} is a web app, which runs in Chromium on a virtual phone. Use --on virtual."
            )


class LogEntry(NamedTuple):
    at: float  # Unix seconds, by this machine's clock.
    text: str


class Log(Protocol):
    def so_far(self) -> Sequence[LogEntry]: ...

    def stop(self) -> Sequence[LogEntry]:
        """Returns what the app has logged, oldest first. It may be called again."""


class Controls(Host, Protocol):
    """What the device's host can do and read, which WDA cannot."""

    def app_version(self, app: str) -> str | None: ...

    def installed_apps(self) -> list[str]: ...

    def data_folder(self, app: str) -> str | None:
        """Where the app's files can be read on this machine, if anywhere."""

    def built_in_data(self, app: str) -> Mapping[str, object] | None:
        """What one of a virtual phone's own apps has saved. None for any other app."""

    def trust(self, certificate: str) -> None:
        """Has the device trust the authority in this PEM file, until its next reset."""

    def follow_log(self, app: str) -> Log:
        """Starts to collect the app's log. Always stop it."""

    def crash_reports(self, app: str) -> Mapping[str, str]:
        """The app's crash reports since the reset, by file name."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Device:
    url: str
    name: str
    udid: str | None = None
    made_by_lab: bool = False
    clean: bool = False  # The lab saw it reset, or cloned it from a template.
    reset: str = ""  # Which `Reset` it had, where there is a choice.
    reset_reason: str = ""
    footprint: Footprint | None = None  # For whoever follows the session to fill in.
    nonce: str | None = None  # The WDA that the lab started echoes this; any other does not.
    controls: Controls | None = None
    connect: Callable[[float], socket.socket] | None = None  # The way to its WDA, if not by `url`.
    driver: "Callable[[], Connection] | None" = None  # Connects to a device that does not speak WDA.
    # For a device with no network: opens a way to one loopback server of the lab's, and gives its URL there.
    way_out: Callable[[str], str] | None = None
    proxy_port: int = 0  # That of its last proxy. With the same again, a browser need not start afresh.


class Slot(Protocol):
    """Room for one device, used by one session at a time."""

    def fresh(self, needs: Needs) -> Device:
        """A clean device, in place of the last one. Raises DeviceError if none can be had.

        A device that is dead, or whose reset cannot be confirmed, is never handed out again.
        """

    def discard(self) -> None:
        """The current device misbehaved: the next `fresh` must replace it."""

    def close(self) -> None:
        """Remove everything this slot made."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Capacity:
    default: int
    most: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One line of `simlab doctor`."""

    subject: str
    ok: bool
    detail: str
    remedy: str = ""


class Provider(Protocol):
    """Built from an `--on` value, in any process; building one starts nothing."""

    def prepare(self, needs: Sequence[Needs]) -> None:
        """Do once what all slots share. Raises Refused, at once, if this provider cannot work here."""

    def close(self) -> None:
        """Let go of what `prepare` made. Open slots go on working, and `prepare` may be called again."""

    def capacity(self) -> Capacity: ...

    def slot(self) -> Slot: ...

    def sweep(self) -> list[str]:
        """Remove what killed runs left behind, and name it. What live runs hold stays."""

    def diagnose(self) -> list[Finding]: ...
