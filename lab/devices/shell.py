"""Runs Apple's tools so that neither they nor their children outlive the process that started them."""

import logging
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from lab.errors import DeviceError
from lab.screens.privacy.secrets import without_secrets

log = logging.getLogger(__name__)

# Runs "$@" beside a watcher that kills the whole process group when its stdin closes. Only the owner holds
# the other end, so the group dies with the owner, SIGKILL included, and no remembered pid is ever signalled.
LIFELINE = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'
POLL_SECONDS = 0.05
OUTPUT_KEPT = 32 * 2**20  # go-ios prints the whole Info.plist of every app on a phone.


class Cancelled(DeviceError):
    """Nobody wants the result any more."""


class ToolFailed(DeviceError):
    """A tool ended with an error, or did not end in time."""


@dataclass(frozen=True, slots=True)
class Output:
    stdout: str
    stderr: str

    def summary(self) -> str:
        """Returns the lines that are most likely to say what went wrong."""
        ending = (self.stderr.strip() or self.stdout.strip()).splitlines()[-8:]
        errors = [line for line in self.stdout.splitlines() if "error:" in line or "Error Domain=" in line]
        return " ".join(line.strip()[:400] for line in dict.fromkeys(errors[:3] + ending) if line.strip())


class Group:
    """A command and everything it starts."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        log.debug("$ %s", shlex.join(command))
        self._stdout = tempfile.TemporaryFile()  # noqa: SIM115 - a pipe would fill up and stall the tool
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", LIFELINE, "simlab", *command],
            stdin=subprocess.PIPE,
            stdout=self._stdout,
            stderr=self._stderr,
            env={**without_secrets(os.environ), **(variables or {})},
            start_new_session=True,
        )

    def output(self) -> Output:
        return Output(_tail(self._stdout.fileno()), _tail(self._stderr.fileno()))

    def close(self) -> None:
        if self._stdout.closed:
            return
        # The watcher keeps the group's id in use until now, so it cannot belong to anyone else.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self._stdout.close()
        self._stderr.close()


class Shell:
    """Every wait goes through here, so that another thread can cut it short."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def pause(self, seconds: float = POLL_SECONDS) -> None:
        if self._cancelled.wait(seconds):
            raise Cancelled("The simulator is no longer needed.")

    def run(self, *command: str | Path, timeout: float, variables: Mapping[str, str] | None = None) -> Output:
        words = [str(word) for word in command]
        title = " ".join(words[:3] if words[0] == "xcrun" else words[:2])
        started = time.monotonic()
        self.pause(0)
        with closing(Group(words, variables)) as group:
            while (status := group.process.poll()) is None and time.monotonic() - started < timeout:
                self.pause(0.01)
            output = group.output()
        log.debug("  %s: exit %s after %.1f s", title, status, time.monotonic() - started)
        if status == 0:
            return output
        ending = f"did not end within {timeout:g} s" if status is None else f"failed with exit {status}"
        log.debug("  %s", output.summary())
        raise ToolFailed(f"`{title}` {ending}. {output.summary()}".strip())


def _tail(descriptor: int) -> str:
    start = max(0, os.fstat(descriptor).st_size - OUTPUT_KEPT)
    return os.pread(descriptor, OUTPUT_KEPT, start).decode(errors="replace")
