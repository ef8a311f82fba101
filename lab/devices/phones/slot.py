"""One phone, held by one run at a time. It is never reset, and offers the lab no controls."""

from collections.abc import Collection
from contextlib import closing
from functools import partial

import filelock

from lab.devices.phones import devicectl, go_ios, usbmux
from lab.devices.phones.phone import Phone, plain_udid
from lab.devices.provider import Device, Needs
from lab.devices.virtual_controls import VirtualControls
from lab.drivers.identity import Identity
from lab.drivers.wda.client import Wda
from lab.drivers.wda.identity import identify_device
from lab.errors import Refused
from lab.home import lab_home

WDA_PORT = 8100


class PhoneSlot:
    def __init__(self, phone: Phone, port: int = WDA_PORT) -> None:
        self.phone = phone
        self._device = _route_to(phone, port)
        name = "".join(filter(str.isalnum, plain_udid(phone.udid)))
        self._lock = filelock.FileLock(lab_home() / f"phone-{name}.lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise Refused(
                f"Another run is using {phone.udid}. Wait for it to end.", code="device_busy"
            ) from None

    def identify(self) -> Identity:
        with closing(self._wda()) as wda:
            return identify_device(wda)

    def app_versions(self, apps: Collection[str]) -> dict[str, str | None]:
        """Returns the apps' versions as the host's tools give them, since WDA cannot tell."""
        phone = self.phone
        if phone.kind == "rehearsal":
            with closing(self._wda()) as wda:
                return {app: VirtualControls(wda).app_version(app) for app in apps}
        if "go-ios" in phone.sources:
            found = go_ios.app_versions(phone.udid)
        elif "devicectl" in phone.sources:
            found = devicectl.app_versions(phone.udid)
        else:
            raise Refused(
                f"Neither devicectl nor go-ios lists {phone.udid}, so the version of its app cannot be "
                "checked. Nothing was sent. Install Xcode, or put go-ios's `ios` on PATH.",
                code="version_unknown",
            )
        return {app: found.get(app) for app in apps}

    def provide(self, needs: Needs) -> None:
        """Puts a web app on a rehearsal device that lacks it, as a person would install an app on a phone."""
        if needs.web and self.phone.kind == "rehearsal":
            with closing(self._wda()) as wda:
                if (controls := VirtualControls(wda)).app_version(needs.app) is None:
                    controls.install_web_app(needs)

    def fresh(self, needs: Needs) -> Device:
        return self._device

    def discard(self) -> None:
        """Does nothing, since there is no other phone to use."""

    def close(self) -> None:
        self._lock.release()

    def _wda(self) -> Wda:
        return Wda(self._device.url, timeout=10, connect=self._device.connect)


def _route_to(phone: Phone, port: int) -> Device:
    """Returns a device whose route itself proves the UDID. No port is opened on this machine."""
    named = partial(Device, name=phone.model, udid=phone.udid)
    if phone.kind == "rehearsal":
        return named(url=phone.address)
    if "usbmux" in phone.sources:
        return named(
            url=f"http+usbmux://{phone.udid}:{port}", connect=partial(usbmux.connect, phone.udid, port)
        )
    host = f"[{phone.address}]" if ":" in phone.address else phone.address
    return named(url=f"http://{host}:{port}")
