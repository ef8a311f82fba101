"""What Xcode's `devicectl` knows of phones. Only the JSON file that it writes is a stable interface."""

import ipaddress
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from lab.devices.apple.bundles import Bundle
from lab.devices.apple.shell import Shell, ToolFailed
from lab.devices.phones.phone import Phone

SECONDS = 30


def installed() -> bool:
    return shutil.which("xcrun") is not None


def list_phones() -> list[Phone]:
    """Paired phones are listed even while they are far away."""
    phones = []
    for device in _ask("devices", "list", "devices"):
        hardware, link = device.get("hardwareProperties", {}), device.get("connectionProperties", {})
        if (
            hardware.get("udid")
            and hardware.get("platform") == "iOS"
            and hardware.get("reality") != "simulated"
        ):
            phones.append(
                Phone(
                    udid=hardware["udid"],
                    sources=("devicectl",),
                    model=hardware.get("marketingName") or hardware.get("productType", ""),
                    os=device.get("deviceProperties", {}).get("osVersionNumber", ""),
                    address=_tunnel(link),
                )
            )
    return phones


def app_versions(udid: str) -> dict[str, str | None]:
    apps = _ask("apps", "device", "info", "apps", "--device", udid, "--include-default-apps")
    bundles = (
        Bundle(
            CFBundleIdentifier=app.get("bundleIdentifier", ""),
            CFBundleShortVersionString=app.get("version") or "",
            CFBundleVersion=app.get("bundleVersion") or "",
        )
        for app in apps
    )
    return {bundle.identifier: bundle.version for bundle in bundles}


def _tunnel(link: dict[str, Any]) -> str:
    try:
        end = ipaddress.ip_address(link.get("tunnelIPAddress", ""))
    except ValueError:
        return ""
    return str(end) if link.get("tunnelState") == "connected" else ""


def _ask(listed: str, *words: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory(prefix="simlab-devicectl-") as folder:
        answer = Path(folder) / "answer.json"
        Shell().run("xcrun", "devicectl", *words, "--json-output", answer, timeout=SECONDS)
        try:
            return [dict(each) for each in json.loads(answer.read_bytes())["result"][listed]]
        except (OSError, ValueError, KeyError, TypeError):
            raise ToolFailed(f"`xcrun devicectl {' '.join(words[:3])}` wrote no list of {listed}.") from None
