"""Lays a page out as a whole screen."""

from lab.virtual.device import Choice
from lab.virtual.elements import Box, Element, group, wrapped
from lab.virtual.ui import bars
from lab.virtual.ui.canvas import Canvas
from lab.virtual.ui.dialogs import build_dialog
from lab.virtual.ui.keyboard import ACCESSORY, build_accessory, build_keyboard, keyboard_top
from lab.virtual.ui.page import Page
from lab.virtual.ui.table import build_table


def build_windows(canvas: Canvas, page: Page, back: Choice | None) -> list[Element]:
    state, screen = canvas.state, canvas.screen
    canvas.rect(screen, bars.page_colour(canvas, page))
    top = bars.navigation_bottom(canvas, page)
    bottom = _content_bottom(canvas, page)
    table = build_table(canvas, page, Box(0, top, screen.width, max(1, bottom - top)))
    parts = [bars.navigation_bar(canvas, page, back), wrapped(screen, table, depth=2)]
    if page.tabs:
        parts.append(bars.tab_bar(canvas, page.tabs))
    if page.floating:
        parts += page.floating(canvas)
    if page.composer:
        parts.append(bars.composer_bar(canvas, page.composer, bottom))
    window = group("Window", screen, wrapped(screen, *parts, depth=3))
    if state.dialog:

        def close() -> None:
            state.dialog = state.dialog_field = state.focus = None

        for element in window.children[0].walk():
            element.visible &= state.dialog.kind == "chooser"  # iOS does not know that it is a modal.
        canvas.focused = None
        window.children.append(build_dialog(canvas, state.dialog, close))
    if not canvas.focused:
        return [window]
    keyboard = build_keyboard(canvas, canvas.focused[0])
    return (
        [window, build_accessory(canvas, page.accessory, keyboard), keyboard]
        if page.accessory
        else [window, keyboard]
    )


def _content_bottom(canvas: Canvas, page: Page) -> int:
    if canvas.state.focus:
        return keyboard_top(canvas) - bars.COMPOSER * bool(page.composer) - ACCESSORY * bool(page.accessory)
    if page.composer:
        return canvas.bottom - bars.COMPOSER
    return canvas.bottom - bars.TAB_BAR if page.tabs else canvas.screen.bottom


def slide(canvas: Canvas, windows: list[Element], across: int) -> None:
    """Move everything but the background sideways."""
    canvas.marks[1:] = [mark._replace(box=mark.box.moved(across)) for mark in canvas.marks[1:]]
    for window in windows:
        for child in window.children:
            for element in child.walk():
                element.box = element.box.moved(across)
                element.visible &= element.box.x < canvas.screen.width and element.box.right > 0
