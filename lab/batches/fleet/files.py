"""The files that a batch names, packed once and unpacked on each worker."""

import posixpath
import tarfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lab.batches.assignment import Assignment
from lab.batches.device_specs import file_of
from lab.errors import BadInput
from lab.tasks.actions import Install
from lab.tasks.checks import LooksLike
from lab.tasks.maestro_steps import AddMedia
from lab.tasks.task import Task

MOST_BYTES = 8 << 30
MOST_ENTRIES = 200_000


def named_files(assignment: Assignment) -> Iterator[str]:
    for twin in filter(None, map(file_of, (assignment.on, assignment.agent))):
        if not Path(twin).exists():
            raise BadInput(f"There is no twin at {twin}. `simlab twin build` makes one.")
        yield twin
    # Loading a task makes its paths absolute. What is left of `install` is a bundle id.
    yield from (path for path in _paths_in(assignment.task.bound()) if "/" in path or Path(path).exists())


def _paths_in(task: Task) -> Iterator[str]:
    if task.install:
        yield task.install
    for action in task.actions():
        if isinstance(action, Install | AddMedia):
            yield action.path
        elif isinstance(action, LooksLike):
            yield action.image


def pack(paths: Iterable[str], archive: Path) -> dict[str, str]:
    """Returns each path's name in the archive. A file that is missing here is missing there too."""
    members = {path: f"{number}/{Path(path).resolve().name}" for number, path in enumerate(paths)}
    budget = _Budget()
    with tarfile.open(archive, "w") as tar:
        for path, member in members.items():
            if Path(path).exists():
                try:
                    tar.add(Path(path).resolve(), member, filter=budget.admit)
                except tarfile.TarError as error:
                    raise BadInput(f"{path} cannot be sent to the workers: {error}.") from None
    return members


def unpack(archive: Path, folder: Path) -> None:
    """Unpacks the archive, and raises BadInput if anything would land or point outside `folder`."""
    folder.mkdir()
    budget = _Budget()
    try:
        with tarfile.open(archive, "r:") as tar:
            for member in tar:
                if member.islnk() and not (folder / member.linkname).is_file():
                    raise tarfile.TarError(f"{member.name} is a hard link to nothing")
                tar.extract(budget.admit(member), folder, filter="data")
    except tarfile.TarError as error:
        raise BadInput(f"The batch's files were refused: {error}.") from None


@dataclass(slots=True)
class _Budget:
    size: int = 0
    entries: int = 0

    def admit(self, member: tarfile.TarInfo) -> tarfile.TarInfo:
        self.size, self.entries = self.size + member.size, self.entries + 1
        if self.size > MOST_BYTES or self.entries > MOST_ENTRIES:
            raise tarfile.TarError(f"a batch may name {MOST_BYTES >> 30} GB in {MOST_ENTRIES:,} files")
        if member.issym():
            top, _, inner = member.name.partition("/")
            target = PurePosixPath(posixpath.normpath(posixpath.join(top, inner, "..", member.linkname)))
            if not target.is_relative_to(top):
                raise tarfile.TarError(f"{inner} is a link that leads out of it. Put a copy in its place")
        return member
