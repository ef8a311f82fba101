"""What a session needs of a device, whatever protocol the device speaks."""

from dataclasses import dataclass
from typing import Protocol

from lab.drivers.commands import Command
from lab.drivers.identity import Identity
from lab.errors import StepFailed
from lab.screens.geometry import Rect
from lab.screens.tree import Tree


class Declined(StepFailed):
    """The device turned a command down, and did nothing."""

    code = "declined"


class ElementGone(Declined):
    """The element that a command or a read names is no longer there."""


class NoAlert(Declined):
    """The device sees no alert to answer."""


class OutdatedDriver(Declined):
    """The software on the device is too old for the command. That is no fault of the app's."""

    code = "old_wda"


@dataclass(frozen=True, slots=True, kw_only=True)
class Timing:
    """How long things take on a device, in seconds. The defaults are those of iOS."""

    rest: float = 0.05  # Three refreshes of the display: anything that moves has moved by then.
    sliding_rest: float = 0.4  # The same, for a screen that looks caught in a transition.
    frame_patience: float = 1.0  # After this, moving frames are taken for a video, and trees decide.
    first_response: float = 0.5  # Apps pause before they answer; a tree read started sooner would be wasted.
    quiet: float = 1.0  # An action that changed nothing for this long changed nothing.
    settle_limit: float = 3.0  # A screen that never rests is taken as it is after this.
    fresh: float = 0.1  # A view this young is as good as any new look could be.
    banner: float = 12.0  # A notification banner stays for 5 to 8.
    focus: float = 0.5  # For a tapped field to take the keyboard.
    read_back: float = 1.5  # For typed text to show in its field.


class DeviceReader(Protocol):
    """No method changes the device. Each raises DeviceError if the device fails."""

    timing: Timing
    pixels_can_lag: bool  # Its screenshots may go on showing a screen that has changed.

    def read_tree(self) -> Tree:
        """Under a banner, returns the app's tree with the banner on top if it can, or else SpringBoard's."""

    def read_light_tree(self) -> Tree:
        """Returns the tree as the device gives it at least cost: every node may then claim to be visible."""

    def screenshot(self) -> bytes:
        """Returns a whole PNG."""

    def is_idle(self) -> bool:
        """Returns True only if the device can prove that nothing will change until the next command."""

    def fleeting_texts(self) -> list[str]:
        """Returns text that has come and gone since the last command, as far as the device can tell."""

    def is_running(self, app: str) -> bool: ...

    def focus(self) -> str | None:
        """Returns a handle for the element that has the keyboard, if any."""

    def frame_of(self, handle: str) -> Rect:
        """Returns it in screen points, as in `read_tree`. Raises ElementGone, or Declined if unsure."""

    def value_of(self, handle: str) -> str:
        """Raises ElementGone."""

    def appearance(self) -> str:
        """Returns "light" or "dark", or something else if the device does not say."""

    def read_clipboard(self) -> str: ...

    def can_send(self, command: Command) -> bool: ...


class Driver(DeviceReader, Protocol):
    def send(self, command: Command) -> None:
        """Sends once. Raises Declined or NotSent if nothing was done, and OutcomeUnknown if unsure."""


class Connection(Driver, Protocol):
    """A driver as it is held by whoever starts and ends the session."""

    url: str

    @property
    def session_id(self) -> str | None: ...

    def identify(self) -> Identity:
        """Changes nothing on the device, and reads no screen."""

    def in_screen_points(self, frame: Rect) -> Rect:
        """Places an element's frame, as the device gave it to another client. Raises Declined if unsure."""

    def open(self) -> None: ...

    def close(self, *, tidily: bool) -> None:
        """Never raises. With `tidily`, it first tells the device, which someone else will go on using."""


def same_rect(one: Rect, other: Rect) -> bool:
    """A frame that a device reports for an element may be rounded otherwise than in its tree."""
    return all(abs(a - b) <= 1 for a, b in zip(one, other, strict=True))
