"""The record of which simulators the lab made, and who still uses them. No other simulator is touched.

An entry is a folder named as the simulator is, with a random part, and written before the simulator is
asked for. Each user holds a ticket inside it, so an entry with no ticket was left by a killed run.
"""

import logging
import secrets
import shutil
from pathlib import Path
from typing import NamedTuple

from lab.devices.apple.semaphores import Semaphore, registry_lock
from lab.devices.apple.settings import apple_home
from lab.devices.apple.simctl import Simctl
from lab.errors import DeviceError

log = logging.getLogger(__name__)


class Entry:
    """One user's hold on one simulator. The last to let go deletes it."""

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
            return cls(offer.parent) if offer else None

    def offer(self, udid: str) -> None:
        with registry_lock():
            self._offer.write_text(udid)

    def withdraw(self) -> None:
        with registry_lock():
            self._offer.unlink(missing_ok=True)

    def offered_udid(self) -> str:
        return self._offer.read_text()

    def release(self) -> list[str]:
        """Let go, and name the simulators deleted. One that will not go is left for the next sweep."""
        with registry_lock():
            if not self._held:
                return []
            self._held = False
            if len(self._users.numbers()) > 1:
                self._ticket.close()
                return []
            self.withdraw()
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


def abandoned() -> list[Path]:
    with registry_lock():
        return [folder for folder in sorted(_ledger().glob("simlab-*")) if not Semaphore(folder).numbers()]


class Swept(NamedTuple):
    removed: list[str]
    stuck: list[str]


def sweep() -> Swept:
    """Delete the simulators of killed runs."""
    with registry_lock():
        entries = [Entry(folder) for folder in abandoned()]
    removed = [name for entry in entries for name in entry.release()]
    return Swept(removed, [entry.name for entry in entries if entry.stuck])


def _ledger() -> Path:
    return apple_home() / "simulators"
