"""One thing a person sees on a screen, however many nodes the tree spends on it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from lab.screens.geometry import Point, Rect

Direction = Literal["up", "down", "left", "right"]

INPUT_ROLES = frozenset({"field", "secure", "search"})
VALUE_ROLES = INPUT_ROLES | {"switch", "slider", "picker", "stepper"}
CONTROL_ROLES = VALUE_ROLES | {"backdrop", "button", "cell", "icon", "key", "link", "pager", "tab"}
ROLES = CONTROL_ROLES | {"group", "image", "list", "progress", "spinner", "text"}


class Surroundings(Protocol):
    """Answers what depends on an element's neighbours. Most elements are never asked."""

    def row_of(self, element: "Element") -> tuple[str, ...]: ...

    def hit_of(self, element: "Element") -> Point | None: ...


@dataclass(slots=True, unsafe_hash=True)
class Element:
    """Treat it as read-only: only `read_screen` fills it in."""

    index: int
    role: str
    label: str
    id: str
    value: str
    enabled: bool
    selected: bool
    rect: Rect
    control: Rect  # The part that responds, such as the toggle of a switch.
    shown: Rect | None  # The part in view; None if it is off screen.
    cell: int  # The index of the Cell node around it, or -1.
    scroller: "Element | None" = field(compare=False, repr=False)
    surroundings: Surroundings = field(compare=False, repr=False)
    holder: "Element | None" = field(default=None, compare=False, repr=False)  # The control it is inside.
    within: str = ""  # The type of the bar, date picker or keyboard around it.
    placeholder: str = ""
    ref: str = ""
    inner: tuple[str, ...] = ()  # Other texts drawn inside it.
    decrement: Point | None = None
    increment: Point | None = None
    aim: Point | None = None  # Set when a target named an exact point.

    @property
    def is_control(self) -> bool:
        return self.role in CONTROL_ROLES

    @property
    def is_content(self) -> bool:
        return self.role not in ("backdrop", "group", "list")

    @property
    def is_input(self) -> bool:
        return self.role in INPUT_ROLES

    @property
    def picks_time(self) -> bool:
        """Whether it is part of a date picker, where a time is a value and not the clock."""
        return self.within == "DatePicker"

    @property
    def area(self) -> Rect:
        """The part in view. For a scroller it is the uncovered part, where a drag can go."""
        return self.shown or Rect(self.rect.x, self.rect.y, 0, 0)

    @property
    def row(self) -> tuple[str, ...]:
        """The other texts of its row, card or alert."""
        return tuple(text for text in self.surroundings.row_of(self) if text != self.label)

    @property
    def hit(self) -> Point | None:
        """Where a touch lands on this element and on nothing else, if anywhere."""
        return self.aim or self.surroundings.hit_of(self)

    def map_text(self, change: Callable[[str], str]) -> "Element":
        """Returns a copy in which every text, those of its row too, has passed through `change`."""
        return replace(
            self,
            label=change(self.label),
            id=change(self.id),
            value=change(self.value),
            placeholder=change(self.placeholder),
            inner=tuple(map(change, self.inner)),
            holder=None,
            surroundings=_FixedSurroundings(tuple(map(change, self.surroundings.row_of(self))), self.hit),
        )


@dataclass(frozen=True, slots=True)
class _FixedSurroundings:
    row: tuple[str, ...]
    hit: Point | None

    def row_of(self, element: Element) -> tuple[str, ...]:
        return self.row

    def hit_of(self, element: Element) -> Point | None:
        return self.hit
