"""The life of a simulator, in `xcrun simctl` commands. A simulator is always named by its UDID."""

import platform
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lab.devices.apple.catalogue import ListedDevice, Target, choose_target, read_listing, version_of
from lab.devices.shell import Shell, ToolFailed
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
TOO_MANY = "Lower -j or SIMLAB_APPLE_DEVICES, or raise `launchctl limit maxproc`."
SLOW_BOOT = (
    "After an update of macOS or Xcode, run `xcrun simctl runtime dyld_shared_cache update --all`. "
    "Check that the disk has room, and on a slow Mac set SIMLAB_APPLE_TIMEOUT to more seconds."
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
        """Returns the model and runtime for MODEL[:VERSION]. Raises Refused if this Mac has none."""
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

    def create(self, name: str, target: Target) -> ListedDevice:
        return self._make("create", name, target.model.identifier, target.runtime.identifier)

    def clone(self, udid: str, name: str) -> ListedDevice:
        return self._make("clone", udid, name)

    def boot(self, udid: str, timeout: float) -> None:
        """`bootstatus` exits with 0 after some boots that failed, so `require_booted` has to follow."""
        try:
            progress = self.run("bootstatus", udid, "-b", timeout=timeout)
        except ToolFailed as error:
            remedy = TOO_MANY if "insufficient system resources" in str(error) else SLOW_BOOT
            raise BootFailed(f"The simulator did not boot: {error} {remedy}") from error
        if "Data Migration Failed" in progress:
            raise BootFailed(f"The simulator did not boot: its data migration failed. {SLOW_BOOT}")

    def require_booted(self, udid: str) -> None:
        if not self._find(udid, "Booted"):
            raise BootFailed(f"The simulator shut down while it booted. {SLOW_BOOT}")

    def shut_down(self, udid: str) -> ListedDevice:
        try:
            self.run("shutdown", udid)
        except ToolFailed as error:
            if not re.search("current state: Shut(down|ting Down)", str(error)):
                raise
        return self._await_shutdown(udid)

    def delete(self, device: ListedDevice) -> None:
        if device.state != "Shutdown":
            with suppress(ToolFailed):  # It may be stuck; whether `delete` works is what counts.
                self.run("shutdown", device.udid)
        self.run("delete", device.udid)
        if device.log_path and device.log_path.name == device.udid:  # simctl leaves this behind.
            shutil.rmtree(device.log_path, ignore_errors=True)

    def install(self, udid: str, app: Path) -> None:
        self.run("install", udid, app, timeout=INSTALL_TIMEOUT)

    def terminate(self, udid: str, app: str) -> None:
        try:
            self.run("terminate", udid, app)
        except ToolFailed as error:
            if "found nothing to terminate" not in str(error):
                raise

    def privacy(self, udid: str, action: str, service: str, app: str) -> None:
        """simctl reports some failures of this with exit 0."""
        output = self.shell.run("xcrun", "simctl", "privacy", udid, action, service, app, timeout=TIMEOUT)
        if "An error was encountered" in output.stderr:
            raise ToolFailed(f"`xcrun simctl privacy` failed. {output.summary()}")

    def _make(self, *words: str) -> ListedDevice:
        # Never cancelled: CoreSimulator would go on, and the simulator appear after the clean-up had looked.
        output = Simctl().run(*words, timeout=INSTALL_TIMEOUT)
        udid = UDID.search(output)
        if not udid:
            raise DeviceError(f"simctl was asked for a new simulator and printed no UDID: {output[:200]!r}")
        return self._await_shutdown(udid[0])

    def _await_shutdown(self, udid: str) -> ListedDevice:
        deadline = time.monotonic() + TIMEOUT
        while not (device := self._find(udid, "Shutdown")):
            if time.monotonic() > deadline:
                raise DeviceError(f"Simulator {udid} did not reach the state Shutdown within {TIMEOUT} s.")
            self.shell.pause()
        return device

    def _find(self, udid: str, state: str) -> ListedDevice | None:
        return next((each for each in self.devices() if (each.udid, each.state) == (udid, state)), None)
