"""Rehearsal devices: `simlab phone --as-device` holds a lock on a file that gives its UDID and address."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lab.devices.phones.phone import Phone
from lab.home import lab_home


@contextmanager
def announced(udid: str, url: str) -> Iterator[None]:
    path = _folder() / udid
    with path.open("w") as file:
        file.write(url)
        file.flush()
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def rehearsal_devices() -> list[Phone]:
    return [
        Phone(udid=path.name, sources=("simlab phone",), kind="rehearsal", model="Virtual phone", address=url)
        for path in sorted(_folder().iterdir())
        if (url := _live_address(path))
    ]


def _live_address(path: Path) -> str | None:
    """Once its process has died, anything may hold the port, a tunnel to a real phone included."""
    with suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None


def _folder() -> Path:
    folder = lab_home() / "rehearsal"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
