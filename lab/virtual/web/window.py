"""What the phone draws around a page: its bar, and the alerts that stand for its dialogs."""

from collections.abc import Callable
from dataclasses import dataclass

from lab.virtual.app import View
from lab.virtual.device import Device, Dialog
from lab.virtual.draw.marks import Bitmap, Mark
from lab.virtual.elements import Box, Element, group
from lab.virtual.ui.bars import BAR
from lab.virtual.ui.canvas import Action, Canvas, PageState, Style, application
from lab.virtual.ui.dialogs import build_dialog
from lab.virtual.ui.theme import BLUE, GREY
from lab.virtual.web.reading import ERROR_PAGE, PageTree

NAME = "Web App"  # Not its address: a screen is the same screen on any port.


def canvas_for(device: Device, state: PageState | None = None) -> Canvas:
    return Canvas(device, landscape="LANDSCAPE" in device.orientation, state=state)


def page_box(device: Device) -> Box:
    canvas = canvas_for(device)
    return Box(0, canvas.top + BAR, canvas.screen.width, canvas.bottom - canvas.top - BAR)


@dataclass(frozen=True, slots=True, kw_only=True)
class Window:
    view: View
    canvas: Canvas  # It takes the touches that are not the page's.
    contents: PageTree | None = None


def page_window(
    device: Device,
    contents: PageTree,
    screenshot: Callable[[], bytes | None],
    *,
    back: Action | None,
    loading: bool,
    at_rest: bool,
) -> Window:
    canvas, box = _blank(device), page_box(device)
    parts = [group("WebView", box, *contents.scrolling), *contents.floating]
    if contents.menu:
        region = Element("Other", box, "dismiss popup", "PopoverDismissRegion")
        parts += [group("Other", box, region, contents.menu), *contents.above_menu]
    parts.append(_bar(canvas, contents.title, back, loading=loading))
    if contents.truncated:
        parts.append(Element("Any", Box(0, 0, 0, 0), visible=False))  # How XCTest gives what it has lost.

    def picture() -> tuple[Mark, ...]:
        png = screenshot()
        return (Bitmap(box, png),) if png else ()

    root = _root(canvas, *parts, failed=contents.failed)
    view = View(root, tuple(canvas.marks), contents.focus, canvas.theme.text, at_rest, picture)
    return Window(view=view, canvas=canvas, contents=contents)


def loading_window(device: Device, stop: Action) -> Window:
    """Returns a window with only a spinner, so that no check can pass on the page that is leaving."""
    canvas = _blank(device)
    root = _root(canvas, _bar(canvas, "", stop, loading=True))
    return Window(view=View(root, tuple(canvas.marks), status_bar=canvas.theme.text), canvas=canvas)


def dialog_window(device: Device, dialog: Dialog, state: PageState, close: Action, *, failed: bool) -> Window:
    canvas = _blank(device, state)
    root = _root(canvas, build_dialog(canvas, dialog, close), failed=failed)
    focus = canvas.focused[1] if canvas.focused else None
    return Window(
        view=View(root, tuple(canvas.marks), focus, canvas.theme.text, not canvas.live), canvas=canvas
    )


def _blank(device: Device, state: PageState | None = None) -> Canvas:
    canvas = canvas_for(device, state)
    canvas.rect(canvas.screen, canvas.theme.page)
    return canvas


def _root(canvas: Canvas, *parts: Element, failed: bool = False) -> Element:
    window = Element("Window", canvas.screen, traits=ERROR_PAGE if failed else "", children=list(parts))
    return application(NAME, canvas.screen, window)


def _bar(canvas: Canvas, title: str, back: Action | None, *, loading: bool) -> Element:
    """Returns the navigation bar. Its title is no element, so no target takes it for the page's text."""
    box = Box(0, canvas.top, canvas.screen.width, BAR)
    bar = Element("NavigationBar", box, identifier=title or None)
    canvas.write(box.inset(BAR + 8), title[:200], Style(size=15, bold=True, align="centre"))
    canvas.rule(box.moved(0, BAR - 1))
    if back:
        canvas.icon(box.leading(BAR, BAR), "arrow_back_ios_new", BLUE, 22)
        bar.children.append(canvas.button(box.leading(BAR, BAR), "Previous Page", back, "BackButton"))
    if loading:
        canvas.icon(box.trailing(BAR, BAR), "hourglass_bottom", GREY, 22)
        bar.children.append(Element("ActivityIndicator", box.trailing(BAR, BAR), "Loading", value="1"))
    return bar
