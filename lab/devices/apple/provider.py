"""`--on apple[:MODEL[:VERSION]]`."""

import atexit
from collections.abc import Sequence
from contextlib import closing

from lab.devices.apple import ledger
from lab.devices.apple.catalogue import Target
from lab.devices.apple.checks import check_mac
from lab.devices.apple.preferences import Locale
from lab.devices.apple.settings import read_settings
from lab.devices.apple.simctl import Simctl
from lab.devices.apple.slot import AppleSlot, app_to_install, device_semaphore
from lab.devices.apple.templates import Templates
from lab.devices.apple.wda_build import WdaSource
from lab.devices.provider import Capacity, Finding, Needs
from lab.errors import DeviceError


class AppleProvider:
    def __init__(self, detail: str = "") -> None:
        self._detail = detail
        self._target: Target | None = None
        self._templates: Templates | None = None
        self._simctl = Simctl()  # For `prepare`, which `close` can cut short from another thread.
        self._removed: list[str] = []  # By `prepare`, for the next `sweep` to name.

    def target(self) -> Target:
        """Returns the model and iOS version that sessions get. Raises Refused if this Mac has none."""
        self._target = self._target or Simctl().target(self._detail)
        return self._target

    def prepare(self, needs: Sequence[Needs]) -> None:
        for need in needs:
            need.require_native()
        target, settings, simctl = self.target(), read_settings(), self._simctl
        locales = dict.fromkeys(Locale.parse(need.locale) for need in needs)
        for need in {need.install: need for need in needs}.values():
            app_to_install(need, target)
        self._removed += ledger.sweep().removed
        WdaSource(settings.own_wda, target).prepare(simctl.shell)
        if not (templates := self._templates):
            templates = self._templates = Templates(target, settings)
            atexit.register(self.close)
        # Never waits: the caller's slot may hold the last ticket. Slots make the templates that they lack.
        if ticket := device_semaphore().try_acquire(settings.devices):
            with closing(ticket):
                for locale in locales:
                    templates.get(locale, simctl)

    def close(self) -> None:
        """Lets go of the templates, so that `simlab clean --templates` can remove them."""
        self._simctl.shell.cancel()
        templates, self._templates, self._simctl = self._templates, None, Simctl()
        if templates:
            atexit.unregister(self.close)
            templates.close()
            ledger.sweep()  # Whatever a worker was stopped in the middle of.

    def capacity(self) -> Capacity:
        self.target()  # Where there are no simulators, that is the thing to say, not how many would fit.
        return read_settings().capacity

    def slot(self) -> AppleSlot:
        return AppleSlot(read_settings(), self.target)

    def sweep(self, *, templates: bool = False) -> list[str]:
        swept = ledger.sweep(templates=templates)
        if swept.stuck:
            raise DeviceError(
                f"simctl would not delete {', '.join(swept.stuck)}. "
                "Restart the Mac, then run `simlab clean` again."
            )
        removed, self._removed = self._removed + swept.removed, []
        return removed

    def diagnose(self) -> list[Finding]:
        return check_mac(self._detail)
