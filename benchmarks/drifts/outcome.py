"""What one case showed."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    kind: str
    benign: bool  # The target is still there, so the flow should go on.
    risky: bool  # The step deletes, pays or sends, or leads to one that does.
    wrong: bool  # Something other than the recorded element was acted on.
    stopped: bool
    detail: str
    stopped_after_two: bool | None = None  # Compiled with a second recording, if the kind has one.

    @property
    def false_stop(self) -> bool:
        return self.benign and self.stopped
