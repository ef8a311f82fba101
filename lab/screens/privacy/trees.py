"""Redacts a whole screen, and says which parts of its picture to mask."""

from collections import ChainMap

from lab.screens.geometry import Rect
from lab.screens.privacy.echoes import skeleton
from lab.screens.privacy.patterns import NAMED_KINDS
from lab.screens.privacy.redaction import Redactor
from lab.screens.privacy.split_values import split_values
from lab.screens.springboard import banners_in
from lab.screens.tree import Node, Tree

_KNOWN_BY_ITS_NAME = (*NAMED_KINDS, "key")
LARGEST_ICON = 64  # Points. An icon on the home screen has 60 or 64.


def redact_tree(tree: Tree, redactor: Redactor) -> tuple[Tree, list[Rect]]:
    """Returns the tree as it may be stored, and the rectangles of the nodes whose text was hidden."""
    texts = tree.texts()
    hidden = {text: new for text in texts if (new := redactor.text(text)) != text}
    split = split_values(tree, redactor)
    captioned = {
        text: token for each in split.values() for text, token in each.items() if _is_code(text, token)
    }
    hidden = captioned | _bare_repeats(texts, hidden, redactor) | hidden
    for banner in banners_in(tree) if redactor.real_data else ():  # It is somebody's message.
        for node in (banner, *tree.inside(banner)):
            hidden |= {text: "Notification" for text in (node.label, node.value) if text}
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


def pictures_in(tree: Tree) -> list[Rect]:
    """Returns the frames of the images larger than an icon, of whose content the tree says nothing."""
    images = (node for node in tree.nodes if node.type in ("Image", "Map") or "Image" in node.traits)
    large = (node.rect for node in images if max(node.rect.width, node.rect.height) > LARGEST_ICON)
    return [rect for rect in large if rect.intersect(tree.root.rect)]


def _is_code(text: str, token: str) -> bool:
    """Whether the text is all of a captioned number, and so is hidden wherever else the screen shows it."""
    return len(text) > 4 and token.startswith(tuple(f"[{kind}:" for kind in NAMED_KINDS))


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
