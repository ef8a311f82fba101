"""Redacts a whole screen, and says which parts of its picture to mask."""

from collections import ChainMap

from lab.screens.geometry import Rect
from lab.screens.privacy.echoes import skeleton
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.split_values import split_values
from lab.screens.tree import Node, Tree

_KNOWN_BY_ITS_NAME = ("code", "ssn", "key")


def redact_tree(tree: Tree, redactor: Redactor) -> tuple[Tree, list[Rect]]:
    """The tree as it may be stored, and the rectangles of the nodes whose text was hidden."""
    texts = tree.texts()
    hidden = {text: new for text in texts if (new := redactor.text(text)) != text}
    hidden = _bare_repeats(texts, hidden, redactor) | hidden
    split = split_values(tree, redactor)
    copies = {}
    for node in tree.nodes if hidden or split else ():
        if node.index in split:
            copies[node.index] = node.reworded(ChainMap(split[node.index], hidden))
        elif (
            node.label in hidden or node.name in hidden or node.value in hidden or node.placeholder in hidden
        ):
            copies[node.index] = node.reworded(hidden)
    rects = dict.fromkeys(_drawn_in(tree, tree.nodes[index]) for index in copies)
    return tree.with_nodes(copies), [rect for rect in rects if rect.intersect(tree.root.rect)]


def _bare_repeats(texts: set[str], hidden: dict[str, str], redactor: Redactor) -> dict[str, str]:
    """A row labelled "Verification code, 482913" also holds the text "482913", which alone names nothing."""
    named = [text for text, new in hidden.items() if any(f"[{kind}:" in new for kind in _KNOWN_BY_ITS_NAME)]
    spans = [span for text in named for span in redactor.spans(text) if span.kind in _KNOWN_BY_ITS_NAME]
    tokens = {skeleton(span.value): redactor.token(span) for span in spans}
    return {text: tokens[bones] for text in texts if (bones := skeleton(text)) in tokens} if tokens else {}


def _drawn_in(tree: Tree, node: Node) -> Rect:
    """The visible flag clears nothing: iOS turns it off for text that still shows behind an alert."""
    while node.visible and not node.rect.area and node.parent >= 0:
        node = tree.nodes[node.parent]
    return node.rect
