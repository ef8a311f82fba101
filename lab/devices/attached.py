"""A WDA that someone else started. The lab cannot vouch that its device is clean."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import closing
from urllib.parse import urlsplit

import filelock

from lab.devices.provider import Capacity, Device, Finding, Needs
from lab.devices.virtual_controls import VirtualControls
from lab.drivers.identity import Identity
from lab.drivers.wda.client import Wda
from lab.drivers.wda.identity import identify_device
from lab.errors import BadInput, DeviceError, LabError, Refused
from lab.home import lab_home

# It is stored with every session, so it has no place for a password or a token.
_ADDRESS = re.compile(
    r"https?://(?:(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\w:.%]+\])(?::\d+)?(?:/[\w./~%:@+=,-]*)?",
    re.ASCII,
)


class AttachedProvider:
    def __init__(self, url: str) -> None:
        try:
            usable = _ADDRESS.fullmatch(url) and urlsplit(url).port != 0
        except ValueError:
            usable = False
        if not usable:
            raise BadInput(
                "--on is not a WDA's address. Write it as http://HOST:PORT, with no user or query."
            )
        self._url = url.rstrip("/")

    def prepare(self, needs: Sequence[Needs]) -> None:
        with closing(Wda(self._url, timeout=10)) as wda:
            identity = identify_device(wda)
        identity.require_simulator()
        for need in needs:
            _require_possible(need, identity)

    def close(self) -> None:
        pass

    def capacity(self) -> Capacity:
        return Capacity(default=1, most=1)

    def slot(self) -> "AttachedSlot":
        return AttachedSlot(self._url)

    def sweep(self) -> list[str]:
        return []

    def diagnose(self) -> list[Finding]:
        try:
            self.prepare([])
        except LabError as error:
            remedy = "Start WDA on a simulator, or try `simlab phone`."
            return [Finding(subject=self._url, ok=False, detail=str(error), remedy=remedy)]
        return [Finding(subject=self._url, ok=True, detail="answers as a simulator")]


class AttachedSlot:
    def __init__(self, url: str) -> None:
        self._wda = Wda(url, timeout=10)
        name = hashlib.sha256(url.replace("localhost", "127.0.0.1").encode()).hexdigest()[:16]
        self._lock = filelock.FileLock(lab_home() / f"attached-{name}.lock", timeout=0, thread_local=False)

    def fresh(self, needs: Needs) -> Device:
        try:
            if not self._lock.is_locked:
                self._lock.acquire()
        except filelock.Timeout:
            raise DeviceError(
                f"Another simlab session is using {self._wda.url}. Wait for it to end.", code="device_busy"
            ) from None
        identity = identify_device(self._wda)
        identity.require_simulator()
        _require_possible(needs, identity)
        controls = VirtualControls(self._wda) if identity.virtual else None
        if controls and not needs.as_is:
            controls.reset(needs)
        port = controls.proxy_port if controls else 0
        return Device(url=self._wda.url, name=identity.name, controls=controls, proxy_port=port)

    def discard(self) -> None:
        self._wda.close()

    def close(self) -> None:
        self._wda.close()
        self._lock.release()


def _require_possible(needs: Needs, identity: Identity) -> None:
    if identity.virtual:
        return
    needs.require_native()
    if needs.install:
        raise Refused(
            f"The lab cannot install an app on the simulator at {identity.url}. "
            "Install it yourself and remove `install` from the task, or use --on apple."
        )
    if needs.locale and needs.locale.replace("-", "_") != identity.locale:
        raise Refused(
            f"The simulator at {identity.url} is set to {identity.locale}, and the lab cannot change that. "
            "Drop --locale, or use --on apple."
        )
