"""Runs a command, and ends it with all its descendants when it exits or this process's stdin closes.

Only the owner holds the other end of that pipe, so it closes however the owner dies, SIGKILL included.
Usage: keeper FOLDER INPUT COMMAND... The folder is removed at the end.
"""

import ctypes
import os
import select
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

POLL_SECONDS = 0.1
TERM_SECONDS = 1.0
PR_SET_CHILD_SUBREAPER = 36
CANNOT_RUN = 127


def keep(command: list[str], given: Path) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans become this process's children.
    with given.open("rb") as stdin:
        child = subprocess.Popen(command, stdin=stdin, process_group=0)
    descendants: set[psutil.Process] = set()
    try:
        while child.poll() is None and not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
            if sys.platform != "linux":  # Elsewhere, a daemon has to be noticed while its parent lives.
                descendants.update(psutil.Process().children(recursive=True))
    finally:
        _end(descendants, child.pid)
    status = child.wait()
    return status if status >= 0 else 128 - status


def _end(descendants: set[psutil.Process], group: int) -> None:
    for how in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        descendants = {
            *filter(psutil.Process.is_running, descendants),
            *psutil.Process().children(recursive=True),
        }
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, how)
        for process in descendants:
            with suppress(psutil.Error):
                process.send_signal(how)
        psutil.wait_procs(descendants, TERM_SECONDS)


def main() -> int:
    folder, given, *command = sys.argv[1:]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        return keep(command, Path(given))
    except OSError as error:
        print(f"{command[0]} did not start: {error.strerror}.")
        return CANNOT_RUN
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main())
