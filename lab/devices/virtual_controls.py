"""A virtual phone's own routes, which stand where `simctl` stands for an Apple simulator."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import msgspec

from lab.devices.bundles import read_bundle
from lab.devices.provider import LogEntry, Needs, WebNeeds
from lab.drivers.wda.client import Wda, WdaError
from lab.errors import BadInput, DeviceError, StepFailed
from lab.tasks.web import is_web_app
from lab.virtual.arguments import Arguments
from lab.virtual.errors import InvalidArgument
from lab.virtual.web.site import Site

BROWSER_SECONDS = 60  # For Chromium to start.


class _App(msgspec.Struct):
    data: dict[str, object] | None = None


class _State(msgspec.Struct):
    clean: bool = False
    last_proxy_port: Annotated[int, msgspec.Meta(ge=0, lt=2**16)] = 0
    versions: dict[str, str | None] = {}
    apps: dict[str, _App] = {}


class _Logs(msgspec.Struct):
    entries: list[tuple[float, str]] = []  # Each with its age in seconds.
    crash: str | None = None


class _Log:
    """The phone holds the log, so it is fetched only when it is wanted."""

    def __init__(self, read: Callable[[], _Logs]) -> None:
        self._read = read

    def so_far(self) -> list[LogEntry]:
        logs, now = self._read(), time.time()
        return [LogEntry(now - age, text) for age, text in logs.entries]

    def stop(self) -> list[LogEntry]:
        entries, self._read = self.so_far(), _Logs
        return entries


def _web_request(needs: Needs) -> dict[str, object]:
    web = needs.web or WebNeeds()
    lists = {"origins": list(web.origins), "background": list(web.background), "css": list(web.css)}
    return {"url": needs.app, "clock": web.clock, "seed": web.seed, **lists}


def check_web_apps(needs: Sequence[Needs]) -> None:
    """Raises BadInput, before any phone starts, for a web app that a phone would refuse."""
    for need in needs:
        if need.web:
            try:
                Site.parse(Arguments(_web_request(need)))
            except InvalidArgument as error:
                raise BadInput(f"A task's web app cannot run. {error}") from None


class VirtualControls:
    def __init__(self, wda: Wda) -> None:
        self._wda = wda
        self._after_reset: _State | None = None

    def reset(self, needs: Needs) -> None:
        """Resets the phone, and raises DeviceError unless its state then reads back as clean."""
        options = {"seed": needs.seed} | ({"locale": needs.locale} if needs.locale else {})
        self._wda.call("POST", "/simlab/reset", options)
        self._after_reset = self._state()
        if not self._after_reset.clean:
            raise DeviceError(
                "The virtual phone still held earlier state after a reset.", code="reset_failed"
            )
        if needs.install:
            self.install(needs.install)
        if needs.web:
            self.install_web_app(needs)

    def install_web_app(self, needs: Needs) -> None:
        try:
            self._wda.call("POST", "/simlab/web", _web_request(needs), timeout=BROWSER_SECONDS)
        except WdaError as error:
            raise DeviceError(f"The web app cannot run. {error}", code="no_web_app") from None

    @property
    def proxy_port(self) -> int:
        return (self._after_reset or self._state()).last_proxy_port

    def snapshot(self) -> str | None:
        """Has the phone keep its whole state, if it can, and returns the name of that."""
        return self._wda.call("POST", "/simlab/snapshot", {}) or None

    def restore(self, name: str) -> bool:
        return self._wda.call("POST", "/simlab/restore", {"name": name}) is True

    def trust(self, certificate: str) -> None:
        """Its apps leave certificates to the lab's proxy."""

    def install(self, path: str) -> None:
        """Installs the built-in app that the bundle names, since the phone cannot run Apple's code."""
        request = {"bundleId": path}
        if Path(path, "Info.plist").is_file():
            try:
                bundle = read_bundle(Path(path))
            except BadInput as error:
                raise StepFailed(str(error), code="app_missing") from None
            request = {"bundleId": bundle.identifier} | (
                {"version": bundle.release} if bundle.release else {}
            )
        self._post("install", request)

    def set_permission(self, app: str, service: str, *, grant: bool) -> None:
        self._post("permission", {"bundleId": app, "service": service, "grant": grant})

    def set_appearance(self, appearance: str) -> None:
        self._post("device", {"appearance": appearance})

    def set_location(self, latitude: float, longitude: float) -> None:
        self._post("device", {"latitude": latitude, "longitude": longitude})

    def clean_status_bar(self) -> None:
        self._post("device", {"cleanStatusBar": True})

    def reset_app(self, app: str) -> None:
        self._post("forget", {"what": "data", "bundleId": app})

    def reset_keychain(self) -> None:
        self._post("forget", {"what": "keychain"})

    def reset_permission(self, app: str, service: str) -> None:
        self._post("forget", {"what": "permission", "bundleId": app, "service": service})

    def add_media(self, path: str) -> None:
        self._post("media", {"name": Path(path).name})

    def push(self, app: str, payload: str) -> None:
        self._post("push", {"bundleId": app, "payload": payload})

    def face_id(self, event: str) -> None:
        self._post("faceId", {"event": event})

    def app_version(self, app: str) -> str | None:
        return self._state().versions.get(app)

    def installed_apps(self) -> list[str]:
        return list(self._state().versions)

    def data_folder(self, app: str) -> None:
        return None

    def built_in_data(self, app: str) -> Mapping[str, object] | None:
        found = None if is_web_app(app) else self._state().apps.get(app)
        return found.data if found else None

    def follow_log(self, app: str) -> _Log:
        return _Log(partial(self._logs, app))

    def crash_reports(self, app: str) -> Mapping[str, str]:
        crash = self._logs(app).crash
        return {"crash.txt": crash} if crash else {}

    def _logs(self, app: str) -> _Logs:
        found = self._wda.call("GET", "/simlab/logs?" + urlencode({"bundleId": app}), timeout=2)
        return self._wda.expect(_Logs, found)

    def _state(self) -> _State:
        return self._wda.expect(_State, self._wda.call("GET", "/simlab/state"))

    def _post(self, route: str, body: object) -> None:
        try:
            self._wda.call("POST", f"/simlab/{route}", body)
        except WdaError as error:
            raise StepFailed(f"The virtual phone could not do this. {error}", code="declined") from None
