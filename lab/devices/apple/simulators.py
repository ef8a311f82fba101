"""Makes one clean, booted simulator with WebDriverAgent answering on it."""

import logging
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lab.devices.apple.catalogue import Target
from lab.devices.apple.controls import SimulatorControls
from lab.devices.apple.ledger import Entry
from lab.devices.apple.lines import Line
from lab.devices.apple.settings import Settings
from lab.devices.apple.simctl import BootFailed, Simctl
from lab.devices.apple.templates import Template, boot_in_turn, create_configured
from lab.devices.apple.wda_build import WdaBuild
from lab.devices.apple.wda_start import Address, NotStarted, WdaStarter
from lab.devices.provider import Device
from lab.errors import DeviceError

log = logging.getLogger(__name__)

OLDEST_IOS_FOR_RUNNER_AS_APP = (17,)
NEEDS_XCODEBUILD = "needs-xcodebuild"
CLONES_SHARE_FILES = "clones-share-files"


class SharesFiles(DeviceError):
    """The clone still points into its template, so one session could see another's data."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Simulator:
    udid: str
    device: Device
    address: Address
    cleanup: ExitStack


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    settings: Settings
    target: Target
    wda: WdaBuild
    template: Template
    app: str
    install: Path | None

    def make(self, simctl: Simctl) -> Simulator:
        """The caller must have a place in the device line. Nothing is left behind if this fails."""
        try:
            return self._attempt(simctl)
        except (BootFailed, SharesFiles) as error:
            log.debug("%s Trying another.", error)
            return self._attempt(simctl)

    def _attempt(self, simctl: Simctl) -> Simulator:
        with ExitStack() as cleanup:
            entry = Entry.new("session")
            cleanup.callback(entry.release)
            controls = SimulatorControls(
                simctl=Simctl(), since=time.time(), udid=self._new(entry, simctl), target=self.target
            )
            udid = controls.udid
            boot_in_turn(udid, self.settings, simctl)
            # Apps go into each clone, not the template: a clone can keep the paths of its source's apps.
            if self.install:
                simctl.install(udid, self.install)
            self.check_own_files(udid, simctl)
            controls.clean_status_bar()
            starter = WdaStarter(
                simctl=simctl,
                settings=self.settings,
                build=self.wda,
                udid=udid,
                scratch=entry.folder,
                cleanup=cleanup,
            )
            address = self._start_wda(starter)
            device = Device(
                url=address.url,
                name=str(self.target),
                udid=udid,
                made_by_lab=True,
                clean=True,
                nonce=address.nonce,
                controls=controls,
            )
            return Simulator(udid=udid, device=device, address=address, cleanup=cleanup.pop_all())

    def _new(self, entry: Entry, simctl: Simctl) -> str:
        if self.template.has_learnt(CLONES_SHARE_FILES):
            return create_configured(entry.name, self.target, self.template.locale, self.settings, simctl)
        with Line.named("clones").turn(simctl.shell):
            return simctl.clone(self.template.udid, entry.name)

    def check_own_files(self, udid: str, simctl: Simctl) -> None:
        folder = simctl.container(udid, self.app, "data")
        if folder and self.template.udid in folder.resolve().parts:
            self.template.learn(CLONES_SHARE_FILES)
            raise SharesFiles(f"The clone keeps the files of {self.app} in its template, at {folder}.")

    def _start_wda(self, starter: WdaStarter) -> Address:
        failures = []
        if self.target.ios >= OLDEST_IOS_FOR_RUNNER_AS_APP and not self.template.has_learnt(NEEDS_XCODEBUILD):
            try:
                return starter.as_app()
            except NotStarted as error:
                log.debug("The runner did not start as an app: %s", error)
                failures.append(f"Launched as an app: {error}")
        try:
            address = starter.as_test()
        except NotStarted as error:
            failures.append(f"Through xcodebuild: {error}")
            raise DeviceError(
                f"WebDriverAgent did not start on {self.target}. {' '.join(failures)} "
                "`simlab doctor --on apple --selftest` writes a report with every command."
            ) from error
        self.template.learn(NEEDS_XCODEBUILD)
        return address
