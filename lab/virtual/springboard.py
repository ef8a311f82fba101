"""The home screen, and what the system draws over every app."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from lab.virtual.app import AppInfo, Event, Launch, Touch, View
from lab.virtual.device import Device
from lab.virtual.draw.marks import Gradient
from lab.virtual.elements import Box, Element, group, wrapped
from lab.virtual.ui.canvas import Canvas, Style, Zone, application
from lab.virtual.ui.theme import SMALL, WHITE

SPRINGBOARD = "com.apple.springboard"
WALLPAPERS = {"light": ("#3f7fd9", "#d98fb5"), "dark": ("#101c3d", "#4a2545")}
ICON, COLUMNS = 62, 4


class HomeScreen:
    info = AppInfo(SPRINGBOARD, " ")

    def __init__(self, installed: Callable[[], Sequence[AppInfo]], open_app: Callable[[str], object]) -> None:
        self.installed, self.open_app = installed, open_app

    def reset(self, device: Device) -> None:
        self.device = device

    def launch(self, launch: Launch) -> None:
        """It is always running."""

    def view(self) -> View:
        return system_view(*self._draw())

    def handle(self, event: Event) -> Element | None:
        zone = self._draw()[0].responder(event) if isinstance(event, Touch) else None
        return zone.element if zone else None

    def state(self) -> Mapping[str, object]:
        return {}

    def _draw(self) -> tuple[Canvas, Element]:
        canvas = _wallpaper(self.device)
        pitch = (canvas.screen.width - 28) // COLUMNS
        icons = []
        for index, app in enumerate(self.installed()):
            row, column = divmod(index, COLUMNS)
            slot = Box(14 + column * pitch, canvas.top + 26 + row * 100, pitch, 84)
            canvas.badge(slot.middle(ICON, ICON)._replace(y=slot.y), app.icon, app.colour)
            canvas.write(
                Box(slot.x, slot.y + ICON + 4, pitch, 18), app.name, Style(WHITE, 12, align="centre")
            )
            icon = Element("Icon", slot.middle(ICON + 6, 84), app.name, accessible=True, traits="LaunchIcon")
            icons.append(canvas.listen(Zone(icon, tap=partial(self.open_app, app.bundle_id))))
        dots = Box(0, canvas.bottom - 50, canvas.screen.width, 26).middle(60, 26)
        canvas.rect(dots.middle(8, 8), WHITE, 4)
        pages = Element("PageIndicator", dots, identifier="Page control", value="Page 1 of 1")
        return canvas, Element(
            "Other", canvas.screen, identifier="Home screen icons", children=[*icons, pages]
        )


def _wallpaper(device: Device) -> Canvas:
    canvas = Canvas(device)
    canvas.marks.append(Gradient(canvas.screen, *WALLPAPERS[device.appearance]))
    return canvas


def system_tree(canvas: Canvas, content: Element) -> Element:
    """SpringBoard's tree. Only it holds the status bar, and so the clock."""
    screen = canvas.screen
    clock = canvas.device.clock
    bar = group("StatusBar", Box(0, 0, screen.width, canvas.top))
    bar.children = [Element("StaticText", _clock_box(canvas), clock, value=clock, accessible=True)]
    windows = [group("Window", screen, wrapped(screen, part, depth=2)) for part in (content, bar)]
    return application(HomeScreen.info.name, screen, *windows[: 2 if canvas.top else 1])


def system_view(canvas: Canvas, content: Element) -> View:
    return View(system_tree(canvas, content), tuple(canvas.marks), status_bar=WHITE, at_rest=True)


def lock_screen(device: Device) -> View:
    canvas = _wallpaper(device)
    line = Box(0, canvas.top + 30, canvas.screen.width, 28)
    canvas.icon(line, "lock", WHITE)
    texts = [
        canvas.text(line.moved(0, 90), device.clock, Style(WHITE, 84, bold=True, align="centre")),
        canvas.text(line._replace(y=canvas.bottom - 44), "Swipe up to open", Style(WHITE, align="centre")),
    ]
    return system_view(canvas, Element("Other", canvas.screen, identifier="lockscreen", children=texts))


def _clock_box(canvas: Canvas) -> Box:
    return Box(16, canvas.top // 6, canvas.screen.width // 3 - 24, canvas.top - canvas.top // 6)


def draw_status_bar(canvas: Canvas, colour: str) -> None:
    width = canvas.screen.width
    if canvas.bottom < canvas.screen.bottom:
        canvas.rect(Box((width - 140) // 2, canvas.screen.bottom - 13, 140, 5), colour, 3)
    if not canvas.top:
        return
    line = _clock_box(canvas)
    canvas.write(line, canvas.device.clock, Style(colour, min(16, canvas.top - 8), bold=True, align="centre"))
    battery = line.leading(24, 12)._replace(x=width - 58)
    canvas.icon(battery.moved(-52), "signal_cellular_alt", colour, 18)
    canvas.icon(battery.moved(-28), "wifi", colour, 18)
    canvas.rect(battery, colour, 4)
    canvas.rect(battery.trailing(2, 4).moved(3), colour, 1)


def build_banner(canvas: Canvas, app: AppInfo, text: str, answer: Callable[[Touch], bool]) -> Element:
    box = Box(8, canvas.top + 2, canvas.screen.width - 16, 68)
    canvas.rect(box.inset(-1, -1), canvas.theme.rule, 23)
    canvas.rect(box, canvas.theme.dialog, 22)
    canvas.badge(box.inset(14).leading(38, 38), app.icon, app.colour)
    room = box.trimmed(62, 14)
    banner = Element("Other", box, f"{app.name}, now, {text}", "NotificationShortLookView", accessible=True)
    banner.children = [
        canvas.text(room.moved(0, -10), app.name, Style(size=14, bold=True)),
        canvas.text(room.moved(0, 10), text, Style(size=SMALL + 1)),
    ]
    return canvas.listen(Zone(banner, touch=answer))


def banner_tree(canvas: Canvas, banner: Element, front: AppInfo) -> Element:
    return _over_an_app(canvas, Element("Other", banner.box, "Notification", children=[banner]), front)


def face_prompt(canvas: Canvas, front: AppInfo) -> Element:
    """Draws Face ID's prompt, and returns SpringBoard's tree, which has no alert."""
    box = canvas.screen.middle(156, 156)
    canvas.rect(box.inset(-1, -1), canvas.theme.rule, 23)
    canvas.rect(box, canvas.theme.dialog, 22)
    canvas.icon(box.moved(0, -14), "sentiment_satisfied", canvas.theme.text, 72)
    caption = canvas.text(box._replace(y=box.bottom - 44, height=24), "Face ID", Style(align="centre"))
    prompt = Element("Other", box, identifier="authentication_ui", children=[caption])
    return _over_an_app(canvas, prompt, front)


def _over_an_app(canvas: Canvas, content: Element, front: AppInfo) -> Element:
    """Returns SpringBoard's tree. All it has of the app in view is a card with its name."""
    screen, bundle_id = canvas.screen, front.bundle_id
    card = Element(
        "Other", screen, front.name, f"card:{bundle_id}:sceneID:{bundle_id}-default", visible=False
    )
    switcher = Element("Window", screen, identifier="SBSwitcherWindow:Main", visible=False, children=[card])
    root = system_tree(canvas, content)
    if bundle_id != SPRINGBOARD:
        root.children.insert(0, switcher)
    return root
