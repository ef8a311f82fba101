"""What an app declares: a page of sections of widgets, between bars."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lab.virtual.device import Choice
from lab.virtual.elements import Element
from lab.virtual.ui.canvas import Action, Canvas
from lab.virtual.ui.fields import Field
from lab.virtual.ui.widget import Binding, Widget


class Section:
    def __init__(self, *widgets: Widget, header: str = "", footer: str = "") -> None:
        self.widgets, self.header, self.footer = widgets, header, footer


@dataclass(frozen=True, slots=True)
class Tabs:
    icons: dict[str, str]  # By label.
    selected: Binding[str]


@dataclass(frozen=True, slots=True)
class Composer:
    field: Field
    send: Choice


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    sections: Sequence[Section]
    large_title: bool = False
    plain: bool = False  # Edge to edge, not in cards.
    ruled: bool = True
    can_go_back: bool = True
    left: Choice | None = None  # Takes the place of the back button.
    right: Choice | None = None
    search: Field | None = None
    tabs: Tabs | None = None
    composer: Composer | None = None
    accessory: Sequence[Choice] = ()  # The buttons of a bar above the keyboard.
    floating: Callable[[Canvas], list[Element]] | None = None  # Draws a bar that rows pass beneath.
    pin_header: Action | None = None  # If given, a header stays above its rows, and a tap on it does this.
    avoids_keyboard: bool = True  # If not, rows beneath the keyboard also claim to be visible.
