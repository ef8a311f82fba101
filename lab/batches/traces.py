"""What a session keeps beside its steps: the app's log, its requests, its crash reports and the film."""

from contextlib import suppress
from typing import TYPE_CHECKING

from lab.devices.provider import Controls, Log
from lab.errors import LabError
from lab.session.app_log import AppLog
from lab.session.film import Film
from lab.session.journal import Journal
from lab.session.observing.observer import ScreenObserver
from lab.session.traces import Diagnosis
from recorder.crashes import crash_line
from recorder.records import APP_LOG, Verdict
from recorder.store import Store

if TYPE_CHECKING:
    from lab.network.archive import Archive
    from lab.network.traffic import Traffic

LINES_SHOWN = 100  # Of the log, while the session is open.


class Traces:
    """A device that will not give them up changes no verdict."""

    def __init__(self, app: str, store: Store) -> None:
        self._app, self._store = app, store
        self.traffic: Traffic | None = None
        self.listeners = self._app_log, self._film = AppLog(), Film()
        self._controls: Controls | None = None
        self._log: Log | None = None
        self._observer: ScreenObserver | None = None

    def follow_log(self, controls: Controls | None) -> None:
        self._controls = controls
        with suppress(LabError):
            self._log = controls.follow_log(self._app) if controls else None

    def film(self, observer: ScreenObserver) -> None:
        self._observer, observer.history.on_view = observer, self._film.saw

    def diagnosis(self, journal: Journal, *, crashed: bool) -> Diagnosis:
        scrubbed, entries = journal.vault.scrubbed, self._log.so_far() if self._log else ()
        reports = self._controls.crash_reports(self._app) if crashed and self._controls else {}
        log = scrubbed("\n".join(entry.text for entry in entries[-LINES_SHOWN:]))
        reports = {name: scrubbed(text) for name, text in reports.items()}
        return Diagnosis(crash_line(reports | {APP_LOG: log}) if crashed else "", log, reports)

    def requests(self, session_id: str) -> "Archive":
        from lab.network.archive import Archive

        if self.traffic:
            self.traffic.flush()
        return Archive(self._store, session_id)

    def installed_apps(self) -> list[str]:
        return self._controls.installed_apps() if self._controls else []

    def keep_crash_reports(self, journal: Journal) -> None:
        with suppress(LabError):
            for name, text in (self._controls.crash_reports(self._app) if self._controls else {}).items():
                journal.attach(name, text)

    def keep(self, journal: Journal, verdict: Verdict) -> None:
        log, self._log = self._log, None
        with suppress(LabError):
            failed = verdict not in (Verdict.PASSED, Verdict.UNCHECKED)
            self._app_log.keep(log.stop() if log else (), journal, failed=failed)
        if self._observer and verdict is Verdict.FAILED:
            self._film.keep(journal.recording, self._observer.apps_admitted)

    def close(self) -> None:
        if self._log:
            with suppress(LabError):
                self._log.stop()
