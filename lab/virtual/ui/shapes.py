"""The shapes that captures of real apps have: floating bars, joined labels, code boxes and shelves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lab.virtual.app import Touch
from lab.virtual.device import Choice
from lab.virtual.elements import Box, Element, group, wrapped
from lab.virtual.ui.canvas import Action, Canvas, Style, Zone
from lab.virtual.ui.fields import Field
from lab.virtual.ui.theme import BLUE, GREY, SMALL
from lab.virtual.ui.widget import MARGIN, Binding, Widget, cell

CARD, CARD_PITCH, SLOT = 130, 140, 84


def button_strip(canvas: Canvas, box: Box, choices: Sequence[Choice]) -> Element:
    """Draws a rounded platter that takes every touch, with a slot for each button."""
    platter = canvas.cover(Element("Other", box))
    canvas.rect(box.inset(-1, -1), canvas.theme.rule, box.height // 2 + 1)
    canvas.rect(box, canvas.theme.dialog, box.height // 2)
    width = box.width // len(choices)
    for index, choice in enumerate(choices):
        slot = box.leading(width, box.height).moved(index * width)
        canvas.text(slot, choice.label, Style(BLUE, align="centre"))
        platter.children.append(wrapped(slot, canvas.button(slot.inset(5, 5), choice.label, choice.action)))
    return platter


def floating_toolbar(choices: Sequence[Choice], canvas: Canvas) -> list[Element]:
    """As on iOS 27, the Toolbar has the screen's frame and only its first button is marked visible."""
    line = Box(0, canvas.bottom - 48, canvas.screen.width, 48)
    platter = button_strip(canvas, line.middle(SLOT * len(choices), 48), choices)
    for slot in platter.children[1:]:
        slot.children[0].visible = False
    return [Element("Toolbar", canvas.screen, "Toolbar", children=[wrapped(canvas.screen, platter)])]


def floating_tab_bar(choices: Sequence[Choice], canvas: Canvas) -> list[Element]:
    """As an app draws its own in SwiftUI: an empty, invisible background, and then the buttons."""
    platter = button_strip(canvas, Box(24, canvas.bottom - 74, canvas.screen.width - 48, 64), choices)
    buttons = [slot.children[0] for slot in platter.children]
    platter.children, platter.visible = [], False
    return [platter, *buttons]


@dataclass
class Tile(Widget):
    """One node for two texts, as React Native and Flutter make. Flutter puts its id on an empty sibling."""

    detail: str
    tap: Action
    joint: str = ", "
    identifier: str | None = None

    def height(self, canvas: Canvas, width: int) -> int:
        return 62

    def build(self, canvas: Canvas, box: Box) -> Element:
        texts = [
            canvas.text(box.inset(MARGIN).moved(0, -10), self.label),
            canvas.text(box.inset(MARGIN).moved(0, 12), self.detail, Style(GREY, SMALL)),
        ]
        button = canvas.button(box, self.joint.join(text.label or "" for text in texts), self.tap)
        named = [Element("Other", box, identifier=self.identifier)] if self.identifier else []
        return wrapped(box, *named, button)


@dataclass
class CodeBoxes(Field):
    """Each digit has a box. The boxes are fields, or else only show what an input with no node holds."""

    digits: int = 4
    has_nodes: bool = True

    def height(self, canvas: Canvas, width: int) -> int:
        return 76

    def build(self, canvas: Canvas, box: Box) -> Element:
        boxes, line = [], box.middle(60 * self.digits, 52)
        for index in range(self.digits):
            frame, digit = line.leading(52, 52).moved(60 * index), self.text.value[index : index + 1]
            canvas.rect(frame, canvas.theme.fill, 8)
            text = canvas.text(frame, digit, Style(size=22, align="centre"))
            field = Element("TextField", frame, f"Digit {index + 1}", value=digit or None, accessible=True)
            boxes.append(field if self.has_nodes else wrapped(frame, *[text] * bool(digit)))
        entry = Element("Other", line, identifier=self.identifier, children=boxes)
        if canvas.state.focus == self.label:
            next_box = boxes[min(len(self.text.value), self.digits - 1)]
            canvas.focused = self, next_box if self.has_nodes else None
        return wrapped(box, canvas.listen(Zone(entry, tap=partial(self._focus, canvas))))


@dataclass
class Shelf(Widget):
    """A collection view that scrolls sideways. It has no name, and holds only the cards in view."""

    cards: Sequence[Choice]
    offset: Binding[int]

    def height(self, canvas: Canvas, width: int) -> int:
        return 150

    def build(self, canvas: Canvas, box: Box) -> Element:
        furthest = max(1, MARGIN + CARD_PITCH * len(self.cards) - box.width)

        def scroll(touch: Touch) -> bool:
            across = round(touch.at.x - touch.to.x)
            sideways = touch.kind == "drag" and abs(across) > abs(touch.at.y - touch.to.y)
            if sideways:
                self.offset.set(min(max(self.offset.value + across, 0), furthest))
            return sideways

        shelf = canvas.listen(Zone(group("CollectionView", box), touch=scroll))
        for index, card in enumerate(self.cards):
            frame = box.leading(CARD, CARD).moved(MARGIN + CARD_PITCH * index - self.offset.value)
            if frame.right > box.x and frame.x < box.right:
                canvas.rect(frame, canvas.theme.fill, 12)
                tile = cell(frame, canvas.text(frame, card.label, Style(align="centre")))
                tile.key = card.label
                shelf.children.append(canvas.listen(Zone(tile, tap=card.action)))
        label = f"Horizontal scroll bar, {2 + furthest // box.width} pages"
        bar, progress = Box(box.x, box.bottom - 33, box.width, 30), f"{self.offset.value / furthest:.0%}"
        shelf.children.append(Element("Other", bar, label, value=progress, traits="Adjustable"))
        return shelf
