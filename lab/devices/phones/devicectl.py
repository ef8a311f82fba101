"""What Xcode's `devicectl` knows of phones. Only the JSON file that it writes is a stable interface."""

import shutil
import tempfile
from pathlib import Path

from pydantic import AliasPath, BaseModel, Field, IPvAnyAddress

from lab.devices.bundles import app_version
from lab.devices.phones.phone import Phone
from lab.devices.shell import Shell, ToolFailed

SECONDS = 30


class _Device(BaseModel):
    udid: str = Field("", validation_alias=AliasPath("hardwareProperties", "udid"))
    platform: str = Field("", validation_alias=AliasPath("hardwareProperties", "platform"))
    reality: str = Field("", validation_alias=AliasPath("hardwareProperties", "reality"))
    model: str | None = Field(None, validation_alias=AliasPath("hardwareProperties", "marketingName"))
    product: str = Field("", validation_alias=AliasPath("hardwareProperties", "productType"))
    os: str = Field("", validation_alias=AliasPath("deviceProperties", "osVersionNumber"))
    tunnel: str = Field("", validation_alias=AliasPath("connectionProperties", "tunnelState"))
    end: IPvAnyAddress | None = Field(
        None, validation_alias=AliasPath("connectionProperties", "tunnelIPAddress")
    )


class _App(BaseModel):
    identifier: str = Field("", alias="bundleIdentifier")
    release: str | None = Field(None, alias="version")
    build: str | None = Field(None, alias="bundleVersion")


class _Answer(BaseModel):
    devices: list[_Device] | None = Field(None, validation_alias=AliasPath("result", "devices"))
    apps: list[_App] | None = Field(None, validation_alias=AliasPath("result", "apps"))


def installed() -> bool:
    return shutil.which("xcrun") is not None


def list_phones() -> list[Phone]:
    """Returns the paired phones, even those out of reach, without the simulators that Xcode 27 adds."""
    devices = _ask("list", "devices").devices
    if devices is None:
        raise ToolFailed("`xcrun devicectl list devices` wrote no list of devices.")
    return [
        Phone(
            udid=device.udid,
            sources=("devicectl",),
            model=device.model or device.product,
            os=device.os,
            address=str(device.end) if device.end and device.tunnel == "connected" else "",
        )
        for device in devices
        if device.udid and device.platform == "iOS" and device.reality != "simulated"
    ]


def app_versions(udid: str) -> dict[str, str | None]:
    # Without the flag, apps from TestFlight, the App Store and Apple are left out.
    apps = _ask("device", "info", "apps", "--device", udid, "--include-all-apps").apps
    if apps is None:
        raise ToolFailed("`xcrun devicectl device info apps` wrote no list of apps.")
    return {app.identifier: app_version(app.release or "", app.build or "") for app in apps}


def _ask(*words: str) -> _Answer:
    with tempfile.TemporaryDirectory(prefix="simlab-devicectl-") as folder:
        answer = Path(folder) / "answer.json"
        Shell().run("xcrun", "devicectl", *words, "--json-output", answer, timeout=SECONDS)
        try:
            return _Answer.model_validate_json(answer.read_bytes())
        except (OSError, ValueError):
            return _Answer()
