"""A simulator that has been booted once, given its settings and shut down, for sessions to be cloned from."""

import hashlib
import re
from dataclasses import dataclass

from lab.devices.apple.catalogue import Target
from lab.devices.apple.ledger import Entry
from lab.devices.apple.lines import Line, bookkeeping
from lab.devices.apple.settings import Settings
from lab.devices.apple.simctl import BootFailed, Simctl
from lab.errors import BadInput

LOCALE = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?", re.IGNORECASE | re.ASCII)
GLOBAL = ".GlobalPreferences.plist"


@dataclass(frozen=True, slots=True)
class Locale:
    language: str  # As in AppleLanguages: zh-Hans-CN.
    region: str  # As in AppleLocale: zh-Hans_CN.

    @classmethod
    def parse(cls, text: str | None) -> "Locale":
        match = LOCALE.fullmatch(text or "en_US")
        if not match:
            raise BadInput(f"{text!r} is not a locale. Write one such as de, pt_BR or zh-Hans-CN.")
        language = match[1].lower() + (f"-{match[2].title()}" if match[2] else "")
        if not match[3]:
            return cls(language, language)
        return cls(f"{language}-{match[3].upper()}", f"{language}_{match[3].upper()}")


@dataclass(frozen=True, slots=True)
class Template:
    entry: Entry
    udid: str
    locale: Locale

    def learn(self, lesson: str) -> None:
        """Spare every process that shares this template from finding the same thing out the slow way."""
        (self.entry.folder / lesson).touch()

    def has_learnt(self, lesson: str) -> bool:
        return (self.entry.folder / lesson).exists()


class Templates:
    """The templates that one user holds. All processes share one template for each target and locale."""

    def __init__(self, target: Target, settings: Settings) -> None:
        self._target = target
        self._settings = settings
        self._held: dict[Locale, Template] = {}

    def get(self, locale: Locale, simctl: Simctl) -> Template:
        """May boot a simulator, so the caller must have a place in the device line."""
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
        with Line.named(kind).turn(simctl.shell):
            with bookkeeping():
                if entry := Entry.offered(kind):
                    return Template(entry, entry.offered_udid(), locale)
            return self._make(kind, locale, simctl)

    def _make(self, kind: str, locale: Locale, simctl: Simctl, *, retry: bool = True) -> Template:
        entry = Entry.new(kind)
        try:
            udid = create_configured(entry.name, self._target, locale, self._settings, simctl)
            entry.offer(udid)
        except BaseException as error:
            entry.release()
            if retry and isinstance(error, BootFailed):
                return self._make(kind, locale, simctl, retry=False)
            raise
        return Template(entry, udid, locale)


def create_configured(name: str, target: Target, locale: Locale, settings: Settings, simctl: Simctl) -> str:
    """A new simulator, shut down. A language takes effect at the boot after it is set."""
    udid = simctl.create(name, target)
    boot_in_turn(udid, settings, simctl)
    for preference in (
        (GLOBAL, "AppleLanguages", "-array", locale.language),
        (GLOBAL, "AppleLocale", "-string", locale.region),
        (GLOBAL, "AppleKeyboards", "-array", "en_US@sw=QWERTY"),
        ("com.apple.keyboard.preferences", "DidShowContinuousPathIntroduction", "-int", "1"),
        ("com.apple.Accessibility", "ReduceMotionEnabled", "-int", "1"),
    ):
        simctl.run("spawn", udid, "defaults", "write", *preference)
    simctl.shut_down(udid)
    return udid


def boot_in_turn(udid: str, settings: Settings, simctl: Simctl) -> None:
    """Boots that overlap slow each other until they time out. The clock starts when the turn comes."""
    with Line.named("boots").turn(simctl.shell, settings.boots):
        simctl.boot(udid, settings.boot_timeout)
