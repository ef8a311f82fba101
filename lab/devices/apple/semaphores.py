"""Fair semaphores across processes. Each ticket is a file lock, so a process that dies gives it up."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from lab.devices.apple.settings import apple_home
from lab.devices.shell import Shell


def registry_lock() -> BaseFileLock:
    """Returns the reentrant lock that is held while any semaphore is read or changed."""
    return _mutex(apple_home() / "bookkeeping.lock")


@cache
def _mutex(path: Path) -> BaseFileLock:
    return FileLock(path)


class Semaphore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def named(cls, name: str) -> "Semaphore":
        return cls(apple_home() / "lines" / name)

    def numbers(self) -> list[int]:
        """Returns the tickets whose holders are alive, earliest first."""
        with registry_lock():
            return sorted(int(path.stem) for path in self.folder.glob("*.ticket") if _held(path))

    def join(self) -> "Ticket":
        with registry_lock():
            self.folder.mkdir(parents=True, exist_ok=True)
            return Ticket(self, max(self.numbers(), default=0) + 1)

    def try_acquire(self, limit: int) -> "Ticket | None":
        with registry_lock():
            return self.join() if len(self.numbers()) < limit else None

    def wait(self, limit: int, shell: Shell) -> "Ticket":
        """Join, and wait without a time limit to be among the first `limit`."""
        ticket = self.join()
        try:
            while self.numbers().index(ticket.number) >= limit:
                shell.pause(0.1)
        except BaseException:
            ticket.close()
            raise
        return ticket

    @contextmanager
    def turn(self, shell: Shell, limit: int = 1) -> Iterator[None]:
        with closing(self.wait(limit, shell)):
            yield


class Ticket:
    def __init__(self, semaphore: Semaphore, number: int) -> None:
        self.number = number
        self._lock = FileLock(semaphore.folder / f"{number}.ticket", thread_local=False)
        self._lock.acquire()

    def close(self) -> None:
        with registry_lock():
            self._lock.release()


def _held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            pass
    except Timeout:
        return True
    path.unlink(missing_ok=True)
    return False
