"""Makes one clean, booted simulator with WebDriverAgent answering on it."""

import logging
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from lab.devices.apple.catalogue import Target
from lab.devices.apple.controls import SimulatorControls
from lab.devices.apple.ledger import Entry
from lab.devices.apple.semaphores import Semaphore
from lab.devices.apple.settings import Settings
from lab.devices.apple.simctl import BootFailed, Simctl
from lab.devices.apple.templates import Template, boot_in_turn, create_configured
from lab.devices.apple.wda_build import WdaBuild
from lab.devices.apple.wda_start import Address, WdaStarter
from lab.devices.provider import Device
from lab.errors import DeviceError

log = logging.getLogger(__name__)


class CloneSharesFiles(DeviceError):
    """The clone still points into its template, so one session could see another's data."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Simulator:
    device: Device
    address: Address
    cleanup: ExitStack


@dataclass(frozen=True, slots=True, kw_only=True)
class SimulatorSpec:
    settings: Settings
    target: Target
    wda: WdaBuild
    template: Template
    install: Path | None

    def make(self, simctl: Simctl) -> Simulator:
        """Boots a simulator, or leaves nothing behind. The caller must hold a device ticket."""
        try:
            return self._attempt(simctl)
        except (BootFailed, CloneSharesFiles) as error:
            log.debug("%s Trying another.", error)
            return self._attempt(simctl)

    def _attempt(self, simctl: Simctl) -> Simulator:
        with ExitStack() as cleanup:
            entry = Entry.new("session")
            cleanup.callback(entry.release)
            since, udid = time.time(), self._booted(entry.name, simctl)
            controls = SimulatorControls(simctl=Simctl(), since=since, udid=udid, target=self.target)
            # Apps go into each clone, not the template: a clone can keep the paths of its source's apps.
            if self.install:
                simctl.install(udid, self.install)
            controls.clean_status_bar()
            address = WdaStarter(
                simctl=simctl,
                timeout=self.settings.timeout,
                build=self.wda,
                target=self.target,
                udid=udid,
                scratch=entry.folder,
                cleanup=cleanup,
            ).start()
            device = Device(
                url=address.url,
                name=str(self.target),
                udid=udid,
                made_by_lab=True,
                clean=True,
                nonce=address.nonce,
                controls=controls,
            )
            return Simulator(device=device, address=address, cleanup=cleanup.pop_all())

    def _booted(self, name: str, simctl: Simctl) -> str:
        if self.template.unfit_mark.exists():
            udid = create_configured(name, self.target, self.template.locale, simctl)
        else:
            with Semaphore.named("clones").turn(simctl.shell):
                udid = simctl.clone(self.template.udid, name).udid
        boot_in_turn(udid, self.settings, simctl)
        # Any app counts, since a session may sign in through Safari or add a contact.
        if self.template.udid in simctl.run("listapps", udid):
            self.template.unfit_mark.touch()
            raise CloneSharesFiles("The clone keeps the files of some apps in its template.")
        return udid
