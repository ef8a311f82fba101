"""Sends one command to the process that holds a named session. It imports little, since each is a process."""

import hashlib
import json
import os
import re
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab.errors import BadInput, LabError

Message = dict[str, Any]


def address_of(name: str) -> Path:
    """It is not in the lab's home, whose path may be too long for a socket's."""
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise BadInput("--session takes up to 40 letters, digits, hyphens and underscores.")
    folder = Path(tempfile.gettempdir(), f"simlab-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise BadInput(f"{folder} is not a folder that only you can use. Remove it, or set TMPDIR.")
    return folder / hashlib.sha256(f"{os.environ.get('SIMLAB_HOME')} {name}".encode()).hexdigest()[:16]


def ask(name: str, message: Message) -> Message:
    """Returns the answer. Only `open` starts a process if there is none."""
    address = address_of(name)
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(str(address))
        except (FileNotFoundError, ConnectionRefusedError):
            address.unlink(missing_ok=True)  # Its process was killed.
            if "open" not in message:
                raise BadInput(
                    f"No session named {name!r} is open. It may have been idle too long. "
                    "Start one with `simlab drive open APP`."
                ) from None
            _start_holder(address)
            connection.connect(str(address))
        with suppress(ConnectionError), connection.makefile("rb") as answers:
            connection.sendall(json.dumps(message | {"cwd": str(Path.cwd())}).encode() + b"\n")
            if line := answers.readline():
                return dict(json.loads(line))
    raise LabError("The session ended before it answered. `simlab show` says what was recorded.")


def _start_holder(address: Path) -> None:
    """The socket listens before the process starts, so nothing has to wait for it to be ready."""
    import subprocess

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen()
        subprocess.Popen(
            [sys.executable, "-P", "-m", "simlab.driving.holder", str(listener.fileno())],
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,  # Whoever reads this command's output waits until nobody holds it.
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
