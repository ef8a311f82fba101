"""Where sessions run. This is all that the orchestrator knows of workers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from lab.devices.provider import Capacity

if TYPE_CHECKING:  # A worker imports this module before it can afford anything heavy.
    from lab.batches.assignment import Assignment
    from recorder.queue import Job


class StopCause(StrEnum):
    """Why an attempt ended without a verdict of its own. It becomes the session's code."""

    INTERRUPTED = "interrupted"
    WORKER_LOST = "worker_lost"
    STORE_FAILED = "store_failed"
    OUT_OF_MONEY = "batch_cost_limit"


@dataclass(frozen=True, slots=True, kw_only=True)
class Stepped:
    session_id: str
    number: int
    summary: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Ended:
    """The attempt is over. Its verdict, if it reached one, is in the store."""

    session_id: str
    cause: StopCause = StopCause.WORKER_LOST  # These three are recorded only if it reached none.
    reason: str = "The worker left the session without a verdict."
    cost: float = 0.0  # What a worker had said it spent, before it was lost with its recording.
    worker_at_fault: bool = False  # Its error counts as a lost worker, since another may do better.
    delivered: bool = True  # False if it may have recorded steps that never reached the store.


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Resized:
    """Workers came or went."""

    capacities: Mapping[str, Capacity]


@dataclass(frozen=True, slots=True, kw_only=True)
class NoWorkers:
    """The device spec has had no worker for so long that none is expected."""

    spec: str
    reason: str


Report = Stepped | Ended | Note | Resized | NoWorkers


class Pool(Protocol):
    remote: bool  # Its sessions are recorded elsewhere, and reach the store only when they end.

    def prepare(self, samples: Iterable["Assignment"]) -> Mapping[str, Capacity]:
        """Get ready for jobs like these, and say what each of their device specs can hold.

        Raises BadInput, before any session starts, if one of them cannot run.
        """

    def has_room(self, spec: str) -> bool:
        """Returns False if jobs of other device specs have taken the slots that its capacity counts."""

    def start(self, job: "Job") -> None:
        """Begin a leased job without waiting. Exactly one Ended follows, whatever befalls its worker."""

    def poll(self, timeout: float) -> Report | None: ...

    def release_idle(self) -> None:
        """Stops idle workers when no job is waiting, since their devices may be wanted elsewhere."""

    def close(self) -> None:
        """Interrupt what still runs, and return once every worker and device is gone. May be repeated."""
