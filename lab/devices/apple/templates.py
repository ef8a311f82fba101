"""A simulator that was given its settings, booted once and shut down, and is kept to be cloned from."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from lab.devices.apple.booting import await_idle, boot_in_turn
from lab.devices.apple.catalogue import ListedDevice, Target
from lab.devices.apple.ledger import Entry
from lab.devices.apple.preferences import Locale, preferences_for, write_preferences
from lab.devices.apple.semaphores import Semaphore, registry_lock
from lab.devices.apple.settings import Settings
from lab.devices.apple.simctl import BootFailed, Simctl

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Template:
    entry: Entry
    locale: Locale
    description: str

    @property
    def udid(self) -> str:
        return self.description.partition(" ")[0]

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
        # Someone may have deleted it by hand, or booted it and left things in it.
        if template.description not in [
            _describe(each) for each in simctl.devices() if each.state != "Booted"
        ]:
            template.entry.withdraw()
            self._held.pop(locale).entry.release()
            template = self._held[locale] = self._join(locale, simctl)
        return template

    def close(self) -> None:
        while self._held:
            self._held.popitem()[1].entry.release()

    def _join(self, locale: Locale, simctl: Simctl) -> Template:
        model, runtime = self._target.model, self._target.runtime
        recipe = f"{model.identifier} {runtime.identifier} {runtime.buildversion} {preferences_for(locale)}"
        kind = f"template-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
        with Semaphore.named(kind).turn(simctl.shell):
            with registry_lock():
                if entry := Entry.offered(kind):
                    return Template(entry, locale, entry.description())
            return self._make(kind, locale, simctl)

    def _make(self, kind: str, locale: Locale, simctl: Simctl, *, retry: bool = True) -> Template:
        entry = Entry.new(kind)
        try:
            log.warning("Booting %s for the first time. This can take a few minutes.", self._target)
            udid = create_configured(entry.name, self._target, locale, simctl).udid
            boot_in_turn(udid, self._settings, simctl)
            await_idle(udid, simctl.shell)  # Or each clone would have the rest of that work to do.
            description = _describe(simctl.shut_down(udid))
            entry.offer(description)
        except BaseException as error:
            entry.release()
            if retry and isinstance(error, BootFailed):
                return self._make(kind, locale, simctl, retry=False)
            raise
        return Template(entry, locale, description)


def create_configured(name: str, target: Target, locale: Locale, simctl: Simctl) -> ListedDevice:
    """Creates a simulator with its preferences written. It is not booted."""
    device = simctl.create(name, target)
    write_preferences(device.data, locale)
    return device


def _describe(device: ListedDevice) -> str:
    return f"{device.udid} {device.last_booted_at}"
