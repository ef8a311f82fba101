"""From an `--on` value to its provider."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from lab.devices.provider import Needs, Provider, Slot
from lab.errors import BadInput


@contextmanager
def prepared_slot(on: str, needs: Needs) -> Iterator[Slot]:
    """Yields a slot for a caller that needs one device at a time, and removes it afterwards."""
    with closing(WarmDevices()) as devices:
        yield devices.slot(on, needs)


class WarmDevices:
    """Keeps one device of each kind that is asked for, until it is closed."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._kept: dict[str, tuple[Provider, Slot]] = {}

    def slot(self, on: str, needs: Needs) -> Slot:
        if on in self._kept:
            self._kept[on][0].prepare([needs])
        else:
            provider = self._stack.enter_context(closing(provider_for(on)))
            provider.prepare([needs])
            self._kept[on] = provider, self._stack.enter_context(closing(provider.slot()))
        return self._kept[on][1]

    def close(self) -> None:
        self._stack.close()


def provider_for(on: str) -> Provider:
    if re.search(r"[\x00-\x1f]", on):
        raise BadInput("--on holds a line break or another control character. Remove it.")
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

            return TwinProvider(detail, provider_for)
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
