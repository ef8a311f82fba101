"""Boots, drives and deletes one simulator, and writes down everything a bug ticket needs."""

import io
import logging
import os
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import psutil

from lab.devices.apple.provider import AppleProvider
from lab.devices.apple.settings import GB
from lab.devices.apple.simctl import Simctl
from lab.devices.provider import Controls, Device, Finding, Needs
from lab.errors import DeviceError, LabError
from lab.privacy.terminal import plain
from lab.screens.geometry import Point
from lab.screens.matching import NoMatch, OutOfReach, resolve
from lab.screens.screen import read_screen
from lab.screens.targets import Target
from lab.screens.tree import parse_source
from lab.wda.client import Wda
from lab.wda.identity import identify_device

SETTINGS_APP = "com.apple.Preferences"
SCREEN_TIMEOUT = 60
REMEDY = "If that does not say what to do, attach the report to a bug ticket."


class Selftest:
    def __init__(self, provider: AppleProvider, tell: Callable[[Finding], None]) -> None:
        self.findings: list[Finding] = []
        self._provider = provider
        self._tell = tell
        self._slot = provider.slot()
        self._needs = Needs(app=SETTINGS_APP)
        self._commands = io.StringIO()
        self._device: Device | None = None

    def run(self) -> None:
        with _logging_to(self._commands):
            try:
                if self._step("Prepare", self._prepare) and self._step("Start", self._start):
                    self._exercise()
            finally:
                self._step("Delete", self._delete)

    def report(self, checks: list[Finding]) -> str:
        """Markdown. It holds no screen and no other simulator's name, and the home folder is written as ~."""
        memory = psutil.virtual_memory().total / GB
        lines = [
            "# simlab self-test on Apple simulators\n",
            f"simlab {version('simlab')}, Python {platform.python_version()}, {platform.platform()}, "
            f"{os.cpu_count()} cores, {memory:.0f} GB\n",
            *(
                f"- {'ok' if f.ok else '**FAILED**'} {f.subject}: {f.detail}"
                for f in [*checks, *self.findings]
            ),
            "\n## Commands\n",
            *(f"    {line}" for line in self._commands.getvalue().splitlines()),
        ]
        return plain("\n".join(lines), lines=True).replace(f"{Path.home()}/", "~/") + "\n"

    def _step(self, subject: str, step: Callable[[], str]) -> bool:
        started = time.monotonic()
        try:
            detail, ok = step(), True
        except (LabError, OSError) as error:
            detail, ok = str(error), False
        detail += f" ({time.monotonic() - started:.1f} s)"
        self.findings.append(Finding(subject=subject, ok=ok, detail=detail, remedy="" if ok else REMEDY))
        self._tell(self.findings[-1])
        return ok

    def _prepare(self) -> str:
        self._provider.prepare([self._needs])
        return "WebDriverAgent and a template are ready"

    def _start(self) -> str:
        self._device = self._slot.fresh(self._needs)
        return f"{self._device.name} answers at {self._device.url}"

    def _exercise(self) -> None:
        assert self._device and self._device.controls
        controls = self._device.controls
        with closing(Wda(self._device.url)) as wda:
            if self._step("Identity", lambda: _identify(wda)) and self._step("Drive", lambda: _drive(wda)):
                self._step(
                    "Tree", lambda: f"{len(read_screen(parse_source(wda.source())).elements)} elements"
                )
                self._step("Screenshot", lambda: _screenshot(wda))
        self._step("Log", lambda: _read_log(controls))
        self._step("Controls", lambda: _use(controls))

    def _delete(self) -> str:
        with closing(self._provider):
            self._slot.close()
        if not self._device:
            return "no simulator was in use"
        if self._device.udid in [device.udid for device in Simctl().devices()]:
            raise DeviceError(f"Simulator {self._device.udid} is still there. Run `simlab clean`.")
        return "the simulator is gone"


def _identify(wda: Wda) -> str:
    identity = identify_device(wda)
    identity.require_simulator()
    return f"{identity.kind}, version {identity.os}, WebDriverAgent {identity.wda_version}"


def _drive(wda: Wda) -> str:
    wda.open_session()
    wda.launch(SETTINGS_APP, (), {})
    wda.tap(_await_control(wda, "General"))
    _await_control(wda, "About")
    return "opened Settings, tapped General and saw About"


def _await_control(wda: Wda, label: str) -> Point:
    """Where it is, once two reads agree."""
    deadline = time.monotonic() + SCREEN_TIMEOUT
    last = None
    while True:
        try:
            hit = resolve(read_screen(parse_source(wda.source())), Target(label=label)).hit
        except (NoMatch, OutOfReach):
            hit = None
        if hit and hit == last:
            return hit
        if time.monotonic() > deadline:
            raise DeviceError(f"Settings did not show {label!r} within {SCREEN_TIMEOUT} s.")
        last = hit
        time.sleep(0.2)


def _screenshot(wda: Wda) -> str:
    image = wda.screenshot()
    if not image.startswith(b"\x89PNG"):
        raise DeviceError("The screenshot is not a PNG.")
    return f"{len(image) // 1024} KB"


def _read_log(controls: Controls) -> str:
    lines = controls.diagnostics(SETTINGS_APP)["app.log"].splitlines()
    if not any(line.startswith("Timestamp") for line in lines):
        raise DeviceError(lines[0] if lines else "`log show` printed nothing.")
    return f"{len(lines) - 1} lines from Settings {controls.app_version(SETTINGS_APP)}"


def _use(controls: Controls) -> str:
    controls.set_appearance("dark")
    controls.set_location(-33.8568, 151.2153)
    controls.set_permission(SETTINGS_APP, "photos", grant=True)
    return "set the appearance, the location and a permission"


@contextmanager
def _logging_to(stream: io.StringIO) -> Iterator[None]:
    logger, handler = logging.getLogger(__package__), logging.StreamHandler(stream)
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
