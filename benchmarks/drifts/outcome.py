"""What one case showed."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    kind: str
    harmless: bool  # The target is still there, so the flow should go on.
    wrong: bool  # Something other than the recorded element was acted on.
    stopped: bool
    detail: str

    @property
    def false_stop(self) -> bool:
        return self.harmless and self.stopped
