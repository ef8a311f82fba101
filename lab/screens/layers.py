"""What lies over what. From the top: the keyboard, a modal, floating views and bars, pinned headers, content.

The rest of the package asks this model what can be seen, where a drag can go and where a touch lands.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lab.screens.chrome import BARS, find_chrome
from lab.screens.geometry import Rect, bounds
from lab.screens.modals import find_modal
from lab.screens.nodes import ROLE_OF_TYPE, SCROLLERS, content_of, is_content, is_hidden_page
from lab.screens.tree import Node, Tree

_ROWS = ("Cell", "Button")
_PADDING = 24  # Points between a floating view's edge and its content, at most.
_TALLEST_HEADER = 160
_MOST_HEADERS = 16
_MOST_SCROLLERS = 64
_MOST_SIBLINGS = 32  # What floats comes last among its siblings.


class Cover(NamedTuple):
    rect: Rect
    certain: bool = True  # If not, it may let touches through, and is avoided only where there is room.


class Layers:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        chrome = find_chrome(tree)
        self.keyboard, self.alert, self.modal = chrome.keyboard, chrome.alert, find_modal(tree)
        self.behind = [self.modal.behind] if self.modal else []
        webs = [node for node in tree.nodes if node.type == "WebView" and is_hidden_page(tree, node)]
        self.behind += [range(web.index, web.end) for web in webs[-_MOST_SIBLINGS:]]
        if self.alert:  # It is in front of any other modal, unless that is its own popover.
            self.behind = []
            if self.modal and not (
                self.modal.kind == "popover" and self.modal.panel.intersect(self.alert.rect)
            ):
                self.modal = None
        self.bars = [bar for bar in chrome.bars if not self.is_behind(bar.node.index)]
        self._headers: dict[int, list[Node]] = {}
        self._over_scroller: dict[int, list[Rect]] = {}

    def is_behind(self, index: int) -> bool:
        """Says whether a modal keeps all touches from that node."""
        if self.modal and index in self.modal.behind and not self.alert:
            node = self._tree.nodes[index]
            beside = node.visible and not node.rect.intersect(self.modal.backdrop.rect)
            return not (beside and node.rect.intersect(self._tree.root.rect))
        return any(index in nodes for nodes in self.behind)

    def is_on_a_floating_bar(self, node: Node) -> bool:
        """Says whether a node is on a floating toolbar, where iOS 27 marks most buttons invisible."""
        return any(bar.body is not bar.node and bar.body.holds(node.index) for bar in self.bars)

    def clear_of_bars(self, scroller: Node, area: Rect) -> Rect | None:
        """Returns the part of a scroller in which content is in view. What is beyond a bar is not."""
        top, bottom = area.y, area.bottom
        for bar in self.bars:
            over = bar.body.rect.intersect(area)
            if not over or over.width < area.width / 2:
                continue
            scrolls_along = scroller.holds(bar.node.index) and bar.node.type == "Toolbar"
            if bar.page.holds(scroller.index) and not (bar.node.holds(scroller.index) or scrolls_along):
                top, bottom = (max(top, over.bottom), bottom) if bar.at_top else (top, min(bottom, over.y))
        return Rect(area.x, top, area.width, bottom - top) if top < bottom else None

    def enter(self, scroller: Node, in_view: Rect) -> Rect:
        """Returns the uncovered part of a scroller. Call it before asking about the scroller's content."""
        if len(self._headers) >= _MOST_SCROLLERS:
            return in_view
        self._headers[scroller.index] = headers = self._pinned_headers(scroller, in_view)
        covers = [header.rect for header in headers] + [cover.rect for cover in self.over(scroller, in_view)]
        self._over_scroller[scroller.index] = covers
        area = in_view
        for cover in covers:
            over = cover.intersect(area)
            if over and over.width >= area.width / 2:
                above, below = over.y - area.y, area.bottom - over.bottom
                if max(above, below) >= in_view.height / 3:
                    area = Rect(
                        area.x, area.y if above > below else over.bottom, area.width, max(above, below)
                    )
        return area

    def floats_over(self, scroller: int, rect: Rect) -> bool:
        """Says whether something that stays put while the scroller moves lies over the middle of a frame."""
        return any(cover.contains(rect.center) for cover in self._over_scroller.get(scroller, ()))

    def over(self, node: Node, area: Rect) -> list[Cover]:
        """Returns the keyboard, bars, headers and views that lie over that part of a node."""
        covers = []
        if self.keyboard and self.keyboard.holds(node.index):
            return []
        if self.keyboard:
            covers.append(Cover(self.keyboard.rect))
        if not self.alert:
            for bar in self.bars:
                later = bar.node.index > node.index
                related = bar.node.holds(node.index) or node.holds(bar.node.index)
                if (later or bar.page.holds(node.index)) and not related:
                    covers.append(Cover(bar.body.rect, later))
            covers += self._views_over(node, area)
        return [cover for cover in covers if cover.rect.intersect(area)]

    def raised_in(self, node: Node) -> Node | None:
        """Returns the page or list that a node lies over as part of its bar or pinned header."""
        for bar in self.bars:
            if bar.node.holds(node.index):
                return bar.page
        for outer in self._tree.around(node):
            headers = self._headers.get(outer.index, ())
            if any(_is_on(node, header) for header in headers):
                return outer
        return None

    def _views_over(self, node: Node, area: Rect) -> Iterator[Cover]:
        """Yields the headers and later views over a node. A view is certain only near what it shows."""
        around = list(self._tree.around(node))
        scroller = next((outer for outer in around if outer.type in SCROLLERS), None)
        # A web page's wrappers have frames that mean little, and it marks what is covered itself.
        settled = next((outer for outer in reversed(around) if outer.type == "WebView"), self.raised_in(node))
        for inner, outer in zip((node, *around), around, strict=False):
            if settled and settled.holds(outer.index):
                continue
            yield from (Cover(header.rect) for header in self._headers.get(outer.index, ()))
            for view, content in self._later_views(outer, inner.end, area):
                if is_content(view) and node.type not in SCROLLERS:
                    continue  # It is an element, and `find_hit` knows which of those take touches.
                yield Cover(view.rect, certain=False)
                # Views that move together may be layers of one control, such as its background and its face.
                apart = (
                    not scroller.holds(view.index)
                    if scroller
                    else not (view.is_leaf or node.rect.encloses(view.rect))
                )
                body = content.grown(_PADDING).intersect(view.rect)
                if body and apart and node.type in ROLE_OF_TYPE:
                    yield Cover(body)

    def _later_views(self, parent: Node, start: int, area: Rect) -> Iterator[tuple[Node, Rect]]:
        """Yields each view from `start` on that overlaps the area, with the frame of what it shows."""
        tree, on_it = self._tree, list[Rect]()
        for view in islice(tree.children_from_last(parent, start, parent.end), _MOST_SIBLINGS):
            if view.type in BARS or (self.keyboard and self.keyboard.holds(view.index)):
                continue
            if view.rect.area > 0.6 * tree.root.rect.area or not view.rect.area:
                if view.type not in SCROLLERS and (view.rect.intersect(area) or not view.rect.area):
                    yield from self._later_views(view, view.index + 1, area)
                continue
            if view.rect.intersect(area):
                content = [each.rect for each in content_of(tree, view)]
                if view.is_leaf and view.type == "Other":  # SwiftUI lists a background before what is on it.
                    content += [rect for rect in on_it if view.rect.encloses(rect)]
                if content:
                    yield view, bounds(content)
            if view.visible and is_content(view):
                on_it.append(view.rect)

    def _pinned_headers(self, scroller: Node, area: Rect) -> list[Node]:
        """Returns the headers and footers that rows pass beneath, whether they come before or after them."""
        tree = self._tree
        if scroller.type == "WebView" or any(outer.type == "WebView" for outer in tree.around(scroller)):
            return []
        inside, wide = tree.inside(scroller), area.width / 2
        headers: list[Node] = []
        for node in [
            node for node in inside if node.visible and (node.rect[2] >= wide or "Header" in node.traits)
        ]:
            in_the_last = headers and headers[-1].holds(node.index)
            if len(headers) < _MOST_HEADERS and not in_the_last and self._is_header(node, scroller, area):
                headers.append(node)
        rows = [node for node in inside if node.type in _ROWS] if headers else []
        rows = [row for row in rows if _is_row(row, area) and row.rect.intersect(area)]
        return [header for header in headers if any(_passes_beneath(row, header) for row in rows)]

    def _is_header(self, node: Node, scroller: Node, area: Rect) -> bool:
        """Says whether a strip with no rows has the Header trait, or is among cells or at the very top."""
        if node.rect.height > _TALLEST_HEADER or not node.rect.intersect(area):
            return False
        content = list(content_of(self._tree, node))
        if not content or any(
            each is not node and _is_row(each, area) and each.type in _ROWS for each in content
        ):
            return False
        among_cells = scroller.type != "ScrollView" and node.parent == scroller.index
        placed = node.type in ("Other", "StaticText") and (among_cells or abs(node.rect.y - area.y) <= 1)
        return placed or any("Header" in each.traits for each in content)


def _is_row(node: Node, area: Rect) -> bool:
    return node.type == "Cell" or node.rect.width >= area.width / 2


def _is_on(node: Node, header: Node) -> bool:
    return header.holds(node.index) or ("Header" in node.traits and header.rect.encloses(node.rect))


def _passes_beneath(row: Node, header: Node) -> bool:
    shared = row.rect.intersect(header.rect)
    return bool(shared and shared.height > 2) and not (row.holds(header.index) or _is_on(row, header))
