"""What the words on controls mean, as far as compiling and repair need to know. English only."""

import re
from difflib import SequenceMatcher

from lab.screens.text import fold

_PUTTING_OFF = {"not now", "later", "maybe later", "remind me later", "no thanks", "no thank you"}
_LEAVING = {"back", "cancel", "close"}
# Each of these opens a command, and the others on its line give the same command.
_SYNONYMS = (
    ("delete", "remove"),
    ("sign in", "log in", "login", "log on"),
    ("sign out", "log out", "logout", "log off"),
    ("sign up", "register", "create account"),
    ("next", "continue"),
    ("ok", "okay", "got it"),
    ("close", "dismiss"),
    ("search", "find"),
    ("settings", "preferences"),
    ("enable", "turn on"),
    ("disable", "turn off"),
    ("retry", "try again"),
    ("add", "new", "create"),
)
_OPPOSED = (
    "on/off in/out up/down yes/no enable/disable show/hide open/close start,play,resume/stop,pause "
    "add,save,keep/remove,delete,discard accept,allow,approve,confirm,ok/decline,deny,reject,cancel "
    "join/leave next/previous,back buy/sell more/less increase/decrease increment/decrement "
    "public/private deposit/withdraw upload/download import/export expand/collapse"
)
_OPPOSITES = [[set(side.split(",")) for side in pair.split("/")] for pair in _OPPOSED.split()]
_NEGATIONS = {"no", "not", "don't", "never", "stop", "undo", "cancel", "without"}
_NEGATING_PREFIXES = ("un", "dis", "de", "non", "in")
_LOOKS_ALIKE = 0.7


def words(text: str) -> list[str]:
    """Returns the words without case or punctuation. Signs such as + and $ are words."""
    spelled = fold(text).casefold().replace("&", " and ")
    return re.findall(r"\w+(?:['.,:-]\w+)*|[^\w\s.,:!?…'\"]", spelled)


def puts_off(label: str) -> bool:
    """Whether a button with this label closes a prompt and decides nothing."""
    return " ".join(words(label)) in _PUTTING_OFF


def leaves(label: str) -> bool:
    return " ".join(words(label)) in _LEAVING


def says_the_same(old: str, new: str) -> bool:
    """Whether they differ only in case, punctuation, or a synonym for the command that opens them."""
    return bool(words(old)) and _canonical(old) == _canonical(new)


def contradiction(old: str, new: str) -> str:
    """Returns why `new` cannot be `old` under another name, or "" if the words allow it."""
    if says_the_same(old, new):
        return ""
    was, now = set(words(old)), set(words(new))
    gone, come = was - now, now - was
    prefixed = {prefix + word for word in gone | come for prefix in _NEGATING_PREFIXES} & (was | now)
    opposed = any((gone & one and come & other) or (gone & other and come & one) for one, other in _OPPOSITES)
    if prefixed or opposed or (gone | come) & _NEGATIONS:
        return "it says the opposite"
    if re.findall(r"\d+", old) != re.findall(r"\d+", new):
        return "its numbers differ"
    if any(_look_alike(one, other) for one in gone for other in come):
        return "it is spelled almost the same, as another person's name or another state would be"
    return ""


def _look_alike(one: str, other: str) -> bool:
    if one.startswith(other) or other.startswith(one):
        return True
    return SequenceMatcher(a=one[:80], b=other[:80]).ratio() >= _LOOKS_ALIKE


def _canonical(text: str) -> str:
    spelled = " ".join(words(text)) + " "
    for group in _SYNONYMS:
        for phrase in group:
            if spelled.startswith(phrase + " "):
                return group[0] + spelled[len(phrase) :]
    return spelled
