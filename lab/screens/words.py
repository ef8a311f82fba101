"""Finds a target's words anywhere in a page source. Acting is strict about what matches; this is generous."""

import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from lab.screens.chrome import find_chrome
from lab.screens.element import INPUT_ROLES, Element
from lab.screens.matching import Ambiguous, NoMatch, choose, find_all, is_placed
from lab.screens.nodes import ROLE_OF_TYPE, is_scroll_bar
from lab.screens.rules import found_in, matching, objection
from lab.screens.screen import Screen
from lab.screens.targets import Target
from lab.screens.text import fold
from lab.screens.tree import Node

_UNSPACED = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "HALFWIDTH")  # Besides the wide scripts.


class Mention(NamedTuple):
    node: Node
    element: Element | None  # None for what a screen leaves out, such as text behind a popover.


@lru_cache(maxsize=4096)
def caseless(text: str) -> str:
    return unicodedata.normalize("NFKC", fold(text)).casefold().replace("i\u0307", "i").replace("\u0131", "i")


def has_words(text: str, words: str) -> bool:
    """Returns whether they occur in any case and, in a script with spaces, not inside longer words."""
    text, words, at = caseless(text), caseless(words), -1
    while (at := text.find(words, at + 1)) >= 0:
        end = at + len(words)
        if not (
            _run_together(text[at - 1 : at], words[:1]) or _run_together(words[-1:], text[end : end + 1])
        ):
            return True
    return False


def as_typed(text: str) -> str:
    """Returns what is left of a text whatever a field does to its case and punctuation."""
    return "".join(filter(str.isalnum, caseless(text)))


def find_mention(screen: Screen, target: Target, typed: Collection[str] = ()) -> Mention | None:
    """Returns something that could be the target. A field's value is passed over if it is among `typed`."""
    nodes = screen.tree.nodes
    for element in find_all(screen, target):
        return Mention(nodes[element.index], element)
    if target.ref or target.at:
        return None
    if target.index is not None:  # Only counting tells, and what is out of view counts too.
        try:
            element = choose(screen, target)
            return Mention(nodes[element.index], element)
        except (NoMatch, Ambiguous) as miss:
            if miss.target == target:
                return None
    for element in matching(screen.offscreen, target):
        if is_placed(screen, target, element.index, element.rect):
            return Mention(nodes[element.index], element)
    keyboard = find_chrome(screen.tree).keyboard
    for node, text in _texts(screen, typed):
        if not _says(node, text, target) or is_scroll_bar(node):
            continue
        if keyboard and keyboard.host.holds(node.index) and node.type not in ("StaticText", "TextField"):
            continue  # A key, or a suggestion that echoes what was typed.
        line = [node, *screen.tree.around(node)]
        elements = [found for each in line if (found := screen.element_of(each.index))]
        elements = [each for each in elements if each.role not in ("list", "group")]
        if _fits(target, line, elements, screen) and is_placed(screen, target, node.index, node.rect):
            return Mention(node, elements[0] if elements else None)
    return None


def _run_together(left: str, right: str) -> bool:
    return bool(left and right) and all(map(_is_spaced_letter, (left, right)))


def _is_spaced_letter(char: str) -> bool:
    if char.isascii():
        return char.isalnum()
    wide = unicodedata.east_asian_width(char) == "W"
    return char.isalnum() and not (wide or unicodedata.name(char, "").startswith(_UNSPACED))


def _texts(screen: Screen, typed: Collection[str]) -> Iterator[tuple[Node, str]]:
    nodes = screen.tree.nodes[1:]  # The root's label is the app's name, which no screen shows.
    for node in nodes:
        echoes = ROLE_OF_TYPE.get(node.type) in INPUT_ROLES and as_typed(node.value) in typed
        texts = {node.label, node.name, node.placeholder, "" if echoes else node.value}
        yield from ((node, text) for text in texts if text)
    # A bold or linked word is a node of its own, beside the rest of its sentence.
    inline = (node for node in nodes if node.type in ("StaticText", "Link") and node.label)
    for _, siblings in groupby(inline, lambda node: node.parent):
        run: list[Node] = []
        for node in siblings:
            last = run[-1].rect if run else None
            beside = last and node.rect.y < last.bottom - 2 and last.y < node.rect.bottom - 2
            run = [*run[-7:], node] if beside else [node]
            if beside:
                yield from ((run[0], gap.join(each.label for each in run)) for gap in (" ", ""))


def _says(node: Node, text: str, target: Target) -> bool:
    words, exact = target.label, target.exact
    if target.contains or target.matches:
        loose = {"contains": caseless(target.contains), "matches": target.matches and f"(?i){target.matches}"}
        part = (text, target) if exact else (caseless(text), target.model_copy(update=loose))
        return found_in(*part) is not None or found_in(text, target) is not None
    if not words:
        return not node.visible  # What shows has been matched as an element.
    if exact:
        return fold(text) == fold(words)
    is_an_id = (
        text == node.name and text not in (node.label, node.value) and text.isascii() and " " not in text
    )
    return caseless(text) == caseless(words) if is_an_id else has_words(text, words)


def _fits(target: Target, line: list[Node], elements: list[Element], screen: Screen) -> bool:
    """Returns whether the first node, with those around it, may be what the target's other fields mean."""
    roles = {ROLE_OF_TYPE.get(each.type, "text" if each.type == "StaticText" else "") for each in line}
    if target.role and target.role not in roles | {each.role for each in elements}:
        return False
    rest = target.model_copy(update=dict.fromkeys(("label", "role", "contains", "matches"), ""))
    if elements:
        return any(not objection(each, rest) for each in elements)
    row = screen.tree.inside(next((each for each in line if each.type == "Cell"), line[-1]))
    return (
        (not target.id or any(fold(each.name) == fold(target.id) for each in line))
        and (target.value is None or fold(target.value) == fold(line[0].value))
        and all(any(has_words(each.label, text) for each in row) for text in target.row)
    )
