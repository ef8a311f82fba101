"""What the words on controls mean, as far as compiling and repair need to know. English only."""

import re

from lab.screens.text import fold

_PUTTING_OFF = {"not now", "later", "maybe later", "remind me later", "no thanks", "no thank you"}
_LEAVING = {"back", "cancel", "close"}


def words(text: str) -> list[str]:
    """Without case or the punctuation around them. Signs such as + and $ are words."""
    return re.findall(r"\w+(?:['.,:]\w+)*|[^\w\s.,:!?…'\"]", fold(text).casefold())


def puts_off(label: str) -> bool:
    """A button that closes a prompt and decides nothing."""
    return " ".join(words(label)) in _PUTTING_OFF


def leaves(label: str) -> bool:
    return " ".join(words(label)) in _LEAVING
