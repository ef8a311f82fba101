"""What a session keeps beside its steps: the app's log, its crash reports and the film."""

from contextlib import suppress

from lab.devices.provider import Controls, Log
from lab.errors import LabError
from lab.session.app_log import AppLog
from lab.session.film import Film
from lab.session.journal import Journal
from lab.session.observing.observer import ScreenObserver
from recorder.records import Verdict


class Traces:
    """A device that will not give them up changes no verdict."""

    def __init__(self, app: str) -> None:
        self._app = app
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
