"""What `simctl list -j` says this Mac has, and the model and iOS version to use from it."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from lab.devices.bundles import BUILD_FOR_SIMULATOR, Bundle, read_bundle
from lab.errors import BadInput, DeviceError, Refused

OLDEST_IOS = (15,)  # WebDriverAgent's deployment target.
GET_A_RUNTIME = "Install one with `xcodebuild -downloadPlatform iOS` (about 8 GB)."

Version = tuple[int, ...]


class Listed(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class DeviceType(Listed):
    identifier: str
    name: str


class Runtime(Listed):
    identifier: str
    version: str
    buildversion: str = ""
    is_available: bool = False
    supported_device_types: tuple[DeviceType, ...] = ()


class ListedDevice(Listed):
    udid: str
    name: str
    state: str
    data_path: Path | None = None
    log_path: Path | None = None
    last_booted_at: str = ""

    @property
    def data(self) -> Path:
        if not self.data_path:
            raise DeviceError(f"simctl lists no data folder for {self.udid}. Update Xcode.")
        return self.data_path


class Listing(Listed):
    runtimes: tuple[Runtime, ...] = ()
    devices: dict[str, tuple[ListedDevice, ...]] = Field(default_factory=dict)

    def all_devices(self) -> list[ListedDevice]:
        return [device for devices in self.devices.values() for device in devices]


@dataclass(frozen=True, slots=True)
class Target:
    model: DeviceType
    runtime: Runtime
    can_build: bool  # xcodebuild builds nothing for simulators until its own SDK's runtime is installed.

    @property
    def ios(self) -> Version:
        return version_of(self.runtime.version)

    def __str__(self) -> str:
        return f"{self.model.name}, iOS {self.runtime.version}"

    def runnable(self, app: Path) -> Bundle:
        """Raises BadInput with the reason if this simulator could not run it."""
        bundle = read_bundle(app)
        if bundle.platforms and "iPhoneSimulator" not in bundle.platforms:
            raise BadInput(
                f"{app} was built for {', '.join(bundle.platforms[:3])}, not for the simulator. "
                f"{BUILD_FOR_SIMULATOR}"
            )
        if version_of(bundle.oldest_ios) > self.ios:
            raise BadInput(
                f"{app} needs iOS {bundle.oldest_ios}, and the simulator is {self}. "
                "Choose a newer one with --on 'apple:MODEL:VERSION'."
            )
        return bundle


def read_listing(text: str) -> Listing:
    try:
        return Listing.model_validate_json(text)
    except ValidationError as error:
        raise DeviceError(
            f"`simctl list -j` printed something unexpected: {error.errors()[0]['msg']}. "
            "`simlab doctor --on apple --selftest` writes a report to attach to a bug ticket."
        ) from error


def version_of(text: str) -> Version:
    """Returns exactly three numbers, so that 17 and 17.0 compare equal."""
    return (*map(int, re.findall(r"\d{1,9}", text)), 0, 0, 0)[:3]


def choose_target(listing: Listing, detail: str, sdk: Version) -> Target:
    """Returns the newest target that fits `detail`: MODEL, VERSION, MODEL:VERSION or nothing."""
    model, _, version = (part.strip() for part in detail.partition(":"))
    if not version and re.fullmatch(r"(?i)(ios ?)?[\d.]+", model):
        model, version = "", model
    can_build = any(version_of(runtime.version)[:2] >= sdk[:2] for runtime in _runtimes(listing, ""))
    runtimes = _runtimes(listing, version)
    # A runtime newer than the selected Xcode belongs to another Xcode, often a beta: use it last.
    runtimes.sort(key=lambda runtime: version_of(runtime.version)[:2] > sdk[:2])
    for runtime in runtimes:
        if found := _model(runtime, model):
            return Target(found, runtime, can_build)
    names = dict.fromkeys(kind.name for runtime in runtimes for kind in runtime.supported_device_types)
    raise Refused(
        f"No {model or 'iPhone'!r} runs iOS {_versions(runtimes)} on this Mac. "
        f"Write --on 'apple:MODEL[:VERSION]' with one of: {', '.join(names)}."
    )


def _runtimes(listing: Listing, version: str) -> list[Runtime]:
    usable = [
        runtime
        for runtime in listing.runtimes
        if ".iOS-" in runtime.identifier and runtime.is_available and version_of(runtime.version) > OLDEST_IOS
    ]
    if not usable:
        raise Refused(f"This Mac has no simulator runtime for iOS {OLDEST_IOS[0]} or later. {GET_A_RUNTIME}")
    usable.sort(key=lambda runtime: version_of(runtime.version), reverse=True)
    wanted = version.casefold().removeprefix("ios").strip()
    matching = [runtime for runtime in usable if not wanted or f"{runtime.version}.".startswith(f"{wanted}.")]
    if not matching:
        raise Refused(
            f"This Mac has no usable runtime for iOS {wanted}. It has iOS {_versions(usable)}. "
            "Name one of those, or add one in Xcode > Settings > Components."
        )
    return matching


def _model(runtime: Runtime, wanted: str) -> DeviceType | None:
    kinds = runtime.supported_device_types
    if wanted:
        return next((kind for kind in kinds if _spelling(wanted) in _spellings(kind)), None)
    phones = [kind for kind in kinds if kind.name.startswith("iPhone")]
    return max(phones, key=_plain_number, default=None)


def _plain_number(kind: DeviceType) -> int:
    """Returns 16 for "iPhone 16" and 0 for its variants, since Xcode's own order varies."""
    number = kind.name.removeprefix("iPhone ")
    return version_of(number)[0] if number.isdecimal() else 0


def _spellings(kind: DeviceType) -> set[str]:
    return {_spelling(name) for name in (kind.name, kind.identifier, kind.identifier.rpartition(".")[2])}


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _versions(runtimes: list[Runtime]) -> str:
    return ", ".join(runtime.version for runtime in runtimes)
