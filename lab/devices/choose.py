"""From an `--on` value to its provider."""

from lab.devices.provider import Provider
from lab.errors import BadInput


def provider_for(on: str) -> Provider:
    kind, _, detail = on.partition(":")
    match kind:
        case "virtual":
            from lab.devices.virtual import VirtualProvider

            return VirtualProvider(detail)
        case "apple":
            from lab.devices.apple.provider import AppleProvider

            return AppleProvider(detail)
        case "http" | "https":
            from lab.devices.attached import AttachedProvider

            return AttachedProvider(on)
    raise BadInput(
        f"--on {on!r} is not a place to run. Use virtual, docker, apple[:MODEL[:VERSION]], "
        "or the URL of a running WDA such as http://127.0.0.1:8100."
    )
