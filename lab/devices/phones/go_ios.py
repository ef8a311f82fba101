"""What go-ios knows of phones. Its `forward` is never used: it would offer WDA to the whole network."""

import json
import shutil

from lab.devices.apple.bundles import Bundle
from lab.devices.apple.shell import Shell, ToolFailed
from lab.devices.phones import usbmux
from lab.devices.phones.phone import Phone

SECONDS = 30


def installed() -> bool:
    return shutil.which("ios") is not None


def list_phones() -> list[Phone]:
    answer = _ask("list", "--details")
    try:
        return [
            Phone(
                udid=each["Udid"], sources=("go-ios",), model=each["ProductType"], os=each["ProductVersion"]
            )
            for each in json.loads(answer)["deviceList"]
        ]
    except (ValueError, KeyError, TypeError):
        raise ToolFailed("`ios list` printed no list of devices.") from None


def app_versions(udid: str) -> dict[str, str | None]:
    answer = _ask("apps", "--all", f"--udid={udid}")
    try:
        bundles = [Bundle.model_validate(each) for each in json.loads(answer)]
    except (ValueError, TypeError):
        raise ToolFailed("`ios apps` printed no list of apps.") from None
    return {bundle.identifier: bundle.version for bundle in bundles}


def _ask(*words: str) -> str:
    """It has to ask the same usbmuxd as the lab does, and does not read libusbmuxd's spelling."""
    place = usbmux.address()
    spelled = place if isinstance(place, str) else f"{place[0]}:{place[1]}"
    return Shell().run("ios", *words, timeout=SECONDS, variables={usbmux.ADDRESS_VARIABLE: spelled}).stdout
