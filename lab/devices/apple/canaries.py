"""Tries each reset on this Mac's simulators, with an app that never runs and things left in its name."""

import plistlib
import shutil
import time
from pathlib import Path

from lab.devices.apple.catalogue import Target
from lab.devices.apple.settings import read_settings
from lab.devices.apple.simctl import Simctl
from lab.devices.apple.slot import AppleSlot
from lab.devices.apple.traces import SHARED, Traces
from lab.devices.apple.wda_build import WdaSource
from lab.devices.apple.wda_release import RUNNER
from lab.devices.bundles import read_bundle
from lab.devices.footprint import Reset
from lab.devices.provider import Device, Needs
from lab.errors import DeviceError

APP, CANARY = "dev.simlab.canary", "simlab-canary"
CONTACT = "BEGIN:VCARD\r\nVERSION:3.0\r\nN:Canary;Simlab\r\nFN:Simlab Canary\r\nEND:VCARD\r\n"
NOTICE_SECONDS = 10
REMEDY = "Set SIMLAB_APPLE_RESET={}."


class ResetTrial:
    """Each method returns a sentence for the report, or raises DeviceError if a reset cannot be trusted."""

    def __init__(self, slot: AppleSlot, target: Target, folder: Path) -> None:
        self._slot, self._target, self._folder, self._simctl = slot, target, folder, Simctl()
        self._needs = Needs(app=APP, install=str(folder / "Canary.app"))
        self._device: Device | None = None

    def clone(self) -> str:
        self._make_app(self._folder / "Canary.app")
        self._slot.discard()
        started, self._device = time.monotonic(), self._slot.fresh(self._needs)
        return f"a new simulator with an app takes {time.monotonic() - started:.1f} s"

    def reset(self, wanted: Reset) -> str:
        assert self._device and self._device.footprint
        file, domain = self._places()
        file.parent.mkdir(exist_ok=True)
        file.write_text(CANARY)
        self._defaults("write", domain, CANARY, "-bool", "true")
        if CANARY not in self._defaults("export", domain, "-"):
            raise DeviceError(f"A preference does not read back. {REMEDY.format('reinstall')}")
        self._device.footprint.require(wanted, "the self-test asked for it")
        self._device.footprint.complete = True

        started, self._device = time.monotonic(), self._slot.fresh(self._needs)
        seconds, took = time.monotonic() - started, self._device.reset

        file, domain = self._places()
        if file.exists() or CANARY in self._defaults("export", domain, "-"):
            heavier = Reset(min(wanted + 1, Reset.CLONE))
            raise DeviceError(f"A file or a preference outlasted a {took}. {REMEDY.format(heavier)}")
        if took != str(wanted):
            return (
                f"sessions will get a {took} instead, in {seconds:.1f} s, because {self._device.reset_reason}"
            )
        return f"takes {seconds:.1f} s, and left neither a file nor a preference"

    def shared_data(self) -> str:
        from PIL import Image

        assert self._slot.current and self._device and self._device.controls
        Image.new("RGB", (64, 64), "yellow").save(photo := self._folder / "canary.png")
        (contact := self._folder / "canary.vcf").write_text(CONTACT)
        for file, place in ((photo, "the photo library"), (contact, "the contacts")):
            traces = Traces(self._slot.current.resetter.data, {place: SHARED[place]})
            self._device.controls.add_media(str(file))
            deadline = time.monotonic() + NOTICE_SECONDS
            while not traces.changed():
                if time.monotonic() > deadline:
                    raise DeviceError(f"A change to {place} went unnoticed. {REMEDY.format('clone')}")
                time.sleep(0.1)
        return "a new photo and a new contact were both noticed"

    def _places(self) -> tuple[Path, Path]:
        assert self._device and self._device.controls
        if not (folder := self._device.controls.data_folder(APP)):
            raise DeviceError(f"simctl lists no data folder for {APP}.")
        return Path(folder, "Documents", CANARY), Path(folder, "Library/Preferences", CANARY)

    def _defaults(self, *words: str | Path) -> str:
        assert self._device and self._device.udid
        return self._simctl.run("spawn", self._device.udid, "defaults", *words)

    def _make_app(self, app: Path) -> None:
        """A simulator installs only a real program, and the runner's is at hand."""
        source, shell = WdaSource(read_settings().own_wda, self._target), self._simctl.shell
        runner = source.runner(shell) or source.build(shell).parent / "Debug-iphonesimulator" / RUNNER
        app.mkdir()
        shutil.copy(runner / read_bundle(runner).executable, app / "Canary")
        manifest = plistlib.loads((runner / "Info.plist").read_bytes())
        own = {"CFBundleIdentifier": APP, "CFBundleExecutable": "Canary", "CFBundleName": "Canary"}
        (app / "Info.plist").write_bytes(plistlib.dumps(manifest | own))
