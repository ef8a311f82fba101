"""One pass over a screen, which yields its marks and the zones that answer to touch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from lab.virtual.app import LONG_PRESS, Touch
from lab.virtual.device import Device, Dialog
from lab.virtual.draw.marks import Align, Icon, Mark, Rect, Rule, Text
from lab.virtual.draw.typeface import text_width, wrap
from lab.virtual.elements import Box, Element
from lab.virtual.ui.theme import BODY, LINE, THEMES, WHITE

Action = Callable[[], object]


class Style(NamedTuple):
    colour: str | None = None  # By default, the theme's.
    size: int = BODY
    bold: bool = False
    align: Align = "left"


PLAIN = Style()


class TextInput(Protocol):
    """What the keyboard and dialogs need of a field."""

    kind: str

    def input(self, canvas: Canvas, box: Box) -> Element: ...

    def type(self, canvas: Canvas, keys: str) -> None: ...


@dataclass(slots=True)
class PageState:
    """What the user has done to a page, as opposed to the app's data."""

    offset: int = 0
    focus: str | None = None  # The label of the field that has the keyboard.
    just_focused: bool = False
    keyboard: str = "letters"
    swiped: str | None = None
    dialog: Dialog | None = None
    dialog_field: Callable[[], TextInput] | None = None


@dataclass(slots=True)
class Zone:
    element: Element
    tap: Action | None = None
    double: Action | None = None
    hold: Action | None = None
    touch: Callable[[Touch], bool] | None = None  # Sees any touch first; says whether it took it.
    adjust: Callable[[str], object] | None = None
    opaque: bool = False  # Nothing beneath it is reached.

    def take(self, touch: Touch) -> bool:
        if self.touch and self.touch(touch):
            return True
        if touch.kind == "drag":
            action = self.hold if touch.held >= LONG_PRESS else None
        else:
            action = {"tap": None, "double": self.double, "hold": self.hold}[touch.kind] or self.tap
        if action:
            action()
        return action is not None


class Canvas:
    def __init__(self, device: Device, landscape: bool = False, state: PageState | None = None) -> None:
        model = device.setup.model
        self.device, self.theme, self.state = device, THEMES[device.appearance], state or PageState()
        size = (model.height, model.width) if landscape else (model.width, model.height)
        self.screen = Box(0, 0, *size)
        self.top = 0 if landscape else model.status_bar
        self.bottom = self.screen.bottom - model.home_indicator
        self.marks: list[Mark] = []
        self.zones: list[Zone] = []
        self.focused: tuple[TextInput, Element | None] | None = None  # Some inputs have no node.
        self.live = False  # True if it would be drawn differently a moment later.

    def responder(self, touch: Touch) -> Zone | None:
        """Give the touch to the topmost zone that wants it."""
        for zone in reversed(self.zones):
            if zone.element.box.holds(touch.at):
                if zone.element.enabled and zone.take(touch):
                    return zone
                if zone.opaque:
                    break
        return None

    def listen(self, zone: Zone) -> Element:
        self.zones.append(zone)
        return zone.element

    def cover(self, element: Element) -> Element:
        return self.listen(Zone(element, opaque=True))

    def worded(self, text: str) -> str:
        return self.device.setup.drift.rename.get(text, text)

    def width_of(self, text: str, size: int = BODY, bold: bool = False) -> int:
        return text_width(self.worded(text), size, bold)

    def rect(self, box: Box, colour: str, radius: int = 0) -> None:
        self.marks.append(Rect(box, colour, radius))

    def rule(self, box: Box) -> None:
        self.marks.append(Rule(box._replace(height=1), self.theme.rule))

    def icon(self, box: Box, name: str, colour: str, size: int | None = None) -> None:
        size = size or box.height
        self.marks.append(Icon(box.middle(size, size), colour, name, size))

    def badge(self, box: Box, name: str, colour: str) -> None:
        """An icon on a rounded square."""
        self.rect(box, colour, box.height * 23 // 100)
        self.icon(box, name, WHITE, box.height * 68 // 100)

    def write(self, box: Box, text: str, style: Style = PLAIN) -> None:
        colour = style.colour or self.theme.text
        self.marks.append(Text(box, text, colour, style.size, style.bold, style.align))

    def text(self, box: Box, text: str, style: Style = PLAIN) -> Element:
        """Write one line somewhere in the box, and return its StaticText."""
        text = self.worded(text)
        place = {"left": box.leading, "centre": box.middle, "right": box.trailing}[style.align]
        box = place(min(box.width, text_width(text, style.size, style.bold)), style.size * 4 // 3)
        self.write(box, text, style._replace(align="left"))
        return static_text(box, text)

    def paragraph(self, box: Box, text: str, style: Style = PLAIN) -> Element:
        """Write wrapped lines down from the top of the box."""
        text = self.worded(text)
        lines, pitch = wrap(text, box.width, style.size, style.bold), line_height(style.size)
        for index, line in enumerate(lines):
            y = box.y + index * pitch
            if -pitch < y < self.screen.bottom:
                self.write(Box(box.x, y, box.width, pitch), line, style)
        return static_text(box._replace(height=len(lines) * pitch), text)

    def height_of(self, text: str, width: int, size: int = BODY, bold: bool = False) -> int:
        return len(wrap(self.worded(text), width, size, bold)) * line_height(size)

    def button(self, box: Box, label: str | None, action: Action, identifier: str | None = None) -> Element:
        label = label and self.worded(label)
        button = Element("Button", box, label, identifier, accessible=True, traits="Button")
        return self.listen(Zone(button, tap=action))


def line_height(size: int) -> int:
    return size + LINE - BODY


def static_text(box: Box, text: str) -> Element:
    return Element("StaticText", box, text, value=text, accessible=True, traits="StaticText")


def application(name: str, box: Box, *windows: Element) -> Element:
    return Element("Application", box, name, children=list(windows))
