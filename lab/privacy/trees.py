"""Redacts a whole screen, and says which parts of its picture to mask."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from lab.privacy.cards import DATE_AND_CODE, LONGEST_CARD, passes_luhn
from lab.privacy.echoes import skeleton
from lab.privacy.redaction import Redactor
from lab.screens.geometry import Rect
from lab.screens.tree import Node, Tree

_NUMBER = re.compile(r"[\W_]*+(?:\d[\W_]*+){1,12}")
_ALPHANUMERIC = re.compile(r"[^\W_]")
_KEYPAD = "1234567890"
_MOST_DIGITS = LONGEST_CARD + DATE_AND_CODE  # More than this over several lines is a table.


class _Piece(NamedTuple):
    node: Node
    text: str


def redact_tree(tree: Tree, redactor: Redactor) -> tuple[Tree, list[Rect]]:
    """The tree as it may be stored, and the rectangles of the nodes whose text was hidden."""
    redacted = tree.map_text(redactor.text, overrides=_split_values(tree, redactor))
    if redacted is tree:
        return tree, []
    rects = (
        _drawn_in(tree, raw)
        for raw, node in zip(tree.nodes, redacted.nodes, strict=True)
        if raw is not node and _texts(raw) != _texts(node)
    )
    return redacted, list(dict.fromkeys(rect for rect in rects if rect.intersect(tree.root.rect)))


def _texts(node: Node) -> tuple[str, str, str, str]:
    return node.name, node.label, node.value, node.placeholder


def _drawn_in(tree: Tree, node: Node) -> Rect:
    """The visible flag clears nothing: iOS turns it off for text that still shows behind an alert."""
    while node.visible and not node.rect.area and node.parent >= 0:
        node = tree.nodes[node.parent]
    return node.rect


def _split_values(tree: Tree, redactor: Redactor) -> dict[int, dict[str, str]]:
    """By node, the texts that are part of a value spread over several nodes, and that value's token."""
    tokens: dict[int, dict[str, str]] = {}
    pieces = _pieces(tree)
    for chain in (*_chains_of_numbers(pieces), *_chains_of_secret_parts(pieces, redactor)):
        for parts, token in _values_across(chain, redactor):
            whole = skeleton("".join(part.text for part in parts))
            for part in parts:
                for index, text in _repeats(tree, part, whole):
                    tokens.setdefault(index, {})[text] = token
    return tokens


def _pieces(tree: Tree) -> list[_Piece]:
    """The innermost texts in reading order, without keys and without marks that only separate."""
    pieces: list[_Piece] = []
    for node in tree.nodes:
        text = node.value or node.label
        if text and node.type != "Key" and (text[0].isalnum() or _ALPHANUMERIC.search(text)):
            if pieces and node.index < pieces[-1].node.end:
                pieces.pop()
            pieces.append(_Piece(node, text))
    return pieces


def _chains_of_numbers(pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    for numeric, group in groupby(pieces, key=lambda piece: bool(_NUMBER.fullmatch(piece.text))):
        if numeric and len(chain := list(group)) > 1:
            if sum(len(skeleton(piece.text)) for piece in chain) <= _MOST_DIGITS:
                yield chain
            else:
                yield from _lines(chain)


def _chains_of_secret_parts(pieces: list[_Piece], redactor: Redactor) -> Iterator[list[_Piece]]:
    for secret, group in groupby(pieces, key=lambda piece: redactor.is_part_of_a_secret(piece.text)):
        if secret and len(chain := list(group)) > 1:
            yield chain


def _lines(chain: list[_Piece]) -> list[list[_Piece]]:
    lines = [[chain[0]]]
    for piece in chain[1:]:
        last = lines[-1][-1].node.rect
        if last.y <= piece.node.rect.center.y <= last.bottom:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return lines


def _values_across(chain: list[_Piece], redactor: Redactor) -> Iterator[tuple[list[_Piece], str]]:
    """Each hidden value that takes more than one piece to spell, with its token."""
    if len(chain) < 2:
        return
    ends = list(accumulate(len(piece.text) + 1 for piece in chain))
    for span in redactor.spans(" ".join(piece.text for piece in chain)):
        parts = chain[bisect_right(ends, span.start) : bisect_right(ends, span.end - 1) + 1]
        if len(parts) < 2:
            continue
        if span.kind == "secret":
            counts = "".join(part.text for part in parts) not in _KEYPAD or len(_lines(parts)) == 1
        else:
            # Four numbers side by side are common, so only typed ones get the benefit of a typing mistake.
            typed = parts[0].node.type == "TextField"
            counts = span.kind == "card" and (typed or passes_luhn(skeleton(span.value)))
        if counts:
            yield parts, redactor.token(span)


def _repeats(tree: Tree, part: _Piece, whole: str) -> Iterator[tuple[int, str]]:
    """The piece itself, and wherever its name or its wrappers say it again."""
    own = skeleton(part.text)
    index = part.node.index
    while index >= 0:
        for text in _texts(tree.nodes[index]):
            if own in (bones := skeleton(text)) and bones in whole:
                yield index, text
        index = tree.nodes[index].parent
