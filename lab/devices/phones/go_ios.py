"""What go-ios knows of phones. Its `forward` is never used: it would offer WDA to the whole network."""

import shutil

from pydantic import BaseModel, Field, OnErrorOmit, TypeAdapter

from lab.devices.bundles import Bundle
from lab.devices.phones import usbmux
from lab.devices.phones.phone import Phone
from lab.devices.shell import Shell, ToolFailed

SECONDS = 30


class _Device(BaseModel):
    udid: str = Field(alias="Udid")
    model: str = Field(alias="ProductType")
    os: str = Field(alias="ProductVersion")


class _Listing(BaseModel):
    devices: list[_Device] = Field(alias="deviceList")


def installed() -> bool:
    return shutil.which("ios") is not None


def list_phones() -> list[Phone]:
    try:
        devices = _Listing.model_validate_json(_ask("list", "--details")).devices
    except ValueError:
        raise ToolFailed("`ios list` printed no list of devices.") from None
    return [Phone(udid=each.udid, sources=("go-ios",), model=each.model, os=each.os) for each in devices]


def app_versions(udid: str) -> dict[str, str | None]:
    """Returns each app's version, and skips an app whose Info.plist cannot be read."""
    try:
        bundles = TypeAdapter(list[OnErrorOmit[Bundle]]).validate_json(
            _ask("apps", "--all", f"--udid={udid}")
        )
    except ValueError:
        raise ToolFailed("`ios apps` printed no list of apps.") from None
    return {bundle.identifier: bundle.version for bundle in bundles}


def _ask(*words: str) -> str:
    """Runs go-ios against the lab's usbmuxd, whose address it needs in its own spelling."""
    match usbmux.address():
        case (host, port):
            spelled = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        case path:
            spelled = str(path)
    return Shell().run("ios", *words, timeout=SECONDS, variables={usbmux.ADDRESS_VARIABLE: spelled}).stdout
