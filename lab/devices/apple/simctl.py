"""The life of a simulator, in `xcrun simctl` commands. A simulator is always named by its UDID."""

import platform
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lab.devices.apple.catalogue import ListedDevice, Target, choose_target, read_listing, version_of
from lab.devices.apple.shell import Shell, ToolFailed
from lab.errors import DeviceError, Refused

TIMEOUT = 120
INSTALL_TIMEOUT = 600
UDID = re.compile(r"^[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}$", re.MULTILINE)
ELSEWHERE = (
    "Here you can use --on virtual (simlab's own phone, which is not iOS), --on docker, or "
    "--on http://HOST:PORT for a WebDriverAgent that runs on a Mac."
)
GET_XCODE = (
    "Install Xcode (the Command Line Tools have no simulators), then run "
    "`sudo xcode-select --switch /Applications/Xcode.app` and `sudo xcodebuild -runFirstLaunch`."
)


class Unavailable(Refused):
    """There is no working simctl here."""

    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(f"{reason} {remedy}")
        self.reason = reason
        self.remedy = remedy


class BootFailed(DeviceError):
    """Another simulator may well boot."""


class Simctl:
    def __init__(self, shell: Shell | None = None) -> None:
        self.shell = shell or Shell()

    def run(
        self, *words: str | Path, timeout: float = TIMEOUT, variables: Mapping[str, str] | None = None
    ) -> str:
        return self.shell.run("xcrun", "simctl", *words, timeout=timeout, variables=variables).stdout.strip()

    def target(self, detail: str) -> Target:
        """The model and runtime for MODEL[:VERSION]. Raises Refused if this machine has none."""
        if not shutil.which("xcrun"):
            if platform.system() == "Darwin":
                raise Unavailable("Apple simulators need Xcode, and `xcrun` is not on PATH.", GET_XCODE)
            raise Unavailable(
                f"Apple simulators run only on macOS with Xcode, never in a container, "
                f"and this is {platform.system()}.",
                ELSEWHERE,
            )
        try:
            listing = read_listing(self.run("list", "runtimes", "-j"))
            sdk = self.shell.run("xcrun", "--sdk", "iphonesimulator", "--show-sdk-version", timeout=TIMEOUT)
        except ToolFailed as error:
            raise Unavailable(f"Apple simulators need a working Xcode, but {error}", GET_XCODE) from error
        return choose_target(listing, detail, version_of(sdk.stdout))

    def devices(self) -> list[ListedDevice]:
        return read_listing(self.run("list", "devices", "-j")).all_devices()

    def create(self, name: str, target: Target) -> str:
        return self._made(self.run("create", name, target.model.identifier, target.runtime.identifier))

    def clone(self, udid: str, name: str) -> str:
        return self._made(self.run("clone", udid, name, timeout=INSTALL_TIMEOUT))

    def boot(self, udid: str, timeout: float) -> None:
        """Returns once iOS is usable."""
        try:
            progress = self.run("bootstatus", udid, "-b", timeout=timeout)
        except ToolFailed as error:
            if "insufficient system resources" in str(error):
                remedy = "Lower -j or SIMLAB_APPLE_DEVICES, or raise `launchctl limit maxproc`."
            else:
                remedy = "If this Mac is just slow, set SIMLAB_APPLE_TIMEOUT to more seconds."
            raise BootFailed(f"The simulator did not boot: {error} {remedy}") from error
        if "Data Migration Failed" in progress:
            raise BootFailed(
                "The simulator did not boot: data migration failed. Check that the disk has room."
            )

    def shut_down(self, udid: str) -> None:
        try:
            self.run("shutdown", udid)
        except ToolFailed as error:
            if not re.search("current state: Shut(down|ting Down)", str(error)):
                raise
        self._await_shutdown(udid)

    def delete(self, udid: str) -> None:
        with suppress(ToolFailed):  # It was off, or is stuck; whether `delete` works is what counts.
            self.run("shutdown", udid)
        self.run("delete", udid)

    def install(self, udid: str, app: Path) -> None:
        self.run("install", udid, app, timeout=INSTALL_TIMEOUT)

    def container(self, udid: str, app: str, kind: str) -> Path | None:
        """The app's bundle (`app`) or files (`data`); None if it has none or is not installed."""
        try:
            path = self.run("get_app_container", udid, app, kind)
        except ToolFailed as error:
            if "No such file or directory" in str(error):
                return None
            raise
        return Path(path) if path.startswith("/") else None

    def _made(self, output: str) -> str:
        udid = UDID.search(output)
        if not udid:
            raise DeviceError(f"simctl was asked for a new simulator and printed no UDID: {output[:200]!r}")
        self._await_shutdown(udid[0])
        return udid[0]

    def _await_shutdown(self, udid: str) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not any(device.udid == udid and device.state == "Shutdown" for device in self.devices()):
            if time.monotonic() > deadline:
                raise DeviceError(f"Simulator {udid} did not reach the state Shutdown within {TIMEOUT} s.")
            self.shell.pause()
