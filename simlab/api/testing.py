"""One pytest test as one session: the test's outcome and the recording's verdict have to agree."""

from collections.abc import Mapping
from typing import Any

import pytest

from lab.agents.agent import Claim
from lab.agents.python.phone import Phone
from lab.agents.python.recorded import show_command
from lab.errors import Halted
from lab.screens.privacy.terminal import plain
from recorder.errors import StoreError
from simlab.api.device_fixture import DeviceFixture

__tracebackhide__ = True


class RecordedTest:
    def __init__(self, fixture: DeviceFixture, app: str, options: Mapping[str, Any]) -> None:
        self._db, self._seed = fixture.db, options.get("seed", 0)
        self._run = fixture.begin_scripted(app, "pytest", options)
        self._error: BaseException | None = None
        self.id = self._run.journal.session_id
        self.command = show_command(self.id, fixture.db)

    def start(self) -> Phone:
        return Phone(self._run.start(), self._db, self._seed)

    def objection(self) -> str:
        """Returns why a test that ran to its end cannot pass, or ""."""
        session = self._run.session
        cause = session and (session.ended or session.first_fault)
        if not cause:
            return ""
        return f"The test caught an error that fails its session: {cause}\nTo branch, use phone.sees()."

    def note(self, report: pytest.TestReport, error: BaseException | None) -> None:
        """Keeps the error of the first phase that does not pass, which decides the verdict."""
        if self._error or report.passed:
            return
        if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
            self._error = Halted(f"The test was skipped. {error}".strip(), code="skipped")
        elif isinstance(error, Exception):
            self._error = error
        else:  # pytest.fail, or a strict xfail that passed.
            self._error = AssertionError(str(error or report.longrepr))

    def description(self) -> str:
        seen = self._run.session and self._run.session.last_seen
        screen = ["", "The last screen:", seen.capture.digest] if seen else []
        return plain("\n".join([f"Recording {self.id}", self.command, *screen]), lines=True)

    def finish(self, teardown: pytest.TestReport) -> None:
        if self._error is None:
            self._run.claim = Claim("done", "The test passed.")
        try:
            self._run.finish(self._error)
        except StoreError as error:  # Raised from a hook, it would end the whole run of pytest.
            teardown.outcome, teardown.longrepr = "failed", f"The verdict could not be recorded. {error}"
