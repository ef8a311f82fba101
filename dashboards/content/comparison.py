"""Two aligned sessions, and the screens to show for each of their rows."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import LRUCache, cached

from dashboards.content.screens import size_of
from lab.errors import BadInput
from lab.screens.geometry import Rect
from recorder.records import StoredScreen
from recorder.store import Store
from replayer.diff.screens import Change, screen_changes, stored_screen
from replayer.diff.sessions import Row, SessionDiff, diff_sessions


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair:
    index: int
    row: Row
    a: StoredScreen | None
    b: StoredScreen | None
    sizes: tuple[Rect | None, Rect | None]
    changes: Sequence[Change]


def _contents(store: Store, a: str, b: str) -> tuple[str, ...]:
    """Two keys are equal while neither session has grown and the store numbers their screens the same."""
    sessions = store.session(a), store.session(b)
    screens = store.database.value(
        "SELECT group_concat(before_id) || group_concat(after_id) FROM steps WHERE session_id IN (?, ?)",
        [session.start.id for session in sessions],
    )
    return *(session.chain_head for session in sessions), screens


@cached(LRUCache(4), _contents, threading.Lock())
def compared(store: Store, a: str, b: str) -> SessionDiff:
    """The latest comparisons are kept, since each row and each picture is a request of its own."""
    return diff_sessions(store, a, b)


def pair_at(store: Store, diff: SessionDiff, index: int) -> Pair:
    """A session that lacks the step is shown where it stood, so that what the step did stands out."""
    if index >= len(diff.rows):
        raise BadInput(f"This comparison has {len(diff.rows)} rows, numbered from 0.")
    row, so_far = diff.rows[index], diff.rows[index::-1]
    a = next((earlier.screen_a for earlier in so_far if earlier.a), None)
    b = next((earlier.screen_b for earlier in so_far if earlier.b), None)
    sizes = size_of(store, a), size_of(store, b)
    changes: Sequence[Change] = row.changes
    if a and b and all(sizes) and not (row.a and row.b):
        changes = screen_changes(stored_screen(store, a), stored_screen(store, b), diff.rules)
    return Pair(index=index, row=row, a=a, b=b, sizes=sizes, changes=changes)
