"""What the Mac can do to a simulator that WebDriverAgent cannot."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lab.devices.apple.apps import InstalledApp, read_apps
from lab.devices.apple.catalogue import Target
from lab.devices.apple.log_stream import LogStream
from lab.devices.apple.resetting import Resetter
from lab.devices.apple.simctl import Simctl
from lab.devices.bundles import Bundle, read_bundle
from lab.devices.provider import given_path
from lab.devices.shell import ToolFailed
from lab.errors import LabError, StepFailed

STATUS_BAR = (
    *("--time", "9:41", "--dataNetwork", "wifi", "--wifiMode", "active", "--wifiBars", "3"),
    *("--batteryState", "charged", "--batteryLevel", "100"),
)
CRASH_REPORT_WAIT = 40  # A report takes 1 s after an abort, and 34 s after a kill from outside.
ENROLMENT = "com.apple.BiometricKit.enrollmentChanged"


@dataclass(frozen=True, slots=True, kw_only=True)
class SimulatorControls:
    simctl: Simctl
    udid: str
    target: Target
    resetter: Resetter
    since: float
    _executables: dict[str, str] = field(default_factory=dict)  # It spares the log a call to simctl.
    _trusted: list[str] = field(default_factory=list)

    def install(self, path: str) -> None:
        app = given_path(path).resolve()
        self.target.runnable(app)
        self.simctl.install(self.udid, app)

    def set_permission(self, app: str, service: str, *, grant: bool) -> None:
        self.simctl.privacy(self.udid, "grant" if grant else "revoke", service, app)

    def set_appearance(self, appearance: str) -> None:
        self.simctl.run("ui", self.udid, "appearance", appearance)

    def set_location(self, latitude: float, longitude: float) -> None:
        self.simctl.run("location", self.udid, "set", f"{latitude:.7f},{longitude:.7f}")

    def clean_status_bar(self) -> None:
        self.simctl.run("status_bar", self.udid, "override", *STATUS_BAR)

    def reset_app(self, app: str) -> None:
        if self.resetter.wipe(app):
            return
        folder = self._installed(app).bundle
        if folder is None:
            raise StepFailed(f"{app} is not installed, so its data was not cleared.", code="app_missing")
        if app.startswith("com.apple."):
            raise StepFailed(f"{app} is part of iOS, so its data cannot be cleared.", code="unsupported")
        with tempfile.TemporaryDirectory() as spare:
            copy = shutil.copytree(folder, Path(spare, folder.name), symlinks=True)
            self.simctl.run("uninstall", self.udid, app)
            self.simctl.install(self.udid, copy)

    def reset_keychain(self) -> None:
        self.simctl.run("keychain", self.udid, "reset")
        for certificate in self._trusted:
            self.simctl.run("keychain", self.udid, "add-root-cert", certificate)

    def trust(self, certificate: str) -> None:
        self.simctl.run("keychain", self.udid, "add-root-cert", certificate)
        self._trusted.append(certificate)

    def reset_permission(self, app: str, service: str) -> None:
        self.simctl.privacy(self.udid, "reset", service, app)

    def add_media(self, path: str) -> None:
        self.simctl.run("addmedia", self.udid, given_path(path).resolve())

    def push(self, app: str, payload: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "payload.json")).write_text(payload, "utf-8")
            try:
                self.simctl.run("push", self.udid, app, path)
            except ToolFailed as error:
                if "not authorized" not in str(error):
                    raise
                raise StepFailed(
                    f"{app} may not show notifications. Answer its request with `alert: Allow` first.",
                    code="declined",
                ) from None

    def face_id(self, event: str) -> None:
        notify = partial(self.simctl.run, "spawn", self.udid, "notifyutil")
        if event in ("enrolled", "unenrolled"):
            notify("-s", ENROLMENT, "1" if event == "enrolled" else "0")
            notify("-p", ENROLMENT)
            return
        for sensor in ("pearl", "fingerTouch"):  # A model listens only for the one that it has.
            notify("-p", f"com.apple.BiometricKit_Sim.{sensor}.{'match' if event == 'match' else 'nomatch'}")

    def app_version(self, app: str) -> str | None:
        bundle = self._bundle(app)
        return bundle.version if bundle else None

    def installed_apps(self) -> list[str]:
        return list(read_apps(self.simctl.run("listapps", self.udid)))

    def data_folder(self, app: str) -> str | None:
        folder = self._installed(app).data
        return str(folder) if folder else None

    def built_in_data(self, app: str) -> None:
        return None

    def follow_log(self, app: str) -> LogStream:
        if app not in self._executables:
            self._bundle(app)
        return LogStream(self.udid, app, self._executables[app])

    def crash_reports(self, app: str) -> Mapping[str, str]:
        reports = self._crash_reports(app)
        with suppress(LabError):
            # macOS writes a report some seconds after the crash.
            deadline = time.monotonic() + (0 if reports or self._is_running(app) else CRASH_REPORT_WAIT)
            while not reports and time.monotonic() < deadline:
                self.simctl.shell.pause(0.25)
                reports = self._crash_reports(app)
        return reports

    def _installed(self, app: str) -> InstalledApp:
        return read_apps(self.simctl.run("listapps", self.udid)).get(app, InstalledApp())

    def _bundle(self, app: str) -> Bundle | None:
        folder = self._installed(app).bundle
        bundle = read_bundle(folder) if folder else None
        self._executables[app] = bundle.executable if bundle else app
        return bundle

    def _is_running(self, app: str) -> bool:
        jobs = self.simctl.run("spawn", self.udid, "launchctl", "list", timeout=30).splitlines()
        return any(f"UIKitApplication:{app}[" in job and job[:1].isdigit() for job in jobs)

    def _crash_reports(self, app: str) -> dict[str, str]:
        """Returns this app's reports on this simulator, from the folder that all simulators share."""
        reports = {}
        for path in sorted((Path.home() / "Library/Logs/DiagnosticReports").glob("*.ips")):
            with suppress(OSError):  # macOS moves old reports away.
                text = path.read_text("utf-8", "replace") if path.stat().st_mtime >= self.since else ""
                if self.udid in text and f'"{app}"' in text:
                    reports[path.name] = text
        return reports
