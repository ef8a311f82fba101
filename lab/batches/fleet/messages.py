"""What an orchestrator and a worker say to each other. Neither secrets nor the redaction key are in it."""

from importlib.metadata import version

from msgspec import Struct, field

from lab.batches.device_specs import host_of
from lab.batches.pool import Ended, Stepped
from lab.devices.provider import Capacity
from recorder.queue import Job, NewJob
from recorder.transfer import SessionRows


def own_version() -> str:
    return version("simlab")


class OfferHeader(Struct, frozen=True, kw_only=True):
    """The part of an offer that every version can read."""

    id: str  # New each time that it joins.
    name: str
    version: str


class Offer(OfferHeader, frozen=True, kw_only=True):
    key_id: str
    specs: tuple[str, ...]
    slots: int

    def serves(self, spec: str) -> bool:
        """Whether it can run this spec. `apple` covers `apple:iPhone 16`, and `virtual` covers twins."""
        spec = host_of(spec)
        return any(spec == offered or spec.startswith(f"{offered}:") for offered in self.specs)


class Request(Struct, tag=True, kw_only=True):
    pass


class Acquire(Request):
    """Answered with False by a worker that another batch has."""

    client: str
    lease: float  # Seconds of silence after which the worker lets go.


class Upload(Request):
    data: bytes  # The next piece of the archive.


class Prepare(Request):
    samples: list[NewJob]  # One of each kind of job.
    files: dict[str, str]  # From the path that a task names to its path in the archive.
    recordings: str  # An export in the archive, for `--agent recorded:`.


class Start(Request):
    job: Job


class ReleaseIdle(Request):
    pass


class Poll(Request):
    """Answered with Updates."""


class Fetch(Request):
    """Answered with Bulk."""

    trees: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)
    strips: list[int] = field(default_factory=list)
    blobs: list[str] = field(default_factory=list)


class Stop(Request):
    """Interrupt what runs. Updates follow until it is over."""


class Release(Request):
    """Nothing more will be asked for."""


AnyRequest = Acquire | Upload | Prepare | Start | ReleaseIdle | Poll | Fetch | Stop | Release


class Envelope(Struct):
    token: str  # One for each lease, so that nothing meant for an earlier one is obeyed.
    request: AnyRequest


class Finished(Struct):
    ended: Ended
    rows: SessionRows | None  # None if the session never began.


class Updates(Struct):
    ready: dict[str, Capacity] | None = None  # What it has room for from now on.
    notes: list[str] = field(default_factory=list)
    steps: list[Stepped] = field(default_factory=list)
    spent: dict[str, float] = field(default_factory=dict)  # Dollars so far, by running session.
    finished: list[Finished] = field(default_factory=list)
    over: str | None = None  # Why the worker takes no more jobs of this batch. Its devices are gone.
    permanent: bool = False  # Acquiring it again would end the same way.


class StoredFrame(Struct):
    hash: str
    width: int
    height: int
    strips: list[int]
    layout: bytes


class Bulk(Struct):
    trees: dict[str, bytes]
    frames: list[StoredFrame]
    strips: dict[int, bytes]
    blobs: list[bytes] = field(default_factory=list)
