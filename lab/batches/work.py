"""What the queue keeps of a job. It is whole, so that a resumed batch needs no task file."""

from typing import Any

import msgspec

from recorder.errors import BadStore
from recorder.queue import Job, NewJob


class Work(msgspec.Struct, frozen=True, kw_only=True):
    task: dict[str, Any]
    agent: str
    seed: int
    locale: str | None
    variant: dict[str, str]

    def __post_init__(self) -> None:
        if not all(isinstance(self.task.get(key), str) for key in ("name", "app")):
            raise ValueError("its task has no name or no app")


def work_of(job: Job | NewJob) -> Work:
    try:
        return msgspec.convert(job.work, Work)
    except msgspec.ValidationError as error:
        raise unreadable(f"Job {job.label!r}", str(error)) from None


def unreadable(part: str, cause: str) -> BadStore:
    return BadStore(
        f"{part} is damaged, or was stored by another version of simlab: {cause}. "
        "Its sessions are intact. Run the tasks again in a new batch."
    )
