"""Where, in a simulator's data folder, an app can leave something outside its own folders."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

# Other apps' data, which outlives the app.
SHARED = {
    "the photo library": ("Media/DCIM",),
    "the contacts": ("Library/AddressBook/AddressBook.sqlitedb*",),
    "the calendar": ("Library/Calendar/Calendar.sqlitedb*",),
    "the reminders": ("Library/Reminders", "Containers/Shared/AppGroup/*/Container_v1/Stores"),
    "the health data": ("Library/Health/healthdb_secure.sqlite*",),
    "the Files app": ("Containers/Shared/AppGroup/*/File Provider Storage",),
    "another app's cookies": ("Library/Cookies", "Containers/Data/Application/*/Library/Cookies"),
}
# What iOS keeps on the app's behalf, until it is uninstalled.
KEPT_BY_IOS = {
    "notifications": ("Library/BulletinBoard", "Library/UserNotifications"),
    "background transfers": ("Library/Caches/com.apple.nsurlsessiond",),
    "search entries": ("Library/Spotlight/CoreSpotlight",),
}
# Every simulator comes with sample photos and contacts. Without them, the tables above are out of date.
LANDMARKS = ("Media/DCIM", "Library/AddressBook")

Files = dict[str, tuple[int, int] | None]  # By path, a file's size and time of change. None for a folder.


def files_in(roots: Iterable[Path]) -> Files:
    """Lists the roots and all below them, and follows no link."""
    return dict(entry for root in roots for entry in _walk(str(root)))


def _walk(path: str) -> Iterator[tuple[str, tuple[int, int] | None]]:
    with suppress(FileNotFoundError):
        if Path(path).is_dir() and not Path(path).is_symlink():
            yield path, None
            for entry in list(os.scandir(path)):
                yield from _walk(entry.path)
        else:
            status = os.lstat(path)
            yield path, (status.st_size, status.st_mtime_ns)


class Traces:
    """The state of some places at one moment."""

    def __init__(self, data: Path, places: dict[str, tuple[str, ...]]) -> None:
        self._data, self._places = data, places
        self._before = {name: self._files(name) for name in places}

    def changed(self) -> str:
        """Names a place that differs now, or returns ""."""
        return next((name for name in self._places if self._files(name) != self._before[name]), "")

    def _files(self, name: str) -> Files:
        found = files_in(path for pattern in self._places[name] for path in self._data.glob(pattern))
        # Merely reading a SQLite file changes its -shm, and an empty folder holds nothing.
        return {path: stamp for path, stamp in found.items() if stamp and not path.endswith("-shm")}
