"""The twins beside the store, and one twin's map laid out as a tree of its screens."""

import io
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from PIL import Image

from lab.errors import BadInput
from lab.virtual.draw.paint import paint
from lab.virtual.twin.archive import Archive, BadTwin
from lab.virtual.twin.coverage import Coverage, Place
from lab.virtual.twin.graph import describe
from lab.virtual.twin.views import Views

SUFFIX = ".twin"
MOST_DRAWN = 400
CARD_WIDTH, CARD_HEIGHT, COLUMN, ROW, MARGIN = 196, 76, 244, 88, 20  # Pixels.
SMALL_SIDE = 160


@dataclass(slots=True, eq=False)
class Card:
    place: Place
    column: int
    children: list["Card"] = field(default_factory=list)
    y: float = 0

    @property
    def x(self) -> int:
        return MARGIN + self.column * COLUMN

    def line_to(self, other: "Card") -> str:
        """Routes an edge through the gutter on the right. One that goes back enters from the right."""
        start, gutter = self.x + CARD_WIDTH, (COLUMN - CARD_WIDTH) / 2
        from_y, to_y = self.y + CARD_HEIGHT / 2, other.y + CARD_HEIGHT / 2
        if other.column == self.column + 1:
            return f"M{start} {from_y}h{gutter}V{to_y}H{other.x}"
        end = other.x + CARD_WIDTH
        return f"M{start} {from_y}C{start + gutter} {from_y} {end + gutter} {to_y} {end} {to_y}"


class Twin:
    def __init__(self, path: Path) -> None:
        self.built = path.stat().st_mtime_ns
        self.path, archive = path, Archive.open(path)
        self.graph, self.coverage, self._views = archive.graph, Coverage(archive.graph), Views(archive)
        self.cards: dict[int, Card] = {}
        rows = 0
        for root in self._plant():
            rows = _arrange(root, rows)
        self.width = max((card.x for card in self.cards.values()), default=0) + COLUMN
        self.height = 2 * MARGIN + rows * ROW - (ROW - CARD_HEIGHT)

    def ways_from(self, place: Place) -> dict[str, list[Place]]:
        """Each recorded action, and the screens that it has led to."""
        ways: defaultdict[str, dict[int, Place]] = defaultdict(dict)
        for edge in place.edges:
            if onward := self.coverage.place_of(edge.to):
                ways[describe(edge.gesture) + (" (crashes)" if edge.crashes else "")][onward.number] = onward
        return {action: list(places.values()) for action, places in ways.items()}

    def onward_cards(self, place: Place) -> list[Card]:
        numbers = {each.number for places in self.ways_from(place).values() for each in places}
        return [card for number, card in self.cards.items() if number in numbers - {place.number}]

    def picture(self, screen: int, *, small: bool) -> bytes:
        """Encodes the picture anew, so that no byte of the file reaches the browser."""
        if screen >= len(self.graph.screens):
            raise BadInput(f"{self.path.name} has no screen {screen}.")
        try:
            view = self._views.of(screen, "", {}, {})
            image = paint(view.marks, view.root.box, 1 if small else 2)
        except BadTwin as error:
            raise BadInput(f"{self.path.name} {error}") from None
        except (OSError, ValueError, OverflowError):
            raise BadInput(f"The picture of screen {screen} in {self.path.name} is damaged.") from None
        if small:
            image.thumbnail((SMALL_SIDE, SMALL_SIDE), Image.Resampling.LANCZOS)
        output = io.BytesIO()
        image.save(output, "WEBP", quality=85, method=2)
        return output.getvalue()

    def _plant(self) -> list[Card]:
        """Each screen hangs from the one by which it is reached in the fewest steps."""
        roots = []
        for first in self.coverage.places.values():
            if first.number not in self.cards and len(self.cards) < MOST_DRAWN:
                roots.append(self.cards.setdefault(first.number, Card(first, 0)))
                pending = roots[-1:]
                for card in pending:
                    for onward in (self.coverage.place_of(edge.to) for edge in card.place.edges):
                        if onward and onward.number not in self.cards and len(self.cards) < MOST_DRAWN:
                            self.cards[onward.number] = child = Card(onward, card.column + 1)
                            card.children.append(child)
                    pending += card.children
        return roots


def twin_files(db: Path) -> list[Path]:
    return sorted(path for path in db.parent.glob(f"*{SUFFIX}") if path.is_file())


def twin_named(db: Path, name: str) -> Twin:
    path = next((path for path in twin_files(db) if path.name == name), None)
    if path is None:
        raise BadInput(f"There is no twin named {name!r:.100} beside the store.")
    try:
        return _read(path, path.stat().st_mtime_ns)
    except BadTwin as error:
        raise BadInput(f"{path.name} {error}") from None


@lru_cache(maxsize=4)
def _read(path: Path, changed_at: int) -> Twin:
    return Twin(path)


def _arrange(card: Card, rows: int) -> int:
    """Puts a card level with its first child. Returns the number of rows now in use."""
    card.y = MARGIN + rows * ROW
    for child in card.children:
        rows = _arrange(child, rows)
    return rows + (not card.children)
