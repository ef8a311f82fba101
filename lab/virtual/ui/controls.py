"""Controls that hold a value."""

from collections.abc import Sequence
from dataclasses import dataclass

from lab.virtual.app import Touch
from lab.virtual.elements import Box, Element, group
from lab.virtual.errors import InvalidElementState
from lab.virtual.ui.canvas import Canvas, Style, Zone
from lab.virtual.ui.theme import BLUE, GREEN, GREY, WHITE
from lab.virtual.ui.widget import MARGIN, Binding, Widget, cell

KNOB = 27
WHEEL_PITCH = 32


@dataclass
class Switch(Widget):
    """As on iOS: a labelled switch as wide as the row, in which only a nameless toggle responds."""

    on: Binding[bool]

    def build(self, canvas: Canvas, box: Box) -> Element:
        on, room = self.on.value, box.inset(MARGIN, 8)
        track = room.trailing(51, 31)
        canvas.rect(track, GREEN if on else canvas.theme.fill, 16)
        canvas.rect((track.inset(2).trailing if on else track.inset(2).leading)(KNOB, KNOB), WHITE, 14)
        value, traits = str(int(on)), "ToggleButton, Button"
        toggle = Element("Switch", track._replace(width=53), value=value, traits=traits)
        canvas.listen(Zone(toggle, tap=lambda: self.on.set(not on)))
        text = canvas.text(room.trimmed(right=60), self.label)
        row = Element("Switch", room, text.label, value=value, accessible=True, traits=traits)
        row.children = [text, toggle]
        return cell(box, row)


@dataclass
class Slider(Widget):
    """Moves only when its knob is dragged."""

    percent: Binding[int]

    def height(self, canvas: Canvas, width: int) -> int:
        return 76

    def build(self, canvas: Canvas, box: Box) -> Element:
        text = canvas.text(box.inset(MARGIN).moved(0, -17), self.label)
        place = Box(box.x + MARGIN, box.y + 36, box.width - 2 * MARGIN, 32)
        travel = place.width - KNOB
        knob = place.leading(KNOB, KNOB).moved(travel * self.percent.value // 100)
        canvas.rect(place.leading(place.width, 4), canvas.theme.fill, 2)
        canvas.rect(place.leading(knob.x - place.x + 4, 4), BLUE, 2)
        canvas.rect(knob.inset(-1, -1), canvas.theme.rule, 15)
        canvas.rect(knob, WHITE, 14)

        def move_to(share: float) -> None:
            self.percent.set(round(100 * min(max(share, 0), 1)))

        def dragged(touch: Touch) -> bool:
            if touch.kind != "drag" or not knob.inset(-10, -10).holds(touch.at):
                return False
            move_to((touch.to.x - place.x - KNOB / 2) / travel)
            return True

        value = f"{self.percent.value}%"
        slider = Element("Slider", place, text.label, value=value, accessible=True, traits="Adjustable")
        canvas.listen(Zone(slider, touch=dragged, adjust=lambda position: move_to(float(position))))
        return cell(box, text, slider)


@dataclass
class Stepper(Widget):
    count: Binding[int]
    lowest: int = 0
    highest: int = 10

    def build(self, canvas: Canvas, box: Box) -> Element:
        room, count = box.inset(MARGIN), self.count.value
        place = room.trailing(94, 32)
        canvas.rect(place, canvas.theme.fill, 8)
        canvas.rect(place.middle(1, 18), canvas.theme.rule)
        text = canvas.text(room, self.label)
        stepper = Element("Stepper", place, text.label, value=str(count))
        stepper.children = [
            self._half(canvas, place.leading(46, 32), "Decrement", "−", count - 1),
            self._half(canvas, place.trailing(46, 32), "Increment", "+", count + 1),
        ]
        shown = canvas.text(room.trimmed(right=106), str(count), Style(GREY, align="right"))
        return cell(box, text, shown, stepper)

    def _half(self, canvas: Canvas, box: Box, label: str, sign: str, result: int) -> Element:
        button = canvas.button(box, label, lambda: self.count.set(result))
        button.enabled = self.lowest <= result <= self.highest
        canvas.write(box, sign, Style(None if button.enabled else canvas.theme.faint, 22, align="centre"))
        return button


@dataclass
class Picker(Widget):
    """A wheel. It exposes only its selection; a tap off centre moves it one row."""

    chosen: Binding[str]
    options: Sequence[str]

    def height(self, canvas: Canvas, width: int) -> int:
        return 5 * WHEEL_PITCH + 16

    def build(self, canvas: Canvas, box: Box) -> Element:
        current = self.options.index(self.chosen.value)
        line = box.middle(box.width - 2 * MARGIN, WHEEL_PITCH)
        canvas.rect(line, canvas.theme.fill, 8)
        for index in range(max(0, current - 2), min(len(self.options), current + 3)):
            away = index - current
            colour = (canvas.theme.text, GREY, canvas.theme.faint)[abs(away)]
            place = line.moved(0, away * WHEEL_PITCH)
            canvas.write(place, self.options[index], Style(colour, 20 - 2 * abs(away), align="centre"))

        def turned(touch: Touch) -> bool:
            if touch.kind == "drag":
                rows = round((touch.at.y - touch.to.y) / WHEEL_PITCH)
            else:
                rows = (touch.at.y >= line.bottom) - (touch.at.y < line.y)
            self.chosen.set(self.options[min(max(current + rows, 0), len(self.options) - 1)])
            return True

        def pick(text: str) -> None:
            if text not in self.options:  # In XCTest's words.
                raise InvalidElementState(
                    f"Requested adjust to value '{text}' which is not one of the possible values "
                    f"{', '.join(self.options)} for the picker wheel {self.label!r}"
                )
            self.chosen.set(text)

        label, place = canvas.worded(self.label), box.inset(MARGIN, 8)
        wheel = Element("PickerWheel", place, label, value=self.chosen.value, traits="Adjustable")
        wheel.accessible = True
        return cell(box, group("Picker", box, canvas.listen(Zone(wheel, touch=turned, adjust=pick))))
