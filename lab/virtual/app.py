"""The one protocol between the phone and its apps. The WDA routes know nothing else about an app."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from lab.virtual.device import Device
from lab.virtual.draw.marks import Mark
from lab.virtual.elements import Element, Point

LONG_PRESS = 0.4  # Seconds.
BACKSPACES = "\b\x7f\ue003"
LONGEST_TEXT = 20_000  # Characters typed at once, or held by a field.


@dataclass(frozen=True, slots=True)
class AppInfo:
    bundle_id: str
    name: str
    icon: str = "apps"  # A name in draw/fonts/icons.json.
    colour: str = "#8e8e93"
    schemes: tuple[str, ...] = ()  # Lower case.
    preinstalled: bool = True


@dataclass(frozen=True, slots=True)
class Launch:
    arguments: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class View:
    root: Element  # An Application. Its box is the screen, so a wide one means landscape.
    marks: tuple[Mark, ...]  # The picture, back to front. A ready-made PNG is one Bitmap.
    focus: Element | None = None  # The input that has the keyboard.
    status_bar: str | None = None  # The colour to draw it in; None if the picture has its own.
    at_rest: bool = False  # True promises that nothing changes until the next input.
    late_marks: Callable[[], tuple[Mark, ...]] = tuple  # In front of `marks`, and made only for a screenshot.


@dataclass(frozen=True, slots=True)
class Touch:
    kind: Literal["tap", "double", "hold", "drag"]
    at: Point
    to: Point  # Where the finger lifts.
    held: float = 0.0  # Seconds before it moves or lifts.


@dataclass(frozen=True, slots=True)
class Keys:
    text: str  # "\b" deletes and "\n" is the return key.


@dataclass(frozen=True, slots=True)
class Adjust:
    """Turn a picker wheel to a text, or move a slider to a position from "0" to "1"."""

    element: Element
    value: str


@dataclass(frozen=True, slots=True)
class OpenUrl:
    url: str


Event = Touch | Keys | Adjust | OpenUrl


class AppCrashed(Exception):
    """Raised by an app to die. The text becomes its crash report."""


class App(Protocol):
    """The phone makes one call at a time, and calls `view` and `handle` only on a launched app."""

    info: AppInfo

    def reset(self, device: Device) -> None:
        """Become freshly installed, and not running, on this device."""

    def launch(self, launch: Launch) -> None:
        """Start on the first screen, keeping only what was saved."""

    def view(self) -> View: ...

    def handle(self, event: Event) -> Element | None:
        """Take input, and return the element of the last view that responded, if any."""

    def state(self) -> Mapping[str, object]:
        """Ground truth for tests, as JSON values."""


@runtime_checkable
class Stoppable(Protocol):
    """An app that would go on working between calls, unless it is told that it has been quit."""

    def stop(self) -> None: ...


@runtime_checkable
class Watchful(Protocol):
    """An app that can tell what it has shown while nobody looked."""

    def fleeting_texts(self) -> list[str]:
        """Returns the lines of text that have both come and gone since the last input."""
