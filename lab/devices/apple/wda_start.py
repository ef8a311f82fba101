"""Starts WebDriverAgent on a booted simulator, and proves that the one answering is the one just started."""

import logging
import math
import plistlib
import re
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lab.devices.apple.catalogue import Target
from lab.devices.apple.simctl import Simctl
from lab.devices.apple.wda_build import WdaSource
from lab.devices.bundles import read_bundle
from lab.devices.shell import Group, ToolFailed
from lab.drivers.wda.client import Wda
from lab.drivers.wda.identity import nonce_in
from lab.errors import DeviceError
from lab.processes import is_alive

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
PORT_ATTEMPTS = 3
LAUNCH_PAUSES = (0, 0.5, 1, 2, 4)  # SpringBoard learns of an app a moment after `simctl install` ends.
AS_APP_SECONDS = 60  # When xcodebuild is still to be tried. A tenth of a longer timeout counts instead.
IN_FRONT_SECONDS = 10.0
SETTINGS_APP = "com.apple.Preferences"


class NotStarted(DeviceError):
    """This way of starting WDA did not work."""


class PortTaken(NotStarted):
    """Another WDA answers on the port."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Address:
    port: int
    video_port: int
    nonce: str
    route: str  # How it was started.

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def variables(self) -> dict[str, str]:
        return {
            "USE_IP": LOOPBACK,
            "USE_PORT": str(self.port),
            "MJPEG_SERVER_PORT": str(self.video_port),
            "UPGRADE_TIMESTAMP": self.nonce,
        }

    def is_ready(self) -> bool:
        try:
            with closing(Wda(self.url)) as wda:
                status = wda.status()
        except DeviceError:
            return False
        if nonce_in(status) != self.nonce:
            raise PortTaken(f"Another WebDriverAgent answers on port {self.port}; it was left alone.")
        return bool(status.get("ready"))


@dataclass(frozen=True, slots=True, kw_only=True)
class WdaStarter:
    simctl: Simctl
    timeout: float
    source: WdaSource
    target: Target
    udid: str
    scratch: Path
    cleanup: ExitStack  # Takes what must last as long as WDA does.

    def start(self) -> Address:
        """Launches the runner as an app, which is quick, and falls back on xcodebuild if it never serves."""
        failures = []
        if runner := self.source.runner(self.simctl.shell):
            try:
                self.simctl.install(self.udid, runner)
                return self._on_a_free_port(
                    partial(self._launch, read_bundle(runner).identifier), "as an app"
                )
            except (NotStarted, ToolFailed) as error:
                log.warning("WebDriverAgent did not start as an app. %s", error)
                failures.append(f"Launched as an app: {error}")
        if self.source.can_build:
            xctestrun = self.source.build(self.simctl.shell)
            try:
                address = self._on_a_free_port(partial(self._run_test, xctestrun), "through xcodebuild")
            except NotStarted as error:
                failures.append(f"Through xcodebuild: {error}")
            else:
                if failures:
                    self.source.avoid_runner()
                return address
        else:
            failures.append(
                "xcodebuild cannot start a built runner: set SIMLAB_WDA to a project, or unset it."
            )
        raise DeviceError(
            f"WebDriverAgent did not start on {self.target}. {' '.join(failures)} "
            "`simlab doctor --on apple --selftest` writes a report with every command."
        )

    def _on_a_free_port(self, start: Callable[[Address, ExitStack], None], route: str) -> Address:
        for _ in range(PORT_ATTEMPTS):
            with ExitStack() as attempt:
                video_port = _occupy_port(attempt)
                address = Address(
                    port=free_port(), video_port=video_port, nonce=secrets.token_hex(16), route=route
                )
                try:
                    start(address, attempt)
                except PortTaken as error:
                    log.debug("%s", error)
                    continue
                self.cleanup.enter_context(attempt.pop_all())
                return address
        raise DeviceError(f"Another WebDriverAgent answered on each of {PORT_ATTEMPTS} ports; none was used.")

    def _launch(self, runner: str, address: Address, _: ExitStack) -> None:
        pid = re.search(r": (\d+)$", self._open_runner(runner, address))  # It is a process of the Mac.
        move_aside_at = time.monotonic() + IN_FRONT_SECONDS

        def ended() -> str | None:
            nonlocal move_aside_at
            if pid and not is_alive(int(pid[1])):
                return "The runner exited."
            # On iPadOS 26 it stays in front as a window, and serves only once another app has come forward.
            if time.monotonic() > move_aside_at:
                move_aside_at = math.inf
                with suppress(ToolFailed):
                    self.simctl.run("launch", self.udid, SETTINGS_APP)
                    self.simctl.terminate(self.udid, SETTINGS_APP)
            return None

        quick = min(self.timeout, max(AS_APP_SECONDS, self.timeout / 10))
        try:
            self._await_ready(address, ended, quick if self.source.can_build else self.timeout)
        except NotStarted:
            with suppress(ToolFailed):
                self.simctl.terminate(self.udid, runner)
            raise

    def _open_runner(self, runner: str, address: Address) -> str:
        variables = {f"SIMCTL_CHILD_{name}": value for name, value in address.variables().items()}
        for pause in LAUNCH_PAUSES:
            self.simctl.shell.pause(pause)
            try:
                return self.simctl.run(
                    "launch", "--terminate-running-process", self.udid, runner, variables=variables
                )
            except ToolFailed as error:
                failure = str(error)
                if "FBSOpenApplication" not in failure:
                    break
        raise NotStarted(failure)

    def _run_test(self, xctestrun: Path, address: Address, attempt: ExitStack) -> None:
        command = [
            *("xcodebuild", "test-without-building", "-xctestrun", str(self._plan(xctestrun, address))),
            *("-destination", f"id={self.udid}", "-derivedDataPath", str(self.scratch / "derived-data")),
            *("-parallel-testing-enabled", "NO", "-test-timeouts-enabled", "NO"),
            *("-collect-test-diagnostics", "never", "-destination-timeout", str(math.ceil(self.timeout))),
        ]
        group = attempt.enter_context(closing(Group(command)))

        def ended() -> str | None:
            status = group.process.poll()  # Even 0 is a failure: xcodebuild lives as long as WDA does.
            return None if status is None else f"It exited with {status}."

        try:
            self._await_ready(address, ended, self.timeout)
        except NotStarted as error:  # What xcodebuild printed is the only clue to a hang, too.
            raise type(error)(f"{error} {group.output().summary()}".strip()) from None

    def _plan(self, xctestrun: Path, address: Address) -> Path:
        """Writes this simulator's own .xctestrun beside the original, since its paths are relative."""
        plan = plistlib.loads(xctestrun.read_bytes())
        # A scheme with a test plan gives format 2, which lists its targets. Format 1 has them at the top.
        targets = [each for part in plan.get("TestConfigurations", ()) for each in part["TestTargets"]]
        for target in targets or [plan[name] for name in plan if not name.startswith("__")]:
            target.setdefault("EnvironmentVariables", {}).update(address.variables())
        path = xctestrun.with_name(f"{self.scratch.name}.xctestrun")
        path.write_bytes(plistlib.dumps(plan))
        self.cleanup.callback(path.unlink, missing_ok=True)
        return path

    def _await_ready(self, address: Address, ended: Callable[[], str | None], timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not address.is_ready():
            if reason := ended():
                raise NotStarted(reason)
            if time.monotonic() > deadline:
                raise NotStarted(f"It was not ready within {timeout:g} s (SIMLAB_APPLE_TIMEOUT allows more).")
            self.simctl.shell.pause(0.1)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _occupy_port(stack: ExitStack) -> int:
    """A port that WDA cannot have, and on which nothing listens.

    WDA streams the screen to the whole network whatever USE_IP says, and has no switch for that. If the
    stream's port is taken, it carries on without the stream.
    """
    blocker = stack.enter_context(socket.socket())
    blocker.bind(("", 0))
    port = int(blocker.getsockname()[1])
    with suppress(OSError):  # There is no IPv6 here, or the port is taken there already.
        blocker6 = stack.enter_context(socket.socket(socket.AF_INET6))
        blocker6.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        blocker6.bind(("", port))
    return port
