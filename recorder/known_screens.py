"""A cache of the screens that sessions have read in full. It holds keyed hashes and frames, and no text."""

import time
from dataclasses import dataclass

from recorder import rows
from recorder.database import Database

LIFETIME = 7 * 86400  # Seconds after which a screen is read in full again.
MOST_LOOKS = 8  # For one route: a caret blinks, and a clock ticks.


@dataclass(frozen=True, slots=True, kw_only=True)
class KnownScreen:
    """The schema says what each field holds."""

    route: bytes
    content: bytes
    pixels: bytes
    png: bytes
    layout: bytes
    seconds: float
    session_id: str
    read_at: float


class KnownScreens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def at_end_of(self, route: bytes) -> list[KnownScreen]:
        """Returns the screen that this route last led to, once for each picture that it has had."""
        return self._latest("route", route)

    def looking_like(self, pixels: bytes) -> list[KnownScreen]:
        return self._latest("pixels", pixels)

    def add(self, screen: KnownScreen) -> None:
        """Forgets what it contradicts: another end of its route, and another layout of the same screen."""
        row = {name: getattr(screen, name) for name in KnownScreen.__slots__}
        with self._database.transaction():
            self._database.run(
                """DELETE FROM known_screens WHERE read_at < :expired
                OR (route = :route AND (content != :content OR layout != :layout OR pixels = :pixels))
                OR (pixels = :pixels AND content = :content AND layout != :layout)""",
                row | {"expired": time.time() - LIFETIME},
            )
            self._database.insert("known_screens", row)
            self._database.run(
                """DELETE FROM known_screens WHERE rowid IN (
                    SELECT rowid FROM known_screens WHERE route = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?
                )""",
                [screen.route, MOST_LOOKS],
            )

    def _latest(self, column: str, key: bytes) -> list[KnownScreen]:
        found = self._database.rows(
            f"SELECT * FROM known_screens WHERE {column} = ? AND read_at >= ? ORDER BY rowid DESC LIMIT ?",
            [key, time.time() - LIFETIME, MOST_LOOKS],
        )
        return [rows.record_from(row, KnownScreen) for row in found]
