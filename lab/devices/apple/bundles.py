"""Reads an .app bundle, and says why a simulator could not run it."""

import plistlib
from pathlib import Path
from xml.parsers.expat import ExpatError

from pydantic import BaseModel, Field

from lab.devices.apple.catalogue import Target, version_of
from lab.errors import BadInput

BUILD_FOR_SIMULATOR = (
    "Build it with `xcodebuild -scheme NAME -sdk iphonesimulator -derivedDataPath build`, "
    "and use the .app in build/Build/Products/Debug-iphonesimulator."
)


class Bundle(BaseModel):
    identifier: str = Field(alias="CFBundleIdentifier")
    executable: str = Field("", alias="CFBundleExecutable")
    release: str = Field("", alias="CFBundleShortVersionString", coerce_numbers_to_str=True)
    build: str = Field("", alias="CFBundleVersion", coerce_numbers_to_str=True)
    oldest_ios: str = Field("", alias="MinimumOSVersion", coerce_numbers_to_str=True)
    platforms: tuple[str, ...] = Field((), alias="CFBundleSupportedPlatforms")

    @property
    def version(self) -> str | None:
        if self.release and self.build:
            return f"{self.release} ({self.build})"
        return self.release or self.build or None


def read_bundle(path: Path) -> Bundle:
    manifest = path / "Info.plist"
    if not path.exists():
        raise BadInput(f"There is no app at {path}. {BUILD_FOR_SIMULATOR}")
    if not manifest.is_file():
        raise BadInput(
            f"{path} is not an iOS .app folder with an Info.plist; a simulator cannot run an .ipa, "
            f"and an archive must be unpacked. {BUILD_FOR_SIMULATOR}"
        )
    try:
        return Bundle.model_validate(plistlib.loads(manifest.read_bytes()))
    except (ValueError, ExpatError) as error:
        raise BadInput(
            f"{manifest} is damaged or has no CFBundleIdentifier. {BUILD_FOR_SIMULATOR}"
        ) from error


def runnable_bundle(path: Path, target: Target) -> Bundle:
    bundle = read_bundle(path)
    if bundle.platforms and "iPhoneSimulator" not in bundle.platforms:
        raise BadInput(
            f"{path} was built for {', '.join(bundle.platforms)}, not for the simulator. "
            f"{BUILD_FOR_SIMULATOR}"
        )
    if version_of(bundle.oldest_ios) > target.ios:
        raise BadInput(
            f"{path} needs iOS {bundle.oldest_ios}, and the simulator is {target}. "
            "Choose a newer one with --on 'apple:MODEL:VERSION'."
        )
    return bundle
