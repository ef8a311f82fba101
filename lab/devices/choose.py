"""From an `--on` value to its provider."""

from lab.devices.provider import Provider
from lab.errors import BadInput


def provider_for(on: str) -> Provider:
    kind, _, detail = on.partition(":")
    match kind:
        case "virtual":
            from lab.devices.virtual import VirtualProvider

            return VirtualProvider(detail)
        case "docker":
            from lab.devices.docker.provider import DockerProvider

            return DockerProvider(detail)
        case "compose":
            from lab.devices.docker.compose import ComposeProvider

            return ComposeProvider(detail)
        case "twin":
            from lab.devices.twin import TwinProvider

            return TwinProvider(detail)
        case "apple":
            from lab.devices.apple.provider import AppleProvider

            return AppleProvider(detail)
        case "http" | "https":
            from lab.devices.attached import AttachedProvider

            return AttachedProvider(on)
    raise BadInput(
        f"--on {on!r} is not a place to run. Use virtual, docker, apple[:MODEL[:VERSION]], "
        "compose:SERVICE, twin:FILE, or the URL of a running WDA such as http://127.0.0.1:8100."
    )
