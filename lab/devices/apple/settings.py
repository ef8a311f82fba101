"""What the user may set for Apple simulators, and how many of them this Mac can hold."""

import os
from dataclasses import dataclass
from pathlib import Path

import psutil

from lab.devices.footprint import Reset
from lab.devices.provider import Capacity, given_path
from lab.errors import BadInput
from lab.home import lab_folder

GB = 1024**3
MEMORY_FOR_MACOS = 4 * GB
MEMORY_PER_SIMULATOR = 4 * GB
CORES_PER_SESSION = 2
CORES_PER_BOOT = 6


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    devices: int  # Simulators booted at once, by all of this user's runs together.
    boots: int  # Simulators booting at once.
    sessions: int
    timeout: float  # Seconds for a boot, and again for WDA to start.
    own_wda: Path | None
    lightest_reset: Reset

    @property
    def capacity(self) -> Capacity:
        return Capacity(default=self.sessions, most=self.devices)


def read_settings() -> Settings:
    return settings_for(memory=psutil.virtual_memory().total, cores=os.cpu_count() or 1)


def settings_for(*, memory: int, cores: int) -> Settings:
    fit = max(1, min((memory - MEMORY_FOR_MACOS) // MEMORY_PER_SIMULATOR, cores))
    devices = _count("SIMLAB_APPLE_DEVICES") or fit
    own_wda = os.environ.get("SIMLAB_WDA")
    return Settings(
        devices=devices,
        boots=max(1, cores // CORES_PER_BOOT),
        # One is left over, to warm up for a session that cannot hand its own on.
        sessions=max(1, min(devices - 1, cores // CORES_PER_SESSION)),
        timeout=_count("SIMLAB_APPLE_TIMEOUT") or 600,
        own_wda=given_path(own_wda).resolve() if own_wda else None,
        lightest_reset=_lightest_reset(),
    )


def apple_home() -> Path:
    return lab_folder("apple").resolve()


def _lightest_reset() -> Reset:
    text = os.environ.get("SIMLAB_APPLE_RESET", "").strip() or "wipe"
    if text.upper() not in Reset.__members__:
        raise BadInput(f"SIMLAB_APPLE_RESET is {text!r}. Set it to wipe, reinstall or clone, or unset it.")
    return Reset[text.upper()]


def _count(variable: str) -> int | None:
    text = os.environ.get(variable, "").strip()
    if not text:
        return None
    if not text.isdecimal() or len(text) > 6 or int(text) < 1:
        raise BadInput(f"{variable} is {text!r}. Set it to a whole number from 1 to 999999, or unset it.")
    return int(text)
