"""Whether a process of this machine is alive, and which machine this is."""

import platform
import re
import socket
import subprocess

import psutil


def host_id() -> str:
    """A Mac's host name changes with its network, so there it is the hardware's UUID."""
    if platform.system() == "Darwin":
        listing = subprocess.getoutput("ioreg -rd1 -c IOPlatformExpertDevice")
        if found := re.search(r'"IOPlatformUUID" = "([\w-]+)"', listing):
            return found[1]
    return socket.gethostname()


def is_alive(pid: int, *, started: float | None = None) -> bool:
    """A zombie is dead, and a process that may not be inspected is alive.

    `started` is the process's creation time, which tells it from a later one that was given its pid.
    """
    try:
        process = psutil.Process(pid)
        reused = started is not None and abs(process.create_time() - started) >= 1
        return not reused and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)
