"""The on-screen keyboard."""

from collections.abc import Sequence
from functools import partial

from lab.virtual.device import Choice
from lab.virtual.elements import Box, Element, group, wrapped
from lab.virtual.ui.canvas import Action, Canvas, Style, TextInput, Zone
from lab.virtual.ui.shapes import SLOT, button_strip
from lab.virtual.ui.theme import BODY

PLANES = {
    "letters": ("qwertyuiop", "asdfghjkl", "zxcvbnm"),
    "capitals": ("QWERTYUIOP", "ASDFGHJKL", "ZXCVBNM"),
    "numbers": ("1234567890", '-/:;()$&@"', ".,?!'"),
    "symbols": ("[]{}#%^*+=", "_\\|~<>€£¥•", ".,?!'"),
}
SHIFTED = {"letters": "capitals", "capitals": "letters", "numbers": "symbols", "symbols": "numbers"}
ACCESSORY = 48
KEY_TRAITS = "PlaysSound, KeyboardKey"


def _pitch(canvas: Canvas) -> int:
    return 54 if canvas.screen.height > canvas.screen.width else 38


def keyboard_top(canvas: Canvas) -> int:
    below = 2 * (canvas.screen.bottom - canvas.bottom) if canvas.top else 20
    return canvas.screen.bottom - below - 4 * _pitch(canvas) - 8


def build_keyboard(canvas: Canvas, field: TextInput) -> Element:
    """The keyboard's own window."""
    screen, top, pitch = canvas.screen, keyboard_top(canvas), _pitch(canvas)
    panel = Box(0, top, screen.width, screen.bottom - top)
    canvas.rect(panel, canvas.theme.keyboard)
    backdrop = canvas.cover(wrapped(panel))
    area = panel._replace(height=4 * pitch + 8)
    rows = [Box(2, top + 4 + index * pitch, screen.width - 4, pitch) for index in range(4)]
    keys = [*_character_keys(canvas, field, rows), *_special_keys(canvas, field, rows)]
    layout = Element("Other", area, identifier="UIKeyboardLayoutStar Preview", children=keys)
    backdrop.children = [group("Keyboard", area, wrapped(area, layout))]
    if panel.bottom - area.bottom > 40:
        tray = Box(28, area.bottom + 8, screen.width - 56, 30)
        canvas.icon(tray.leading(28, 28), "sentiment_satisfied", canvas.theme.text)
        canvas.icon(tray.trailing(28, 28), "mic", canvas.theme.text)
    return group("Window", screen, wrapped(screen, backdrop))


def build_accessory(canvas: Canvas, choices: Sequence[Choice], keyboard: Element) -> Element:
    """Returns the window of a bar above the keys. It and the keyboard each keep room for the other."""
    host = keyboard.children[0].children[0]
    keys = host.box
    bar = keys._replace(y=keys.y - ACCESSORY, height=ACCESSORY)
    host.box = band = bar._replace(height=ACCESSORY + keys.height)
    host.children.insert(0, Element("Other", bar, visible=False))
    toolbar = canvas.cover(Element("Toolbar", bar, "Toolbar"))
    toolbar.children = [button_strip(canvas, bar.inset(16).trailing(SLOT * len(choices), 44), choices)]
    slot = Element("Other", keys, identifier="inputView", visible=False)
    holder = Element("Other", band, visible=False, children=[toolbar, slot])
    return Element("Window", canvas.screen, visible=False, children=[holder])


def _character_keys(canvas: Canvas, field: TextInput, rows: list[Box]) -> list[Element]:
    def press(character: str) -> None:
        field.type(canvas, character)
        if canvas.state.keyboard == "capitals":
            canvas.state.keyboard = "letters"

    keys = []
    for row, characters in zip(rows, PLANES[canvas.state.keyboard], strict=False):
        width = row.width // 10
        first = row.middle(width * len(characters), row.height)._replace(width=width)
        for index, character in enumerate(characters):
            box = first.moved(index * width)
            keys.append(_key(canvas, "Key", box, character, partial(press, character), canvas.theme.key))
            canvas.write(box.inset(0, 4), character, Style(size=22, align="centre"))
    return keys


def _special_keys(canvas: Canvas, field: TextInput, rows: list[Box]) -> list[Element]:
    state, grey = canvas.state, canvas.theme.special_key
    letters = state.keyboard in ("letters", "capitals")

    def show(plane: str) -> None:
        state.keyboard = plane

    height, side, quarter = rows[0].height, rows[0].width * 13 // 100, rows[0].width // 4
    shift, delete = rows[2].leading(side, height), rows[2].trailing(side, height)
    more, enter = rows[3].leading(quarter, height), rows[3].trailing(quarter, height)
    space = rows[3].inset(quarter)
    enter_label = "search" if field.kind == "SearchField" else "return"
    keys = [
        _key(canvas, "Button", shift, "shift", partial(show, SHIFTED[state.keyboard]), grey),
        _key(canvas, "Key", delete, "delete", partial(field.type, canvas, "\b"), grey),
        _key(canvas, "Key", more, "more", partial(show, "numbers" if letters else "letters"), grey),
        _key(canvas, "Key", space, "space", partial(field.type, canvas, " "), canvas.theme.key),
        _key(canvas, "Button", enter, enter_label, partial(field.type, canvas, "\n"), grey),
    ]
    keys[-1].identifier = enter_label.title()
    faces = ("⇧" if letters else "#+=", "⌫", "123" if letters else "ABC", "space", enter_label)
    for key, face in zip(keys, faces, strict=True):
        canvas.write(key.box, face, Style(size=20 if len(face) == 1 else BODY, align="centre"))
    return keys


def _key(canvas: Canvas, kind: str, box: Box, label: str, press: Action, colour: str) -> Element:
    canvas.rect(box.inset(3, 5), colour, 5)
    return canvas.listen(Zone(Element(kind, box, label, accessible=True, traits=KEY_TRAITS), tap=press))
