"""Screen text as it is compared, and as it is shown."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

_DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"", _DIRECTION_MARKS)
# Typographic hyphens and the ellipsis; then the soft hyphen, spaces of no width, and emoji style selectors.
_PLAIN_MARKS = str.maketrans(
    {"\u2010": "-", "\u2011": "-", "…": "..."} | dict.fromkeys("\xad\u200b\u2060\ufeff\ufe0e\ufe0f", "")
)
_JOINERS = "\u200c\u200d"  # Emoji and Persian need them, and they move nothing.
_JOINT = re.compile(r"[,،]\s|[\n\r、，]")  # A comma with no space after it may be inside a number.
_SHOWN_AS = {"\n": "\\n", "\t": "\\t", "\r": "\\r", "\u200e": "", "\u200f": ""}


@lru_cache(maxsize=2048)
def fold(text: str) -> str:
    """Removes only the differences that nobody can see or type: spacing, direction marks, typography."""
    if not text.isascii():
        text = text.translate(_PLAIN_QUOTES)
        plain = text.translate(_PLAIN_MARKS)
        # A label of nothing but such marks still names its element.
        text = unicodedata.normalize("NFC", plain if plain.strip() else text)
    return " ".join(text.split())


def printable(text: str) -> str:
    """Escapes whatever could break a line, drive a terminal or reorder what is read."""
    return text if text.isprintable() else "".join(map(_printable_character, text))


def quote(text: str, limit: int | None = None) -> str:
    """Returns one quoted line. A cut is marked outside the quotes, where screen text cannot imitate it."""
    if limit is not None and len(text) > limit:
        return f"{quote(text[:limit])}…"
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _printable_character(character: str) -> str:
    if character.isprintable() or character in _JOINERS:
        return character
    if character in _SHOWN_AS:
        return _SHOWN_AS[character]
    if unicodedata.category(character) == "Zs":
        return " "
    return character.encode("unicode_escape").decode()


def has_part(label: str, name: str) -> bool:
    """Says whether `name`, folded, is a run of the parts into which commas and line breaks cut a label."""
    if name not in fold(label):
        return False
    parts = filter(None, map(fold, _JOINT.split(label)))
    return f"\0{_JOINT.sub(chr(0), name)}\0" in f"\0{chr(0).join(parts)}\0" or name == fold(label)


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    """Users' patterns run in RE2, which never backtracks, so none can hang the lab. Raises ValueError."""
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    if "\\C" in pattern.replace("\\\\", ""):
        raise ValueError("\\C could cut a character in two; write . for it")
    try:
        return re2.compile(pattern, options)
    except (re2.error, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ValueError(f"{cause}; write it in RE2 syntax, with no lookaround or backreferences") from None
