"""The bars above and below a page's list. Each hides what scrolls beneath it."""

from functools import partial

from lab.virtual.device import Choice
from lab.virtual.elements import Box, Element, wrapped
from lab.virtual.ui.canvas import Canvas, Style
from lab.virtual.ui.page import Composer, Page, Tabs
from lab.virtual.ui.theme import BLUE, GREY, WHITE
from lab.virtual.ui.widget import MARGIN

BAR, LARGE_TITLE, SEARCH, TAB_BAR, COMPOSER = 44, 50, 48, 49, 52


def page_colour(canvas: Canvas, page: Page) -> str:
    return canvas.theme.plain_page if page.plain else canvas.theme.page


def navigation_bottom(canvas: Canvas, page: Page) -> int:
    return canvas.top + BAR + LARGE_TITLE * page.large_title + SEARCH * bool(page.search)


def navigation_bar(canvas: Canvas, page: Page, back: Choice | None) -> Element:
    width, bottom = canvas.screen.width, navigation_bottom(canvas, page)
    backdrop = canvas.cover(Element("Other", Box(0, 0, width, bottom)))
    canvas.rect(backdrop.box, page_colour(canvas, page))
    if canvas.state.offset:
        canvas.rule(Box(0, bottom - 1, width, 1))
    line = Box(MARGIN, canvas.top, width - 2 * MARGIN, BAR)
    parts = []
    if page.left:
        parts.append(_bar_button(canvas, line.leading(_width(canvas, page.left), BAR), page.left))
    elif back:
        parts.append(_back_button(canvas, line, back, page.title))
    if page.large_title:
        title = canvas.text(line.moved(0, BAR + 2), page.title, Style(size=32, bold=True))
    else:
        title = canvas.text(line.inset(64), page.title, Style(bold=True, align="centre"))
    title.traits = "Header"
    parts.append(title)
    if page.right:
        parts.append(_bar_button(canvas, line.trailing(_width(canvas, page.right), BAR), page.right))
    if page.search:
        parts.append(page.search.input(canvas, Box(line.x, bottom - SEARCH + 2, line.width, 36)))
    box = Box(0, canvas.top, width, bottom - canvas.top)
    return Element("NavigationBar", box, identifier=title.label, children=parts)


def _back_button(canvas: Canvas, line: Box, back: Choice, title: str) -> Element:
    room = (line.width - canvas.width_of(title, bold=True)) // 2 - 24
    shown = back.label if canvas.width_of(back.label) <= room else "Back"
    canvas.icon(line.leading(22, 22).moved(-9), "arrow_back_ios_new", BLUE)
    text = canvas.text(line.trimmed(left=13), shown, Style(BLUE))
    return canvas.button(Box(8, line.y, text.box.right - 8, BAR), back.label, back.action, "BackButton")


def _width(canvas: Canvas, choice: Choice) -> int:
    return 32 if choice.icon else canvas.width_of(choice.label)


def _bar_button(canvas: Canvas, box: Box, choice: Choice) -> Element:
    colour = BLUE if choice.enabled else canvas.theme.faint
    if choice.icon:
        canvas.icon(box, choice.icon, colour, 28)
    else:
        canvas.text(box, choice.label, Style(colour))
    button = canvas.button(box, choice.label, choice.action)
    button.enabled = choice.enabled
    return button


def tab_bar(canvas: Canvas, tabs: Tabs) -> Element:
    top = canvas.bottom - TAB_BAR
    bar = canvas.cover(
        Element("TabBar", Box(0, top, canvas.screen.width, canvas.screen.bottom - top), "Tab Bar")
    )
    canvas.rect(bar.box, canvas.theme.dialog)
    canvas.rule(bar.box)
    width = bar.box.width // len(tabs.icons)

    def select(label: str) -> None:
        tabs.selected.set(label)
        canvas.state.offset = 0

    for index, (label, icon) in enumerate(tabs.icons.items()):
        box, selected = Box(index * width, top + 1, width, TAB_BAR - 1), label == tabs.selected.value
        canvas.icon(box.moved(0, -6), icon, BLUE if selected else GREY, 26)
        canvas.text(box.moved(0, 16), label, Style(BLUE if selected else GREY, 10, align="centre"))
        button = canvas.button(box, label, partial(select, label))
        if selected:
            button.value, button.traits = "1", "Selected, Button"
        bar.children.append(button)
    return bar


def composer_bar(canvas: Canvas, composer: Composer, top: int) -> Element:
    bar = canvas.cover(wrapped(Box(0, top, canvas.screen.width, canvas.screen.bottom - top)))
    canvas.rect(bar.box, canvas.theme.plain_page)
    outline = Box(MARGIN, top + 7, bar.box.width - 2 * MARGIN, 38)
    canvas.rect(outline, canvas.theme.rule, 19)
    canvas.rect(outline.inset(1, 1), canvas.theme.plain_page, 18)
    place = outline.inset(4).trailing(30, 30)
    canvas.rect(place, BLUE if composer.send.enabled else canvas.theme.faint, 15)
    canvas.icon(place, "arrow_upward", WHITE, 20)
    send = canvas.button(place, composer.send.label, composer.send.action, "sendButton")
    send.enabled = composer.send.enabled
    bar.children = [composer.field.input(canvas, outline.trimmed(14, 42)), send]
    return bar
