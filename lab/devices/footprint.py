"""How far a session reached beyond its app, which decides what the next one needs to start clean."""

from dataclasses import dataclass
from enum import IntEnum


class Reset(IntEnum):
    """Each undoes all that the one before it does, and takes longer."""

    WIPE = 1  # The app's folders are emptied.
    REINSTALL = 2
    CLONE = 3  # A new simulator.

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(slots=True)
class Footprint:
    needs: Reset = Reset.WIPE
    reason: str = "the last session stayed inside its app"
    complete: bool = False  # Someone followed the session to its end. Without that, nothing is known.

    def require(self, reset: Reset, reason: str) -> None:
        if reset > self.needs:
            self.needs, self.reason = reset, reason
