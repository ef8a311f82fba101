"""The scrolling list that fills a page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from lab.virtual.app import Touch
from lab.virtual.elements import Box, Element, wrapped
from lab.virtual.options import Drift
from lab.virtual.ui.canvas import Canvas, Style, Zone
from lab.virtual.ui.fields import Field
from lab.virtual.ui.page import Page, Section
from lab.virtual.ui.rows import Row
from lab.virtual.ui.theme import GREY, SMALL
from lab.virtual.ui.widget import MARGIN, Widget

LONG_LIST = 40  # A list with more rows holds only those near the screen.
REALISED_BEYOND = 100
HEADER, GAP, FLOATING_BAR = 30, 22, 110


@dataclass(slots=True)
class Placed:
    """A section and where its parts lie, measured down from the top of the content."""

    section: Section
    top: int
    bottom: int = 0
    rows: list[tuple[Widget, int, int]] = field(default_factory=list)  # Each with its top and height.


def build_table(canvas: Canvas, page: Page, viewport: Box) -> Element:
    """The table spans the screen, as on iOS; `viewport` is the part that no bar or keyboard covers."""
    column = canvas.screen if page.plain else canvas.screen.inset(MARGIN)
    sections, height = _place(canvas, page, column.width)
    height += FLOATING_BAR * bool(page.floating)
    furthest = max(0, height - viewport.height)
    state = canvas.state
    if state.just_focused and page.avoids_keyboard:
        state.offset = max(state.offset, _bottom_of_focus(sections, state.focus) - viewport.height)
    state.offset, state.just_focused = min(max(state.offset, 0), furthest), False

    def scroll(touch: Touch) -> bool:
        if touch.kind == "drag":
            state.offset += round(touch.at.y - touch.to.y)
            state.swiped = None
        return touch.kind == "drag"

    table = canvas.listen(Zone(Element("Table", canvas.screen), touch=scroll))
    origin = column._replace(y=viewport.y - state.offset)
    is_long = sum(len(placed.rows) for placed in sections) > LONG_LIST
    realised = canvas.screen.inset(0, -REALISED_BEYOND if is_long else -height - viewport.y)
    for placed in sections:
        if origin.y + placed.bottom > realised.y and origin.y + placed.top < realised.bottom:
            table.children += _build_section(canvas, page, placed, origin, realised)
    if page.pin_header:
        table.children += _pinned_header(canvas, page, sections, viewport)
    seen_until = viewport.bottom if page.avoids_keyboard else canvas.screen.bottom
    for element in table.walk():
        element.visible = element.box.bottom > viewport.y and element.box.y < seen_until
    table.children.append(_scroll_bar(viewport, height, state.offset / furthest if furthest else 0))
    return table


def _place(canvas: Canvas, page: Page, width: int) -> tuple[list[Placed], int]:
    drift, sections = canvas.device.setup.drift, []
    y = 0 if page.plain else 10
    for index, section in enumerate(page.sections):
        widgets = _drifted(section.widgets, drift, first=index == 0)
        if not widgets:
            continue
        y += HEADER * bool(section.header)
        placed = Placed(section, y)
        for widget in widgets:
            height = widget.height(canvas, width)
            placed.rows.append((widget, y, height))
            y += height
        placed.bottom = y
        if section.footer:
            y += canvas.height_of(section.footer, width - 2 * MARGIN, SMALL) + 6
        y += 0 if page.plain else GAP
        sections.append(placed)
    return sections, y


def _drifted(widgets: Sequence[Widget], drift: Drift, first: bool) -> Sequence[Widget]:
    if drift.remove:
        widgets = [widget for widget in widgets if drift.remove.isdisjoint(widget.identity.split("\n"))]
    if first and drift.insert:
        widgets = [*map(Row, drift.insert), *widgets]
    if drift.reorder:
        shuffled = iter(
            sorted((w for w in widgets if isinstance(w, Row)), key=lambda w: drift.rank(w.identity))
        )
        widgets = [next(shuffled) if isinstance(widget, Row) else widget for widget in widgets]
    return widgets


def _bottom_of_focus(sections: list[Placed], focus: str | None) -> int:
    for placed in sections:
        for widget, top, height in placed.rows:
            if isinstance(widget, Field) and widget.label == focus:
                return top + height
    return 0


def _build_section(canvas: Canvas, page: Page, placed: Placed, origin: Box, realised: Box) -> list[Element]:
    card = Box(origin.x, origin.y + placed.top, origin.width, placed.bottom - placed.top)
    elements = []
    is_pinned = page.pin_header and placed.top - HEADER < canvas.state.offset
    if (header := placed.section.header) and not is_pinned:
        box = Box(card.x, card.y - HEADER, card.width, HEADER)
        elements.append(wrapped(box, canvas.text(box.inset(MARGIN), header, Style(GREY, SMALL, page.plain))))
    if not page.plain:
        canvas.rect(card, canvas.theme.card, 11)
    for widget, top, height in placed.rows:
        box = Box(card.x, origin.y + top, card.width, height)
        if box.bottom > realised.y and box.y < realised.bottom:
            element = widget.build(canvas, box)
            element.key = widget.identity
            elements.append(element)
            if page.ruled and (page.plain or box.bottom < card.bottom):
                canvas.rule(box.trimmed(left=widget.indent).moved(0, height - 1))
    if footer := placed.section.footer:
        text = canvas.paragraph(card.inset(MARGIN).moved(0, card.height + 6), footer, Style(GREY, SMALL))
        elements.append(wrapped(text.box, text))
    return elements


def _pinned_header(canvas: Canvas, page: Page, sections: list[Placed], viewport: Box) -> list[Element]:
    """Draws the header that has reached the top, over its rows. The next one pushes it out."""
    offset = canvas.state.offset
    for placed in sections:
        if placed.top - HEADER < offset < placed.bottom:
            box = viewport._replace(y=viewport.y + min(0, placed.bottom - offset - HEADER), height=HEADER)
            canvas.rect(box, canvas.theme.fill)
            header = wrapped(
                box, canvas.text(box.inset(MARGIN), placed.section.header, Style(GREY, SMALL, True))
            )
            return [canvas.listen(Zone(header, tap=page.pin_header))]
    return []


def _scroll_bar(viewport: Box, content_height: int, progress: float) -> Element:
    pages = max(1, math.ceil(content_height / max(1, viewport.height)))
    label = f"Vertical scroll bar, {pages} page{'s' * (pages > 1)}"
    box = viewport.trailing(30, viewport.height).moved(-3)
    thumb = Element("Other", box.trailing(3, box.height // pages), visible=False)
    return Element("Other", box, label, value=f"{progress:.0%}", traits="Adjustable", children=[thumb])
