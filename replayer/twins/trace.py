"""One recording as a path: the screens it passed, and the gesture that led to each."""

from dataclasses import dataclass, field

from lab.virtual.twin.graph import Gesture, Source
from replayer.twins.screens import TwinScreen

WAIT = Gesture("wait")


@dataclass(slots=True, kw_only=True)
class Transition:
    """One recorded gesture and what came of it. Merging makes it an `Edge`, which explains the fields."""

    gesture: Gesture
    screen: TwinScreen | None  # Where it led. None before an app has been launched.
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
    transitions: list[Transition] = field(default_factory=list)

    @property
    def screens(self) -> list[TwinScreen]:
        """Each screen that it passed, as often as it did."""
        return [transition.screen for transition in self.transitions if transition.screen]

    @property
    def last_screen(self) -> TwinScreen | None:
        return self.transitions[-1].screen if self.transitions else None

    def wait_for(self, screen: TwinScreen, seconds: float, *, crashes: str = "") -> None:
        """Adds a wait that leads to this screen, unless the last gesture led to it."""
        if self.last_screen and self.last_screen.key != screen.key:
            self.transitions.append(Transition(gesture=WAIT, screen=screen, seconds=seconds, crashes=crashes))
