"""Stretches of text to hide, and the cleaned-up readings of a text in which they are looked for."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    value: str  # The one spelling that all ways of writing it share. For a secret, its name.


class Reading(NamedTuple):
    """A rewritten text that remembers where each of its characters came from."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    def locate(self, span: Span) -> Span:
        return Span(self.starts[span.start], self.ends[span.end - 1], span.kind, span.value)


_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_ESCAPE = re.compile(
    r"%(?:25){0,2}(?:[0-7][0-9A-Fa-f]|[C-Fc-f][0-9A-Fa-f](?:%[89ABab][0-9A-Fa-f]){1,3})"
    r"|\\u[Dd][89ABab][0-9A-Fa-f]{2}\\u[0-9A-Fa-f]{4}|\\u[0-9A-Fa-f]{4}|\\[nrt]"
    r"|\\x[C-Fc-f][0-9A-Fa-f](?:\\x[89ABab][0-9A-Fa-f]){1,3}|\\x[0-9A-Fa-f]{2}"
    r"|&(?:#[0-9]{1,7}|#[Xx][0-9A-Fa-f]{1,6}|[a-z]{2,8});"
)


def readings(text: str) -> Iterator[Reading]:
    """The text in plain characters, then with URL, JSON and HTML escapes undone if it has any.

    Both are searched, since "100%4111..." only looks like an escape.
    """
    if text.isascii():
        yield Reading(text, range(len(text)), range(1, len(text) + 1))
    else:
        yield _read(text, {})
    if escapes := {match.start(): match[0] for match in _ESCAPE.finditer(text)}:
        yield _read(text, escapes)


def simplified(text: str) -> str:
    return text if text.isascii() else _NOT_ASCII.sub(lambda match: _simple(match[0]), text)


def _read(text: str, escapes: dict[int, str]) -> Reading:
    pieces: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    start = 0
    while start < len(text):
        escape = escapes.get(start)
        piece = simplified(_unescaped(escape)) if escape else _simple(text[start])
        end = start + (len(escape) if escape else 1)
        pieces.append(piece)
        starts += [start] * len(piece)
        ends += [end] * len(piece)
        start = end
    return Reading("".join(pieces), starts, ends)


def _unescaped(escape: str) -> str:
    if escape[0] == "%":
        return unquote("%" + escape[-2:] if escape.startswith("%25") else escape)
    if escape[0] == "&":
        return html.unescape(escape)
    if escape.count("\\x") > 1:  # The bytes of one character, as Python prints them.
        return unquote(escape.replace("\\x", "%"))
    halves = escape.encode().decode("unicode_escape")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(maxsize=8192)
def _simple(character: str) -> str:
    """Invisible characters go; wide, accented and foreign-digit forms become their plain parts."""
    category = unicodedata.category(character)
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "Pd":
        return "-"
    if category == "Cs":
        return "\ufffd"
    return unicodedata.normalize("NFKD", character)
