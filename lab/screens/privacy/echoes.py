"""Finds a secret in text, whole or in part, however an app has echoed it.

Secrets are compared by their letters and digits alone, without case, so regrouping changes nothing.
"""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from urllib.parse import quote

from lab.screens.privacy.spans import Reading, Span, simplified

_SEED = 4  # The shortest piece that counts without an ellipsis beside it.
_LONG = 8  # From here on a piece counts even inside another word.
_MARKED = 5  # The shortest piece that counts if it has too few letters and digits for a seed.
_ENCODED = 12
_CUT = re.compile(r"\.\.\.|[•●∙*]+")
_LAST_TYPED = re.compile(r"(?<![•●∙*])[•●∙*]++([^\s•●∙*])(?=[,.)\"'”]*+(?!\S))")
_WORD_BEFORE = re.compile(r" ?([^\s.•●∙*\"'“‘(=:]+)")
_WORD_AFTER = re.compile(r" ?([^\s.•●∙*\"'”’),]{1,32})")
_BASE64_RUN = re.compile(r"[\w+/-]{4,}={0,2}", re.ASCII)
_URL_SAFE = str.maketrans("-_", "+/")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())

# Test passwords are built from these. Hiding the label "Password" would only tell readers how one begins.
_SCREEN_WORDS = re.compile(
    r"(?:pass(?:word|code|phrase)?|secret|test(?:ing|er)?|demo|user(?:name)?|admin|log(?:in)?|sign(?:in)?"
    r"|welcome|hello|account|settings?|e?mail|example|com|apple|i?phone|simulator|token|key|code|word"
    r"|correct|battery|change|open|home|search|security|private|super|live|my|new|the|app|20[0-9]{2}$)+"
)


def skeleton(text: str) -> str:
    if text.isascii():
        return text.lower().encode().translate(None, _ASCII_MARKS).decode()
    return _NOT_ALPHANUMERIC.sub("", text.casefold())


class Echoes:
    """Every recognisable form of one secret."""

    def __init__(self, name: str, value: str) -> None:
        self.name = name
        self._value = simplified(value).strip() or value
        self.bones = skeleton(self._value)
        quoted = quote(value, safe="", errors="surrogatepass")
        self._literal = re.compile(f"{re.escape(self._value)}|{re.escape(quoted)}", re.I)
        self._lead_backwards = _spaced(_marks_at_start(self._value)[::-1])
        self._tail = _spaced(_marks_at_start(self._value[::-1])[::-1])
        self._places: dict[str, list[int]] = defaultdict(list)
        for place in range(len(self.bones) - _SEED + 1):
            self._places[self.bones[place : place + _SEED]].append(place)
        self._encoded = _encoded_pieces(value.encode(errors="surrogatepass"))
        self._encoded_sizes = {len(piece) for piece in self._encoded}

    def seeds(self) -> set[str]:
        """A text without escapes or cut marks holds no echo unless its skeleton holds one of these."""
        encoded = {skeleton(piece)[:_SEED] for piece in self._encoded}
        ends = {skeleton(self._value[:_MARKED]), skeleton(self._value[-_MARKED:])}
        return set(self._places) | encoded | {end[:_SEED] for end in ends} | {self.bones[:_SEED]}

    def find(self, text: str, *, authored: bool) -> Iterator[Span]:
        """In authored text, ordinary words that merely occur in the secret are left alone."""
        bones = _skeleton_of(text)
        found = [*self._whole(text, bones), *self._pieces(text, bones, authored), *self._encodings(text)]
        if not authored:
            found += self._beside_cuts(text)
            found += _marked_prefixes(text, self._value)
            suffixes = _marked_prefixes(text[::-1], self._value[::-1])
            found += ((len(text) - end, len(text) - start) for start, end in suffixes)
        for start, end in found:
            yield Span(start, end, "secret", self.name)

    def _whole(self, text: str, bones: Reading) -> Iterator[tuple[int, int]]:
        # Short secrets must stand alone, or "cat" would be hidden in "Location".
        anywhere = len(self._value) >= (6 if self._value.isalpha() else _SEED)
        for match in self._literal.finditer(text):
            if anywhere or (_is_edge(text, match.start()) and _is_edge(text, match.end())):
                yield match.span()
        if self.bones and (len(self.bones) >= _SEED or self._value.isalnum()):
            for match in re.finditer(re.escape(self.bones), bones.text):
                start, end = bones.starts[match.start()], bones.ends[match.end() - 1]
                if len(self.bones) >= _LONG or (_is_edge(text, start) and _is_edge(text, end)):
                    yield self._with_marks(text, start, end)

    def _pieces(self, text: str, bones: Reading, authored: bool) -> Iterator[tuple[int, int]]:
        first = judged = 0
        while first <= len(bones.text) - _SEED:
            places = self._places.get(bones.text[first : first + _SEED])
            if not places:
                first += 1
                continue
            stop = first + max(self._shared(bones.text, first, place) for place in places[:8])
            if stop > judged and (piece := self._telling_part(text, bones, first, stop, authored)):
                yield self._with_marks(text, *piece)
            judged = max(judged, stop)
            first = max(first + 1, stop - _LONG)

    def _shared(self, bones: str, first: int, place: int) -> int:
        size, most = _SEED, min(len(bones) - first, len(self.bones) - place)
        while size < most and bones[first + size] == self.bones[place + size]:
            size += 1
        return size

    def _telling_part(
        self, text: str, bones: Reading, first: int, stop: int, authored: bool
    ) -> tuple[int, int] | None:
        """The part of a shared stretch that says something of the secret, if any does."""
        opens = (at for at in range(first, stop) if _is_edge(text, bones.starts[at]))
        closes = (at for at in range(stop, first, -1) if _is_edge(text, bones.ends[at - 1]))
        left, right = next(opens, stop), next(closes, first)
        # The match may run on by chance into the first letters of the words around it.
        if first < left < min(right, first + _SEED) and text[bones.ends[left - 1]].isspace():
            first = left
        if max(left, stop - _SEED) < right < stop and text[bones.starts[right] - 1].isspace():
            stop = right
        piece = bones.text[first:stop]
        start, end = bones.starts[first], bones.ends[stop - 1]
        cut = _CUT.match(text, end) or text.endswith(("...", "•", "*"), 0, start)
        shortest = _LONG if authored else _SEED if (left, right) == (first, stop) else 6
        if cut and len(piece) >= shortest and not _is_ordinary(piece):
            return start, end
        words = bones.text[left:right]
        if _is_ordinary(words) or (authored and words.isalpha() and len(words) >= _SEED):
            # Only a long stretch, or one that goes well past the words, is more than coincidence.
            long = len(words) >= 2 * _LONG
            return (start, end) if long or len(piece) - len(words) >= _SEED else None
        if len(piece) >= _LONG and not _is_ordinary(piece):
            return start, end
        at_an_end = self.bones.startswith(words) or self.bones.endswith(words)
        shortest = _SEED if at_an_end and not authored else 6
        if len(words) >= shortest and not (authored and words.isdigit()):
            return bones.starts[left], bones.ends[right - 1]
        return None

    def _beside_cuts(self, text: str) -> Iterator[tuple[int, int]]:
        """A few characters beside an ellipsis or bullets, and the last one typed into a secure field."""
        value = self._value.casefold()
        for match in _LAST_TYPED.finditer(text):
            if match[1].casefold() in value:
                yield match.span()
        for cut in _CUT.finditer(text):
            before = _WORD_BEFORE.match(text[max(cut.start() - 32, 0) : cut.start()][::-1])
            if before and _telling(word := before[1][::-1].casefold(), cut[0]) and value.startswith(word):
                yield cut.start() - before.end(), cut.start() - before.start(1)
            after = _WORD_AFTER.match(text, cut.end())
            if after and _telling(word := after[1].casefold(), cut[0]) and value.endswith(word):
                yield after.span(1)

    def _encodings(self, text: str) -> Iterator[tuple[int, int]]:
        for match in _BASE64_RUN.finditer(text):
            run = match[0].translate(_URL_SAFE)
            if any(
                run[at : at + size] in self._encoded
                for size in self._encoded_sizes
                for at in range(len(run) - size + 1)
            ):
                yield match.span()

    def _with_marks(self, text: str, start: int, end: int) -> tuple[int, int]:
        """Take in the secret's own punctuation at either end, even if it is spaced out."""
        if lead := self._lead_backwards.match(text[max(start - 64, 0) : start][::-1]):
            start -= lead.end()
        if tail := self._tail.match(text, end):
            end = tail.end()
        return start, end


