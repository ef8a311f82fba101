"""Reads property lists and .app bundles."""

import plistlib
from pathlib import Path

from pydantic import BaseModel, Field

from lab.errors import BadInput

LARGEST_MANIFEST = 4 * 2**20
BUILD_FOR_SIMULATOR = (
    "Build it with `xcodebuild -scheme NAME -destination 'generic/platform=iOS Simulator' "
    "-derivedDataPath build`, and use the .app in build/Build/Products/Debug-iphonesimulator."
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
        return app_version(self.release, self.build)


def app_version(release: str, build: str) -> str | None:
    """Spells a version in the same way for simulators and phones, since a promotion compares them."""
    return f"{release} ({build})" if release and build else release or build or None


def parse_plist(data: bytes) -> object:
    """Returns the property list's contents, or None if it is damaged."""
    try:
        return plistlib.loads(data)
    except Exception:  # plistlib lets out whatever the damage happens to cause.
        return None


def read_bundle(path: Path) -> Bundle:
    manifest = path / "Info.plist"
    if not path.exists():
        raise BadInput(f"There is no app at {path}. {BUILD_FOR_SIMULATOR}")
    if not manifest.is_file():
        raise BadInput(
            f"{path} is not an iOS .app folder with an Info.plist; a simulator cannot run an .ipa, "
            f"and an archive must be unpacked. {BUILD_FOR_SIMULATOR}"
        )
    if manifest.stat().st_size > LARGEST_MANIFEST:
        raise BadInput(f"{manifest} is larger than {LARGEST_MANIFEST // 2**20} MB. {BUILD_FOR_SIMULATOR}")
    try:
        return Bundle.model_validate(parse_plist(manifest.read_bytes()))
    except ValueError:
        raise BadInput(f"{manifest} is damaged or has no CFBundleIdentifier. {BUILD_FOR_SIMULATOR}") from None
