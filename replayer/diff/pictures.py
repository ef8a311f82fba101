"""Compares two recorded screenshots. Importing this loads OpenCV."""

from lab.screens.pictures.diff import PictureDiff, compare_pictures
from recorder.records import StoredScreen
from recorder.store import Store
from replayer.diff.screens import Rules, stored_screen


def stored_pictures_diff(
    store: Store, one: StoredScreen | None, other: StoredScreen | None, rules: Rules
) -> PictureDiff | None:
    if not (one and other and one.frame and other.frame):
        return None
    screens = [stored_screen(store, one), stored_screen(store, other)]
    return compare_pictures(store.png(one.frame), store.png(other.frame), screens, rules.ignore)