def _marked_prefixes(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Beginnings like "$k%_s2", which the skeleton is too short to tell."""
    if len(value) > _MARKED and len(skeleton(value[:_MARKED])) < _SEED:
        for match in re.finditer(re.escape(value[:_MARKED]), text, re.I):
            size = _MARKED
            while size < min(len(value), 4 * _LONG) and text.startswith(value[size], match.start() + size):
                size += 1
            yield match.start(), match.start() + size


def _marks_at_start(value: str) -> str:
    return "".join(takewhile(lambda character: not character.isalnum(), value))


def _spaced(marks: str) -> re.Pattern[str]:
    return re.compile("".join(f"[ -]?{re.escape(mark)}" for mark in marks if not mark.isspace()))


def _is_ordinary(bones: str) -> bool:
    return len(bones) < 2 * _LONG and _SCREEN_WORDS.fullmatch(bones) is not None


def _telling(word: str, cut: str) -> bool:
    return (len(word) > 1 or (len(cut) > 1 and cut != "...")) and not _is_ordinary(word)


def _skeleton_of(text: str) -> Reading:
    kept = [(at, bone) for at, letter in enumerate(text) for bone in letter.casefold() if bone.isalnum()]
    return Reading("".join(bone for _, bone in kept), [at for at, _ in kept], [at + 1 for at, _ in kept])


def _is_edge(text: str, at: int) -> bool:
    """Whether a word or a number begins or ends here."""
    if at in (0, len(text)):
        return True
    before, after = text[at - 1], text[at]
    if not (before.isalnum() and after.isalnum()):
        return True
    return before.isdigit() != after.isdigit() or max(before, after) >= "\u2e80"


def _encoded_pieces(value: bytes) -> set[str]:
    """Stretches of the value's hex and base64 forms, wherever in a longer message it starts."""
    forms = [value.hex(), value.hex().upper()]
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + value).decode()
        forms.append(encoded[(0, 2, 3)[offset] : (offset + len(value)) * 4 // 3])
    pieces = {base64.b64encode(value).decode()} if len(value) < 6 else set()
    for form in forms:
        size = min(len(form), 2 * _ENCODED if form in forms[:2] else _ENCODED)
        if size >= 6:
            pieces.update(form[at : at + size] for at in range(len(form) - size + 1))
    return pieces
