"""Alerts, action sheets, menus and popovers."""

from collections.abc import Sequence

from lab.virtual.device import Choice, Dialog
from lab.virtual.draw.marks import Shade
from lab.virtual.elements import Box, Element, group, wrapped
from lab.virtual.ui.canvas import Action, Canvas, Style, Zone
from lab.virtual.ui.theme import BLUE, GREY, RED, SMALL

ALERT_WIDTH, CHOICE_HEIGHT, RADIUS = 270, 44, 14
SHEET_CHOICE_HEIGHT, SHEET_TITLE = 56, 46


def build_dialog(canvas: Canvas, dialog: Dialog, close: Action) -> Element:
    canvas.marks.append(Shade(canvas.screen))
    backdrop = wrapped(canvas.screen)
    canvas.listen(Zone(backdrop, tap=None if dialog.kind == "alert" else close, opaque=True))
    panel = {"alert": _alert, "sheet": _sheet}.get(dialog.kind, _menu)(canvas, dialog, close)
    backdrop.children = [panel]
    if dialog.kind == "popover":
        panel.kind = "Popover"
        backdrop.children.insert(0, Element("Other", canvas.screen, "dismiss popup", "PopoverDismissRegion"))
    elif dialog.kind == "chooser":  # An app's own: plain views, after an empty one that dims the page.
        panel.kind = "Other"
        backdrop.children.insert(0, Element("Other", canvas.screen, visible=False))
    return backdrop


def _alert(canvas: Canvas, dialog: Dialog, close: Action) -> Element:
    width, field = ALERT_WIDTH - 32, canvas.state.dialog_field
    title_height = canvas.height_of(dialog.title, width, bold=True)
    message_height = canvas.height_of(dialog.message, width, SMALL) + 3 if dialog.message else 0
    head_height = 38 + title_height + message_height + (40 if field else 0)
    side_by_side = len(dialog.choices) == 2
    foot_height = CHOICE_HEIGHT * (1 if side_by_side else len(dialog.choices))
    box = canvas.screen.middle(ALERT_WIDTH, head_height + foot_height)
    if field:
        box = box.moved(0, -canvas.screen.height // 6)  # Clear of the keyboard.
    box = box.moved(0, min(0, canvas.bottom - box.bottom))  # A long text leaves by the top, not the buttons.
    canvas.rect(box, canvas.theme.dialog, RADIUS)
    head, foot = box._replace(height=head_height), Box(box.x, box.y + head_height, box.width, foot_height)
    room = head.inset(16, 19)
    parts = [canvas.paragraph(room, dialog.title, Style(bold=True, align="centre"))]
    if dialog.message:
        parts.append(
            canvas.paragraph(
                room.moved(0, title_height + 3), dialog.message, Style(size=SMALL, align="centre")
            )
        )
    if field:
        place = Box(room.x, head.bottom - 46, room.width, 32)
        canvas.rect(place, canvas.theme.card, 7)
        parts.append(field().input(canvas, place.inset(6)))
    if side_by_side:
        places = [half(ALERT_WIDTH // 2, CHOICE_HEIGHT) for half in (foot.leading, foot.trailing)]
        canvas.rect(foot.middle(1, CHOICE_HEIGHT), canvas.theme.fill)
    else:
        places = _stacked(foot, len(dialog.choices), CHOICE_HEIGHT)
    for place in places:
        canvas.rule(place)
    buttons = _buttons(canvas, dialog.choices, places, close)
    panes = group("ScrollView", head, wrapped(head, *parts)), group("ScrollView", foot, *buttons)
    return Element("Alert", box, parts[0].label, children=[wrapped(box, *panes, depth=2)])


def _sheet(canvas: Canvas, dialog: Dialog, close: Action) -> Element:
    """The last choice stands apart, as Cancel does."""
    count = len(dialog.choices) - 1
    height = min(SHEET_CHOICE_HEIGHT, (canvas.bottom - canvas.top - SHEET_TITLE - 16) // (count + 1))
    last = Box(8, canvas.bottom - height - 8, canvas.screen.width - 16, height)
    panel = Box(last.x, last.y - 8 - count * height - SHEET_TITLE, last.width, count * height + SHEET_TITLE)
    canvas.rect(panel, canvas.theme.dialog, RADIUS)
    canvas.rect(last, canvas.theme.dialog, RADIUS)
    head = panel._replace(height=SHEET_TITLE).inset(16)
    title = canvas.text(head, dialog.title, Style(GREY, SMALL, bold=True, align="centre"))
    places = _stacked(panel.moved(0, SHEET_TITLE), count, height)
    for place in places:
        canvas.rule(place)
    sheet = canvas.cover(Element("Sheet", panel._replace(height=last.bottom - panel.y), title.label))
    sheet.children = [wrapped(sheet.box, title, *_buttons(canvas, dialog.choices, [*places, last], close))]
    return sheet


def _menu(canvas: Canvas, dialog: Dialog, close: Action) -> Element:
    box = canvas.screen.middle(250, CHOICE_HEIGHT * len(dialog.choices))
    canvas.rect(box, canvas.theme.dialog, RADIUS)
    places = _stacked(box, len(dialog.choices), CHOICE_HEIGHT)
    for place in places[1:]:
        canvas.rule(place)
    return group("CollectionView", box, *_buttons(canvas, dialog.choices, places, close))


def _stacked(box: Box, count: int, height: int) -> list[Box]:
    return [Box(box.x, box.y + index * height, box.width, height) for index in range(count)]


def _buttons(canvas: Canvas, choices: Sequence[Choice], places: list[Box], close: Action) -> list[Element]:
    def button(choice: Choice, box: Box) -> Element:
        def choose() -> None:
            close()
            choice.action()

        canvas.text(box.inset(6), choice.label, Style(RED if choice.destructive else BLUE, align="centre"))
        return wrapped(box, canvas.button(box, choice.label, choose))

    return [button(choice, box) for choice, box in zip(choices, places, strict=True)]
