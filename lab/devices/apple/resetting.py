"""Returns a simulator that stays up to how a new one with the app would be, or says why it cannot."""

import logging
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lab.devices.apple.apps import read_apps
from lab.devices.apple.simctl import Simctl
from lab.devices.apple.traces import KEPT_BY_IOS, LANDMARKS, SHARED, Files, Traces, files_in
from lab.devices.bundles import parse_plist, read_bundle
from lab.devices.footprint import Footprint, Reset
from lab.errors import DeviceError

log = logging.getLogger(__name__)

PREFERENCES_DAEMON = "user/foreground/com.apple.cfprefsd.xpc.daemon"


class Doubt(DeviceError):
    """The reset might leave something behind. The text completes "because ..."."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Installation:
    """An app as it was before it first ran."""

    identifier: str
    source_files: Files
    bundle: Path
    bundle_files: Files
    containers: dict[str, Path]  # By the name of their preferences: the app's own, and its groups'.
    container_files: Files


class Resetter:
    def __init__(self, udid: str, data: Path, lightest: Reset) -> None:
        self._simctl, self._udid, self.data, self._lightest = Simctl(), udid, data, lightest
        self._app: Installation | None = None
        self.footprint = Footprint()
        self.stopped_at = 0.0  # When the last session's app was quit.

    def install(self, source: Path, simctl: Simctl) -> None:
        identifier, source_files = read_bundle(source).identifier, files_in([source])
        simctl.install(self._udid, source)
        found = read_apps(simctl.run("listapps", self._udid)).get(identifier)
        self._app = None
        if found and found.bundle and found.data:
            containers = {identifier: found.data, **found.groups}
            self._app = Installation(
                identifier=identifier,
                source_files=source_files,
                bundle=found.bundle,
                bundle_files=files_in([found.bundle]),
                containers=containers,
                container_files=files_in(containers.values()),
            )

    def holds(self, source: Path | None) -> bool:
        """Whether that app, as it is built now, is the one installed."""
        if not (self._app and source):
            return not (self._app or source)
        return self._app.source_files == files_in([source])

    def begin(self, app: str) -> Footprint:
        """Notes how things stand as a session of that app starts."""
        self._shared, self._kept = Traces(self.data, SHARED), Traces(self.data, KEPT_BY_IOS)
        self.footprint = footprint = Footprint()
        footprint.require(self._lightest, f"SIMLAB_APPLE_RESET is {self._lightest}")
        if not self._app or self._app.identifier != app:
            footprint.require(Reset.CLONE, "the last session's app was not one that it installed")
        if not all((self.data / landmark).is_dir() for landmark in LANDMARKS):
            footprint.require(
                Reset.CLONE, "this iOS keeps its photos or contacts where the lab does not look"
            )
        return footprint

    def reset(self, source: Path | None) -> Footprint:
        """Leaves that app newly installed, and returns what it took. Raises Doubt or another DeviceError."""
        footprint, app = self.footprint, self._app
        if not footprint.complete:
            raise Doubt("the last session was not followed to its end")
        if footprint.needs is Reset.CLONE or not app:
            raise Doubt(footprint.reason)
        if not self.holds(source):
            footprint.require(Reset.REINSTALL, "this session has another app, or a newer build")
        self._simctl.terminate(self._udid, app.identifier)
        self.stopped_at = time.time()
        with ThreadPoolExecutor() as pool:  # Each call is mostly the start of a process.
            others: list[Future[object]] = [
                pool.submit(self._simctl.run, "keychain", self._udid, "reset"),
                pool.submit(self._unclip),
            ]
            if not (wiped := self._wipe(app)):
                self._simctl.run("uninstall", self._udid, app.identifier)
                self._app = None
            for other in others:
                other.result()
        if place := self._shared.changed():
            raise Doubt(f"{place} changed during the last session")
        if source and not wiped:
            self.install(source, self._simctl)
        return footprint

    def wipe(self, identifier: str) -> bool:
        """Empties the app's folders in mid-session, if that is known to be as good as reinstalling it."""
        if not self._app or self._app.identifier != identifier:
            return False
        self._simctl.terminate(self._udid, identifier)
        return self._wipe(self._app)

    def _wipe(self, app: Installation) -> bool:
        self._simctl.privacy(self._udid, "reset", "all", app.identifier)
        if self.footprint.needs is Reset.WIPE:
            try:
                self._require_self_contained(app)
                self._empty(app)
            except Doubt as doubt:
                self.footprint.require(Reset.REINSTALL, str(doubt))
            except (DeviceError, OSError) as error:
                log.debug("The app's folders were not emptied: %s", error)
                self.footprint.require(Reset.REINSTALL, "the app's folders could not be emptied")
        return self.footprint.needs is Reset.WIPE

    def _require_self_contained(self, app: Installation) -> None:
        if any((app.bundle / folder).exists() for folder in ("PlugIns", "Extensions")):
            raise Doubt("the app has extensions, which keep data of their own")
        if files_in([app.bundle]) != app.bundle_files:
            raise Doubt("the app wrote into its own bundle")
        if place := self._kept.changed():
            raise Doubt(f"iOS may be keeping {place} for the app")
        if not all(
            folder.resolve().is_relative_to(self.data.resolve()) for folder in app.containers.values()
        ):
            raise Doubt("the app's folders lie outside the simulator's")

    def _empty(self, app: Installation) -> None:
        # The daemon holds preferences for some seconds before it writes them, and serves them after their
        # file has gone. Restarting it makes it write them all now, and forget them.
        self._simctl.run("spawn", self._udid, "launchctl", "kickstart", "-k", PREFERENCES_DAEMON)
        for name, stamp in files_in(app.containers.values()).items():
            if name not in app.container_files:
                if stamp:
                    Path(name).unlink(missing_ok=True)
                elif Path(name).exists():
                    shutil.rmtree(name)
        for domain, folder in app.containers.items():
            path = folder / "Library/Preferences" / domain
            if (
                parse_plist(self._simctl.run("spawn", self._udid, "defaults", "export", path, "-").encode())
                != {}
            ):
                raise Doubt("iOS still held the app's preferences")
        if files_in(app.containers.values()) != app.container_files:
            raise Doubt("the app changed what its folders were installed with")

    def _unclip(self) -> None:
        self._simctl.run("pbcopy", self._udid)  # Its input is empty.
        if self._simctl.run("pbpaste", self._udid):
            raise Doubt("the clipboard could not be emptied")
