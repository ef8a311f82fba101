"""Writes files that only the user may read: whatever comes from a recording, and keys."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from lab.home import lab_home

PRIVATE = 0o600


def write_private(path: Path, content: str | bytes, *, overwrite: bool = True) -> None:
    """Only the user can read the file, even if it existed. Text is written as UTF-8.

    Without `overwrite`, an existing file raises FileExistsError. A pipe or a terminal keeps its mode.
    """
    data = content.encode() if isinstance(content, str) else content
    flags = os.O_WRONLY | os.O_CREAT | (0 if overwrite else os.O_EXCL)
    with os.fdopen(os.open(path, flags, PRIVATE), "wb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            os.fchmod(file.fileno(), PRIVATE)
            file.truncate()
        file.write(data)


def key_file(name: str) -> Path:
    """Returns the path of a random key in the lab's home, which is made on first use."""
    path = lab_home() / name
    if not path.exists():
        # The file appears whole or not at all, and the first of several racing processes wins.
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(os.urandom(32).hex().encode() + b"\n")
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path
