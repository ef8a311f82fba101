"""Reads labels, identifiers and icon names against the lists in words.toml."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

# Each character of a script that is written without spaces, or with endings attached, counts as a word.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963])+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_IGNORED = re.compile("[\u0300-\u036f\u064b-\u065f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff'’]")
_SHORTEST_STEM = 4
_LONGEST_TEXT = 2000


class Term(NamedTuple):
    text: str
    meaning: str  # A table of words.toml, or "" for a word that is in none.


class _Lists(NamedTuple):
    phrases: dict[tuple[str, ...], Term]
    stems: dict[str, Term]
    longest_from: dict[str, int]  # By first word.


@lru_cache(maxsize=4096)
def terms(text: str) -> tuple[Term, ...]:
    """The text's words and known phrases, in order. The longest phrase wins."""
    lists = _lists()
    words = _words(_CAMEL_HUMP.sub(" ", text[:_LONGEST_TEXT]))
    found: list[Term] = []
    at = 0
    while at < len(words):
        for size in range(lists.longest_from.get(words[at], 0), 0, -1):
            if term := lists.phrases.get(words[at : at + size]):
                break
        else:
            size, term = 1, _by_stem(words[at], lists)
        found.append(term)
        at += size
    if len(text) > _LONGEST_TEXT:
        found.append(Term("", ""))
    return tuple(found)


def _words(text: str) -> tuple[str, ...]:
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("ı", "i")
    return tuple(_WORD.findall(unicodedata.normalize("NFC", bare)))


def _by_stem(word: str, lists: _Lists) -> Term:
    for size in range(min(len(word), 16), _SHORTEST_STEM - 1, -1):
        if term := lists.stems.get(word[:size]):
            return term
    return Term(word, "")


@cache
def _lists() -> _Lists:
    import tomllib

    lists = _Lists({}, {}, {})
    for meaning, languages in tomllib.loads(
        Path(__file__).with_name("words.toml").read_text("utf-8")
    ).items():
        for entry in ",".join(languages.values()).split(","):
            term, words = Term(entry.strip().rstrip("*"), meaning), _words(entry)
            # The risky tables come first, so they keep a word that two languages share.
            if entry.endswith("*"):
                lists.stems.setdefault(words[0], term)
            else:
                lists.phrases.setdefault(words, term)
                lists.longest_from[words[0]] = max(len(words), lists.longest_from.get(words[0], 0))
    return lists
