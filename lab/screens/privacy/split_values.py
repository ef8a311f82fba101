"""Finds the values that a screen spreads over several nodes, or names in another node."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby

from lab.screens.privacy.cards import DATE_AND_CODE, LONGEST_CARD, passes_luhn
from lab.screens.privacy.echoes import skeleton
from lab.screens.privacy.patterns import kind_named_by
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.spans import Span, simplified
from lab.screens.tree import Node, Tree

Value = tuple[list[Node], str]  # The nodes that spell it, and its token.

_NUMBER = re.compile(r"[\W_]*+(?:\d[\W_]*+){1,12}")
_DIGITS = re.compile(r"\d(?:[\s.-]{0,3}\d){0,8}(?<!\.\d\d)")
_DIGITS_OF = {"code": range(4, 9), "ssn": range(9, 10)}
_ALPHANUMERIC = re.compile(r"[^\W_]")
_KEYPAD = "1234567890"
_MOST_DIGITS = LONGEST_CARD + DATE_AND_CODE  # More than this over several lines is a table.


def split_values(tree: Tree, redactor: Redactor) -> dict[int, dict[str, str]]:
    """Returns, by node, the texts that are part of such a value, and that value's token."""
    pieces = _pieces(tree)
    chains = list(_chains_of_numbers(pieces))
    if redactor.has_secrets:
        chains += _runs(pieces, redactor.is_part_of_a_secret)
    values = [value for chain in chains for value in _values_across(chain, redactor)]
    tokens: dict[int, dict[str, str]] = {}
    for parts, token in (*_captioned(pieces, redactor), *values, *_split_addresses(pieces, redactor)):
        whole = skeleton("".join(map(_text, parts)))
        for part in parts:
            for index, text in _repeats(tree, part, whole):
                tokens.setdefault(index, {})[text] = token
    return tokens


def _text(piece: Node) -> str:
    return piece.value or piece.label


def _pieces(tree: Tree) -> list[Node]:
    """Returns the innermost nodes with text, in reading order, without keys and marks that only separate."""
    pieces: list[Node] = []
    for node in tree.nodes:
        text = node.value or node.label
        if text and node.type != "Key" and (text[0].isalnum() or _ALPHANUMERIC.search(text)):
            if pieces and node.index < pieces[-1].end:
                pieces.pop()
            pieces.append(node)
    return pieces


def _runs(pieces: list[Node], fits: Callable[[str], object]) -> Iterator[list[Node]]:
    """Yields each run of two or more neighbours whose texts all fit."""
    places = [place for place, piece in enumerate(pieces) if fits(piece.value or piece.label)]
    for _, group in groupby(enumerate(places), key=lambda pair: pair[1] - pair[0]):
        if len(run := [pieces[place] for _, place in group]) > 1:
            yield run


def _chains_of_numbers(pieces: list[Node]) -> Iterator[list[Node]]:
    for chain in _runs(pieces, _NUMBER.fullmatch):
        if sum(len(skeleton(_text(piece))) for piece in chain) <= _MOST_DIGITS:
            yield chain
        else:
            yield from (line for line in _lines(chain) if len(line) > 1)


def _lines(chain: list[Node]) -> list[list[Node]]:
    lines = [[chain[0]]]
    for piece in chain[1:]:
        last = lines[-1][-1].rect
        if last.y <= piece.rect.center.y <= last.bottom:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return lines


def _values_across(chain: list[Node], redactor: Redactor) -> Iterator[Value]:
    """Yields each card or secret that takes more than one piece to spell."""
    ends = list(accumulate(len(_text(piece)) + 1 for piece in chain))
    for span in redactor.spans(" ".join(map(_text, chain))):
        parts = chain[bisect_right(ends, span.start) : bisect_right(ends, span.end - 1) + 1]
        if len(parts) < 2:
            continue
        if span.kind == "secret":
            counts = "".join(map(_text, parts)) not in _KEYPAD or len(_lines(parts)) == 1
        else:
            # Four numbers side by side are common, so only typed ones get the benefit of a typing mistake.
            typed = parts[0].type == "TextField"
            counts = span.kind == "card" and (typed or passes_luhn(skeleton(span.value)))
        if counts:
            yield parts, redactor.token_of_shown(span, span.value)


