"""The lab's own reading of the system of record, before the agent acts and after it has finished."""

import time
from collections.abc import Mapping
from functools import partial

from lab.devices.provider import Controls
from lab.network.outside import Outside
from lab.policy.scope.changes import MISSING, PARTIAL, Expectation
from lab.policy.scope.sources import read_rows
from lab.policy.scope.values import Row
from lab.policy.scope.violations import BadReadBack
from lab.screens.privacy.secrets import Secrets
from lab.tasks.scope import ReadBack, Scope

POLL_SECONDS = 0.2


class ReadBackCheck:
    def __init__(
        self,
        scope: Scope,
        values: Mapping[str, str],
        app: str,
        controls: Controls | None,
        secrets: Secrets,
        outside: Outside,
    ) -> None:
        self._app, self._controls, self._secrets = app, controls, secrets
        self._outside = outside
        self._record = scope.record or ""
        fields = {name: values[name] for name in scope.fields}
        self._expected = [Expectation(source, self._record, fields) for source in scope.read_back]
        self._before: list[list[Row]] | None = None
        self.vacuous = False

    @property
    def has_begun(self) -> bool:
        return self._before is not None

    def begin(self) -> Row:
        """Returns the record as it stands, if it is one that gets updated."""
        before = [self._read(expected.source) for expected in self._expected]
        record: dict[str, str] = {}
        for expected, rows in zip(self._expected, before, strict=True):
            expected.check_start(rows)
            self.vacuous |= expected.holds_already(rows)
            if expected.source.expect == "update":
                record |= expected.own(rows)[0]
        self._before = before
        return record

    def finding(self, patience: float) -> BadReadBack | None:
        """A save that has not arrived, or not all of it, is waited for."""
        deadline = time.monotonic() + patience
        while True:
            found = self._compare()
            if found is None or found.code not in (MISSING, PARTIAL) or time.monotonic() >= deadline:
                return found
            time.sleep(POLL_SECONDS)

    def _compare(self) -> BadReadBack | None:
        assert self._before is not None
        findings = []
        for expected, before in zip(self._expected, self._before, strict=True):
            try:
                expected.check(before, self._read(expected.source))
            except BadReadBack as finding:
                findings.append(finding)
        # A missing save in one source must not hide harm in another.
        return min(findings, key=lambda each: (each.code == MISSING, each.code == PARTIAL), default=None)

    def _read(self, source: ReadBack) -> list[Row]:
        folder = self._controls.data_folder(self._app) if source.file and self._controls else None
        read = partial(read_rows, source, self._record, folder, self._secrets)
        return read() if source.file else self._outside(source.model_dump_json(), read, list[Row])
