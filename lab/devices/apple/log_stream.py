"""Follows one app in a simulator's unified log. Asking for the log afterwards would take seconds."""

import json
import re
import subprocess
import time
from contextlib import closing, suppress

from lab.devices.provider import LogEntry
from lab.devices.shell import Group

_ENTRY = re.compile(r"^(?=\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} )", re.MULTILINE)
STOP_SECONDS = 2
BROKE_OFF = "[The log broke off]"


class LogStream:
    def __init__(self, udid: str, app: str, executable: str) -> None:
        process, subsystem, job = (
            json.dumps(text, ensure_ascii=False) for text in (executable, app, f"app<{app}")
        )
        # Only runningboardd says why an app died.
        predicate = (
            f"process == {process} OR subsystem == {subsystem} "
            f'OR (process == "runningboardd" AND eventMessage CONTAINS {job})'
        )
        stream = ("log", "stream", "--style", "compact", "--level", "info", "--predicate", predicate)
        self._group = Group(["xcrun", "simctl", "spawn", udid, *stream])
        self._entries: list[LogEntry] | None = None

    def so_far(self) -> list[LogEntry]:
        return _entries(self._group.output().stdout) if self._entries is None else self._entries

    def stop(self) -> list[LogEntry]:
        if self._entries is None:
            with closing(self._group) as group:
                ended_early = group.process.poll() is not None
                # simctl passes this on. After SIGKILL alone, `log` would run on inside the simulator.
                group.process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    group.process.wait(STOP_SECONDS)
                output = group.output()
            self._entries = _entries(output.stdout)
            if ended_early:
                self._entries.append(LogEntry(time.time(), f"{BROKE_OFF} {output.stderr.strip()}"))
        return self._entries


def _entries(printed: str) -> list[LogEntry]:
    return [_entry(text) for text in _ENTRY.split(printed)[1:]]


def _entry(text: str) -> LogEntry:
    """An entry starts with the local time, and may have several lines."""
    try:
        at = time.mktime(time.strptime(text[:19], "%Y-%m-%d %H:%M:%S")) + float(text[19:23])
    except ValueError:  # The app's own text only looks like a date.
        at = time.time()
    return LogEntry(at, text[11:].rstrip())
