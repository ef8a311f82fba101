"""Runs an app that is declared as pages of widgets."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from lab.virtual.app import Adjust, AppInfo, Event, Keys, Launch, OpenUrl, Touch, View
from lab.virtual.device import Choice, Device, Dialog
from lab.virtual.elements import Element
from lab.virtual.ui.canvas import Action, Canvas, PageState, application
from lab.virtual.ui.fields import Field
from lab.virtual.ui.layout import build_windows, slide
from lab.virtual.ui.page import Page
from lab.virtual.ui.widget import Binding

T = TypeVar("T")
SLIDE_STEP = 40  # Points. Coarse, so that frames in mid-slide repeat and can be cached.
EDGE, BACK_SWIPE = 12, 80
END = 10**9


@dataclass(slots=True)
class Visit:
    """A page on the navigation stack."""

    declare: Callable[[], Page]
    state: PageState
    number: int
    title: str = ""


class WidgetApp(ABC):
    """A subclass gives `info` and `home`. Pages are declared afresh from the data after each input."""

    info: AppInfo
    rotates = False
    has_a_server = False

    @abstractmethod
    def home(self) -> Page: ...

    def initial_data(self) -> dict[str, Any]:
        return {}

    def follow(self, url: str) -> None:
        """Open a URL of one of the app's schemes. By default that only brings the app forward."""
        return

    # The App protocol.

    def reset(self, device: Device) -> None:
        self.device = device
        self.data = self.initial_data()  # Survives a relaunch; `drafts` do not.
        self.visits = 0
        self.launch(Launch())

    def launch(self, launch: Launch) -> None:
        self.launched = launch
        self.drafts: dict[str, Any] = {}
        self.timers: list[tuple[float, Action]] = []
        self.stack: list[Visit] = []
        self.drawn: tuple[object, Canvas, View] | None = None
        self.push(self.home)
        self.slide_began, self.slide_direction = -math.inf, 1

    def view(self) -> View:
        return self._current()[1]

    def handle(self, event: Event) -> Element | None:
        canvas, view = self._current()
        self.drawn = None
        match event:
            case Touch():
                return self._touch(canvas, event)
            case Keys() if canvas.focused:
                canvas.focused[0].type(canvas, event.text)
                return view.focus
            case Adjust():
                for zone in canvas.zones:
                    if zone.adjust and zone.element.box == event.element.box:
                        zone.adjust(event.value)
                        return zone.element
            case OpenUrl():
                self.follow(event.url)
        return None

    def state(self) -> Mapping[str, object]:
        self._run_due_timers()
        return {"page": self.stack[-1].declare().title, "data": self.data}

    # For subclasses.

    def saved(self, key: str, default: T) -> Binding[T]:
        return Binding(self.data.get(key, default), partial(self.data.__setitem__, key))

    def draft(self, key: str, default: T) -> Binding[T]:
        return Binding(self.drafts.get(key, default), partial(self.drafts.__setitem__, key))

    def opens(self, page: Callable[..., Page], *arguments: object) -> Action:
        return partial(self.push, partial(page, *arguments))

    def push(self, page: Callable[[], Page]) -> None:
        if self.stack:
            self.stack[-1].state.focus = None
            self.stack[-1].title = self.stack[-1].title or self.stack[-1].declare().title
        self.visits += 1
        self.stack.append(Visit(page, PageState(offset=self.device.setup.drift.scroll), self.visits))
        self.slide_began, self.slide_direction = time.monotonic(), 1

    def pop(self, count: int = 1) -> None:
        del self.stack[max(1, len(self.stack) - count) :]
        self.slide_began, self.slide_direction = time.monotonic(), -1

    def pop_to_home(self) -> None:
        self.pop(len(self.stack))

    def scroll_to_end(self) -> None:
        self.stack[-1].state.offset = END

    def hide_keyboard(self) -> None:
        self.stack[-1].state.focus = None

    def present(self, dialog: Dialog, field: Callable[[], Field] | None = None) -> None:
        state = self.stack[-1].state
        state.dialog, state.dialog_field, state.focus = dialog, field, field().label if field else None

    def confirm(self, question: str, label: str, action: Action) -> None:
        self.present(
            Dialog(question, "", [Choice(label, action, destructive=True), Choice("Cancel")], "sheet")
        )

    def after(self, seconds: float, action: Action) -> None:
        """Act later by the real clock, as an app does that waits for a server."""
        self.timers.append((time.monotonic() + seconds, action))

    def delay(self, variable: str, default: float) -> float:
        """Seconds that the launch environment may set."""
        try:
            return float(self.launched.environment.get(variable, default))
        except ValueError:
            self.log(f"{variable} is not a number of seconds; using {default}")
            return default

    def log(self, line: str) -> None:
        self.device.log(self.info.bundle_id, line)

    # Drawing and input.

    def _run_due_timers(self) -> None:
        for timer in [timer for timer in self.timers if timer[0] <= time.monotonic()]:
            self.timers.remove(timer)
            self.drawn = None
            timer[1]()

    def _current(self) -> tuple[Canvas, View]:
        self._run_due_timers()
        device = self.device
        conditions = device.appearance, device.orientation, device.location, repr(device.permissions)
        if self.drawn is None or self.drawn[0] != conditions or self.drawn[1].live:
            self.drawn = conditions, *self._draw()
        return self.drawn[1:]

    def _draw(self) -> tuple[Canvas, View]:
        visit = self.stack[-1]
        page = visit.declare()
        visit.title, self.can_go_back = page.title, len(self.stack) > 1 and page.can_go_back and not page.left
        canvas = Canvas(self.device, self.rotates and "LANDSCAPE" in self.device.orientation, visit.state)
        back = Choice(self.stack[-2].title, self.pop) if self.can_go_back else None
        windows = build_windows(canvas, page, back)
        windows[0].key = str(visit.number)
        animation, elapsed = self.device.setup.animation, time.monotonic() - self.slide_began
        if elapsed < animation:
            steps = math.ceil((1 - elapsed / animation) * 0.8 * canvas.screen.width / SLIDE_STEP)
            slide(canvas, windows, self.slide_direction * steps * SLIDE_STEP)
            canvas.live = True
        root = application(self.info.name, canvas.screen, *windows)
        focus = canvas.focused[1] if canvas.focused else None
        at_rest = not (canvas.live or self.timers)
        return canvas, View(root, tuple(canvas.marks), focus, canvas.theme.text, at_rest)

    def _touch(self, canvas: Canvas, touch: Touch) -> Element | None:
        from_edge = touch.at.x < EDGE and touch.to.x - touch.at.x > BACK_SWIPE
        if from_edge and self.can_go_back and not canvas.state.dialog:
            self.pop()
            return None
        zone = canvas.responder(touch)
        if zone and touch.kind == "double" and not zone.double:
            self.handle(replace(touch, kind="tap"))  # To anything else, it is two taps.
        return zone.element if zone else None
