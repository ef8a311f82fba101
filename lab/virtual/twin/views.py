"""A twin's screen as the phone serves it: the recorded tree and picture, with what has been typed since."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from lab.virtual.app import View
from lab.virtual.arguments import Arguments
from lab.virtual.draw.marks import Bitmap, Mark, Rect, Rule, Shade, Text
from lab.virtual.elements import TEXT_INPUTS, Box, Element, group
from lab.virtual.errors import InvalidArgument
from lab.virtual.twin.archive import Archive, damaged
from lab.virtual.twin.graph import FIELDS, NO_SCREEN, Screen

MOST_NODES, MOST_LEVELS = 50_000, 200
FARTHEST = 10_000_000
KEPT_SCREENS = 16
PAPER, INK, FAINT, TINT, LINE = "#ffffff", "#1c1c1e", "#8e8e93", "#0a6cff", "#d1d1d6"
_TOKEN = re.compile(r"\[[a-z]+:[^\]\s]{1,100}\]")
_KIND = re.compile(r"[A-Za-z]\w{0,60}", re.ASCII)


class Views:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._graph = archive, archive.graph
        self._recorded = lru_cache(KEPT_SCREENS)(self._read)

    def of(self, number: int, focus: str, typed: Mapping[str, str], spellings: Mapping[str, str]) -> View:
        """Returns the screen's view, with the texts in `typed` replacing those of the fields they name."""
        if number == NO_SCREEN:
            area = Box(0, 0, self._graph.width, self._graph.height)
            root = Element("Application", area, " ", children=[group("Window", area)])
            return View(root, (Rect(area, INK),), at_rest=True)
        screen, (root, png) = self._graph.screens[number], self._recorded(number)
        if typed or spellings:
            root = _with_hidden_values(root, spellings)
        nodes = list(root.walk()) if typed or focus else []
        fields = {
            zone.name: nodes[zone.node]
            for zone in screen.zones
            if zone.role in FIELDS and 0 <= zone.node < len(nodes)
        }
        marks: list[Mark] = [Bitmap(root.box, png)] if png else [*sketch(screen, root)]
        for name in (name for name in typed if name in fields):
            field = fields[name]
            text = "•" * len(typed[name]) if field.kind == "SecureTextField" else typed[name]
            field.value = text or field.placeholder
            marks += [Rect(field.box, PAPER), Text(field.box.inset(6), text[-200:], INK, 16)]
        return View(root, tuple(marks), fields.get(focus), at_rest=True)

    def _read(self, number: int) -> tuple[Element, bytes | None]:
        screen, nodes = self._graph.screens[number], list[Element]()
        tree = self._archive.tree(number)
        try:
            root = _element(tree, 0, nodes)
        except InvalidArgument as error:
            raise damaged(f"tree {number} is not a page source ({error})") from None
        longest = max(self._graph.width, self._graph.height)
        if not 0 < min(root.box[2:]) <= max(root.box[2:]) <= longest:
            root.box = Box(0, 0, self._graph.width, self._graph.height)
        for zone in screen.zones:
            if zone.role in (*FIELDS, "slider", "picker") and 0 <= zone.node < len(nodes):
                nodes[zone.node].key = f"/{zone.name}"  # A client's handle on it outlives this screen.
        return root, self._archive.picture(number) if screen.picture else None


def sketch(screen: Screen, root: Element) -> Iterator[Mark]:
    """Draws a screen from its tree, for when its picture was not kept."""
    yield Rect(root.box, PAPER)
    nodes = list(root.walk())
    if screen.alert:
        yield Shade(root.box)
        yield from (
            Rect(each.box, PAPER, 14) for each in root.find("Alert", "Sheet") if _inside(each.box, root)
        )
    for zone in reversed(screen.zones):
        if not _inside(zone.box, root) or zone.role in ("list", "group"):
            continue
        if zone.role in ("keyboard", "image", *FIELDS):
            yield Rect(zone.box, "#eeeef0", 6)
        elif zone.control:
            yield Rule(zone.box._replace(y=zone.box.bottom - 1, height=1), LINE)
        if 0 <= zone.node < len(nodes) and zone.role != "image":
            node = nodes[zone.node]
            text = (node.value if node.kind in TEXT_INPUTS else node.label or node.value) or ""
            colour = FAINT if text == node.placeholder else TINT if zone.role in ("button", "link") else INK
            size = max(8, min(15, zone.box.height - 4, 2 * zone.box.width // max(len(text), 1)))
            if text.isprintable():
                yield Text(zone.box.inset(6 if zone.role in FIELDS else 0), text[:200], colour, size)


def _inside(box: Box, root: Element) -> bool:
    """Whether the box is within one screen of the display, as a row that is partly scrolled away is."""
    return min(box.width, box.height) > 0 and root.box.inset(-root.box.width, -root.box.height).contains(box)


def _element(given: object, depth: int, nodes: list[Element]) -> Element:
    node = Arguments(given, "A node")
    if depth > MOST_LEVELS or len(nodes) >= MOST_NODES or not _KIND.fullmatch(node.text("type")):
        raise InvalidArgument(
            f"It needs plain types, and at most {MOST_NODES:,} nodes in {MOST_LEVELS} levels."
        )
    rect, name, label = node.nested("rect"), node.text("name", ""), node.text("label", "")
    element = Element(
        node.text("type"),
        Box(*(round(rect.number(side, low=-FARTHEST, high=FARTHEST)) for side in Box._fields)),
        label=label or None,
        identifier=None if name == label else name or None,
        value=node.text("value", "") or None,
        placeholder=node.text("placeholderValue", "") or None,
        enabled=node.text("isEnabled") == "1",
        visible=node.text("isVisible") == "1",
        accessible=node.text("isAccessible") == "1",
        traits=node.text("traits", ""),
    )
    nodes.append(element)
    element.children = [_element(child, depth + 1, nodes) for child in node.get("children", list, [])]
    return element


def _with_hidden_values(element: Element, spellings: Mapping[str, str]) -> Element:
    """Returns a copy, with each token that the client has spelt out replaced by its value."""

    def spelt(text: str | None) -> str | None:
        return (
            _TOKEN.sub(lambda token: spellings.get(token[0], token[0]), text)
            if text and "[" in text
            else text
        )

    return replace(
        element,
        label=spelt(element.label),
        identifier=spelt(element.identifier),
        value=spelt(element.value),
        placeholder=spelt(element.placeholder),
        children=[_with_hidden_values(child, spellings) for child in element.children],
    )