def _captioned(pieces: list[Node], redactor: Redactor) -> Iterator[Value]:
    """Yields each code or social security number that stands under or beside a caption that names it."""
    places = [place for place, piece in enumerate(pieces) if _DIGITS.fullmatch(_text(piece))]
    if not places:
        return
    captions = {
        piece.index: named
        for piece in pieces
        for text in (piece.label, piece.placeholder, piece.value)
        if text and (named := kind_named_by(text)) and not redactor.reveals(named)
    }
    for run in _boxes(pieces, places) if captions else ():
        parts = pieces[run.start : run.stop]
        digits = skeleton(simplified("".join(map(_text, parts))))
        near = [pieces[run.start - 1]] if run.start else []
        for node in (parts[0], *near, *_above_and_left(parts, pieces)):
            if node.index in captions and len(digits) in _DIGITS_OF[kind := captions[node.index]]:
                shown = "".join(map(_text, parts))
                yield parts, redactor.token_of_shown(Span(0, 0, kind, digits), shown)
                break


def _boxes(pieces: list[Node], places: list[int]) -> Iterator[range]:
    """Yields the places of each number, with neighbours of up to four digits on one line taken as one."""
    start = places[0]
    for place, following in zip(places, [*places[1:], None], strict=True):
        pair = pieces[place : place + 2]
        is_joined = following == place + 1 and len(_lines(pair)) == 1
        if not (is_joined and max(len(_text(each)) for each in pair) <= 4):
            if place > start:  # They may also be the columns of a table.
                yield from (range(each, each + 1) for each in range(start, place + 1))
            yield range(start, place + 1)
            start = following or 0


def _above_and_left(parts: list[Node], pieces: list[Node]) -> Iterator[Node]:
    """Yields the nearest text above and the nearest to the left. Layout need not follow tree order."""
    box, right = parts[0].rect, parts[-1].rect.right
    others = [each for each in pieces if each.rect.area and not _DIGITS.fullmatch(_text(each))]
    above = [n for n in others if n.rect.center.y < box.y and n.rect.x < right and n.rect.right > box.x]
    left = [n for n in others if n.rect.center.x < box.x and n.rect.y <= box.center.y <= n.rect.bottom]
    if above:
        yield max(above, key=lambda node: node.rect.bottom)
    if left:
        yield max(left, key=lambda node: node.rect.right)


def _split_addresses(pieces: list[Node], redactor: Redactor) -> Iterator[Value]:
    """A web page that sets the letters searched for in bold gives "ada" and "@example.com" a node each."""
    for place in [place for place, piece in enumerate(pieces) if "@" in (piece.value or piece.label)]:
        first = last = place
        while first > max(place - 2, 0) and _runs_on(pieces[first - 1], pieces[first]):
            first -= 1
        while last < min(place + 2, len(pieces) - 1) and _runs_on(pieces[last], pieces[last + 1]):
            last += 1
        # iOS trims the spaces between such nodes, so a whole address is never joined to the word beside it.
        if first < last and redactor.text(_text(pieces[place])) == _text(pieces[place]):
            parts = pieces[first : last + 1]
            joined = "".join(map(_text, parts))
            for span in redactor.spans(joined):
                if (span.kind, span.start, span.end) == ("email", 0, len(joined)):
                    yield parts, redactor.token_of_shown(span, joined)


def _runs_on(one: Node, other: Node) -> bool:
    """Whether two texts touch, on one line."""
    level = one.type == other.type == "StaticText" and abs(one.rect.y - other.rect.y) <= 2
    return level and abs(one.rect.right - other.rect.x) <= 1


def _repeats(tree: Tree, part: Node, whole: str) -> Iterator[tuple[int, str]]:
    """Yields the piece itself, and wherever its name or its wrappers say it again."""
    own = skeleton(_text(part))
    for node in (part, *tree.around(part)):
        for text in node.texts:
            if own in (bones := skeleton(text)) and bones in whole:
                yield node.index, text
