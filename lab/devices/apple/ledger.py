"""The record of which simulators the lab made, and who still uses them. No other simulator is touched.

An entry is a folder named as the simulator is, with a random part, and written before the simulator is
asked for. Each user holds a ticket inside it, so an entry with no ticket was left by a killed run, unless
it is a template that is on offer to later runs.
"""

import logging
import secrets
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from lab.devices.apple.semaphores import Semaphore, registry_lock
from lab.devices.apple.settings import apple_home
from lab.devices.apple.simctl import Simctl
from lab.errors import DeviceError

log = logging.getLogger(__name__)

TEMPLATE_DAYS = 30  # Unused for this long, it is deleted.


class Entry:
    """One user's hold on one simulator. The last to let go deletes it, unless it is on offer."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self._users = Semaphore(folder)
        self._ticket = self._users.join()
        self._offer = folder / "offered"
        self._held = True
        self.stuck = False

    @classmethod
    def new(cls, kind: str) -> "Entry":
        return cls(_ledger() / f"simlab-{kind}-{secrets.token_hex(6)}")

    @classmethod
    def offered(cls, kind: str) -> "Entry | None":
        """Returns a hold on a finished simulator of this kind that someone shares, if there is one."""
        with registry_lock():
            offer = next(_ledger().glob(f"simlab-{kind}-*/offered"), None)
            if offer:
                offer.touch()
            return cls(offer.parent) if offer else None

    def offer(self, description: str) -> None:
        with registry_lock():
            self._offer.write_text(description)

    def withdraw(self) -> None:
        with registry_lock():
            self._offer.unlink(missing_ok=True)

    def description(self) -> str:
        return self._offer.read_text()

    def release(self) -> list[str]:
        """Let go, and name the simulators deleted. One that will not go is left for the next sweep."""
        with registry_lock():
            if not self._held:
                return []
            self._held = False
            if len(self._users.numbers()) > 1 or self._offer.exists():
                self._ticket.close()
                return []
        try:
            return self._delete()
        except DeviceError as error:
            log.warning("Simulator %s was not deleted; `simlab clean` will try again. %s", self.name, error)
            self.stuck = True
            return []
        finally:
            self._ticket.close()

    def _delete(self) -> list[str]:
        simctl = Simctl()  # With its own shell: cleaning up is never cancelled.
        devices = [device for device in simctl.devices() if device.name == self.name]
        for device in devices:
            simctl.delete(device)
        with registry_lock():
            shutil.rmtree(self.folder, ignore_errors=True)
        return [f"simulator {self.name} ({device.udid})" for device in devices]


def abandoned(*, templates: bool = False) -> list[Path]:
    def is_kept(offer: Path) -> bool:
        return (
            not templates and offer.exists() and time.time() - offer.stat().st_mtime < TEMPLATE_DAYS * 86400
        )

    with registry_lock():
        folders = sorted(_ledger().glob("simlab-*"))
        return [each for each in folders if not (Semaphore(each).numbers() or is_kept(each / "offered"))]


class Swept(NamedTuple):
    removed: list[str]
    stuck: list[str]


def sweep(*, templates: bool = False) -> Swept:
    """Deletes the simulators of killed runs and old templates or, if asked to, all that no run is using."""
    with registry_lock():
        entries = [Entry(folder) for folder in abandoned(templates=templates)]
        for entry in entries:
            entry.withdraw()
    removed = [name for entry in entries for name in entry.release()]
    return Swept(removed, [entry.name for entry in entries if entry.stuck])


def _ledger() -> Path:
    return apple_home() / "simulators"
