"""What a session can tell of its app besides its screens, while it is still open."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from lab.session.journal import Journal

if TYPE_CHECKING:
    from lab.network.archive import Archive


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """All of it is redacted."""

    crash: str  # The one line that says why the app died, if it has.
    log: str
    reports: Mapping[str, str]

    def text(self) -> str:
        parts = [f"The app crashed: {self.crash}"] if self.crash else []
        parts.append(f"Log:\n{self.log}" if self.log else "The app has logged nothing.")
        return "\n\n".join([*parts, *(f"{name}:\n{text}" for name, text in self.reports.items())])


class AppTraces(Protocol):
    def diagnosis(self, journal: Journal, *, crashed: bool) -> Diagnosis:
        """Returns the end of the app's log and, if it has `crashed`, the reports of that."""

    def requests(self, session_id: str) -> "Archive":
        """Returns those that have ended."""

    def installed_apps(self) -> list[str]:
        """Returns their bundle ids, or none if the device's host cannot be asked."""
