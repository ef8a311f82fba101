"""Makes text from a screen, a file or a model inert in a terminal."""

_CONTROLS = (
    *range(0x20),  # C0, with the escape that starts every ANSI sequence.
    *range(0x7F, 0xA0),  # Delete and C1.
    0x061C,  # From here: marks that reorder text, break a line or cannot be seen.
    0x200B,
    0x200E,
    0x200F,
    *range(0x2028, 0x202F),
    *range(0x2060, 0x2070),
    0xFEFF,
    *range(0xD800, 0xE000),  # Half a surrogate pair cannot be printed at all.
    *range(0xE0000, 0xE0080),
)
_ONE_LINE = {code: chr(code).encode("unicode_escape").decode() for code in _CONTROLS}
_MANY_LINES = {**_ONE_LINE, ord("\n"): "\n"}


def plain(s: str, *, lines: bool = False) -> str:
    """Spell out each control character (`\\x1b`), so the reader sees it and the terminal does not obey it."""
    if s.isprintable():
        return s
    if lines:
        return s.replace("\r\n", "\n").translate(_MANY_LINES)
    return s.translate(_ONE_LINE)
