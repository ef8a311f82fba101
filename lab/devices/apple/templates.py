"""A simulator that was given its settings, booted once and shut down, for sessions to be cloned from."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from lab.devices.apple.catalogue import Target
from lab.devices.apple.ledger import Entry
from lab.devices.apple.preferences import Locale, write_preferences
from lab.devices.apple.semaphores import Semaphore, registry_lock
from lab.devices.apple.settings import Settings
from lab.devices.apple.simctl import BootFailed, Simctl
from lab.errors import DeviceError

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Template:
    entry: Entry
    udid: str
    locale: Locale

    @property
    def unfit_mark(self) -> Path:
        """Exists once any process has found that its clones keep files in it."""
        return self.entry.folder / "clones-share-files"


class Templates:
    """The templates that one user holds. All processes share one template for each target and locale."""

    def __init__(self, target: Target, settings: Settings) -> None:
        self._target = target
        self._settings = settings
        self._held: dict[Locale, Template] = {}

    def get(self, locale: Locale, simctl: Simctl) -> Template:
        """Returns the locale's template. It may boot one, so the caller must hold a device ticket."""
        template = self._held[locale] = self._held.get(locale) or self._join(locale, simctl)
        if template.udid not in [device.udid for device in simctl.devices()]:  # Someone deleted it by hand.
            template.entry.withdraw()
            self._held.pop(locale).entry.release()
            template = self._held[locale] = self._join(locale, simctl)
        return template

    def close(self) -> None:
        while self._held:
            self._held.popitem()[1].entry.release()

    def _join(self, locale: Locale, simctl: Simctl) -> Template:
        recipe = f"{self._target.model.identifier} {self._target.runtime.identifier} {locale.region}"
        kind = f"template-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
        with Semaphore.named(kind).turn(simctl.shell):
            with registry_lock():
                if entry := Entry.offered(kind):
                    return Template(entry, entry.offered_udid(), locale)
            return self._make(kind, locale, simctl)

    def _make(self, kind: str, locale: Locale, simctl: Simctl, *, retry: bool = True) -> Template:
        entry = Entry.new(kind)
        try:
            log.warning("Booting %s for the first time. This can take a few minutes.", self._target)
            udid = create_configured(entry.name, self._target, locale, simctl)
            boot_in_turn(udid, self._settings, simctl)
            simctl.shut_down(udid)
            entry.offer(udid)
        except BaseException as error:
            entry.release()
            if retry and isinstance(error, BootFailed):
                return self._make(kind, locale, simctl, retry=False)
            raise
        return Template(entry, udid, locale)


def create_configured(name: str, target: Target, locale: Locale, simctl: Simctl) -> str:
    """Creates a simulator with its preferences written, and returns its UDID. It is not booted."""
    device = simctl.create(name, target)
    if not device.data_path:
        raise DeviceError(f"simctl lists no data folder for {device.udid}. Update Xcode.")
    write_preferences(device.data_path, locale)
    return device.udid


def boot_in_turn(udid: str, settings: Settings, simctl: Simctl) -> None:
    """Boots that overlap slow each other until they time out. The clock starts when the turn comes."""
    with Semaphore.named("boots").turn(simctl.shell, settings.boots):
        simctl.boot(udid, settings.timeout)
