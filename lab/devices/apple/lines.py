"""First come, first served across processes. A place in a line is a file lock, so death gives it up."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from lab.devices.apple.settings import apple_home
from lab.devices.shell import Shell


def bookkeeping() -> BaseFileLock:
    """Held for a moment by whoever reads or changes a line. The thread that holds it may take it again."""
    return _mutex(apple_home() / "bookkeeping.lock")


@cache
def _mutex(path: Path) -> BaseFileLock:
    return FileLock(path)


class Line:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def named(cls, name: str) -> "Line":
        return cls(apple_home() / "lines" / name)

    def numbers(self) -> list[int]:
        """The tickets whose holders are alive, earliest first."""
        with bookkeeping():
            return sorted(int(path.stem) for path in self.folder.glob("*.ticket") if _held(path))

    def join(self) -> "Ticket":
        with bookkeeping():
            self.folder.mkdir(parents=True, exist_ok=True)
            return Ticket(self, max(self.numbers(), default=0) + 1)

    def join_if_room(self, places: int) -> "Ticket | None":
        with bookkeeping():
            return self.join() if len(self.numbers()) < places else None

    def wait(self, places: int, shell: Shell) -> "Ticket":
        """Join, and wait without a time limit to be among the first `places`."""
        ticket = self.join()
        try:
            while self.numbers().index(ticket.number) >= places:
                shell.pause(0.1)
        except BaseException:
            ticket.close()
            raise
        return ticket

    @contextmanager
    def turn(self, shell: Shell, places: int = 1) -> Iterator[None]:
        with closing(self.wait(places, shell)):
            yield


class Ticket:
    def __init__(self, line: Line, number: int) -> None:
        self.number = number
        self._lock = FileLock(line.folder / f"{number}.ticket", thread_local=False)
        self._lock.acquire()

    def close(self) -> None:
        with bookkeeping():
            self._lock.release()


def _held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            pass
    except Timeout:
        return True
    path.unlink(missing_ok=True)
    return False
