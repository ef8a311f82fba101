"""Rehearsal devices: `simlab phone --as-device` holds a lock on a file that gives its UDID and address."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lab.devices.phones.phone import Phone
from lab.home import lab_folder


@contextmanager
def announced(udid: str, url: str) -> Iterator[None]:
    path = lab_folder("rehearsal") / udid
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
        for path in sorted(lab_folder("rehearsal").iterdir())
        if (url := _live_address(path))
    ]


def _live_address(path: Path) -> str | None:
    """Returns the URL only while its process lives: afterwards, a real phone may be behind that port."""
    with suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None
