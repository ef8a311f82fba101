"""Hands a simulator from session to session while a reset will do, and warms a new one when it will not."""

import logging
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from lab.devices.apple import ledger
from lab.devices.apple.catalogue import Target
from lab.devices.apple.preferences import Locale
from lab.devices.apple.resetting import Doubt
from lab.devices.apple.semaphores import Semaphore, Ticket
from lab.devices.apple.settings import Settings
from lab.devices.apple.simctl import Simctl
from lab.devices.apple.simulators import Simulator, SimulatorSpec
from lab.devices.apple.templates import Templates
from lab.devices.apple.wda_build import WdaSource
from lab.devices.footprint import Reset
from lab.devices.provider import Device, Needs, given_path
from lab.devices.shell import Group, Shell
from lab.errors import DeviceError, LabError

log = logging.getLogger(__name__)


def device_semaphore() -> Semaphore:
    """Returns the semaphore of which each booted simulator holds one of `Settings.devices` tickets."""
    return Semaphore.named("devices")


def app_to_install(needs: Needs, target: Target) -> Path | None:
    if not needs.install:
        return None
    path = given_path(needs.install).resolve()
    target.runnable(path)
    return path


class AppleSlot:
    def __init__(self, settings: Settings, find_target: Callable[[], Target]) -> None:
        self._settings = settings
        self._find_target = find_target
        self._templates: Templates | None = None
        self._spec: SimulatorSpec | None = None
        self.current: Simulator | None = None
        self._spare: Prewarmer | None = None
        self._awake: Group | None = None

    def fresh(self, needs: Needs) -> Device:
        target = self._find_target()
        locale = Locale.parse(needs.locale)
        install = app_to_install(needs, target)
        last = self._spec
        alike = last and (last.template.locale, last.install) == (locale, install)
        if not self._awake and shutil.which("caffeinate"):
            self._awake = Group(["caffeinate", "-i"])  # Or the Mac falls asleep under an unattended batch.

        used, self.current = self.current, None
        reason = "the last simulator failed" if last else "it was the worker's first session"
        try:
            if used:
                try:
                    if used.spec.template.locale != locale:
                        raise Doubt("this session has another locale")
                    device = used.lend_again(needs.app, install)
                except (DeviceError, OSError) as error:
                    reason = str(error) if isinstance(error, Doubt) else "the reset failed"
                    log.debug("The simulator is not used again: %s", error)
                else:
                    self.current = used
                    return device
            self.current = self._take_spare() if alike else None
        finally:
            if not self.current:
                self._drop_spare()
                _remove(used)
                used = None
        if not self.current:
            self.current = self._make(target, locale, install)
        # Only a slot that has had to replace one warms ahead: a lone session keeps the Mac to itself.
        if alike and self._spec:
            self._spare = Prewarmer(self._spec, after=used)
        return self.current.lend(needs.app, Reset.CLONE, reason, since=time.time())

    def discard(self) -> None:
        used, self.current = self.current, None
        _remove(used)

    def close(self) -> None:
        with ExitStack() as steps:
            if self._awake:
                steps.callback(self._awake.close)
            steps.callback(ledger.sweep)  # Ctrl-C may have cut a deletion short.
            if self._templates:
                steps.callback(self._templates.close)
            steps.callback(self.discard)
            self._spec = self._awake = None
            self._drop_spare()

    def _make(self, target: Target, locale: Locale, install: Path | None) -> Simulator:
        simctl = Simctl()
        wda = WdaSource(self._settings.own_wda, target)
        wda.prepare(simctl.shell)
        self._templates = self._templates or Templates(target, self._settings)
        semaphore, limit = device_semaphore(), self._settings.devices
        if not (ticket := semaphore.try_acquire(limit)):
            log.warning("Waiting for room: other sessions hold all %d of this Mac's simulators.", limit)
            ticket = semaphore.wait(limit, simctl.shell)
        try:
            ledger.sweep()  # A killed worker gave up its ticket, but its simulator is still booted.
            self._spec = SimulatorSpec(
                settings=self._settings,
                target=target,
                wda=wda,
                template=self._templates.get(locale, simctl),
                install=install,
            )
        except BaseException:
            ticket.close()
            raise
        return _make_in(ticket, self._spec, simctl)

    def _take_spare(self) -> Simulator | None:
        simulator = self._spare.take() if self._spare else None
        self._spare = None
        return simulator

    def _drop_spare(self) -> None:
        if self._spare:
            self._spare.drop()
            self._spare = None


class Prewarmer:
    """Deletes the last simulator and makes the next in the background, if no session needs the room."""

    def __init__(self, spec: SimulatorSpec, *, after: Simulator | None) -> None:
        self._spec = spec
        self._shell = Shell()
        self._claimed = threading.Event()
        self._simulator: Simulator | None = None
        # A daemon, so that a slot nobody closed cannot keep its process alive; the next sweep tidies up.
        self._thread = threading.Thread(target=self._run, args=(after,), daemon=True)
        self._thread.start()

    def take(self) -> Simulator | None:
        """Waits for it. None if there was no room, or it failed, died or holds an outdated app."""
        self._claimed.set()
        self._thread.join()
        with suppress(DeviceError):
            spare = self._simulator
            if spare and spare.resetter.holds(self._spec.install) and spare.address.is_ready():
                return spare
        self.drop()
        return None

    def drop(self) -> None:
        self._shell.cancel()
        self._claimed.set()
        self._thread.join()
        _remove(self._simulator)

    def _run(self, used: Simulator | None) -> None:
        semaphore, limit = device_semaphore(), self._spec.settings.devices
        try:
            _remove(used)
            if not (ticket := semaphore.try_acquire(limit)):
                return
            self._simulator = _make_in(ticket, self._spec, Simctl(self._shell))
            while not self._claimed.wait(0.25):
                if len(semaphore.numbers()) > limit:  # A session is waiting for the room this spare takes up.
                    unwanted, self._simulator = self._simulator, None
                    _remove(unwanted)
                    return
        except (LabError, OSError) as error:
            log.debug("No simulator was warmed: %s", error)  # `fresh` tries itself, and reports the cause.


def _make_in(ticket: Ticket, spec: SimulatorSpec, simctl: Simctl) -> Simulator:
    """Makes a simulator that gives up `ticket` once it has been deleted."""
    with ExitStack() as cleanup:
        cleanup.callback(ticket.close)
        simulator = spec.make(simctl)
        cleanup.enter_context(simulator.cleanup)
        simulator.cleanup = cleanup.pop_all()
        return simulator


def _remove(simulator: Simulator | None) -> None:
    if simulator:
        simulator.cleanup.close()
