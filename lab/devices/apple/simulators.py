"""One booted simulator with WebDriverAgent answering on it: how it is made, and lent to each session."""

import logging
import math
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from lab.devices.apple.booting import await_idle, boot_in_turn
from lab.devices.apple.catalogue import ListedDevice, Target
from lab.devices.apple.clones import repair_clone
from lab.devices.apple.controls import STATUS_BAR, SimulatorControls
from lab.devices.apple.ledger import Entry
from lab.devices.apple.resetting import Doubt, Resetter
from lab.devices.apple.semaphores import Semaphore
from lab.devices.apple.settings import Settings
from lab.devices.apple.simctl import BootFailed, Simctl
from lab.devices.apple.templates import Template, create_configured
from lab.devices.apple.wda_build import WdaSource
from lab.devices.apple.wda_start import Address, WdaStarter
from lab.devices.footprint import Reset
from lab.devices.provider import Device
from lab.devices.shell import ToolFailed
from lab.drivers.wda.client import Wda, WdaError
from lab.errors import DeviceError

log = logging.getLogger(__name__)

MOST_SESSIONS = 50  # WDA and iOS both gather memory and quirks, which only a boot clears.


class CloneSharesFiles(DeviceError):
    """The clone still points into its template, so one session could see another's data."""


@dataclass(slots=True, kw_only=True)
class Simulator:
    udid: str
    spec: "SimulatorSpec"
    cloned: bool  # Not so if clones have proved unfit, and it was created from scratch.
    address: Address
    resetter: Resetter
    cleanup: ExitStack
    sessions: int = 0

    def lend(self, app: str, reset: Reset, reason: str, *, since: float) -> Device:
        self.sessions += 1
        target = self.spec.target
        return Device(
            url=self.address.url,
            name=str(target),
            udid=self.udid,
            made_by_lab=True,
            clean=True,
            reset=str(reset),
            reset_reason=reason,
            footprint=self.resetter.begin(app),
            nonce=self.address.nonce,
            controls=SimulatorControls(
                simctl=Simctl(), udid=self.udid, target=target, resetter=self.resetter, since=since
            ),
        )

    def lend_again(self, app: str, install: Path | None) -> Device:
        """Resets it for another session. Raises Doubt, or another DeviceError, if that needs a new one."""
        if self.sessions >= MOST_SESSIONS:
            raise Doubt(f"the last simulator had served {MOST_SESSIONS} sessions")
        took = self.resetter.reset(install)
        if not self.address.is_ready():
            raise Doubt("WebDriverAgent had stopped")
        if self._shows_an_alert():
            raise Doubt("an alert outlasted the last session")
        # The log is read from a whole second on, and must hold no line of the last session's.
        return self.lend(app, took.needs, took.reason, since=math.ceil(self.resetter.stopped_at))

    def _shows_an_alert(self) -> bool:
        with closing(Wda(self.address.url)) as wda:
            try:
                wda.call("GET", "/alert/text")
            except WdaError as error:
                return error.kind != "no such alert"
        return True


@dataclass(frozen=True, slots=True, kw_only=True)
class SimulatorSpec:
    settings: Settings
    target: Target
    wda: WdaSource
    template: Template
    install: Path | None

    def make(self, simctl: Simctl) -> Simulator:
        """Boots a simulator, or leaves nothing behind. The caller must hold a device ticket."""
        try:
            return self._attempt(simctl)
        except (BootFailed, CloneSharesFiles) as error:
            log.warning("%s Trying another.", error)
            return self._attempt(simctl)

    def _attempt(self, simctl: Simctl) -> Simulator:
        with ExitStack() as cleanup:
            entry = Entry.new("session")
            cleanup.callback(entry.release)
            cloned = not self.template.unfit_mark.exists()
            device = self._booted(entry.name, simctl, clone=cloned)
            udid, resetter = device.udid, Resetter(device.udid, device.data, self.settings.lightest_reset)
            # Apps go into each clone, not the template: a clone can keep the paths of its source's apps.
            if self.install:
                resetter.install(self.install, simctl)
            try:
                simctl.run("status_bar", udid, "override", *STATUS_BAR)
            except ToolFailed as error:
                log.warning("The status bar will show the real time. %s", error)
            await_idle(udid, simctl.shell)
            address = WdaStarter(
                simctl=simctl,
                timeout=self.settings.timeout,
                source=self.wda,
                target=self.target,
                udid=udid,
                scratch=entry.folder,
                cleanup=cleanup,
            ).start()
            return Simulator(
                udid=udid,
                spec=self,
                cloned=cloned,
                address=address,
                resetter=resetter,
                cleanup=cleanup.pop_all(),
            )

    def _booted(self, name: str, simctl: Simctl, *, clone: bool) -> ListedDevice:
        if clone:
            with Semaphore.named("clones").turn(simctl.shell):
                device = simctl.clone(self.template.udid, name)
            try:
                repair_clone(device.data, self.template.udid, device.udid)
            except OSError as error:
                raise self._unfit(f"could not be repaired ({error})") from error
        else:
            device = create_configured(name, self.target, self.template.locale, simctl)
        boot_in_turn(device.udid, self.settings, simctl)
        # Any app counts, since a session may sign in through Safari or add a contact.
        if self.template.udid in simctl.run("listapps", device.udid):
            raise self._unfit("keeps the files of some apps in its template")
        return device

    def _unfit(self, what: str) -> CloneSharesFiles:
        self.template.unfit_mark.touch()
        return CloneSharesFiles(
            f"A clone {what}, so simulators are created from scratch until `simlab clean --templates`."
        )
