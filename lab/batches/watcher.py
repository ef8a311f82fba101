"""What a batch tells whoever is watching it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lab.batches.results import Attempt
    from recorder.queue import Job, Totals


class Watcher:
    """Ignores everything; override what you want to show. Calls come from the orchestrator's thread."""

    def began(self, batch_id: str, totals: "Totals", workers: int) -> None: ...

    def started(self, job: "Job") -> None: ...

    def stepped(self, job: "Job", number: int, summary: str) -> None: ...

    def ended(self, job: "Job", attempt: "Attempt", *, final: bool) -> None:
        """Takes the job as it was leased. If the attempt is not final, the job is queued again."""

    def note(self, text: str) -> None: ...
