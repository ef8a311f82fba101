"""Everything that the lab can ask a device to do. Points are in screen points, and times in seconds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, dataclass_transform

from lab.screens.geometry import Point, Rect


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Command:
    """A subclass is a frozen dataclass. A field with `repr=False` is sent but never recorded."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    def arguments(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}


class Tap(Command):
    point: Point


class TapElement(Command):
    """Taps the point only if that element still has that frame. Raises ElementGone if it does not."""

    type: str
    name: str = field(repr=False)
    frame: Rect
    point: Point


class DoubleTap(Command):
    point: Point


class LongPress(Command):
    point: Point
    seconds: float


class Stroke(Command):
    """The finger holds, moves and rests for so long. Resting before it lifts stops a list's inertia."""

    start: Point
    end: Point
    hold: float = 0
    move: float = 0.25
    rest: float = 0


class ScrollTo(Command):
    """Has the device bring an element into view. Raises Declined if it cannot."""

    type: str
    ordinal: int  # How many of its type come before it in the tree.
    frame: Rect


class AnswerAlert(Command):
    """Raises NoAlert if the device sees no alert."""

    button: str = field(repr=False)


class TypeText(Command):
    """Types into the field that `Driver.focus` gave or, with no handle, wherever the keyboard is."""

    handle: str | None = field(repr=False)
    text: str = field(repr=False)
    slowly: bool = False  # A key at a time, for an app that drops keys or moves the focus between them.


class ClearField(Command):
    handle: str = field(repr=False)


class PressReturn(Command):
    pass


class DismissKeyboard(Command):
    pass


class Adjust(Command):
    """Turns a picker wheel to the text, or moves a slider to the fraction."""

    type: str
    area: Rect
    beneath: int  # How many others of its type lie in that area, under a sheet.
    value: str = field(repr=False)


class PressButton(Command):
    button: str  # home, volume_up or volume_down.


class Launch(Command):
    app: str
    launch_arguments: Sequence[str] = field(default=(), repr=False)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)


class Terminate(Command):
    app: str


class OpenUrl(Command):
    url: str = field(repr=False)
    app: str | None


class Rotate(Command):
    orientation: str


class SetClipboard(Command):
    text: str = field(repr=False)


class HostCommand(Command):
    """Only the machine that hosts a simulator can do this."""


class Install(HostCommand):
    path: str = field(repr=False)


class SetPermission(HostCommand):
    app: str
    service: str
    grant: bool


class SetAppearance(HostCommand):
    appearance: str


class SetLocation(HostCommand):
    latitude: float
    longitude: float


class CleanStatusBar(HostCommand):
    pass


class ResetApp(HostCommand):
    app: str


class ResetKeychain(HostCommand):
    pass


class ResetPermission(HostCommand):
    app: str
    service: str


class AddMedia(HostCommand):
    path: str = field(repr=False)


class Push(HostCommand):
    app: str
    payload: str = field(repr=False)  # JSON.


class FaceId(HostCommand):
    event: str  # enrolled, unenrolled, match or mismatch.


class ClientRequest(Command):
    """A request of the recording proxy's client, which `deliver` passes on as it was written."""

    route: str
    deliver: Callable[[], None] = field(repr=False)
    by_point: bool = field(default=False, repr=False)  # It is a gesture, and not a click that XCTest aims.
