"""One recording as a path: the screens it passed, and the gesture that led to each."""

from dataclasses import dataclass, field

from lab.virtual.twin.graph import Gesture, Source
from replayer.twins.looks import Look

WAIT = Gesture("wait")


@dataclass(slots=True, kw_only=True)
class Hop:
    """The fields are those of an edge."""

    gesture: Gesture
    look: Look | None  # Where it led. None before an app has been launched.
    seconds: float = 0.0
    focus: str = ""
    token: str = ""
    reads: str = ""
    crashes: str = ""
    refused: bool = False
    # What later steps showed of the screen that it led to.
    used: bool = False
    focused: str = ""


@dataclass(slots=True, kw_only=True)
class Trace:
    source: Source  # Its start is not known until the traces have been merged.
    app: str
    app_version: str = ""
    hops: list[Hop] = field(default_factory=list)

    @property
    def look(self) -> Look | None:
        return self.hops[-1].look if self.hops else None

    def reach(self, look: Look, seconds: float, *, crashes: str = "") -> None:
        """Adds a wait that leads to this screen, unless the last gesture led to it."""
        if self.look and self.look.key != look.key:
            self.hops.append(Hop(gesture=WAIT, look=look, seconds=seconds, crashes=crashes))
