"""Rows, buttons and things to read."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

from lab.virtual.app import LONG_PRESS, Touch
from lab.virtual.device import Choice, Dialog
from lab.virtual.draw.marks import Align
from lab.virtual.elements import Box, Element, wrapped
from lab.virtual.ui.canvas import Action, Canvas, Style, Zone
from lab.virtual.ui.theme import BLUE, BODY, GREY, RED, SMALL, WHITE
from lab.virtual.ui.widget import MARGIN, ROW_HEIGHT, Widget, cell

SWIPE_POINTS = 40
SPINNER_DOTS = ((0, -11), (8, -8), (11, 0), (8, 8), (0, 11), (-8, 8), (-11, 0), (-8, -8))


@dataclass
class Row(Widget):
    tap: Action | None = None
    _: KW_ONLY
    detail: str = ""
    subtitle: str = ""
    icon: tuple[str, str] | None = None  # Name and colour.
    identifier: str | None = None
    chevron: bool = True  # Shown only on a row that can be tapped.
    checked: bool = False
    as_button: bool = False  # The SwiftUI shape: a nameless cell around a labelled button.
    button: Choice | None = None  # A row with its own button has no label, only texts.
    menu: Sequence[Choice] = ()
    double_tap: Action | None = None
    delete: Action | None = None
    move: Callable[[int], object] | None = None  # Gets the number of rows it was dragged down.

    @property
    def identity(self) -> str:
        return f"{self.label}\n{self.subtitle}"

    @property
    def indent(self) -> int:
        return MARGIN + 43 * bool(self.icon)

    def height(self, canvas: Canvas, width: int) -> int:
        return 62 if self.subtitle else ROW_HEIGHT

    def build(self, canvas: Canvas, box: Box) -> Element:
        label = None if self.button else canvas.worded(self.label)
        row = Element("Cell", box, label, self.identifier, accessible=bool(label))
        if self.as_button:
            row.kind, row.traits = "Button", "Button"
        if self.checked:
            row.traits = "Selected"
        hold = (lambda: self._open_menu(canvas)) if self.menu else None
        canvas.listen(Zone(row, self.tap, self.double_tap, hold, lambda t: self._dragged(canvas, box, t)))
        room, accessories = self._accessories(canvas, box)
        parts = [*self._texts(canvas, room), *accessories]
        row.children = parts if self.as_button else [wrapped(box, *parts)]
        return cell(box, row) if self.as_button else row

    def _accessories(self, canvas: Canvas, box: Box) -> tuple[Box, list[Element]]:
        """Draw the trailing end, and return the room that is left."""
        room = box.inset(MARGIN)
        if self.delete and canvas.state.swiped == self.identity:
            place = box.trailing(78, box.height)
            canvas.rect(place, RED)
            canvas.text(place, "Delete", Style(WHITE, align="centre"))
            return room.trimmed(right=70), [canvas.button(place, "Delete", self.delete)]
        if self.button:
            place = room.trailing(canvas.width_of(self.button.label, 14, True) + 28, 30)
            canvas.rect(place, canvas.theme.fill, 15)
            canvas.text(
                place,
                self.button.label,
                Style(RED if self.button.destructive else BLUE, 14, bold=True, align="centre"),
            )
            button = canvas.button(place, self.button.label, self.button.action)
            return room.trimmed(right=place.width + 8), [button]
        if self.move:
            place = room.trailing(28, box.height)
            canvas.icon(place, "drag_handle", canvas.theme.faint, 24)
            label = f"Reorder {canvas.worded(self.label)}"
            return room.trimmed(right=32), [Element("Button", place, label, accessible=True, traits="Button")]
        if self.checked:
            canvas.icon(room.trailing(20, 20), "check", BLUE)
            return room.trimmed(right=28), [Element("Image", room.trailing(20, 20), identifier="checkmark")]
        if self.tap and self.chevron:
            place = room.trailing(8, 12)
            canvas.icon(place, "chevron_right", canvas.theme.faint, 24)
            return room.trimmed(right=18), [Element("Image", place, identifier="chevron.forward")]
        return room, []

    def _texts(self, canvas: Canvas, room: Box) -> list[Element]:
        if self.icon:
            canvas.badge(room.leading(29, 29), *self.icon)
            room = room.trimmed(left=self.indent - MARGIN)
        texts = [canvas.text(room.moved(0, -10) if self.subtitle else room, self.label)]
        if self.subtitle:
            texts.append(canvas.text(room.moved(0, 12), self.subtitle, Style(GREY, 14)))
        if self.detail:
            rest = room.trimmed(left=texts[0].box.width + 12)
            texts.append(canvas.text(rest, self.detail, Style(GREY, align="right")))
        return texts

    def _open_menu(self, canvas: Canvas) -> None:
        canvas.state.dialog = Dialog("", "", self.menu, "menu")

    def _dragged(self, canvas: Canvas, box: Box, touch: Touch) -> bool:
        if touch.kind != "drag":
            return False
        across, down = touch.to.x - touch.at.x, touch.to.y - touch.at.y
        if self.delete and abs(across) > max(abs(down), SWIPE_POINTS):
            canvas.state.swiped = self.identity if across < 0 else None
            return True
        if self.move and (touch.held >= LONG_PRESS or touch.at.x > box.right - 52):
            self.move(round(down / box.height))
            return True
        return False


@dataclass
class Button(Widget):
    tap: Action
    _: KW_ONLY
    destructive: bool = False
    enabled: bool = True
    identifier: str | None = None
    icon: str | None = None  # Drawn in place of the label, which may then be empty.

    def build(self, canvas: Canvas, box: Box) -> Element:
        colour = canvas.theme.faint if not self.enabled else RED if self.destructive else BLUE
        button = canvas.button(box, self.label or None, self.tap, self.identifier)
        button.enabled = self.enabled
        if self.icon:
            canvas.icon(box, self.icon, colour, 26)
        else:
            button.children = [canvas.text(box.inset(MARGIN), self.label, Style(colour, align="centre"))]
        return cell(box, button)


@dataclass
class Link(Widget):
    url: str

    def build(self, canvas: Canvas, box: Box) -> Element:
        text = canvas.text(box.inset(MARGIN), self.label, Style(BLUE))
        link = Element("Link", text.box, text.label, accessible=True, traits="Link", children=[text])
        return cell(box, canvas.listen(Zone(link, tap=lambda: canvas.device.links.append(self.url))))


@dataclass
class Label(Widget):
    _: KW_ONLY
    colour: str | None = None
    size: int = BODY
    bold: bool = False
    align: Align = "left"
    identifier: str | None = None

    def height(self, canvas: Canvas, width: int) -> int:
        return canvas.height_of(self.label, width - 2 * MARGIN, self.size, self.bold) + 27

    def build(self, canvas: Canvas, box: Box) -> Element:
        room = box.inset(MARGIN, 13)
        text = canvas.paragraph(room, self.label, Style(self.colour, self.size, self.bold, self.align))
        text.identifier = self.identifier
        return cell(box, text)


@dataclass
class Spinner(Widget):
    """Turns one notch with every screenshot."""

    def build(self, canvas: Canvas, box: Box) -> Element:
        canvas.live = True
        place = box.inset(MARGIN).leading(28, 28)
        for index, (across, down) in enumerate(SPINNER_DOTS):
            lit = (canvas.device.frames - index) % len(SPINNER_DOTS) < 3
            colour = canvas.theme.text if lit else canvas.theme.faint
            canvas.rect(place.middle(6, 6).moved(across, down), colour, 3)
        indicator = Element("ActivityIndicator", place, "In progress", value="1", accessible=True)
        return cell(box, indicator, canvas.text(box.trimmed(left=58), self.label, Style(GREY)))


@dataclass
class Bubble(Widget):
    """A chat message."""

    mine: bool = False

    def height(self, canvas: Canvas, width: int) -> int:
        return canvas.height_of(self.label, self._widest(width)) + 24

    def build(self, canvas: Canvas, box: Box) -> Element:
        room = box.inset(MARGIN, 4)
        width = min(self._widest(box.width), canvas.width_of(self.label) + 2) + 26
        place = (room.trailing if self.mine else room.leading)(width, room.height)
        canvas.rect(place, BLUE if self.mine else canvas.theme.fill, 18)
        return cell(
            box, canvas.paragraph(place.inset(13, 8), self.label, Style(WHITE if self.mine else None))
        )

    @staticmethod
    def _widest(width: int) -> int:
        return width * 2 // 3


@dataclass
class Card(Widget):
    """A payment card."""

    number: str
    colour: str
    tap: Action

    def height(self, canvas: Canvas, width: int) -> int:
        return 190

    def build(self, canvas: Canvas, box: Box) -> Element:
        face = box.inset(MARGIN, 8)
        canvas.rect(face, self.colour, 14)
        room = face.inset(20)
        canvas.icon(room.trailing(32, 32).moved(0, -54), "credit_card", WHITE)
        card = canvas.button(face, self.label, self.tap)
        card.children = [
            canvas.text(room.moved(0, -54), self.label, Style(WHITE, 20, bold=True)),
            canvas.text(room.moved(0, 56), self.number, Style(WHITE, 20)),
        ]
        canvas.write(room.leading(room.width, 18).moved(0, 30), "CARD NUMBER", Style(WHITE, SMALL - 2))
        return cell(box, card)
