"""Text inputs."""

import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from lab.virtual.app import BACKSPACES, LONGEST_TEXT
from lab.virtual.draw.typeface import text_width, wrap
from lab.virtual.elements import Box, Element
from lab.virtual.ui.canvas import Action, Canvas, Style, Zone
from lab.virtual.ui.theme import BLUE, BODY, GREY, LINE
from lab.virtual.ui.widget import MARGIN, ROW_HEIGHT, Binding, Widget, cell

TEXT_VIEW_LINES = 10


@dataclass
class Field(Widget):
    text: Binding[str]
    _: KW_ONLY
    kind: str = "TextField"  # Or SecureTextField, SearchField, TextView.
    placeholder: str | None = None  # By default, the label.
    identifier: str | None = None
    submit: Action | None = None
    rewrite: Callable[[str], str] | None = None  # A mask or autocapitalisation, applied as keys arrive.

    def height(self, canvas: Canvas, width: int) -> int:
        return TEXT_VIEW_LINES * LINE + 26 if self.kind == "TextView" else ROW_HEIGHT

    def build(self, canvas: Canvas, box: Box) -> Element:
        return cell(box, self.input(canvas, box.inset(MARGIN, 7)))

    def input(self, canvas: Canvas, box: Box) -> Element:
        """The bare input, for use outside a list."""
        label = canvas.worded(self.label)
        shown = "•" * len(self.text.value) if self.kind == "SecureTextField" else self.text.value
        hint = None if self.kind == "TextView" else self.placeholder or label
        element = Element(self.kind, box, label, self.identifier, shown or hint, hint, accessible=True)
        room = box
        if self.kind == "SearchField":
            canvas.rect(box, canvas.theme.fill, 10)
            canvas.icon(box.leading(34, 20), "search", GREY)
            room, element.traits = box.trimmed(32, 8), "SearchField"
        if hint and not shown:
            canvas.write(room, hint, Style(GREY if self.kind == "SearchField" else canvas.theme.faint))
        caret = self._write(canvas, room, shown)
        if canvas.state.focus == self.label:
            canvas.focused = self, element
            blinks = canvas.device.setup.animation > 0
            canvas.live |= blinks
            if not blinks or time.monotonic() % 1 < 0.5:
                canvas.rect(caret, BLUE)
        return canvas.listen(Zone(element, tap=lambda: self._focus(canvas)))

    def _write(self, canvas: Canvas, room: Box, shown: str) -> Box:
        """Draw the text, and return where the caret goes."""
        lines: tuple[str, ...] = (shown,)
        line = room.leading(room.width, LINE)
        if self.kind == "TextView":
            lines = wrap(shown, room.width, BODY)[-TEXT_VIEW_LINES:]
            line = line._replace(y=room.y + 6)
        for index, text in enumerate(lines):
            canvas.write(line.moved(0, index * LINE), text)
        end = min(room.width, text_width(lines[-1], BODY)) if lines[-1] else -2
        return line.leading(2, LINE).moved(end, (len(lines) - 1) * LINE)

    def _focus(self, canvas: Canvas) -> None:
        if canvas.state.focus != self.label:
            canvas.state.focus, canvas.state.just_focused = self.label, True
            canvas.state.keyboard = "letters"
            if self.kind == "SecureTextField":
                self.text.set("")

    def type(self, canvas: Canvas, keys: str) -> None:
        """Keys after a return go nowhere, since it puts the keyboard away."""
        typed, submitted = keys, ""
        if self.kind != "TextView":
            typed, submitted, _ = keys.replace("\r", "\n").partition("\n")
        characters = list(self.text.value)
        for key in typed:
            if key in BACKSPACES:
                del characters[-1:]
            elif key != "\t" or self.kind == "TextView":
                characters.append(key)
        text = "".join(characters[:LONGEST_TEXT])
        self.text.set(self.rewrite(text) if self.rewrite else text)
        if submitted:
            canvas.state.focus = None
            if self.submit:
                self.submit()
