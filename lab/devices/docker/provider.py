"""`--on docker[:OPTIONS]`: one sealed container for each virtual phone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lab.devices.docker import containers
from lab.devices.docker.engine import NoEngine, asking_to, engine
from lab.devices.docker.image import find_image, phone_image, phone_tag
from lab.devices.docker.link import Link
from lab.devices.docker.phones import RelayedPhone, RelayedSlot, check_needs, try_phone
from lab.devices.docker.relay import Order
from lab.devices.provider import Capacity, Finding, Needs
from lab.devices.virtual import MOST_PHONES, phone_arguments
from lab.errors import DeviceError

MEGABYTES, WEB_MEGABYTES = 512, 1536  # The limit on one phone.
TYPICAL_MEGABYTES = 128


class DockerProvider:
    """`options` are those of `--on virtual`."""

    def __init__(self, options: str = "") -> None:
        self._arguments = phone_arguments(options)

    def prepare(self, needs: Sequence[Needs]) -> None:
        check_needs(needs)
        with engine() as api:
            for web in {each.web is not None for each in needs}:
                phone_image(api, web=web)
        if self._arguments:
            RelayedPhone(_connect, self._arguments).stop()  # Only the phone knows which options it takes.

    def close(self) -> None:
        pass

    def capacity(self) -> Capacity:
        with engine() as api, asking_to("describe itself"):
            info = api.info()
        most = max(1, min(MOST_PHONES, info["MemTotal"] // (TYPICAL_MEGABYTES * 2**20)))
        return Capacity(default=min(most, max(2, min(info["NCPU"], 8))), most=most)

    def slot(self) -> RelayedSlot:
        return RelayedSlot(_connect, self._arguments)

    def sweep(self) -> list[str]:
        with engine() as api:
            return containers.sweep(api)

    def diagnose(self) -> list[Finding]:
        try:
            with engine() as api, asking_to("describe itself"):
                info, built = api.info(), find_image(api, phone_tag())
        except NoEngine as error:
            return [Finding(subject="Engine", ok=False, detail=error.problem, remedy=error.remedy)]
        except DeviceError as error:
            return [Finding(subject="Engine", ok=False, detail=str(error), remedy="Restart Docker.")]
        limited = bool(info.get("MemoryLimit") and info.get("PidsLimit"))
        findings = [
            Finding(
                subject="Engine",
                ok=info["OSType"] == "linux",
                detail=f"Docker {info['ServerVersion']}, {info['OSType']} containers",
                remedy="Switch Docker to Linux containers.",
            ),
            Finding(
                subject="Limits",
                ok=limited,
                detail=f"memory and processes {'can' if limited else 'cannot'} be limited",
                remedy="Give the engine the memory and pids cgroup controllers.",
            ),
            Finding(subject="Image", ok=True, detail=phone_tag() if built else "the first run will build it"),
        ]
        if built:
            findings.append(
                try_phone(self.slot(), f"Run `docker image rm {phone_tag()}` to have it rebuilt.")
            )
        return findings


@contextmanager
def _connect(order: Order, web: bool) -> Iterator[Link]:
    with engine() as api:
        spec = containers.Spec(
            role="phone", image=phone_image(api, web=web), megabytes=WEB_MEGABYTES if web else MEGABYTES
        )
        with containers.relay_container(api, spec, order) as (_, link):
            yield link
