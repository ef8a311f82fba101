"""A private folder for a fleet's work. That of a killed process goes when the next is made."""

import shutil
from contextlib import suppress
from pathlib import Path

import filelock

from lab.home import lab_folder
from recorder.records import new_id


class Scratch:
    def __init__(self) -> None:
        root = lab_folder("fleet")
        with filelock.FileLock(root / "lock"):
            _sweep(root)
            self.folder = root / new_id()
            self.folder.mkdir()
            self._lock = filelock.FileLock(self.folder / "lock", thread_local=False)
            self._lock.acquire()

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.release()


def _sweep(root: Path) -> None:
    for folder in filter(Path.is_dir, root.iterdir()):
        with suppress(OSError), filelock.FileLock(folder / "lock", timeout=0):
            shutil.rmtree(folder)
