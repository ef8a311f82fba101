"""Boots, drives, resets and deletes simulators, and writes down everything a bug ticket needs."""

import io
import logging
import os
import platform
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import psutil

from lab.batches.assignment import Assignment
from lab.batches.session_run import run_session
from lab.devices.apple.canaries import ResetTrial
from lab.devices.apple.log_stream import BROKE_OFF
from lab.devices.apple.provider import AppleProvider
from lab.devices.apple.settings import GB
from lab.devices.apple.simctl import Simctl
from lab.devices.footprint import Reset
from lab.devices.provider import Controls, Device, Finding, Log, Needs
from lab.drivers.wda.client import Wda, wda_timeout
from lab.drivers.wda.driver import WdaDriver
from lab.errors import DeviceError, LabError
from lab.screens.light import agree
from lab.screens.privacy.terminal import plain
from lab.session.observing.memory import reads_in_full
from lab.tasks.task import Task
from recorder.records import Verdict
from recorder.store import Store

SETTINGS_APP = "com.apple.Preferences"
TASK = {
    "name": "selftest",
    "app": SETTINGS_APP,
    "timeout": 60,
    "steps": [{"tap": "General"}],
    "check": [{"visible": "About"}],
}
READS = 3
REMEDY = "If that does not say what to do, attach the report to a bug ticket."


class Selftest:
    def __init__(self, provider: AppleProvider, tell: Callable[[Finding], None]) -> None:
        self.findings: list[Finding] = []
        self._provider = provider
        self._on_finding = tell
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
        """Returns Markdown with no screen, no other simulator's name, and ~ for the home folder."""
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
        self._on_finding(self.findings[-1])
        return ok

    def _prepare(self) -> str:
        self._provider.prepare([self._needs])
        return "WebDriverAgent and a template are ready"

    def _start(self) -> str:
        self._device = self._slot.fresh(self._needs)
        simulator = self._slot.current
        assert simulator
        made = "a repaired clone" if simulator.cloned else "created from scratch, since clones share files"
        return f"{self._device.name}, {made}, with WebDriverAgent started {simulator.address.route}"

    def _exercise(self) -> None:
        assert self._device and self._device.controls
        device, controls = self._device, self._device.controls
        log = controls.follow_log(SETTINGS_APP)
        self._step("Session", lambda: _drive(device))
        self._step("Reads", lambda: _compare_reads(device))
        self._step("Log", lambda: _read_log(log, controls))
        self._step("Controls", lambda: _use(controls))
        with tempfile.TemporaryDirectory() as folder:
            trial = ResetTrial(self._slot, self._provider.target(), Path(folder))
            if self._step("Clone", trial.clone):
                for reset in (Reset.WIPE, Reset.REINSTALL):
                    self._step(str(reset).title(), partial(trial.reset, reset))
                self._step("Shared data", trial.shared_data)

    def _delete(self) -> str:
        used = {each.udid for each in (self._device, self._slot.current) if each}
        with closing(self._provider):
            self._slot.close()
        if not used:
            return "no simulator was in use"
        if left := [device.udid for device in Simctl().devices() if device.udid in used]:
            raise DeviceError(f"Simulator {left[0]} is still there. Run `simlab clean`.")
        return "the simulators are gone, and the template is kept"


@dataclass(frozen=True, slots=True)
class _FixedSlot:
    """A slot with the simulator that is already up, which stays up for the tests after the session."""

    device: Device

    def fresh(self, needs: Needs) -> Device:
        return self.device

    def discard(self) -> None:
        pass

    close = discard


def _drive(device: Device) -> str:
    """Runs a whole session, as any task would have it, and discards its recording."""
    assignment = Assignment(task=Task.model_validate(TASK), on="apple")
    with tempfile.TemporaryDirectory() as folder, Store.open(Path(folder, "simlab.db"), create=True) as store:
        session = run_session(assignment, _FixedSlot(device), store)
    assert session.judgement
    if session.judgement.verdict is not Verdict.PASSED:
        raise DeviceError(f"{session.judgement.verdict}: {session.judgement.reason}")
    assert session.environment
    seen = session.environment.device
    return f"tapped General and saw About, on {seen['kind']} {seen['os']} with WebDriverAgent {seen['wda']}"


def _compare_reads(device: Device) -> str:
    """Times each kind of read on the screen that the session left, and says which sessions will use."""
    with closing(Wda(device.url, timeout=wda_timeout())) as wda:
        driver = WdaDriver(wda, None)
        driver.open()
        reads: dict[str, Callable[[], object]] = {
            "full XML": wda.source,
            "full JSON": partial(wda.call, "GET", "/source?format=json"),
            "light XML": partial(wda.source, light=True),
            "screenshot": wda.screenshot,
            "element query": partial(wda.elements_of_type, "NavigationBar"),
        }
        seconds = {
            name: statistics.median(timeit.repeat(read, number=1, repeat=READS))
            for name, read in reads.items()
        }
        agreed = any(agree(driver.read_light_tree(), driver.read_tree()) for _ in range(READS))
    times = ", ".join(f"{name} {taken:.2f} s" for name, taken in seconds.items())
    if not agreed:
        raise DeviceError(
            f"{times}. Light and full reads differ, so sessions will read every screen in full. "
            "SIMLAB_READS=full saves them the attempt."
        )
    route = "in full, as SIMLAB_READS says" if reads_in_full() else "light on screens that the store has seen"
    return f"{times}. Light and full reads agree, and sessions will read {route}"


def _read_log(log: Log, controls: Controls) -> str:
    lines = [entry.text for entry in log.stop()]
    if not lines or lines[-1].startswith(BROKE_OFF):
        raise DeviceError(lines[-1] if lines else "`log stream` printed nothing.")
    return f"{len(lines)} lines from Settings {controls.app_version(SETTINGS_APP)}"


def _use(controls: Controls) -> str:
    controls.set_appearance("dark")
    controls.set_location(-33.8568, 151.2153)
    controls.set_permission(SETTINGS_APP, "photos", grant=True)
    return "set the appearance, the location and a permission"


@contextmanager
def _logging_to(stream: io.StringIO) -> Iterator[None]:
    logger, handler = logging.getLogger("lab.devices"), logging.StreamHandler(stream)
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
