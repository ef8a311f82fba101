"""How hard and how long a batch may run. Unlike its matrix, these can change on a resume."""

from dataclasses import asdict, dataclass, replace

import msgspec

from lab.batches.work import unreadable
from lab.errors import BadInput
from recorder.records import Json

MOST_WORKERS = 256


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """None means: as the batch had it before, or else the default."""

    workers: int | None = None  # Sessions at once. The default is the provider's.
    retries: int | None = None
    max_seconds: float | None = None
    max_cost: float | None = None  # US dollars.

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MOST_WORKERS:
            raise BadInput(f"-j must be from 1 to {MOST_WORKERS}, not {self.workers}.")
        if self.retries is not None and self.retries < 0:
            raise BadInput(f"--retries must be 0 or more, not {self.retries}.")
        for option, limit in (("--max-time", self.max_seconds), ("--max-cost", self.max_cost)):
            if limit is not None and not 0 < limit < float("inf"):
                raise BadInput(f"{option} must be a number above 0, not {limit:g}.")

    def over(self, earlier: Json) -> "Settings":
        given = {name: value for name, value in asdict(self).items() if value is not None}
        try:
            return replace(msgspec.convert(earlier, Settings), **given)
        except msgspec.ValidationError as error:
            raise unreadable("The batch", str(error)) from None
