"""Boots a simulator in its turn, and waits out the rush of daemons that follows."""

import logging
import time

from lab.devices.apple.semaphores import Semaphore
from lab.devices.apple.settings import Settings
from lab.devices.apple.simctl import Simctl
from lab.devices.shell import Shell

log = logging.getLogger(__name__)

IDLE_PERCENT = 20  # Of one core, for all of a simulator's processes together.
IDLE_SAMPLES = 3
SAMPLE_SECONDS = 1.0
RUSH_SECONDS = 150


def boot_in_turn(udid: str, settings: Settings, simctl: Simctl) -> None:
    """Boots that overlap slow each other until they time out. The clock starts when the turn comes."""
    with Semaphore.named("boots").turn(simctl.shell, settings.boots):
        simctl.boot(udid, settings.timeout)
    simctl.require_booted(udid)  # The first call after a boot is slow, and need not hold up the next boot.


def await_idle(udid: str, shell: Shell) -> None:
    """A boot ends when SpringBoard answers. Some 200 daemons then start, and a tap can take minutes."""
    deadline, calm = time.monotonic() + RUSH_SECONDS, 0
    while (load := _load(udid, shell)) is not None:
        calm = calm + 1 if load < IDLE_PERCENT else 0
        if calm == IDLE_SAMPLES:
            return
        if time.monotonic() > deadline:
            log.warning("The simulator is still busy %d s after its boot. Steps may be slow.", RUSH_SECONDS)
            return
        shell.pause(SAMPLE_SECONDS)
    log.debug("No launchd_sim runs for %s, so its load is unknown.", udid)


def _load(udid: str, shell: Shell) -> float | None:
    """Returns the CPU use of the children of the simulator's launchd, or None if there is none."""
    listing = shell.run(
        "ps", "-Aww", "-o", "pid=,ppid=,pcpu=,command=", timeout=120, variables={"LC_ALL": "C"}
    )
    rows = [row for line in listing.stdout.splitlines() if len(row := line.split(None, 3)) == 4]
    launchd = {pid for pid, _, _, command in rows if "launchd_sim" in command and udid in command}
    return sum(float(cpu) for _, parent, cpu, _ in rows if parent in launchd) if launchd else None
